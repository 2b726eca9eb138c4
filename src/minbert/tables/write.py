"""Writing a table in chunks, to a file that appears whole or not at all."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

from minbert.errors import MinbertError
from minbert.runtime import atomic
from minbert.runtime.outputs import Output, drafted_output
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


@dataclass
class TableWriter:
    """Call it with each chunk of rows."""

    write: Write
    output: Output | None = None  # a stream has none

    def __call__(self, rows: Chunk) -> None:
        self.write(rows)

    @property
    def path(self) -> Path | None:
        """Where the table is, once it is finished. That is another name if someone's file was in the way."""
        return self.output.path if self.output else None


@contextmanager
def write_table(
    target: Path | TextIO, columns: Sequence[str], *, bom: bool = False, layout: Layout | None = None
) -> Iterator[TableWriter]:
    """The format is that of the file's extension. A stream gets JSON Lines."""
    check_target(target, bom=bom)
    if not isinstance(target, str | os.PathLike):
        yield TableWriter(json_lines(target, columns))
        return
    path = Path(target)
    sink = _SINKS.get(path.suffix.lower(), jsonl_sink)
    if bom:
        sink = partial(sink, encoding="utf-8-sig")
    if sink is xlsx_sink:
        sink = partial(sink, layout=layout)
    with ExitStack() as stack:
        with _explained(path):
            output = stack.enter_context(drafted_output(path))
            write = stack.enter_context(sink(output.draft, columns))

        def write_chunk(rows: Chunk) -> None:
            with _explained(path):
                write(rows)

        yield TableWriter(write_chunk, output)  # outside _explained: the caller's errors are not this file's
        with _explained(path):
            stack.close()


def check_target(target: Path | TextIO, *, bom: bool = False) -> None:
    """Refuse a place at which no table can be written."""
    path = Path(target) if isinstance(target, str | os.PathLike) else None
    if bom and (path is None or path.suffix.lower() not in (".csv", ".tsv")):
        raise MinbertError("--bom is for CSV and TSV files. Give --out a name that ends with .csv or .tsv.")
    if path is None:
        return
    with _explained(path):
        is_stream, is_folder = atomic.is_stream(path), path.is_dir()
    if is_folder:
        raise MinbertError(f"{path} is a folder. Give a file's name.")
    if path.suffix.lower() not in _SINKS and not is_stream:
        raise MinbertError(
            f"{path}: cannot tell which format to write. End the name with {', '.join(_SINKS)}."
        )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise atomic.cannot_write(path, error) from error
    except MinbertError as error:  # a sink knows only the draft's name
        raise MinbertError(f"{path.name}, {error}") from error
