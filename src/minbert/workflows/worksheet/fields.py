"""The columns in which people give one task's labels, in their own layout, and a label's cells in them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from minbert.errors import MinbertError
from minbert.tables import Cell, Row, Table, cell_text
from minbert.tasks.classes import Classes, label_key
from minbert.workflows.task_history import TaskHistory
from minbert.workflows.worksheet.given import Given
from minbert.worksheet.cells import MARK
from minbert.worksheet.columns import Names
from minbert.worksheet.label_columns import find_label_columns
from minbert.worksheet.stamp import Layout, names_digest

CODE_COLUMNS = 4  # where the user's layout has none. A cell also takes several classes.


class Fields:
    def __init__(
        self, table: Table, history: TaskHistory, given: Given, labels: Iterable[Any], *, is_native: bool
    ) -> None:
        """There is room for all of `labels`. With `is_native`, the table's label columns are used."""
        self.history, self.layout = history, history.layout
        names = Names.of(history.name)
        sets = [self._names(label) for label in labels]
        added = given.codebook.classes[len(history.classes) :]
        native = history.columns_in(table, added) if is_native else []
        if self.layout is Layout.ONE:
            self.labels = [names.label, *native]
        elif self.layout is Layout.TICKS:
            leaves = [name for name in given.codebook.classes if name not in given.codebook.parents.values()]
            trained = [] if native else [str(history.current_name(name) or name) for name in history.columns]
            self.labels = list(native)
            by_key = {
                self._key(name): cell_text(name)
                for name in (*trained, *leaves, *(n for s in sets for n in s))
            }
            self.labels += [name for key, name in by_key.items() if key not in set(map(self._key, native))]
        else:
            codes = native or (history.columns if len(history.columns) > 1 and is_native else [])
            count = max([len(codes) if len(codes) > 1 else CODE_COLUMNS, *map(len, sets)])
            self.labels = [*codes, names.label, *(f"{names.label}_{n}" for n in range(2, count + 1))][:count]
        self.columns = self.labels if self.layout is Layout.ONE else [names.none, *self.labels]
        self.places = [table.column(name) if name in native else None for name in self.columns]
        self._tick_places = {self._key(name): self.columns.index(name) for name in reversed(self.labels)}
        # The stamp must hold what the reader will find, so the reader itself is asked.
        alone = Table(table.name, self.columns, lambda _: iter(()))
        self._groups = find_label_columns(
            alone, history.wanted((), added=[*added, *self.labels]), self.layout
        )

    def cells(self, row: Row, label: Any, *, is_new: bool) -> list[Cell]:
        """The table's own cells stay as they are, if they say what the label says."""
        cells = [None if place is None else row.cells[place] for place in self.places]
        names = None if label is None else self._names(label)
        if self.layout is Layout.ONE:
            is_shown = not is_new and names_digest(names) == names_digest(cells[1:])
            return [None if names is None or is_shown else _typed(names[0]), *cells[1:]]
        with suppress(MinbertError):
            if self._digest(self._groups[0].read(Row(row.line, cells))) == self._digest(names):
                return cells
        cells = [MARK if names == () else None, *[None] * len(self.labels)]
        for place, name in enumerate(names or (), 1):
            if self.layout is Layout.TICKS:
                cells[self._tick_places[self._key(name)]] = 1
            else:
                cells[place] = cell_text(name)
        return cells

    def digests(self, row: Row, cells: Sequence[Cell]) -> list[str]:
        return [names_digest(group.read(Row(row.line, cells))) for group in self._groups]

    def _names(self, label: Any) -> tuple[Cell, ...]:
        kind = self.history.spec.labels
        return tuple(kind.names_in(label)) if isinstance(kind, Classes) else (label,)

    def _key(self, name: Cell) -> str:
        current = self.history.current_name(name)
        return label_key(cell_text(name) if current is None else current)

    def _digest(self, names: Iterable[Cell] | None) -> str:
        return names_digest(None if names is None else map(self._key, names))


def _typed(name: Cell) -> Cell:
    return name if isinstance(name, float) else cell_text(name)
