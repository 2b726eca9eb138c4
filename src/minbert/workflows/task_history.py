"""A stored model's task as people meet it in a worksheet: its columns, its classes and their former names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from minbert.data.codebook import Codebook
from minbert.store.lineage import Update, renames_of
from minbert.store.model import ModelSpec, TaskSpec
from minbert.tables import Cell, Table, cell_text
from minbert.tasks.classes import Classes, Label, label_key
from minbert.tasks.renames import renamed, with_names
from minbert.worksheet.codebook_sheet import read_sheet, sheet_name
from minbert.worksheet.columns import is_label_column, writer_of
from minbert.worksheet.entries import Wanted
from minbert.worksheet.label_columns import known_places
from minbert.worksheet.stamp import Layout, digest, names_digest

_EDITABLE_LAYOUTS = {"ticks", "names", "file_per_coder"}  # the others have no cell for a row's own label


@dataclass(frozen=True)
class TaskHistory:
    name: str
    model: ModelSpec
    updates: Sequence[Update] = ()

    @property
    def spec(self) -> TaskSpec:
        return self.model.tasks[self.name]

    @cached_property
    def model_digest(self) -> str:
        return digest([self.model.model_dump_json()], 8)

    @property
    def codebook_sheet(self) -> str:
        return sheet_name(self.name, self.model.kinds.values())

    @cached_property
    def classes(self) -> list[Label]:
        return self.spec.labels.classes if isinstance(self.spec.labels, Classes) else []

    @cached_property
    def codebook(self) -> Codebook:
        kind = self.spec.labels
        if not isinstance(kind, Classes):
            return Codebook([], {}, {})
        return Codebook(list(map(str, self.classes)), dict(kind.descriptions), dict(kind.parents))

    @cached_property
    def _by_key(self) -> dict[str, Label]:
        rounds = renames_of(self.updates, self.name)
        former = {key: renamed(key, *rounds[i:]) for i, renames in enumerate(rounds) for key in renames}
        return former | {label_key(name): name for name in self.classes}

    def current_name(self, name: Cell) -> Label | None:
        """The class that a name stands for, if any."""
        text = cell_text(name)
        return self._by_key.get(label_key(text), self.codebook.find(text))

    @cached_property
    def columns(self) -> list[str]:
        """The label columns of training, if people can go on labelling in them. Any column has a position."""
        is_editable = set(self.spec.layout) <= _EDITABLE_LAYOUTS
        return [column for column in self.spec.label if isinstance(column, str) and is_editable]

    @cached_property
    def layout(self) -> Layout:
        if self.spec.labels.form != "classes":
            return Layout.ONE
        named = sum(self.current_name(column) is not None for column in self.columns)
        is_ticks = "ticks" in self.spec.layout or (named > 1 and 2 * named > len(self.columns))
        return Layout.TICKS if is_ticks else Layout.CODES

    @property
    def steps(self) -> list[Any]:
        """The `layout` in which a plain table's `columns_in` are read."""
        return ["ticks"] if self.layout is Layout.TICKS else [s for s in self.spec.layout if s == "names"]

    def columns_in(self, table: Table, added: Sequence[Cell] = ()) -> list[str]:
        """The task's label columns that a table has. A lone column of a class's name holds no ticks."""
        places = known_places(table, self.wanted((), added=added), self.layout)
        names = [table.columns[p] for p in places if not is_label_column(self.name, table.columns[p])]
        return names if self.layout is not Layout.TICKS or len(names) >= min(2, len(self.columns)) else []

    def with_current_names(self, label: Any) -> Any:
        return with_names(self.spec.labels, label, lambda name: self._by_key.get(label_key(name), name))

    def classes_in(self, codebook: Codebook) -> list[str]:
        """With one label a row, a parent is no class."""
        parents = () if self.spec.labels.form == "classes" else set(codebook.parents.values())
        return [name for name in codebook.classes if name not in parents]

    def edits_in(self, source: object, worksheet: Table) -> Codebook:
        """The classes that people have added to a worksheet's codebook, and those that they have changed.

        In a worksheet of an earlier model, a difference may be that model's, so only additions count.
        """
        if not (self.classes and (found := read_sheet(source, self.codebook_sheet))):
            return Codebook([], {}, {})
        is_current = writer_of(worksheet, self.name) == self.model_digest
        names = [
            name
            for name in self.classes_in(found)
            if (now := self.current_name(name)) is None
            or (is_current and _entry(found, name) != _entry(self.codebook, str(now)))
        ]
        return Codebook(
            names,
            {name: lines for name in names if (lines := _lines(found.descriptions.get(name, ())))},
            {name: found.parents[name] for name in names if name in found.parents},
        )

    def codebook_with(self, edits: Codebook) -> Codebook:
        """New classes come last."""
        return Codebook(
            [*self.codebook.classes, *(name for name in edits.classes if self.current_name(name) is None)],
            self.codebook.descriptions | edits.descriptions,
            self.codebook.parents | edits.parents,
        )

    def wanted(self, texts: Sequence[int], named: Sequence[int] = (), added: Sequence[Cell] = ()) -> Wanted:
        """`added` has classes that the model does not know yet."""
        classes = [*self.classes, *self._by_key, *added]
        return Wanted(self.name, texts, self.columns, classes, self.spec.label_separator, named, added)

    def classes_when(self, written: str) -> list[Label]:
        """Those of the model that wrote a worksheet, by their present names."""
        for update in self.updates:
            if (
                names_digest(classes := update.classes.get(self.name))
                == written
                != names_digest(self.classes)
            ):
                return [now for name in classes or () if (now := self.current_name(name)) is not None]
        return self.classes


def _lines(texts: Sequence[str]) -> list[str]:
    """A worksheet has all of a class's descriptions in one cell."""
    return [line for text in texts for line in text.splitlines() if line.strip()]


def _entry(codebook: Codebook, name: str) -> tuple[list[str], str | None]:
    return " ".join(codebook.descriptions.get(name, ())).split(), codebook.parents.get(name)
