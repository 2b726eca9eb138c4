"""Rows that sum a table up, and so are no examples."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence

from minbert.tables import Cell, cell_text, parse_number
from minbert.tables.cells import is_blank

AT_THE_END = 6  # rows: a total, a mean and a share may each have one
_TOTAL = re.compile(
    r"((grand|sub|column|overall)[ -]?)?(totals?|totaal|totale|sum|summe|somme|gesamt|gesamtergebnis|итого|"
    r"合计|总计|合計)( ?\(.{1,20}\)| (count|mentions|responses|n))?:?"
)
_SUMMARY = re.compile(r"(n|count|mean|average|avg|median|share|percent(age)?|%|% of \w+|frequency):?")


def summary_rows(
    texts: Sequence[Sequence[str]],
    labels: Sequence[Sequence[Cell]],
    cells_of: Callable[[int], Sequence[Cell]],
) -> list[int]:
    """`labels` are columns. `cells_of` gives the whole of the first row or of one of the last."""
    count = len(texts)
    ends = {0, *range(max(0, count - AT_THE_END), count)} if count > 2 else set()
    found = []
    for row, parts in enumerate(texts):
        if len(parts[0]) < 40 and _is_total(parts[0]) and (row in ends or _are_numbers(labels, row)):
            found.append(row)
    for row in sorted(ends.difference(found)):
        is_textless = all(map(is_blank, texts[row]))
        if is_textless and any(_is_total(cell) or _is_summary(cell) for cell in cells_of(row)):
            found.append(row)
        elif row and len(texts[row][0].split()) <= 3 and _are_numbers(labels, row):
            # "Average" is a comment too, so it needs a total above it, or the figures to bear it out.
            is_summary = is_textless or _is_summary(texts[row][0])
            above = [i for i in range(row) if i not in found] if found else range(row)
            if (is_summary and row - 1 in found) or _sums_up(labels, row, above, or_mean=is_summary):
                found.append(row)
    return sorted(found)


def _is_total(cell: Cell) -> bool:
    return _TOTAL.fullmatch(cell_text(cell).strip().lower()) is not None


def _is_summary(cell: Cell) -> bool:
    return _SUMMARY.fullmatch(cell_text(cell).strip().lower()) is not None


def _number(cell: Cell) -> float | None:
    return parse_number(cell_text(cell).strip().removesuffix("%"))


def _are_numbers(labels: Sequence[Sequence[Cell]], row: int) -> bool:
    cells = [column[row] for column in labels if not is_blank(column[row])]
    return bool(cells) and all(_number(cell) is not None for cell in cells)


def _sums_up(labels: Sequence[Sequence[Cell]], row: int, above: Sequence[int], *, or_mean: bool) -> bool:
    """Whether each of its numbers is its column's sum, with a tick as 1, and some are unlike a label."""
    stands_out = False
    for column in (column for column in labels if not is_blank(column[row])):
        figure = _number(column[row]) or 0
        cells = Counter(cell_text(column[i]).strip() for i in above)
        del cells[""]
        values = {cell: 1 if (number := _number(cell)) is None else number for cell in cells}
        total = sum(values[cell] * copies for cell, copies in cells.items())
        is_mean = or_mean and abs(figure * cells.total() - total) <= 0.006 * cells.total()
        if not (is_mean or math.isclose(figure, total, rel_tol=1e-3)):
            return False
        stands_out |= cells.total() > 2 and figure not in values.values()
    return stands_out
