"""A table, whatever it was read from."""

import difflib
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from minbert.errors import MinbertError, quoted
from minbert.tables.cells import Cell, cell_text, excerpt


class Row(NamedTuple):
    line: int  # where the row starts, as the user's editor counts
    cells: Sequence[Cell]


class LineNote(str):
    """A note about one line. It reads as a whole sentence, and keeps its parts for the audit."""

    line: int
    text: str

    @classmethod
    def at(cls, place: str, line: int, text: str) -> "LineNote":
        note = cls(f"{place}: {text}")
        note.line, note.text = line, text
        return note


def name_key(name: Cell) -> str:
    """A column's or sheet's name, without the differences that a person does not see or mean."""
    visible = cell_text(name).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


@dataclass
class Table:
    name: str
    columns: list[str]  # as typed, so maybe blank or repeated; "1", "2", ... without a header
    read: Callable[["Table"], Iterator[Row]] = field(repr=False)
    has_header: bool = True
    unit: str = "row"
    sheet: str | None = None  # the key of a JSON document that holds the rows
    encoding: str | None = None  # of a text file, as given or guessed
    notes: list[str] = field(default_factory=list)  # complete once rows() is exhausted

    def rows(self) -> Iterator[Row]:
        """Stream the rows from the start, each as wide as `columns`."""
        return self.read(self)

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def note(self, text: str) -> None:
        if text not in self.notes:  # every pass over the rows finds the same things
            self.notes.append(text)

    def note_at(self, line: int, text: str) -> None:
        self.note(LineNote.at(self.place(line), line, text))

    def column(self, ref: str | int) -> int:
        """The 0-based index of a column's name or 1-based position."""
        if isinstance(ref, int):
            if 1 <= ref <= len(self.columns):
                return ref - 1
            raise MinbertError(
                f"{self.name}: expected a column at position {ref}, but found {len(self.columns)} in all. "
                "Positions count from 1; use one that the table has."
            )
        exact = [i for i, name in enumerate(self.columns) if name == ref]
        found = exact or [i for i, name in enumerate(self.columns) if name_key(name) == name_key(ref)]
        if len(found) == 1:
            return found[0]
        if found:
            positions = " and ".join(str(i + 1) for i in found)
            raise MinbertError(
                f'{self.name}: expected one column named "{ref}", but columns {positions} have that name. '
                "Rename all but one."
            )
        raise MinbertError(f'{self.name}: expected a column named "{ref}", but {self._instead_of(ref)}')

    def _instead_of(self, ref: str) -> str:
        if not self.has_header:
            return f"found no header. Give the column's position, from 1 to {len(self.columns)}."
        names = {name_key(name): name for name in self.columns}
        close = difflib.get_close_matches(name_key(ref), names, n=1)
        fix = (
            f'Did you mean "{names[close[0]]}"?'
            if close
            else "Use one of these names, or a position counted from 1 if the table has no header."
        )
        return f"found {quoted(map(excerpt, self.columns))}. {fix}"
