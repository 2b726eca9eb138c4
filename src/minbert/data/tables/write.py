"""Writing a table in chunks, to a file that appears whole or not at all."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from minbert.data.tables.parquet_sink import parquet_sink
from minbert.data.tables.sinks import Chunk, Write, delimited_sink, json_lines, jsonl_sink
from minbert.data.tables.xlsx_sink import xlsx_sink
from minbert.errors import MinbertError

_SINKS: dict[str, Callable[[Path, Sequence[str]], AbstractContextManager[Write]]] = {
    ".csv": partial(delimited_sink, separator=","),
    ".tsv": partial(delimited_sink, separator="\t"),
    ".xlsx": xlsx_sink,
    ".parquet": parquet_sink,
    ".jsonl": jsonl_sink,
}


@contextmanager
def write_table(target: Path | TextIO, columns: Sequence[str]) -> Iterator[Write]:
    """Yield a function that takes a chunk of rows. The format is the extension's; a stream's, JSON Lines."""
    if not isinstance(target, str | os.PathLike):
        yield json_lines(target, columns)
        return
    path = Path(target)
    sink = _SINKS.get(path.suffix.lower())
    if sink is None:
        raise MinbertError(
            f"{path}: cannot tell which format to write. End the name with {', '.join(_SINKS)}."
        )
    if path.is_dir():
        raise MinbertError(f"{path} is a folder. Give a file's name.")
    final = path.resolve()  # through a link, not over it
    draft = final.with_name(f".{secrets.token_hex(8)}.part")
    with ExitStack() as cleanup:
        with _explained(path):
            final.parent.mkdir(parents=True, exist_ok=True)
            draft.touch(exist_ok=False)
            cleanup.callback(draft.unlink, missing_ok=True)
            if final.exists():
                draft.chmod(final.stat().st_mode)
            writing = cleanup.enter_context(ExitStack())
            write = writing.enter_context(sink(draft, columns))

        def write_chunk(rows: Chunk) -> None:
            with _explained(path):
                write(rows)

        yield write_chunk  # outside _explained: the caller's own errors are not about this file
        with _explained(path):
            writing.close()
            draft.replace(final)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MinbertError(
            f"{path} cannot be written: {error.strerror or error}. Check that there is room and that no "
            "other program has it open, or choose another place."
        ) from error
    except MinbertError as error:  # a sink knows only the draft's name
        raise MinbertError(f"{path.name}, {error}") from error
