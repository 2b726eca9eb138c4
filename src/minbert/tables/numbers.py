"""Numbers as people type them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Literal

from minbert.errors import MinbertError
from minbert.tables.cells import Cell, excerpt

DecimalMark = Literal[".", ","]


class NotANumber(MinbertError):
    """The cell at `index` is not a number. Callers that know the column can say more."""

    def __init__(self, index: int, message: str = "A cell is not a number.") -> None:
        super().__init__(message)
        self.index = index


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}([{thousands}'’ \u00a0\u202f])\d{{3}}(?:\1\d{{3}})*"
    return re.compile(rf"[+-]?(?=[{decimal}]?\d)(?:\d*|{grouped})(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_ASCII_SIGNS = str.maketrans("−－＋．", "--+.")
_REMEMBERED = 10_000
_EITHER_WAY = re.compile(r"\s*[+−-]?[1-9]\d{0,2}[.,]\d{3}\s*")


def _read(text: str, decimal: str) -> float | None:
    text = text.strip()
    if not text.isascii():
        text = text.translate(_ASCII_SIGNS)
    match = _SPELLINGS[decimal].fullmatch(text)
    if not match:
        return None
    value = float(text.replace(match[1] or "_", "").replace(decimal, "."))
    return value if math.isfinite(value) else None


def parse_number(cell: Cell) -> float | None:
    """A cell's finite number, or None. Alone, "1.234" and "1,234" are both read as decimals."""
    if isinstance(cell, str):
        first, second = ",." if "," in cell else ".,"
        value = _read(cell, first)
        return _read(cell, second) if value is None else value
    if isinstance(cell, bool) or not isinstance(cell, float | int | Decimal | Real):
        return None
    try:
        value = float(cell)
    except OverflowError:
        return None
    return value if math.isfinite(value) else None


def parse_numbers(cells: Sequence[Cell], where: Callable[[int], str]) -> list[float]:
    """A column of non-blank cells. Whether "1,234" is 1234 is settled by how the others are written."""
    values: list[float] = []
    marks: set[str] = set()  # the decimal marks that some cell proves
    doubtful: list[int] = []
    seen: dict[str, float] = {}  # ratings repeat a few spellings
    for index, cell in enumerate(cells):
        if isinstance(cell, str) and cell in seen:
            values.append(seen[cell])
            continue
        value = parse_number(cell)
        if value is None:
            raise NotANumber(index, f'{where(index)}: "{excerpt(cell)}" is not a number. Fix the cell.')
        values.append(value)
        if not isinstance(cell, str):
            continue
        if _EITHER_WAY.fullmatch(cell):
            doubtful.append(index)
            continue
        if "." in cell or "," in cell:
            marks.add(_decimal_mark(cell))
        if len(seen) < _REMEMBERED:
            seen[cell] = value
    for index in doubtful:
        text = str(cells[index])
        if len(marks) == 1:
            (mark,) = marks
            if mark not in text:
                values[index] = float(round(values[index] * 1000))
        elif marks or "," in text:
            raise MinbertError(
                f'{where(index)}: "{text.strip()}" could be {values[index]:g} or {values[index] * 1000:.0f}, '
                "and the rest of the column does not settle it. Write the column's numbers with a decimal "
                "point and no thousands separator."
            )
    return values


def _decimal_mark(number: str) -> DecimalMark:
    """The last mark is the decimal one, unless it repeats, as in "1,234,567"."""
    if number.rfind(".") > number.rfind(","):
        return "." if number.count(".") == 1 else ","
    return "," if number.count(",") == 1 else "."


def proven_decimal_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The one that these cells use, where they show it and agree."""
    numbers = (cell for cell in set(cells) if ("." in cell or "," in cell) and parse_number(cell) is not None)
    marks = {_decimal_mark(number) for number in numbers if not _EITHER_WAY.fullmatch(number)}
    return marks.pop() if len(marks) == 1 else None
