"""A bounded sample of a table's rows, drawn from all of it: files are often sorted by label."""

import math
import random
import tempfile
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

from minbert.data.layouts.marks import MISSING
from minbert.data.layouts.printed import as_a_list
from minbert.data.layouts.totals import summary_rows
from minbert.data.output_columns import output_columns
from minbert.errors import MinbertError
from minbert.guess.columns import SampledColumn
from minbert.guess.discover import Location
from minbert.guess.remarks import Remarks
from minbert.tables import Row, Table, cell_text, open_table
from minbert.tables.cells import excerpt
from minbert.tables.excerpts import write_excerpt
from minbert.tables.nested import nested_names, with_nested
from minbert.tables.table import name_key

KEPT_ROWS = 20_000
_KEPT_CELLS = 500_000
_KEPT_CHARACTERS = 6000
_NEIGHBOURS = 5  # rows that are kept together, since those of one text follow each other

Rows = list[tuple[int, list[str]]]  # each with its line


@dataclass(eq=False)
class Sample:
    location: Location
    table: Table
    columns: list[SampledColumn]
    lines: list[int]
    is_whole: bool  # whether it has all of the table's rows
    layout: tuple[str, ...] = ()  # that which gave it its column of labels

    def __str__(self) -> str:
        return str(self.location)

    @property
    def has_header(self) -> bool:
        return self.table.has_header

    @property
    def shape(self) -> tuple[str, ...]:
        return tuple(name_key(column.name) for column in self.columns)

    @property
    def candidates(self) -> list[SampledColumn]:
        """The columns that a task may use: all but minbert's own answers."""
        return [column for column in self.columns if not column.is_output]

    def place(self, row: int) -> str:
        return self.table.place(self.lines[row])

    def find(self, ref: str | int) -> SampledColumn | None:
        try:
            return self.columns[self.table.column(ref)]
        except MinbertError:
            return None

    def find_all(self, ref: str | int) -> list[SampledColumn]:
        """The column, or all that share this name."""
        if found := self.find(ref):
            return [found]
        return [
            c for c in self.columns if isinstance(ref, str) and c.name and name_key(c.name) == name_key(ref)
        ]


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

    def opened(source: object) -> Table:
        read = partial(open_table, source, sheet=location.sheet, header=header, encoding=location.encoding)
        table = read(columns=names)
        if names and set(map(name_key, names)).isdisjoint(map(name_key, table.columns)):
            table = read()
        return table

    if location.frame is not None:
        return _without_strays(_sample(location, opened(location.frame)))
    # A fault in an excerpt is looked for in the whole file, which knows its line.
    with tempfile.TemporaryDirectory(prefix="minbert-") as folder, suppress(MinbertError, OSError):
        if stretches := write_excerpt(location.path, part := Path(folder, location.path.name)):
            table = opened(part)
            notes, sample = list(table.notes), _sample(location, table, is_excerpt=True)
            sample.table.notes[:] = notes  # later ones count the excerpt's rows
            skipped = (
                stretches[bisect_right(stretches, n, key=itemgetter(0)) - 1].skipped for n in sample.lines
            )
            lines = [line + more for line, more in zip(sample.lines, skipped, strict=True)]
            return _without_strays(replace(sample, lines=lines))
    return _without_strays(_sample(location, opened(location.path)))


def pooled(samples: Sequence[Sample]) -> Sample:
    """Tables of one shape as one."""
    columns = [
        replace(column, cells=[cell for sample in samples for cell in sample.columns[index].cells])
        for index, column in enumerate(samples[0].columns)
    ]
    lines = [line for sample in samples for line in sample.lines]
    return replace(samples[0], columns=columns, lines=lines, is_whole=False)


def _sample(location: Location, table: Table, *, is_excerpt: bool = False) -> Sample:
    plain = len(table.columns)
    table = with_nested(table, nested_names(table))
    rows, is_whole = _reservoir(table)
    if not rows:
        raise MinbertError(f"{location} has a header but no rows. Give a table that has rows.")
    rows, ours = _without_totals(table, rows), output_columns(table.columns)
    columns = [
        SampledColumn(
            index + 1,
            table.columns[index] if table.has_header else None,
            [cells[index] for _, cells in rows],
            _ref(table, index),
            is_output=index in ours,
            is_nested=index >= plain,
        )
        for index in range(len(table.columns))
    ]
    return Sample(location, table, columns, [line for line, _ in rows], is_whole and not is_excerpt)


def _reservoir(table: Table) -> tuple[Rows, bool]:
    """Rows picked evenly and kept in order, and whether those are all.

    Li's Algorithm L (1994) draws how many rows to pass over, so those cost no more than reading them.
    """
    size = min(KEPT_ROWS, max(200, _KEPT_CELLS // max(1, len(table.columns)))) // _NEIGHBOURS
    generator, rows = random.Random(0), table.rows()
    runs: Iterator[list[Row]] = iter(lambda: list(islice(rows, _NEIGHBOURS)), [])
    kept = [list(map(_shortened, run)) for run in islice(runs, size)]
    run = next(runs, None)
    is_whole, chance = run is None, 1.0  # that the next run is kept
    while run is not None:
        kept[generator.randrange(size)] = list(map(_shortened, run))
        chance *= generator.random() ** (1 / size)
        passed = int(math.log(generator.random()) / math.log1p(-chance))
        run = next(islice(runs, passed, None), None)
    return sorted(chain.from_iterable(kept), key=itemgetter(0)), is_whole


def _shortened(row: Row) -> tuple[int, list[str]]:
    return row.line, [as_a_list(cell_text(cell).strip()[:_KEPT_CHARACTERS]) for cell in row.cells]


def _without_totals(table: Table, rows: Rows) -> Rows:
    """As the reader leaves them out, with the longest column standing in for the text."""
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    text = max(columns, key=lambda cells: sum(map(len, cells[:200])))
    others = [cells for cells in columns if cells is not text]
    totals = summary_rows([(cell,) for cell in text], others, lambda row: rows[row][1])
    for row in totals:
        table.note_at(rows[row][0], "skipped a row of totals.")
    return [row for number, row in enumerate(rows) if number not in totals]


def _ref(table: Table, index: int) -> str | int:
    name = table.columns[index] if table.has_header else ""
    namesakes = [other for other in table.columns if name_key(other) == name_key(name)]
    is_unique = len(namesakes) == 1 or (name == name.strip() and namesakes.count(name) == 1)
    return name.strip() if name_key(name) and is_unique else index + 1


def _without_strays(sample: Sample) -> Sample:
    """With them blanked, so that every guess is the one that a clean table would get."""

    def cleaned(column: SampledColumn) -> SampledColumn:
        if not (strays := column.strays()):
            return column
        odd = (
            f'{sample.place(row)}: "{excerpt(cell)}" is unlike the numbers in {column}'
            for row, cell in enumerate(column.cells)
            if cell in strays and cell.lower() not in MISSING  # the reader takes those for blanks
        )
        stray = next(odd, None)
        return replace(column, cells=["" if cell in strays else cell for cell in column.cells], stray=stray)

    return replace(sample, columns=list(map(cleaned, sample.columns)))
