"""Reading Parquet, a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from minbert.data.tables import limits
from minbert.data.tables.table import Row, Table
from minbert.errors import MinbertError

_BATCH_ROWS = 2048


def read_parquet(path: Path, name: str) -> Table:
    with _opened(path, name) as file:
        columns = file.schema_arrow.names
        groups = (file.metadata.row_group(i) for i in range(file.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
    limits.check_size(name, size, limits.FILE_BYTES, "a file once unpacked", "Split it into several files.")

    def read(table: Table) -> Iterator[Row]:
        line = 0
        with _opened(path, name) as file:
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    line += 1
                    limits.check_cells(cells, name, table.unit, line)
                    yield Row(line, cells)

    return Table(name, columns, read)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Buffered, or a whole row group is held at once.
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise MinbertError(
            f"{name} cannot be read as Parquet ({str(error).strip()}). Export or copy it again."
        ) from error
