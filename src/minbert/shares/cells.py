"""Which group and period each row is in, and its weight. A cell is one combination of groups and a period.

This is read before any row is predicted, so that a bad date is refused at once. It keeps a few bytes a row.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import Column
from minbert.errors import MinbertError, quoted
from minbert.runtime.console import counted
from minbert.shares.periods import period_named
from minbert.shares.sums import Indices
from minbert.tables import Cell, Table, cell_text, parse_numbers
from minbert.tables.cells import excerpt, is_blank, native
from minbert.tables.dates import Days, parse_dates
from minbert.tables.table import name_key
from minbert.tasks.classes import label_key
from minbert.tasks.quantities import Values

BLANK = "(blank)"
PERIOD = "period"
FIELDS = ("task", "class", PERIOD, "rows", "share", "low", "high", "note")  # of a figure, besides its groups
MOST_GROUPS, MOST_CELLS = 2_000, 20_000
_WEIGHTS_AT_ONCE = 50_000


class Dimension(NamedTuple):
    name: str
    levels: list[str]  # in order, with BLANK last
    every: str = ""  # for periods, their length
    times: Sequence[int] = ()  # and the number of each but BLANK


@dataclass(frozen=True)
class Cells:
    dimensions: list[Dimension]  # the groups, and then the periods if there are dates
    keys: Indices  # [cells, dimensions]: each cell's levels
    of_row: NDArray[np.int32]
    weights: Values | None = None  # [rows]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_cells(
    table: Table, by: Sequence[Column], date: Column | None, every: str, weight: Column | None
) -> Cells:
    period = period_named(every)
    places = list(dict.fromkeys(map(table.column, by)))
    date_place, weight_place = (None if column is None else table.column(column) for column in (date, weight))
    groups = [_Groups(table, place) for place in places]
    rows = 0
    for row in table.rows():
        rows += 1
        for column in groups:
            column.add(row.cells[column.place])
    if not rows:
        raise MinbertError(f"{table.name} has no rows.")
    found = [column.finish() for column in groups]
    notes: list[str] = []
    warnings: list[str] = []
    if date_place is not None:
        days = _read_days(table, date_place, [codes for _, codes in found], notes, warnings)
        numbers = np.where(np.isnat(days), np.iinfo(np.int64).max, period.numbers(days))
        times, has_blank = np.unique(numbers[~np.isnat(days)]), bool(np.isnat(days).any())
        levels = [*map(period.name, times.tolist()), *[BLANK] * has_blank]
        found.append((Dimension(PERIOD, levels, every, times.tolist()), np.searchsorted(times, numbers)))
    keys, of_row = combinations([codes for _, codes in found], rows)
    if len(keys) > MOST_CELLS:
        raise MinbertError(
            f"{table.name} has {len(keys):,} combinations of groups and periods, over the limit of "
            f"{MOST_CELLS:,}. Leave a --by column out, or choose a longer period with --every."
        )
    weights = None if weight_place is None else _read_weights(table, weight_place, warnings)
    dimensions = [dimension for dimension, _ in found]
    return Cells(dimensions, keys, of_row.astype(np.int32), weights, notes, warnings)


def combinations(columns: Sequence[NDArray[np.integer]], rows: int) -> tuple[Indices, Indices]:
    """The different lines of these columns in order, and which of them each row has."""
    keys, of_row = np.zeros((1, 0), np.int64), np.zeros(rows, np.int64)
    for column in columns:
        levels = int(column.max()) + 1
        pairs = of_row * levels + column
        different = np.unique(pairs)
        keys = np.column_stack([keys[different // levels], different % levels])
        of_row = np.searchsorted(different, pairs)
    return keys, of_row


class _Groups:
    """One column's values. Those that differ only in case or spacing are one, spelled the usual way."""

    def __init__(self, table: Table, place: int) -> None:
        self.table, self.place, self.name = table, place, table.columns[place].strip()
        self.numbers: dict[str, int] = {}
        self.spellings: list[Counter[str]] = []
        self.codes = array("H")

    def add(self, cell: Cell) -> None:
        text = BLANK if is_blank(cell) else " ".join(cell_text(native(cell)).split())
        number = self.numbers.setdefault(label_key(text), len(self.numbers))
        if number == MOST_GROUPS:
            raise MinbertError(
                f'{self.table.name}: the column "{self.name}" has over {MOST_GROUPS:,} different values, '
                f'such as "{excerpt(text)}". Give --by a column of groups, or give dates to --date.'
            )
        if number == len(self.spellings):
            self.spellings.append(Counter())
        self.spellings[number][text] += 1
        self.codes.append(number)

    def finish(self) -> tuple[Dimension, NDArray[np.integer]]:
        names = [spellings.most_common(1)[0][0] for spellings in self.spellings]
        order = sorted(range(len(names)), key=lambda number: _natural_order(names[number]))
        # The figures have columns of their own, which a group's must not hide.
        name = f"{self.name or self.place + 1} (group)" if name_key(self.name) in ("", *FIELDS) else self.name
        codes = np.argsort(order).astype(np.uint16)[np.frombuffer(self.codes, np.uint16)]
        return Dimension(name, [names[number] for number in order]), codes


