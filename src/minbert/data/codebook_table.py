"""Finding a codebook's sheet and columns, under minbert's names or under those that people give them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from minbert.errors import MinbertError, quoted
from minbert.tables import Table, cell_text, open_table
from minbert.tables.table import name_key
from minbert.tables.workbook import visible_sheets

_CLASS = re.compile(r"(sub[- ]?)?(class|code|theme|category|label|topic|tag|intent)s?([ _](name|label))?")
_DESCRIPTION = re.compile(r"(\w+[ _])?(description|definition|meaning)s?")
_PARENT = re.compile(r"parent([ _]\w+)?")
_EXAMPLE = re.compile(r"example(s| quotes?| ?\d+)?")  # a column whose cells describe the class further
_MOST_ROWS = 1000  # a longer table under other names is data


class CodebookColumns(NamedTuple):
    name: int
    description: int | None
    parent: int | None
    examples: list[int]
    is_outline: bool = False  # a parent is written once, beside or above its first child


def codebook_columns(table: Table) -> CodebookColumns | None:
    """Without a column "class", the classes are in the one that has the most different names."""
    keys = list(map(name_key, table.columns))

    def named(pattern: re.Pattern[str]) -> list[int]:
        return [place for place, key in enumerate(keys) if pattern.fullmatch(key)]

    descriptions = [table.column("description")] if "description" in keys else named(_DESCRIPTION)
    description, parent = next(iter(descriptions), None), next(iter(named(_PARENT)), None)
    if "class" in keys:
        return CodebookColumns(table.column("class"), description, parent, named(_EXAMPLE))
    if not (places := named(_CLASS)):
        return None
    rows = [row.cells for row in islice(table.rows(), _MOST_ROWS)]
    words = {
        place: {name_key(row[place]) for row in rows if any(map(str.isalpha, cell_text(row[place])))}
        for place in places + named(re.compile("name"))
    }
    name = max(words, key=lambda place: (len(words[place]), place))
    above = [place for place in words if place < name and 0 < len(words[place]) < len(words[name])]
    is_outline = parent is None and bool(above)
    return CodebookColumns(
        name, description, above[-1] if is_outline else parent, named(_EXAMPLE), is_outline
    )


def is_codebook(table: Table) -> bool:
    """Whether a table describes or lists classes, and has no texts to label."""
    keys = [key for key in map(name_key, table.columns) if key]
    if "text" in keys or len(set(keys)) < len(keys) or not (columns := codebook_columns(table)):
        return False
    is_described = columns.description is not None or (columns.parent is not None and not columns.is_outline)
    if "class" in keys and is_described:
        return True
    # Products with a description and a category have such columns too, but many rows to a class.
    names = [key for row in islice(table.rows(), _MOST_ROWS) if (key := name_key(row.cells[columns.name]))]
    are_numbers = "code" not in keys and not any(map(str.isalpha, "".join(names)))
    if are_numbers or 2 * sum(bool(re.search(r"[,;|\[]", name)) for name in names) > len(names):
        return False  # scores, or sets of labels
    is_a_list = len(keys) == 1 + columns.is_outline
    return (is_described or is_a_list) and 1 < 0.8 * len(names) < len(set(names)) and len(names) < _MOST_ROWS


def open_codebook(source: object) -> Table:
    """A workbook may have the coded rows too, on other sheets."""
    sheets = visible_sheets(Path(source)) if isinstance(source, str | os.PathLike) else []
    books = dict(_codebook_sheets(source, sheets)) if len(sheets) > 1 else {}
    if len(books) > 1:
        raise MinbertError(
            f"{Path(str(source)).name} has several codebooks: {quoted(books)}. Save one as a file of its own."
        )
    if books:
        return books.popitem()[1]
    table = open_table(source, columns=["class"])
    return table if "class" in map(name_key, table.columns) else open_table(source, header=True)


def _codebook_sheets(source: object, sheets: list[str]) -> Iterator[tuple[str, Table]]:
    for sheet in sheets:
        with suppress(MinbertError):  # an empty one
            if is_codebook(table := open_table(source, sheet=sheet, header=True)):
                yield sheet, table
