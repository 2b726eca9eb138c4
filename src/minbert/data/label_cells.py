"""What a kind of task is given to read its labels from."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from minbert.data.inputs import Texts
from minbert.errors import MinbertError, quoted
from minbert.tables import Cell
from minbert.tables.stretches import Mask


class LabelCells(NamedTuple):
    """The label columns of one table, as typed."""

    columns: dict[str, list[Cell]]
    where: Callable[[int], str]  # a row's file and line
    texts: Sequence[Texts] = ()  # for labels that point into them
    note: Callable[[int, str, str], None] = lambda row, code, message: None  # hears of what is amiss in a row
    layout: Collection[str] = ()
    # Given the rows with a class, and whether the table can say "none" outright, the rows that were coded.
    coded: Callable[[Mask, bool], Mask] = lambda labelled, says_none: labelled
    declare: Callable[[Iterable[str]], None] = lambda classes: None  # hears of classes that a header names

    def only_column(self) -> tuple[str, list[Cell]]:
        """Its name and cells, for a kind that takes one label a row."""
        if len(self.columns) > 1:
            raise MinbertError(
                f"{self.where(0)}: this task takes one label, but the columns {quoted(self.columns)} share "
                'the name. Rename all but one, or set kind = "multilabel".'
            )
        return next(iter(self.columns.items()))


# Gives each row's label, or None for a row that has none.
LabelReader = Callable[[LabelCells], Sequence[Any]]
