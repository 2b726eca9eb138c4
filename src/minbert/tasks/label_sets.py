"""Several labels a row, as people write them: joined, as a list, as scores, or one column a label."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import numpy as np

from minbert.data.label_cells import LabelCells
from minbert.data.layouts.marks import DASHES, PADDING, is_mark
from minbert.data.layouts.names import hold_names, padding_in
from minbert.data.layouts.printed import as_a_list
from minbert.data.layouts.ticks import UNSURE, marks_in, read_ticks
from minbert.errors import MinbertError, quoted
from minbert.tables import Cell, cell_text, parse_number
from minbert.tables.cells import excerpt, is_blank, native
from minbert.tasks.classes import Label, label_key, spelling

LabelSet = tuple[Label, ...]

_BITS = dict.fromkeys(("1", "1.", "true"), True) | dict.fromkeys(("0", "0.", "false"), False)
_UNPARSED = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_CHOSEN_SCORE = 0.5


class PartialLabelSet(tuple[Label, ...]):
    """The classes of a row on which some others, `unknown`, were never judged, and so are not absent."""

    unknown: LabelSet

    def __new__(cls, classes: Iterable[Label], unknown: Iterable[Label] = ()) -> Self:
        labels = super().__new__(cls, classes)
        labels.unknown = tuple(sorted(set(unknown), key=str))
        return labels

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple) and (tuple(self), self.unknown) == (tuple(other), unknown_in(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return tuple.__hash__(self)

    def __repr__(self) -> str:
        return f"PartialLabelSet({tuple(self)}, unknown={self.unknown})"


def label_set(classes: Iterable[Label], unknown: Iterable[Label] = ()) -> LabelSet:
    """A plain tuple, unless a class is unknown."""
    labels = PartialLabelSet(classes, unknown)
    return labels if labels.unknown else tuple(labels)


def unknown_in(labels: object) -> LabelSet:
    return labels.unknown if isinstance(labels, PartialLabelSet) else ()


def as_cell(labels: LabelSet) -> list[Label] | dict[str, int | None]:
    """What to write to a JSON cell for `read_label_sets` to give the set back."""
    if unknown := unknown_in(labels):
        return {str(name): 1 for name in labels} | {str(name): None for name in unknown}
    return list(labels)


def read_label_sets(cells: LabelCells, separator: str | None) -> list[LabelSet | None]:
    """Each row's classes, or None for a row that nobody has coded."""
    if len(cells.columns) == 1 and "ticks" not in cells.layout:
        sets = _from_one_column(cells, separator)
        says_none = () in sets or any(
            isinstance(cell, list | tuple | dict) for cell in cells.only_column()[1]
        )
    else:
        marks = marks_in(cells.columns)
        stated = {"ticks", "names"}.intersection(cells.layout)
        are_names = "names" in stated if stated else hold_names(marks, [text for text, *_ in cells.texts])
        sets, says_none = _from_names(cells, marks, separator) if are_names else _from_ticks(cells, marks)
    coded = cells.coded(np.array([labels is not None for labels in sets], bool), says_none)
    return [
        () if labels is None and is_coded else labels for labels, is_coded in zip(sets, coded, strict=True)
    ]


def _from_one_column(cells: LabelCells, separator: str | None) -> list[LabelSet | None]:
    _, column = cells.only_column()
    split = re.compile(re.escape(separator) if separator else "[,;|]").split
    sets: list[LabelSet | None] = []
    null_is_absent = _is_sparse_struct(column)
    for cell in column:
        if (scores := _scores_or_nulls(cell)) is not None:
            chosen = [name for name, score in scores.items() if (score or 0) >= _CHOSEN_SCORE]
            unknown = [name for name, score in scores.items() if score is None and not null_is_absent]
            sets.append(label_set(chosen, unknown))
            continue
        items = _as_list(cell)
        parts = split(cell_text(cell)) if items is None else items
        names = (spelling(part) for part in parts if not is_blank(part))
        sets.append(None if is_blank(cell) else tuple(name for name in names if name not in DASHES))
    width = _one_hot_width(sets)
    return sets if width is None else [_positions(cells, row, bits, width) for row, bits in enumerate(sets)]


def class_scores(cell: Cell) -> dict[str, float] | None:
    """The scores of a cell such as {"billing": 1, "delivery": 0}, as spaCy has them, or that as text."""
    scores = _scores_or_nulls(cell)
    return None if scores is None else {name: score for name, score in scores.items() if score is not None}


def _is_sparse_struct(column: list[Cell]) -> bool:
    """Parquet and data frames give every cell the same keys, and fill in null for those that it lacked."""
    keys: set[frozenset[str]] = set()
    for scores in (_scores_or_nulls(cell) for cell in column if not is_blank(cell)):
        if scores is None or any(score is not None and score < _CHOSEN_SCORE for score in scores.values()):
            return False
        keys.add(frozenset(scores))
    return len(keys) == 1


def _scores_or_nulls(cell: Cell) -> dict[str, float | None] | None:
    if isinstance(cell, str) and cell.lstrip().startswith("{"):
        cell = _as_mapping(cell.strip())
    if not isinstance(cell, dict):
        return None
    scores: dict[Cell, Any] = {name: None if is_blank(n) else native(n) for name, n in cell.items()}
    if not all(isinstance(score, int | float | None) for score in scores.values()):
        return None
    return {cell_text(name).strip(): score for name, score in scores.items()}


