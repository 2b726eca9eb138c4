"""Keys inside a record's objects, which a config names as in `fields.text`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from minbert.tables.cells import Cell
from minbert.tables.table import Row, Table, name_key

_LOOKED_AT, _MOST_NAMES = 200, 100


def with_nested(table: Table, wanted: Sequence[str | int]) -> Table:
    """Add a column for each wanted name that is a path into a column of objects."""
    places = {name_key(name): place for place, name in enumerate(table.columns)}
    dotted = (name for name in wanted if isinstance(name, str) and name_key(name) not in places)
    paths = {name: list(map(name_key, name.split("."))) for name in dotted}
    paths = {name: path for name, path in paths.items() if len(path) > 1 and path[0] in places}
    paths = {
        name: path
        for name, path in paths.items()
        if any(_at(cells[places[path[0]]], path[1:]) is not None for _, cells in table.rows())
    }
    if not paths:
        return table

    def read(_: Table) -> Iterator[Row]:
        for line, cells in table.rows():
            yield Row(line, [*cells, *(_at(cells[places[first]], rest) for first, *rest in paths.values())])

    return replace(table, columns=[*table.columns, *paths], read=read)


def nested_names(table: Table) -> list[str]:
    """The paths to words in the first rows. Objects of numbers are scores for classes, and stay whole."""
    found: dict[str, None] = {}
    for _, cells in islice(table.rows(), _LOOKED_AT):
        for name, cell in zip(table.columns, cells, strict=True):
            found.update(dict.fromkeys(_paths(cell, name)) if isinstance(cell, Mapping) else {})
    return list(found)[:_MOST_NAMES]


def _paths(cell: Cell, path: str) -> Iterator[str]:
    if isinstance(cell, Mapping):
        for key, value in cell.items():
            yield from _paths(value, f"{path}.{key}")
    elif isinstance(cell, str) or (isinstance(cell, list) and cell and isinstance(cell[0], str)):
        yield path


def _at(cell: Cell, path: Sequence[str]) -> Cell:
    for key in path:
        if not isinstance(cell, Mapping):
            return None
        cell = cell[key] if key in cell else next((v for k, v in cell.items() if name_key(k) == key), None)
    return cell
