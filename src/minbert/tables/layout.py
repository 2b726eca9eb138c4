"""What a workbook adds to a table, for the people who work in it. Other formats do without."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from minbert.tables.cells import Cell


class Choices(NamedTuple):
    """A column's drop-down."""

    source: str | Sequence[str]  # a range, or the choices themselves
    warning: str = ""  # for any other entry


class Highlight(NamedTuple):
    """By a rule, so that it follows the rows when those are sorted or edited."""

    first: int
    last: int
    condition: str  # a formula, as it reads for the first of these columns in row 2
    style: Mapping[str, object]


class ColumnLook(NamedTuple):
    width: int | None = None  # in characters
    wraps: bool = False
    is_for_typing: bool = False  # what is typed there stays text, so that "007" or "1-2" does not change
    is_narrow: bool = False  # for marks, under a heading that stands upright
    is_faint: bool = False
    choices: Choices | None = None
    hint: str = ""  # shown while its heading is selected


class Layout(NamedTuple):
    """Columns count from 0."""

    marks: Sequence[int] = ()  # a row is marked if one of these columns is true
    looks: Mapping[int, ColumnLook] = {}
    highlights: Sequence[Highlight] = ()  # where two hold, the first counts
    frozen_columns: int = 0
    further_sheets: Mapping[str, Sequence[Sequence[Cell]]] = {}  # by name, each with its header
