"""One row's input: its text or pair, and for some tasks the cells of further columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from minbert.config.schema import Column
from minbert.errors import MinbertError, quoted
from minbert.tables import Cell, cell_text
from minbert.tables.cells import excerpt, native
from minbert.tables.table import name_key

Texts = tuple[str, ...]  # one text, or a pair


class WithExtras(tuple[str, ...]):
    """The texts, which is all that most code asks of a row. The further cells count in comparing two."""

    extras: tuple[str, ...]

    def __new__(cls, texts: Iterable[str], extras: Iterable[str]) -> Self:
        row = super().__new__(cls, texts)
        row.extras = tuple(extras)
        return row

    def __getnewargs__(self) -> tuple[Texts, Texts]:
        return tuple(self), self.extras

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WithExtras) and (*self, self.extras) == (*other, other.extras)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((*self, self.extras))


def as_input(cells: Sequence[Cell], texts: int) -> Texts:
    """The first so many cells are the texts."""
    if len(cells) == texts:
        return tuple([cell_text(cell) for cell in cells])
    return WithExtras(map(cell_text, cells[:texts]), map(_extra_text, cells[texts:]))


def input_by_name(
    item: object, texts: Sequence[Column], extras: Sequence[Column], taker: str, where: str
) -> Texts:
    """From a dict, whose keys are matched as a table's columns are."""
    columns = [*texts, *extras]
    if not isinstance(item, Mapping):
        raise MinbertError(f'{taker} reads {quoted(columns)} by name, but {where} is "{excerpt(item)}".')
    cells = {name_key(key): cell for key, cell in item.items()}
    if missing := [column for column in columns if name_key(column) not in cells]:
        raise MinbertError(
            f"{taker} reads {quoted(columns)}, but {where} lacks {quoted(missing)}. It may be blank."
        )
    return as_input([native(cells[name_key(column)]) for column in columns], len(texts))


def _extra_text(cell: Cell) -> str:
    text = cell_text(cell).strip()
    # As text, 1.234 could be read as over a thousand.
    return f"{text}0" if isinstance(cell, float) and text[-4:-3] == "." and "e" not in text else text


def has_text(row: Sequence[str]) -> bool:
    return any(map(str.strip, row))


def extras_of(row: Sequence[str]) -> tuple[str, ...]:
    return row.extras if isinstance(row, WithExtras) else ()


def with_texts(row: Texts, texts: Iterable[str]) -> Texts:
    """The same row with other texts."""
    return WithExtras(texts, row.extras) if isinstance(row, WithExtras) else tuple(texts)