def top_class(cells: LabelCells, row: int, scores: dict[str, float]) -> str | None:
    """The one class that a row's scores choose. None where all are 0."""
    if len(scores) == 1:  # a yes or no
        ((name, score),) = scores.items()
        return name if score >= _CHOSEN_SCORE else f"not {name}"
    best = max(scores.values(), default=0)
    if best == 0:
        return None
    names = [name for name, score in scores.items() if score == best]
    if len(names) > 1:
        raise MinbertError(
            f"{cells.where(row)}: the classes {quoted(names)} share the highest score, but a row can have "
            'only one. Fix the cell, or set kind = "multilabel".'
        )
    return names[0]


def _as_mapping(text: str) -> Cell:
    with suppress(*_UNPARSED):
        return json.loads(text)
    with suppress(*_UNPARSED), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text)
    return None


def _one_hot_width(sets: list[LabelSet | None]) -> int | None:
    """The length of the lists, if they have a 0 or 1 for each class and are not lists of class ids."""
    filled = Counter(items for items in sets if items is not None)
    widths: Counter[int] = Counter()
    for items, rows in filled.items():
        if all(label_key(item) in _BITS for item in items):
            widths[len(items)] += rows
    if not widths:
        return None
    ((width, rows),) = widths.most_common(1)
    # Ids do not repeat, so three of them cannot all be 0 or 1. Two can, but not in every row.
    if width > 2 and 2 * rows > filled.total():
        return width
    pairs = {tuple(map(label_key, items)) for items in filled}
    return width if width == 2 and rows == filled.total() and pairs != {("0", "1")} else None


def _positions(cells: LabelCells, row: int, bits: LabelSet | None, width: int) -> LabelSet | None:
    if bits is None:
        return None
    if len(bits) != width or any(label_key(bit) not in _BITS for bit in bits):
        ((name, column),) = cells.columns.items()
        raise MinbertError(
            f'{cells.where(row)}: "{excerpt(column[row])}" in column "{name}" is not a list of {width} '
            "zeros and ones, as the other rows have. Fix the cell."
        )
    return tuple(str(position) for position, bit in enumerate(bits) if _BITS[label_key(bit)])


def _as_list(cell: Cell) -> list[Cell] | None:
    """A list, or one that pandas, NumPy or JSON has written out as text."""
    if isinstance(cell, list | tuple | set):
        return list(cell)
    text = as_a_list(cell_text(cell).strip())
    if not (text.startswith("[") and text.endswith("]")):
        return None
    if re.fullmatch(r"([\d\s.]|(true|false),?)*", text[1:-1], re.IGNORECASE):
        return list(text[1:-1].replace(",", " ").split())
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes
            return list(ast.literal_eval(re.sub(r"'\s+'", "', '", text)))
    except _UNPARSED:
        return list(re.split("[,;|]", text[1:-1]))  # names without quotes


def _from_ticks(cells: LabelCells, marks: list[list[str]]) -> tuple[list[LabelSet | None], bool]:
    """The sets, and whether the table writes "no" out."""
    cells.declare(cells.columns)
    counts = Counter(mark for column in marks for mark in column if mark not in PADDING)
    odd = {mark for mark in counts if not is_mark(mark) and mark != UNSURE and parse_number(mark) is None}
    if 2 * sum(counts[mark] for mark in odd) < counts.total():  # otherwise they are excerpts, and the rule
        for (name, column), marked in zip(cells.columns.items(), marks, strict=True):
            for row in (row for row, mark in enumerate(marked) if mark in odd):
                _odd_tick(cells, row, f'"{excerpt(column[row])}" in column "{name}"')
    rows, says_no = read_ticks(list(cells.columns), marks)
    sets = {row: label_set(*row) for row in set(rows) if row is not None}
    return [None if row is None else sets[row] for row in rows], says_no


def _odd_tick(cells: LabelCells, row: int, cell: str) -> None:
    if "ticks" not in cells.layout:
        raise MinbertError(
            f"{cells.where(row)}: {cell} is neither yes nor no. With one column a label, write 1 or 0, yes "
            'or no, or x and nothing. To count every filled cell as a yes, set layout = "ticks".'
        )
    cells.note(row, "odd_tick", f"{cell} is unlike the other ticks, and counts as a yes.")


def _from_names(
    cells: LabelCells, marks: list[list[str]], separator: str | None
) -> tuple[list[LabelSet | None], bool]:
    """The sets, and whether the table writes "none" out. A name may hold commas, so cells are not split."""
    padding = padding_in(marks)
    usual = Counter(mark for mark in marks[-1] if mark in padding).most_common(1)
    blank = {"", *(mark for mark, _ in usual)}
    sets: list[LabelSet | None] = []
    for row, marked in zip(zip(*cells.columns.values(), strict=True), zip(*marks, strict=True), strict=True):
        filled = [cell for cell, mark in zip(row, marked, strict=True) if mark not in padding]
        parts = (
            [part for cell in filled for part in cell_text(cell).split(separator)] if separator else filled
        )
        names = {label_key(spelling(part)): spelling(part) for part in parts if not is_blank(part)}
        sets.append(None if blank.issuperset(marked) else tuple(names.values()))
    return sets, 4 * sets.count(()) > sets.count(None)
