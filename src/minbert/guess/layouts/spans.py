"""Columns that hold words of the text, and so ask for those to be found."""

from collections.abc import Sequence

from minbert.guess.columns import SampledColumn, spread
from minbert.guess.kinds import Target
from minbert.guess.vocabulary import LABEL, QUANTITY
from minbert.tasks.classes import label_key
from minbert.tasks.span_labels import NONE

NEARLY_ALL, FEWEST_CELLS = 0.9, 5
FEWEST_VALUES = 4  # fewer are classes that the texts happen to name
_WHY = 'words that stand in the text; a row with nothing to find needs a "-"'


def words_to_find(columns: Sequence[SampledColumn], texts: Sequence[SampledColumn]) -> list[Target]:
    """One task for all such columns, or none."""
    found = tuple(column for column in columns if len(texts) == 1 and _quotes(column, texts[0]))
    if len(found) < 2 and not any(column.variety > 0.5 for column in found):
        return []
    types = frozenset(label_key(column.name or "") for column in found)
    return [Target(found, "spans", _WHY, types)]


def _quotes(column: SampledColumn, text: SampledColumn) -> bool:
    is_a_class = column.named(LABEL - QUANTITY)
    if not column.name or column.structured or is_a_class or len(column.counts) < FEWEST_VALUES:
        return False
    rows = spread([row for row in zip(column.cells, text.cells, strict=True) if row[0] not in ("", *NONE)])
    inside = sum(
        cell.split(";")[0].casefold() in whole.casefold() and 1 < len(cell) < len(whole) / 2
        for cell, whole in rows
    )
    return len(rows) >= FEWEST_CELLS and inside >= NEARLY_ALL * len(rows)
