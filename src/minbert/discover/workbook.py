"""The themes as a workbook that a person edits, and that `init` and `update` read as a codebook."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from minbert.config.schema import Column
from minbert.discover.find import EXAMPLES, Theme
from minbert.guess.codebooks import TEXT_COLUMN
from minbert.tables import Cell, write_table
from minbert.tables.layout import ColumnLook, Layout
from minbert.tasks.classes import Classes

_LOOKS = {
    "class": ColumnLook(
        26,
        wraps=True,
        is_for_typing=True,
        hint="Rename a theme by typing over it. Give two the same name to merge them. Delete a row to drop "
        "its theme, or add a row with a name and a description.",
    ),
    "description": ColumnLook(
        34,
        wraps=True,
        is_for_typing=True,
        hint="The words that tell this theme from the others. Write your own description if you like. The "
        "first model learns from the name, the description and the examples.",
    ),
    "parent": ColumnLook(20, wraps=True, is_for_typing=True, hint="A wider theme. It may be blank."),
    "rows": ColumnLook(8, hint="How many rows were grouped here. It is a guess, and not a share to report."),
    **{
        f"example {number}": ColumnLook(40, wraps=True, hint="A typical text. Clear it if it does not fit.")
        for number in range(1, EXAMPLES + 1)
    },
    TEXT_COLUMN: ColumnLook(14, is_faint=True, hint="The column that the model will read."),
}


def codebook_rows(themes: Sequence[Theme], column: Column, known: Classes | None) -> list[dict[str, Cell]]:
    """A model's classes follow the new themes, since `update` takes a codebook to be the whole list."""
    by_parent = {parent: place for place, parent in enumerate(dict.fromkeys(_family(t) for t in themes))}
    rows = [
        _row(theme.name, [", ".join(theme.words), *theme.examples[:EXAMPLES]], theme.parent, theme.rows)
        for theme in sorted(themes, key=lambda theme: by_parent[_family(theme)])
    ]
    rows += _known_rows(known) if known else ()
    return [row | {TEXT_COLUMN: column} for row in rows]


def write_codebook(rows: Sequence[dict[str, Cell]], path: Path) -> Path:
    layout = Layout(looks=dict(enumerate(_LOOKS.values())), frozen_columns=1)
    with write_table(path, list(_LOOKS), layout=layout) as write:
        write([list(row.values()) for row in rows])
    return write.path or path


def _family(theme: Theme) -> str:
    return theme.parent or theme.name


def _known_rows(known: Classes) -> Iterator[dict[str, Cell]]:
    for name in map(str, known.classes):
        texts = iter(known.descriptions.get(name) or [""])
        while some := list(islice(texts, 1 + EXAMPLES)):
            yield _row(name, some, known.parents.get(name), None)


def _row(name: str, texts: Sequence[str], parent: str | None, rows: int | None) -> dict[str, Cell]:
    padded: list[Cell] = [*texts, *[None] * EXAMPLES]
    description, *examples = padded
    return dict(zip(_LOOKS, [name, description, parent, rows, *examples[:EXAMPLES], None], strict=True))
