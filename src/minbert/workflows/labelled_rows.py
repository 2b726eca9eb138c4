"""Labelled rows one by one, as `update` merges them and as an updated model's folder keeps them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from minbert.config.schema import CONTEXT_KEYS
from minbert.data.examples import Examples
from minbert.data.inputs import Texts, extras_of
from minbert.tables import Cell, Table, cell_text, parse_number
from minbert.tables.cells import is_blank
from minbert.tasks.classes import Classes
from minbert.tasks.kind import Kind
from minbert.tasks.renames import in_own_words
from minbert.worksheet.columns import place_of
from minbert.worksheet.stamp import plain_text

ORIGIN_COLUMNS = ("worksheet row", "worksheet file")  # of a kept table


@dataclass(frozen=True)
class LabelledRow:
    texts: Texts
    label: Any
    place: str  # its file and line, for messages
    context: Mapping[str, Cell] = field(default_factory=dict)  # by `CONTEXT_KEYS`
    id: str = ""  # if it was labelled in a worksheet
    file: str = ""  # a digest of that worksheet's path

    @property
    def is_fair(self) -> bool:
        return is_blank(self.context.get("chosen"))


def identity(texts: Texts, *, is_symmetric: bool = False) -> Hashable:
    """Equal for rows that differ only in letter case and spacing. Only such rows correct each other."""
    parts = list(map(plain_text, texts))
    extras = [plain_text(cell) if (n := parse_number(cell)) is None else n for cell in extras_of(texts)]
    return (*(sorted(parts) if is_symmetric else parts), *extras)


def meaning(kind: Kind, label: Any) -> Hashable:
    """Equal for labels that differ only in the spelling and order of their classes."""
    return frozenset(kind.classes_of(label)) if isinstance(kind, Classes) else label


def labelled_rows(examples: Examples, kind: Kind) -> list[LabelledRow]:
    """With their classes spelled as the model spells them."""
    context = {key: examples.context(key) for key in CONTEXT_KEYS}
    origins = [_origins(file.table) for file in examples.files]
    return [
        LabelledRow(
            examples.texts[row],
            in_own_words(kind, examples.labels[row]),
            examples.place(row),
            {key: cells[row] for key, cells in context.items() if not is_blank(cells[row])},
            *origins[file].get(line, ()),
        )
        for row, (file, line) in enumerate(examples.origins.tolist())
    ]


def _origins(table: Table) -> dict[int, Sequence[str]]:
    places = [place for name in ORIGIN_COLUMNS if (place := place_of(table, name)) is not None]
    return {line: [cell_text(cells[p]) for p in places] for line, cells in table.rows()} if places else {}
