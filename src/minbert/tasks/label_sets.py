"""Several labels a row, as people write them: joined in a cell, as a list, or one column a label."""

import ast
import re
import warnings

from minbert.data.examples import LabelCells
from minbert.data.tables import Cell, cell_text
from minbert.data.tables.cells import excerpt, is_blank
from minbert.errors import MinbertError
from minbert.tasks.classes import Label, label_key, spelling

LabelSet = tuple[Label, ...]

_TICKS = {"": None} | dict.fromkeys(("1", "yes", "y", "true", "x", "✓", "✔"), True)
_TICKS |= dict.fromkeys(("0", "no", "n", "false"), False)


def read_label_sets(cells: LabelCells, separator: str | None) -> list[LabelSet | None]:
    if len(cells.columns) > 1:
        return _from_columns(cells)
    (column,) = cells.columns.values()
    split = re.compile(re.escape(separator) if separator else "[,;|]").split
    sets: list[LabelSet | None] = []
    for cell in column:
        items = _as_list(cell)
        parts = split(cell_text(cell)) if items is None else items
        sets.append(None if is_blank(cell) else tuple(spelling(p) for p in parts if not is_blank(p)))
    return sets


def _as_list(cell: Cell) -> list[Cell] | None:
    """A list, or one that pandas, NumPy or JSON has written out as text."""
    if isinstance(cell, list | tuple | set):
        return list(cell)
    text = cell_text(cell).strip()
    if not (text.startswith("[") and text.endswith("]")):
        return None
    if re.fullmatch(r"[\d\s]*", text[1:-1]):
        return list(text[1:-1].split())
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes
            return list(ast.literal_eval(re.sub(r"'\s+'", "', '", text)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return list(re.split("[,;|]", text[1:-1]))  # names without quotes


def _from_columns(cells: LabelCells) -> list[LabelSet | None]:
    ticks = [
        [_tick(cells, name, row) for row in range(len(column))] for name, column in cells.columns.items()
    ]
    # Where a column says "no" outright, its blank means "not known". Among ticks alone, it means "no".
    says_no = [False in column for column in ticks]
    sets: list[LabelSet | None] = []
    for row in zip(*ticks, strict=True):
        blank = [tick is None for tick in row]
        unknown = all(blank) or any(b and no for b, no in zip(blank, says_no, strict=True))
        sets.append(None if unknown else tuple(n for n, tick in zip(cells.columns, row, strict=True) if tick))
    return sets


def _tick(cells: LabelCells, name: str, row: int) -> bool | None:
    cell = cells.columns[name][row]
    key = label_key(spelling(cell))
    if key not in _TICKS:
        raise MinbertError(
            f'{cells.where(row)}: "{excerpt(cell)}" in column "{name}" is neither yes nor no. With one '
            "column a label, write 1 or 0, yes or no, true or false, or x and nothing."
        )
    return _TICKS[key]