def _natural_order(name: str) -> tuple[bool, list[str]]:
    """ "Ward 2" comes before "Ward 10"."""
    return name == BLANK, [
        part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())
    ]


def _read_days(
    table: Table, place: int, groups: Sequence[NDArray[np.integer]], notes: list[str], warnings: list[str]
) -> Days:
    def where(index: int) -> str:
        return table.place(next(islice(table.rows(), index, None)).line)

    def column() -> Iterator[Cell]:
        return (row.cells[place] for row in table.rows())

    is_filled = array("b")

    def noting_blanks() -> Iterator[Cell]:
        for cell in column():
            is_filled.append(not is_blank(cell))
            yield cell

    days, remarks = parse_dates(noting_blanks(), where, leave_open=True)
    if not any(is_filled):
        raise MinbertError(f'{table.name}: the column "{table.columns[place]}" has no date. Name another.')
    is_open = np.isnat(days) & np.frombuffer(is_filled, bool)
    if not is_open.any():
        notes += remarks
        return days
    if groups and (settled := _days_by_group(list(column()), combinations(groups, len(days))[1])) is not None:
        notes.append(
            "The dates mix day first and month first. Each group's were read in the order that it proves."
        )
        return settled
    if is_open.sum() > 0.7 * sum(is_filled):  # a mixed column leaves open only days up to the 12th
        parse_dates(column(), where)
    warnings.append(
        f"{' '.join(remarks)} If each source of rows keeps to one order, name their column with --by."
    )
    return days


def _days_by_group(cells: list[Cell], groups: Indices) -> Days | None:
    """None unless every group settles the order of its dates."""
    days = np.empty(len(cells), "datetime64[D]")
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        try:
            days[rows] = parse_dates([cells[row] for row in rows.tolist()], str).days
        except MinbertError:
            return None
    return days


def _read_weights(table: Table, place: int, warnings: list[str]) -> Values:
    weights, rows, name = array("d"), table.rows(), quoted([table.columns[place]])
    blank, first_blank = 0, 0
    while chunk := [(row.line, row.cells[place]) for row in islice(rows, _WEIGHTS_AT_ONCE)]:
        lines = [line for line, cell in chunk if is_blank(cell)]
        blank, first_blank = blank + len(lines), first_blank or next(iter(lines), 0)
        cells = [0 if is_blank(cell) else cell for _, cell in chunk]
        numbers = parse_numbers(cells, lambda index: f"{table.place(chunk[index][0])}, column {name}")
        if (least := min(numbers)) < 0:
            where = table.place(chunk[numbers.index(least)][0])
            raise MinbertError(f"{where}: the weight {least:g} in column {name} is negative. Fix the cell.")
        weights.extend(numbers)
    if not any(weights):
        raise MinbertError(f"{table.name}: no row has a weight above 0 in column {name}. Name another.")
    if blank:
        warnings.append(
            f"{counted(blank, 'row has', 'rows have')} no weight and counted for nothing, the first at "
            f"{table.place(first_blank)}."
        )
    values = np.frombuffer(weights)
    return values / values.max()  # their cubes must stay finite
