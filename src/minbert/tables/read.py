"""Opening a table: the source's content picks the reader, never its extension."""

import os
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from minbert.errors import MinbertError, has_escapes, no_such_file
from minbert.tables import limits
from minbert.tables.class_folder import read_class_folder
from minbert.tables.conll import read_conll
from minbert.tables.delimited import read_delimited
from minbert.tables.fasttext import read_fasttext
from minbert.tables.header import Wanted
from minbert.tables.jsonl import read_json
from minbert.tables.nested import with_nested
from minbert.tables.rasa import read_rasa
from minbert.tables.records import read_object
from minbert.tables.table import Table
from minbert.tables.text import TextFile
from minbert.tables.workbook import WORKBOOK_STARTS, read_workbook

_PARQUET = b"PAR1\x15"
_COMPRESSED = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")
_OTHER_DOCUMENT = (b"%pdf-", b"<!doctype html", b"<html", b"<?xml", b"{\\rtf")
_GIT_LFS = b"version https://git-lfs"


def open_table(
    source: object,
    *,
    columns: Sequence[str | int] = (),
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Table:
    """Open a file, a folder of classes, a binary stream, a data frame or an iterable of dicts.

    `columns` help to find the table: names locate the header, and positions alone mean that there is none,
    unless `header` says otherwise. With neither, the header is guessed. A column that is missing is
    reported by `Table.column`, so a caller may list some that it can do without. `encoding` overrules
    the guess at a text file's. A name such as `fields.text` reaches into a column of objects.
    """
    return with_nested(_open(source, Wanted(columns, header, sheet, encoding)), columns)


def _open(source: object, wanted: Wanted) -> Table:
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        if hasattr(type(source), "read"):  # of the type, since a frame may have a column of that name
            return _read_stream(source, "the input", wanted)
        return read_object(source)
    path = Path(source)
    try:
        if path.is_dir():
            return read_class_folder(path.absolute(), wanted)
        if path.is_file():
            return _read_file(path.absolute(), path.name, wanted)
        with path.open("rb") as pipe:
            return _read_stream(pipe, path.name, wanted)
    except FileNotFoundError as error:
        raise no_such_file(path) from error
    except OSError as error:
        if has_escapes(path):  # to Windows, such a name is invalid and not just missing
            raise no_such_file(path) from error
        raise MinbertError(f"{path} cannot be read: {error.strerror}. Give a table's file.") from error


def _read_stream(stream: Any, name: str, wanted: Wanted) -> Table:
    """A stream can be read only once, so it is copied to a file that lives as long as the table."""
    descriptor, copy = tempfile.mkstemp(prefix="minbert-")
    path = Path(copy)
    try:
        with os.fdopen(descriptor, "wb") as file:
            while file.tell() <= limits.FILE_BYTES and (block := stream.read(1 << 20)):
                file.write(block.encode() if isinstance(block, str) else block)
        table = _read_file(path, name, wanted)
    except BaseException:
        path.unlink()
        raise
    weakref.finalize(table, path.unlink, missing_ok=True)
    return table


def _read_file(path: Path, name: str, wanted: Wanted) -> Table:
    limits.check_size(name, path.stat().st_size, limits.FILE_BYTES, "a file", "Split it into several files.")
    with path.open("rb") as stream:
        start = stream.read(32)
    if start.startswith(WORKBOOK_STARTS):
        return read_workbook(path, name, wanted)
    if start.startswith(_COMPRESSED):
        raise MinbertError(f"{name} is compressed. Unpack it first.")
    if start.lstrip().lower().startswith(_OTHER_DOCUMENT):
        raise MinbertError(
            f"{name} is a web page or a document, not a table. Save the table as CSV or .xlsx."
        )
    if start.startswith(_GIT_LFS):
        raise MinbertError(f"{name} is a Git LFS pointer, not the data. Run: git lfs pull")
    if start.startswith(_PARQUET):
        # pyarrow is slow to import, and serving lacks it.
        from minbert.tables.parquet import read_parquet

        table = read_parquet(path, name)
    else:
        file = TextFile(path, name, wanted.encoding)
        table = (
            read_json(file, wanted)
            or read_rasa(file)
            or read_fasttext(file, wanted)
            or read_conll(file)
            or read_delimited(file, wanted)
        )
        table.encoding = file.encoding
        table.notes[:0] = file.notes
    if wanted.sheet not in (None, table.sheet):
        table.note(f'{name}: not a workbook, so the sheet "{wanted.sheet}" does not apply.')
    return table
