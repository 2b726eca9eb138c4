"""What a workbook adds to a table, for the people who work in it. Other formats do without."""

from collections.abc import Sequence
from typing import NamedTuple


class LabelField(NamedTuple):
    """A column for people to correct. Columns count from 0."""

    column: int
    giver: int  # the column that says who gave the label
    suggested: int  # the hidden column that keeps what was filled in
    classes: Sequence[str]  # for the drop-down
    is_one_class: bool  # whether any other entry deserves a question


class Layout(NamedTuple):
    marks: Sequence[int] = ()  # a row is marked if one of these columns is true
    fields: Sequence[LabelField] = ()


PERSON, MODEL = "person", "model"  # who may have given a label
