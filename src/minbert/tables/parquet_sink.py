"""Writing Parquet. A column's type is known only after its last cell, so chunks wait on disk until then."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from minbert.tables.cells import Cell, cell_text, native
from minbert.tables.sinks import Chunk, Write, unique_names

_GROUP_ROWS = 16_384


@contextmanager
def parquet_sink(path: Path, columns: Sequence[str]) -> Iterator[Write]:
    with tempfile.TemporaryFile(dir=path.parent) as scratch:
        spool = _Spool(scratch, unique_names(columns))
        yield spool.add
        spool.save(path)


class _Spool:
    def __init__(self, scratch: IO[bytes], names: list[str]) -> None:
        self.scratch = scratch
        self.names = names
        self.waiting: list[list[Cell]] = []
        self.sizes: list[int] = []
        self.schemas: list[Any] = []

    def add(self, rows: Chunk) -> None:
        self.waiting += ([native(cell) for cell in row] for row in rows)
        if len(self.waiting) >= _GROUP_ROWS:
            self._flush()

    def save(self, path: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        self._flush()
        schema = pa.schema([(name, self._common_type(i)) for i, name in enumerate(self.names)])
        with pq.ParquetWriter(path, schema) as writer:
            for batch in self._batches():
                arrays = [
                    _as_type(array, kind) for array, kind in zip(batch.columns, schema.types, strict=True)
                ]
                writer.write_batch(pa.record_batch(arrays, schema=schema))

    def _flush(self) -> None:
        import pyarrow as pa

        if self.waiting:
            batch = pa.record_batch([_array(cells) for cells in zip(*self.waiting, strict=True)], self.names)
            self.sizes.append(self.scratch.write(batch.serialize()))
            self.schemas.append(batch.schema)
            self.waiting = []

    def _batches(self) -> Iterator[Any]:
        import pyarrow as pa

        self.scratch.seek(0)
        for size, schema in zip(self.sizes, self.schemas, strict=True):
            yield pa.ipc.read_record_batch(pa.py_buffer(self.scratch.read(size)), schema)

    def _common_type(self, column: int) -> Any:
        """The type that holds every chunk's values exactly; text if there is none."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        kinds = {schema.field(column).type for schema in self.schemas} - {pa.null()}
        if not kinds:
            return pa.string()
        try:
            schemas = [pa.schema([schema.field(column)]) for schema in self.schemas]
            common = pa.unify_schemas(schemas, promote_options="permissive")
            pq.ParquetWriter(pa.BufferOutputStream(), common).close()  # not every Arrow type can be stored
            if len(kinds) > 1:
                for batch in self._batches():
                    _as_type(batch.column(column), common.types[0])
        except pa.ArrowException:
            return pa.string()
        return common.types[0]


def _array(cells: Sequence[Cell]) -> Any:
    import pyarrow as pa

    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) > 1 and kinds != {int, float}:  # Arrow would turn True into 1.0
        return _texts(cells)
    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError, TypeError):
        return _texts(cells)


def _as_type(array: Any, kind: Any) -> Any:
    import pyarrow as pa

    if array.type == kind:
        return array
    return _texts(array.to_pylist()) if kind == pa.string() else pa.array(array.to_pylist(), kind)


def _texts(cells: Sequence[Cell]) -> Any:
    import pyarrow as pa

    return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())
