"""A bounded sample of a table's rows, drawn from all of it: files are often sorted by label."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from operator import itemgetter

from minbert.errors import MinbertError
from minbert.guess.columns import SampledColumn
from minbert.guess.discover import Location
from minbert.guess.remarks import Remarks
from minbert.tables import Row, Table, cell_text, open_table
from minbert.tables.cells import excerpt
from minbert.tables.table import name_key

KEPT_ROWS = 20_000
_KEPT_CELLS = 500_000
_KEPT_CHARACTERS = 6000


@dataclass(eq=False)
class Sample:
    location: Location
    table: Table
    columns: list[SampledColumn]

    def __str__(self) -> str:
        return str(self.location)

    @property
    def has_header(self) -> bool:
        return self.table.has_header

    @property
    def shape(self) -> tuple[str, ...]:
        return tuple(name_key(column.name) for column in self.columns)

    def find(self, ref: str | int) -> SampledColumn | None:
        try:
            return self.columns[self.table.column(ref)]
        except MinbertError:
            return None


def read_samples(locations: Sequence[Location], names: Sequence[str], remarks: Remarks) -> list[Sample]:
    samples, errors = [], []
    for location in locations:
        try:
            samples.append(read_sample(location, names))
        except MinbertError as error:
            if location.must_be_table:
                raise
            errors.append(error)
            remarks.guess(f"Left out {location}, which is not a table that can be read: {error}")
    if not samples:
        raise errors[0]
    return samples


def read_sample(location: Location, names: Sequence[str] = (), header: bool | None = None) -> Sample:
    """`names` are columns that the table may have, which help to find its header."""
    source = location.path if location.frame is None else location.frame
    opened = partial(open_table, source, sheet=location.sheet, header=header, encoding=location.encoding)
    table = opened(columns=names)
    if names and set(map(name_key, names)).isdisjoint(map(name_key, table.columns)):
        table = opened()
    rows = _reservoir(table)
    if not rows:
        raise MinbertError(f"{location} has a header but no rows. Give a table that has rows.")
    return Sample(location, table, [_column(table, rows, index) for index in range(len(table.columns))])


def pooled(samples: Sequence[Sample]) -> Sample:
    """Tables of one shape as one."""
    columns = [
        replace(column, cells=[cell for sample in samples for cell in sample.columns[index].cells])
        for index, column in enumerate(samples[0].columns)
    ]
    return replace(samples[0], columns=columns)


def _reservoir(table: Table) -> list[tuple[int, list[str]]]:
    """Rows picked evenly and kept in order, each with its line.

    Li's Algorithm L (1994) draws how many rows to pass over, so those cost no more than reading them.
    """
    size = min(KEPT_ROWS, max(200, _KEPT_CELLS // max(1, len(table.columns))))
    generator, rows = random.Random(0), table.rows()
    kept = [_shortened(row) for row in islice(rows, size)]
    chance = 1.0  # that the next row is kept
    while True:
        chance *= generator.random() ** (1 / size)
        passed = int(math.log(generator.random()) / math.log1p(-chance))
        row = next(islice(rows, passed, None), None)
        if row is None:
            return sorted(kept, key=itemgetter(0))
        kept[generator.randrange(size)] = _shortened(row)


def _shortened(row: Row) -> tuple[int, list[str]]:
    return row.line, [cell_text(cell).strip()[:_KEPT_CHARACTERS] for cell in row.cells]


def _column(table: Table, rows: Sequence[tuple[int, list[str]]], index: int) -> SampledColumn:
    """With its strays blanked, so that every guess is the one that a clean table would get."""
    name = table.columns[index] if table.has_header else None
    namesakes = [other for other in table.columns if name_key(other) == name_key(name)]
    is_unique = len(namesakes) == 1 or (name == (name or "").strip() and namesakes.count(name) == 1)
    ref = name.strip() if name and name_key(name) and is_unique else index + 1
    column = SampledColumn(index + 1, name, [cells[index] for _, cells in rows], ref)
    if not (strays := column.strays()):
        return column
    line, cell = next((line, cells[index]) for line, cells in rows if cells[index] in strays)
    stray = f'{table.place(line)}: "{excerpt(cell)}" is unlike the numbers in {column}'
    return replace(column, cells=["" if cell in strays else cell for cell in column.cells], stray=stray)
