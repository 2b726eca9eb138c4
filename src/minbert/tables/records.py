"""Tables that are already Python objects. Frames are known by their methods, so none is imported."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from minbert.errors import MinbertError
from minbert.tables import limits
from minbert.tables.cells import Cell, cell_text, excerpt, native
from minbert.tables.table import Row, Table

_NAME = "the data"


def read_object(source: Any) -> Table:
    if isinstance(source, Table):
        return source
    if hasattr(source, "itertuples"):
        return _pandas_table(source)
    if hasattr(source, "iter_rows"):  # polars
        return _positional_table(source.columns, source.iter_rows)
    if hasattr(source, "to_pylist"):  # pyarrow
        source = source.to_pylist()
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise MinbertError(
            f"Expected a file's path, a list of dicts or a data frame, but got a {type(source).__name__}. "
            'If it holds several splits, pass one of them, such as data["train"].'
        )
    records = list(source) if isinstance(source, Iterator) else source  # rows() may be called again
    return keyed_table(_NAME, "row", lambda: enumerate(records, 1))


def keyed_table(name: str, unit: str, records: Callable[[], Iterable[tuple[int, Any]]]) -> Table:
    """Takes a pass to collect the keys, since any record may be the first to have one."""
    keys: dict[object, object] = {}
    for line, record in records():
        if not isinstance(record, dict | Mapping):
            raise MinbertError(
                f"{name}, {unit} {line}: expected a record with named fields, found {excerpt(repr(record))}. "
                'Write each row like {"text": "...", "label": "..."}.'
            )
        keys.update(record)
    if not keys:
        raise MinbertError(f"{name} is empty. Give a table that has rows.")

    def read(table: Table) -> Iterator[Row]:
        return _rows(table, ((line, map(record.get, keys)) for line, record in records()))

    return Table(name, [cell_text(key) for key in keys], read, unit=unit)


def _pandas_table(frame: Any) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)  # a named index is a column to its owner
    return _positional_table(frame.columns, lambda: frame.itertuples(index=False, name=None))


def _positional_table(columns: Sequence[Cell], tuples: Callable[[], Iterable[Iterable[Cell]]]) -> Table:
    return Table(_NAME, [cell_text(name) for name in columns], lambda t: _rows(t, enumerate(tuples(), 1)))


def _rows(table: Table, records: Iterable[tuple[int, Iterable[Cell]]]) -> Iterator[Row]:
    for line, values in records:
        cells = [native(value) for value in values]
        limits.check_cells(cells, table.name, table.unit, line)
        yield Row(line, cells)
