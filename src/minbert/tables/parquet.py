"""Reading Parquet, a batch at a time.

A few hundred bytes can stand for gigabytes of one repeated value. So texts are read in the file's own form,
a dictionary and its indices, and measured before they are copied out.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from minbert.errors import MinbertError
from minbert.tables import limits
from minbert.tables.cells import Cell
from minbert.tables.table import Row, Table

_BATCH_ROWS = 2048
_BATCH_BYTES = 16_000_000
_SMALL_CHUNK_BYTES = 4_000_000
_VALUE_BYTES = 8  # the least that a cell takes in Python
_DELTA_BATCH_ROWS = 64  # for texts stored as differences, whose size shows only once they are read


def read_parquet(path: Path, name: str) -> Table:
    with _opened(path, name) as file:
        columns, metadata = file.schema_arrow.names, file.metadata
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    stored = path.stat().st_size
    size = sum(max(chunk.total_uncompressed_size, _VALUE_BYTES * chunk.num_values) for chunk in chunks)
    limits.check_parquet(name, size, stored)
    shared, batch_rows = _plan(path, name, chunks)

    def batches(file: Any) -> Iterator[Any]:
        for index, group in enumerate(groups):
            fitting = max(1, group.num_rows * _BATCH_BYTES // max(1, group.total_byte_size))
            yield from file.iter_batches(min(batch_rows, fitting), row_groups=[index], use_threads=False)

    def read(table: Table) -> Iterator[Row]:
        line = expanded = 0
        with _opened(path, name, shared) as file:
            for batch in batches(file):
                size = _expanded_size(batch)
                expanded += size
                limits.check_parquet(name, expanded, stored)
                step = max(1, len(batch) * _BATCH_BYTES // max(1, size))
                for start in range(0, len(batch), step):
                    for cells in zip(*map(_cells, batch.slice(start, step).columns), strict=True):
                        line += 1
                        limits.check_cells(cells, name, table.unit, line)
                        yield Row(line, cells)

    return Table(name, columns, read)


def _plan(path: Path, name: str, chunks: list[Any]) -> tuple[list[str], int]:
    """Which columns to read as dictionaries, and how many rows at a time are safe for the others."""
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    delta = {chunk.path_in_schema for chunk in texts if any(e.startswith("DELTA") for e in chunk.encodings)}
    coded = [chunk for chunk in texts if chunk.has_dictionary_page and chunk.path_in_schema not in delta]

    def over(size: int) -> set[str]:
        return {chunk.path_in_schema for chunk in coded if chunk.total_uncompressed_size > size}

    # Arrow would gather all of a large column's texts in its dictionary, so such a column is copied out.
    longest = _longest_in_dictionaries(path, name, sorted(over(_SMALL_CHUNK_BYTES)))
    shared = over(0) - over(max(_SMALL_CHUNK_BYTES, 4 * longest))
    rows = _DELTA_BATCH_ROWS if delta else _BATCH_ROWS
    return sorted(shared), max(1, min(rows, _BATCH_BYTES // max(1, longest)))


def _longest_in_dictionaries(path: Path, name: str, columns: list[str]) -> int:
    longest = 0
    with _opened(path, name, columns) as file:
        for index in range(file.num_row_groups if columns else 0):
            # The first row brings its group's dictionaries along.
            for batch in islice(file.iter_batches(1, [index], columns, use_threads=False), 1):
                for leaf in filter(_is_coded_text, _leaves(batch.columns)):
                    longest = max(longest, pc.max(pc.binary_length(leaf.dictionary)).as_py() or 0)
    return longest


def _expanded_size(batch: Any) -> int:
    """In bytes, once each row has its own copy of a dictionary's value."""
    size = 0
    for leaf in _leaves(batch.columns):
        if _is_coded_text(leaf):
            size += pc.sum(pc.binary_length(leaf.dictionary).take(leaf.indices)).as_py() or 0
        else:
            size += leaf.nbytes
    return size


def _leaves(arrays: list[Any]) -> Iterator[Any]:
    for array in arrays:
        if pa.types.is_struct(array.type):
            yield from _leaves(array.flatten())
        elif pa.types.is_nested(array.type):
            yield from _leaves([array.values])
        else:
            yield array


def _is_coded_text(array: Any) -> bool:
    texts = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    return pa.types.is_dictionary(array.type) and array.type.value_type in texts


def _cells(array: Any) -> list[Cell]:
    if isinstance(array, pa.DictionaryArray):
        array = array.dictionary_decode()  # several times quicker to convert
    try:
        return array.to_pylist()
    except (ValueError, OverflowError):
        # Python has no type for nanoseconds, unless pandas is there, nor for years past 9999.
        return array.cast(_with_times_as_text(array.type)).to_pylist()


def _with_times_as_text(kind: Any) -> Any:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_times_as_text(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_with_times_as_text(kind.key_type), _with_times_as_text(kind.item_type))
    if pa.types.is_nested(kind):
        return pa.large_list(_with_times_as_text(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind


@contextmanager
def _opened(path: Path, name: str, shared: list[str] | None = None) -> Iterator[Any]:
    try:
        # Buffered, or a whole row group is held at once.
        with pq.ParquetFile(path, read_dictionary=shared, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise MinbertError(
            f"{name} cannot be read as Parquet ({str(error).strip()}). Export or copy it again."
        ) from error
