"""What callers pass as texts, as the rows that the predictor takes."""

from collections.abc import Iterable, Mapping, Sequence

from minbert.config.schema import Column
from minbert.data.examples import extra_places
from minbert.data.inputs import as_input, input_by_name
from minbert.errors import MinbertError
from minbert.tables import cell_text, open_table
from minbert.tables.cells import excerpt, native
from minbert.tasks.extras import NO_EXTRAS, Extras
from minbert.text.tokenizer import Texts


def as_rows(inputs: object, columns: Sequence[Column], taker: str, extras: Extras = NO_EXTRAS) -> list[Texts]:
    """A frame gives its `columns`. Otherwise an item is a text or a pair or, with `extras`, a dict."""
    rows = _rows(inputs, columns, taker, extras.names)
    extras.require_numbers(rows, lambda row: f"inputs[{row}]")
    return rows


def _rows(inputs: object, columns: Sequence[Column], taker: str, extras: Sequence[Column]) -> list[Texts]:
    if hasattr(type(inputs), "columns"):  # going through a frame itself would give its columns' names
        table = open_table(inputs)
        by_position = not extras and all(isinstance(column, int) for column in columns)
        if by_position and len(table.columns) != len(columns):
            raise MinbertError(
                f"{taker} takes only the texts, but the frame has {len(table.columns)} columns."
            )
        texts = range(len(columns)) if by_position else map(table.column, columns)
        places = [*texts, *extra_places(table, extras)]
        return [as_input([row.cells[i] for i in places], len(columns)) for row in table.rows()]
    if getattr(inputs, "ndim", None) == 0:  # NumPy's array of one thing, which cannot be gone through
        inputs = native(inputs)
    if isinstance(inputs, str | bytes):
        raise MinbertError(f'{taker} takes a list of texts. For one text, write ["the text"].')
    if isinstance(inputs, Mapping) or not isinstance(inputs, Iterable):
        raise MinbertError(f"{taker} takes a list of texts or a data frame, not a {type(inputs).__name__}.")
    if extras:
        return [input_by_name(item, columns, extras, taker, f"inputs[{i}]") for i, item in enumerate(inputs)]
    return [_as_texts(item, taker, len(columns), number) for number, item in enumerate(inputs)]


def _as_texts(item: object, taker: str, parts: int, number: int) -> Texts:
    item = native(item)
    cells = item if isinstance(item, list | tuple) else [item]
    if len(cells) != parts or any(isinstance(cell, dict | list | tuple) for cell in cells):
        wanted = "one text" if parts == 1 else "a pair of texts"
        raise MinbertError(f'{taker} takes {wanted} a row, but inputs[{number}] is "{excerpt(item)}".')
    return tuple(cell_text(native(cell)) for cell in cells)
