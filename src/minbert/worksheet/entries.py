"""The labels that people gave in a worksheet, and those of several copies of it together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from minbert.data.examples import LabelCells
from minbert.errors import MinbertError
from minbert.runtime.console import counted
from minbert.tables import Cell, Row, Table, cell_text
from minbert.tables.cells import excerpt
from minbert.tasks.kind import Kind
from minbert.tasks.renames import in_own_words
from minbert.tasks.settings import COLUMNS
from minbert.worksheet.stamp import Stamp, names_digest


@dataclass(frozen=True)
class Wanted:
    """What the reader of a worksheet knows of its task."""

    task: str
    texts: Sequence[int]  # the places of the text columns
    columns: Sequence[str] = ()  # the names of the task's label columns in training
    classes: Sequence[Cell] = ()  # also by their former names
    separator: str | None = None
    named: Sequence[int] = ()  # label columns that the user names, and so vouches for
    new_classes: Sequence[Cell] = ()  # for which a column of ticks may have been added


class Entry(NamedTuple):
    """A row that has a person's label."""

    table: Table
    row: Row
    texts: Sequence[Cell]
    names: tuple[Cell, ...]  # the label as it is typed
    is_new: bool  # False if the worksheet came with this label, and nobody has changed or confirmed it
    is_native: bool = False  # whether it is in the table's column, where a number may be a class's position
    stamp: Stamp | None = None
    id: str = ""
    overrules: bool = False  # whether a class of a guess that is marked as right is missing from it

    @property
    def place(self) -> str:
        return self.table.place(self.row.line)

    @property
    def shown(self) -> str:
        return excerpt("; ".join(map(cell_text, self.names)) or "none", 80)


def labels_of(entries: Sequence[Entry], kind: Kind) -> list[Any]:
    """In the kind's form, and spelled as the model spells its classes."""
    if COLUMNS in kind.takes:
        labels: Sequence[Any] = [tuple(map(cell_text, entry.names)) for entry in entries]
    else:
        cells = [entry.names[0] for entry in entries]
        labels = kind.read_labels(LabelCells({"label": cells}, lambda row: entries[row].place), None)
    return [
        None if label is None else in_own_words(kind, label, by_position=entry.is_native)
        for entry, label in zip(entries, labels, strict=True)
    ]


def combined(entries: Iterable[Entry]) -> list[Entry]:
    """One entry for each row, however often it was pasted and in however many copies of the worksheet."""
    by_row: dict[object, list[Entry]] = {}
    for number, entry in enumerate(entries):
        by_row.setdefault((entry.id, entry.stamp.sheet.model) if entry.stamp else number, []).append(entry)
    voices = [[entry for entry in same if entry.is_new] or same[:1] for same in by_row.values()]
    if disputed := [same for same in voices if len({names_digest(entry.names) for entry in same}) > 1]:
        lines = [
            f'"{excerpt(same[0].texts[0])}": ' + "; ".join(f'{e.place} has "{e.shown}"' for e in same)
            for same in disputed
        ]
        raise MinbertError(
            "\n".join(
                [
                    f"People gave different labels to {counted(len(disputed), 'row')}:",
                    *lines,
                    "Make each of them agree, or delete the row that is wrong. To let one file overrule "
                    "another, give it to a later update.",
                ]
            )
        )
    return [same[0] for same in voices]
