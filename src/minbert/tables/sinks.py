"""Writing CSV, TSV and JSON Lines, and what all formats share."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeAlias

from minbert.runtime.console import printable
from minbert.tables.cells import Cell, cell_text, json_value, native
from minbert.tables.numbers import parse_number

Chunk: TypeAlias = Sequence[Sequence[Cell]]
Write: TypeAlias = Callable[[Chunk], None]

# A text that looks guarded already gains one more apostrophe, since reading takes one off.
_LIKE_A_FORMULA = re.compile(r"'*[\t\r\n]*[=+\-@]")


def unique_names(columns: Sequence[str]) -> list[str]:
    """For formats that know a column by its name alone. A name that is fine is never changed."""
    names: list[str] = []
    taken, seen = set(columns), set()
    for position, name in enumerate(columns, 1):
        if name.strip() and name not in seen:
            seen.add(name)
        else:
            name = f"{name.strip() or 'column'}_{position}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def flat_text(cell: Cell) -> str:
    """A list of labels is joined, unless that would blur where one ends."""
    if isinstance(cell, list | tuple):
        items = [cell_text(item) for item in cell]
        if all(item and not {",", "[", "{"} & set(item) for item in items):
            return ", ".join(items)
    return cell_text(cell)


@contextmanager
def delimited_sink(
    path: Path, columns: Sequence[str], *, separator: str, encoding: str = "utf-8"
) -> Iterator[Write]:
    with path.open("w", encoding=encoding, newline="") as stream:
        writer = csv.writer(stream, delimiter=separator)
        writer.writerow(map(_guarded, columns))
        yield lambda rows: writer.writerows(map(_guarded_row, rows))


def _guarded_row(row: Sequence[Cell]) -> list[Cell]:
    """A text that starts with a letter or a digit is written as it is."""
    return [cell if type(cell) is str and cell[:1].isalnum() else _guarded(cell) for cell in row]


def _guarded(cell: Cell) -> str:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    if type(cell) is float and math.isfinite(cell):
        return str(cell).removesuffix(".0")
    text = cell if isinstance(cell, str) else flat_text(native(cell))
    return "'" + text if _LIKE_A_FORMULA.match(text) and parse_number(text) is None else text


def unguarded(text: str) -> str:
    """A text of a CSV file as it was before it was guarded."""
    return text[1:] if text.startswith("'") and _LIKE_A_FORMULA.match(text) else text


@contextmanager
def jsonl_sink(path: Path, columns: Sequence[str]) -> Iterator[Write]:
    with path.open("w", encoding="utf-8", newline="") as stream:
        yield json_lines(stream, columns)


def json_lines(stream: TextIO, columns: Sequence[str]) -> Write:
    names = unique_names(columns)
    # A console in a legacy code page cannot take every character, but it can take escapes.
    is_utf8 = (getattr(stream, "encoding", None) or "utf-8").lower() in ("utf-8", "utf8")
    encode = json.JSONEncoder(ensure_ascii=not is_utf8).encode

    def write(rows: Chunk) -> None:
        records = (
            {name: json_value(native(cell)) for name, cell in zip(names, row, strict=True)} for row in rows
        )
        text = "".join(encode(record) + "\n" for record in records)
        for mark in "\x85\u2028\u2029":  # legal in JSON, but many readers end a line there
            text = text.replace(mark, f"\\u{ord(mark):04x}")
        stream.write(printable(text) if stream.isatty() else text)
        stream.flush()

    return write
