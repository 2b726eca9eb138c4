"""What callers pass as texts, as the rows that the predictor takes."""

from collections.abc import Iterable, Mapping, Sequence

from minbert.config.schema import Column
from minbert.data.tables import cell_text, open_table
from minbert.data.tables.cells import excerpt, native
from minbert.errors import MinbertError
from minbert.text.tokenizer import Texts


def as_rows(inputs: object, columns: Sequence[Column], taker: str) -> list[Texts]:
    """A frame gives its `columns`. Anything else gives a text, or a pair of them, for each item."""
    if hasattr(type(inputs), "columns"):  # going through a frame itself would give its columns' names
        table = open_table(inputs)
        by_position = all(isinstance(column, int) for column in columns)
        if by_position and len(table.columns) != len(columns):
            raise MinbertError(
                f"{taker} takes only the texts, but the frame has {len(table.columns)} columns."
            )
        places = range(len(columns)) if by_position else [table.column(column) for column in columns]
        return [tuple(cell_text(row.cells[i]) for i in places) for row in table.rows()]
    if getattr(inputs, "ndim", None) == 0:  # NumPy's array of one thing, which cannot be gone through
        inputs = native(inputs)
    if isinstance(inputs, str | bytes):
        raise MinbertError(f'{taker} takes a list of texts. For one text, write ["the text"].')
    if isinstance(inputs, Mapping) or not isinstance(inputs, Iterable):
        raise MinbertError(f"{taker} takes a list of texts or a data frame, not a {type(inputs).__name__}.")
    return [_as_texts(item, taker, len(columns), number) for number, item in enumerate(inputs)]


def _as_texts(item: object, taker: str, parts: int, number: int) -> Texts:
    item = native(item)
    cells = item if isinstance(item, list | tuple) else [item]
    if len(cells) != parts or any(isinstance(cell, dict | list | tuple) for cell in cells):
        wanted = "one text" if parts == 1 else "a pair of texts"
        raise MinbertError(f'{taker} takes {wanted} a row, but inputs[{number}] is "{excerpt(item)}".')
    return tuple(cell_text(native(cell)) for cell in cells)
