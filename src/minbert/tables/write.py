"""Writing a table in chunks, to a file that appears whole or not at all."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from minbert.errors import MinbertError
from minbert.runtime import atomic
from minbert.tables import written
from minbert.tables.layout import Layout
from minbert.tables.parquet_sink import parquet_sink
from minbert.tables.sinks import Chunk, Write, delimited_sink, json_lines, jsonl_sink
from minbert.tables.xlsx_sink import xlsx_sink

Sink = Callable[..., AbstractContextManager[Write]]  # takes a path and the columns' names

_SINKS: dict[str, Sink] = {
    ".csv": partial(delimited_sink, separator=","),
    ".tsv": partial(delimited_sink, separator="\t"),
    ".xlsx": xlsx_sink,
    ".parquet": parquet_sink,
    ".jsonl": jsonl_sink,
}


@contextmanager
def write_table(
    target: Path | TextIO, columns: Sequence[str], *, bom: bool = False, layout: Layout | None = None
) -> Iterator[Write]:
    """Yield a function that takes a chunk of rows. The format is the extension's; a stream's, JSON Lines."""
    check_target(target, bom=bom)
    if not isinstance(target, str | os.PathLike):
        yield json_lines(target, columns)
        return
    path = Path(target)
    sink = _SINKS.get(path.suffix.lower(), jsonl_sink)
    if bom:
        sink = partial(sink, encoding="utf-8-sig")
    if sink is xlsx_sink:
        sink = partial(sink, layout=layout)
    with ExitStack() as replacing, ExitStack() as writing:
        with _explained(path):
            final = path if atomic.is_stream(path) else path.resolve()  # through a link, not over it
            draft = replacing.enter_context(atomic.drafting(final))
            write = writing.enter_context(sink(draft, columns))

        def write_chunk(rows: Chunk) -> None:
            with _explained(path):
                write(rows)

        yield write_chunk  # outside _explained: the caller's own errors are not about this file
        with _explained(path):
            writing.close()
            written.remember(final, draft)
            replacing.close()


def check_target(target: Path | TextIO, *, bom: bool = False) -> None:
    """Refuse a place at which no table can be written."""
    path = Path(target) if isinstance(target, str | os.PathLike) else None
    if bom and (path is None or path.suffix.lower() not in (".csv", ".tsv")):
        raise MinbertError("--bom is for CSV and TSV files. Give --out a name that ends with .csv or .tsv.")
    if path is None:
        return
    with _explained(path):
        is_stream, is_folder, is_file = atomic.is_stream(path), path.is_dir(), path.is_file()
    if is_folder:
        raise MinbertError(f"{path} is a folder. Give a file's name.")
    if path.suffix.lower() not in _SINKS and not is_stream:
        raise MinbertError(
            f"{path}: cannot tell which format to write. End the name with {', '.join(_SINKS)}."
        )
    if is_file and not os.access(path, os.W_OK):
        raise MinbertError(f"{path} is read-only. Choose another name.")
    if is_file and not is_stream:
        try:
            path.open("r+b").close()
        except PermissionError:  # on Windows, Excel keeps others from a workbook while it shows it
            raise MinbertError(
                f"{path} is open in another program. Close it, or choose another name."
            ) from None


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise atomic.cannot_write(path, error) from error
    except MinbertError as error:  # a sink knows only the draft's name
        raise MinbertError(f"{path.name}, {error}") from error
