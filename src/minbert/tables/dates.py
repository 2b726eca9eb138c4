"""A column of dates as people type them. Times of day are ignored.

"03/04/2022" has two readings. A date such as "25/04/2022" has one, and so proves the order of its column.
Where a column was pasted together from sources of both orders, it proves the order of its neighbours.
"""

import datetime
import re
from array import array
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from dateutil import parser
from numpy.typing import NDArray

from minbert.errors import MinbertError
from minbert.tables.cells import Cell, cell_text, excerpt, native
from minbert.tables.numbers import parse_number

Days = NDArray[np.datetime64]
DAY_FIRST, MONTH_FIRST = 0, 1

_TIME = re.compile(r"(?:T|[,\s]+(?:at\s+)?)\d{1,2}:\d\d.*")
_YEAR_FIRST = re.compile(r"(\d{4})\W*?[-/.年년]\s*(\d\d?)(?:[-/.月월]\s*(\d\d?))?[.月日일]?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ]\s*(\d\d?)[-/. ]\s*(\d{4}|\d\d)\.?")
_EXCEL_EPOCH = datetime.date(1899, 12, 30)
_EXCEL_SERIALS = (20_000, 60_000)  # 1954 to 2064
_FIX = "Write the column's dates year first, as in 2022-04-03."


class Dates(NamedTuple):
    days: Days  # NaT for a blank cell
    notes: list[str]  # what was decided or left open, for the user to see


class _Spelling(NamedTuple):
    text: str
    day_first: datetime.date | None
    month_first: datetime.date | None
    converted: bool = False  # it came as a date, not as text


def is_date(cell: Cell) -> bool:
    """Whether a cell is plainly a date. A bare number is not, though `parse_dates` reads Excel's."""
    text = _without_time(cell)
    return parse_number(text) is None and any(_readings(text))


def parse_dates(cells: Iterable[Cell], where: Callable[[int], str], *, leave_open: bool = False) -> Dates:
    """The day of each cell. `cells` is read once, and `where` names a cell's place by its index.

    Dates whose order cannot be told are an error, or with `leave_open` become NaT and get a note.
    """
    spellings, codes = _distinct_spellings(cells, where)
    spellings = _as_before_conversion(spellings)
    pairs = [(spelling.day_first, spelling.month_first) for spelling in spellings]
    readings = np.array(pairs, "datetime64[D]").reshape(-1, 2)[codes]
    missing = np.isnat(readings)
    proofs = np.flatnonzero(missing.sum(axis=1) == 1)
    doubtful = ~missing.any(axis=1) & (readings[:, 0] != readings[:, 1])
    orders = missing[:, DAY_FIRST].astype(np.int64)

    def quote(row: int) -> str:
        return f'{where(int(row))} ("{spellings[codes[row]].text}")'

    notes: list[str] = []
    problem = None
    if len(np.unique(orders[proofs])) == 2:
        rarer = int(orders[proofs].mean() < 0.5)
        odd_rows = proofs[orders[proofs] == rarer]
        mixture = (
            f"The dates mix day first and month first. {len(odd_rows):,} can only be "
            f"{('day', 'month')[rarer]} first, from {quote(odd_rows[0])} to {quote(odd_rows[-1])}."
        )
        if not doubtful.any() or _come_in_stretches(orders[proofs], codes[proofs]):
            _follow_neighbours(orders, proofs, doubtful, readings)
            followers = int((doubtful & (orders == rarer)).sum())
            notes.append(
                f"{mixture} Of those that can be read both ways, the {followers:,} among these rows were "
                "read like them, and the rest the other way. Dates written year first leave no doubt."
            )
        else:
            problem = f"{mixture} So {int(doubtful.sum()):,} others can be read both ways"
    elif len(proofs):
        orders[doubtful] = orders[proofs[0]]
        swapped = doubtful & np.array([spelling.converted for spelling in spellings], bool)[codes]
        if swapped.any():
            notes.append(
                f"A spreadsheet swapped day and month in {int(swapped.sum()):,} dates, such as "
                f"{quote(int(swapped.argmax()))}, and left the rest as text. They were swapped back."
            )
    elif not all("." in spellings[code].text for code in np.unique(codes[doubtful])):  # dots: day first
        problem = "No date has a day above 12, so the dates can be read day first or month first"

    days = readings[np.arange(len(codes)), orders]
    if problem:
        problem += f", such as {quote(int(doubtful.argmax()))}."
        if not leave_open:
            raise MinbertError(f"{problem} {_FIX}")
        days[doubtful] = np.datetime64("NaT")
        notes.append(f"{problem} Those count as having no date. {_FIX}")
    return Dates(days, notes)


