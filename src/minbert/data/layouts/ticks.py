"""A column for each class, whose name is the class. A filled cell is a yes, and 0 is a no."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from minbert.data.layouts.marks import CROSSES, NO, PADDING, RINGS, is_tick, mark_of
from minbert.tables import Cell, cell_text

UNSURE = "?"


class Ticked(NamedTuple):
    """One row's classes."""

    present: tuple[str, ...]
    unknown: tuple[str, ...]


class Ticks(NamedTuple):
    rows: list[Ticked | None]  # None where every cell is blank
    says_no: bool  # whether absence is written out, so that a blank row cannot mean "no class"


def marks_in(columns: Mapping[str, Sequence[Cell]]) -> list[list[str]]:
    mark = cache(mark_of)
    return [[mark(cell_text(cell)) for cell in column] for column in columns.values()]


def read_ticks(names: Sequence[str], columns: Sequence[Sequence[str]]) -> Ticks:
    """`columns` hold marks. In a column that spells its noes out, a blank leaves the class unknown."""
    rows = list(zip(*columns, strict=True))
    begun = Counter(row for row in rows if not PADDING.issuperset(row))
    counts = [Counter[str]() for _ in names]
    for row, copies in begun.items():
        for count, mark in zip(counts, row, strict=True):
            count[mark] += copies
    noes = _noes(sum(counts, Counter()))
    spells_out = [_spells_out(count, noes) for count in counts]

    def ticked(row: tuple[str, ...]) -> Ticked:
        present, unknown = [], []
        for name, mark, blank_is_unknown in zip(names, row, spells_out, strict=True):
            if mark == UNSURE or (mark in PADDING and blank_is_unknown):
                unknown.append(name)
            elif mark not in PADDING and mark not in noes:
                present.append(name)
        return Ticked(tuple(present), tuple(unknown))

    read = {row: ticked(row) for row in begun}
    return Ticks([read.get(row) for row in rows], 2 * sum(spells_out) > len(names))


def _noes(marks: Counter[str]) -> frozenset[str]:
    """A cross is a no where something else is the yes. For an x, no cell may be left to say no."""
    ticks = {mark for mark in marks if is_tick(mark)} - CROSSES - {"x"}
    if not ticks:
        return NO
    noes = NO | CROSSES | (RINGS if ticks - RINGS else set())
    other_noes = sum(count for mark, count in marks.items() if mark in PADDING or mark in noes)
    return noes | ({"x"} if other_noes < 0.1 * marks["x"] else set())


def _spells_out(marks: Counter[str], noes: frozenset[str]) -> bool:
    """A stray 0 among ticks and blanks is not enough."""
    no = sum(marks[mark] for mark in noes)
    blank = sum(marks[mark] for mark in PADDING)
    return no > 0 and 2 * no >= min(marks.total() - no - blank, blank)