def _distinct_spellings(
    cells: Iterable[Cell], where: Callable[[int], str]
) -> tuple[list[_Spelling], NDArray[np.int64]]:
    """Parsing is slow, but a million rows have few different days."""
    spellings: list[_Spelling] = []
    numbers: dict[tuple[str, bool], int] = {}
    codes = array("q")
    for index, cell in enumerate(cells):
        text, converted = key = _without_time(cell), isinstance(cell, datetime.date)
        if key not in numbers:
            readings = _readings(text)
            if text and not any(readings):
                raise MinbertError(
                    f'{where(index)}: "{excerpt(cell)}" is not a date. Write it as in 2022-04-03, or leave '
                    "the cell blank."
                )
            numbers[key] = len(spellings)
            spellings.append(_Spelling(text, *readings, converted))
        codes.append(numbers[key])
    return spellings, np.array(codes, np.int64)


def _without_time(cell: Cell) -> str:
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[D]")
    return _TIME.sub("", cell_text(native(cell)).strip())


def _readings(text: str) -> tuple[datetime.date | None, datetime.date | None]:
    """Day first and month first. The two are equal for a spelling that has no such choice."""
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        year = parser.parserinfo().convertyear(year)
        return _date(year, second, first), _date(year, first, second)
    day = _only_reading(text)
    return day, day


def _only_reading(text: str) -> datetime.date | None:
    if match := _YEAR_FIRST.fullmatch(text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        return _date(int(match[1]), int(match[2]), int(match[3] or 1))
    if (number := parse_number(text)) is not None:
        is_serial = _EXCEL_SERIALS[0] <= number <= _EXCEL_SERIALS[1]
        return _EXCEL_EPOCH + datetime.timedelta(int(number)) if is_serial else None
    if len(text) > 60:
        return None
    try:  # with two different defaults, to notice a year or a month that the text does not give
        days = {parser.parse(text, default=datetime.datetime(2000 + n, n, 1), ignoretz=True) for n in (1, 3)}
    except (ValueError, ArithmeticError):
        return None
    return days.pop().date() if len(days) == 1 else None


def _date(year: int, month: int, day: int) -> datetime.date | None:
    try:
        return datetime.date(year, month, day)
    except ValueError:
        return None


def _as_before_conversion(spellings: list[_Spelling]) -> list[_Spelling]:
    """Give back their second reading to dates that a spreadsheet converted in its own order.

    It shows by what is left as text: many dates of the other order, and none that has two readings.
    """
    left = [s for s in spellings if _YEAR_LAST.fullmatch(s.text)]
    left_day_first = {s.month_first is None for s in left}
    if len(left) < 10 or len(left_day_first) > 1 or any(s.day_first and s.month_first for s in left):
        return spellings

    def reopened(spelling: _Spelling) -> _Spelling:
        day = spelling.day_first
        if not spelling.converted or day is None:
            return spelling
        swapped = _date(day.year, day.day, day.month)
        if True in left_day_first:
            return spelling._replace(day_first=swapped)
        return spelling._replace(month_first=swapped)

    return [reopened(spelling) for spelling in spellings]


def _come_in_stretches(orders: NDArray[np.int64], codes: NDArray[np.int64]) -> bool:
    """Whether the order changes far more rarely than it would among shuffled rows."""
    orders = orders[np.diff(codes, prepend=-1) != 0]  # a day that repeats proves no more than once
    changes = np.count_nonzero(np.diff(orders))
    return bool(2 * changes <= np.bincount(orders).min())


def _follow_neighbours(
    orders: NDArray[np.int64], proofs: NDArray[np.int64], doubtful: NDArray[np.bool_], readings: Days
) -> None:
    """Give each doubtful row the order of its stretch. Two stretches meet where the dates jump least."""
    rows = np.flatnonzero(doubtful)
    orders[rows] = orders[proofs[np.maximum(np.searchsorted(proofs, rows) - 1, 0)]]
    for change in np.flatnonzero(np.diff(orders[proofs])):
        start, end = proofs[change], proofs[change + 1]
        between = rows[np.searchsorted(rows, start) : np.searchsorted(rows, end)]
        old = readings[[start, *between], orders[start]].astype(np.int64)
        new = readings[[*between, end], orders[end]].astype(np.int64)
        before = np.cumsum(np.abs(np.diff(old, prepend=old[0])))
        after = np.cumsum(np.abs(np.diff(new, append=new[-1]))[::-1])[::-1]
        orders[between[np.argmin(before + np.abs(new - old) + after) :]] = orders[end]
