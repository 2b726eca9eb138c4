"""A bounded sample of a table's rows, drawn from all of it: files are often sorted by label."""

import io
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from minbert.data.tables import Cell, Table, cell_text, open_table
from minbert.data.tables.table import name_key
from minbert.errors import MinbertError
from minbert.guess.columns import Column
from minbert.guess.discover import Location

WHOLE_BYTES = 32_000_000  # a larger text file is read in windows
WINDOWS = 64
WINDOW_BYTES = 128_000
SCANNED_ROWS = 1_100_000  # of a format that cannot be entered in the middle; above a full sheet
_TRIED_STARTS = 12
_KEPT_ROWS = 20_000
_KEPT_CELLS = 500_000
_KEPT_CHARACTERS = 6000


@dataclass(eq=False)
class Sample:
    location: Location
    columns: list[Column]
    has_header: bool
    cut_short: bool = False  # the rows came from the start alone

    def __str__(self) -> str:
        return str(self.location)

    @property
    def rows(self) -> int:
        return len(self.columns[0].cells)

    @property
    def shape(self) -> tuple[str, ...]:
        return tuple(name_key(column.name) for column in self.columns)

    def find(self, ref: str | int) -> Column | None:
        if isinstance(ref, int):
            return self.columns[ref - 1] if 1 <= ref <= len(self.columns) else None
        named = [column for column in self.columns if column.name is not None]
        found = [column for column in named if column.name == ref]
        found = found or [column for column in named if name_key(column.name) == name_key(ref)]
        return found[0] if len(found) == 1 else None


def read_sample(location: Location, names: Sequence[str] = (), header: bool | None = None) -> Sample:
    """`names` are columns that the table may have, which help to find its header."""
    windows = _windows(location)
    table = None
    if windows:
        with suppress(MinbertError):  # opened whole, it fails with the file's own name and lines
            table = _open(windows[0], None, names, header)
    if table:
        rows, seen = _reservoir(_window_rows(table, windows[1:]), len(table.columns))
    else:
        table = _open(location.path, location.sheet, names, header)
        rows, seen = _reservoir((row.cells for row in islice(table.rows(), SCANNED_ROWS)), len(table.columns))
    if not rows:
        raise MinbertError(f"{location} has a header but no rows. Give a table that has rows.")
    repeats = Counter(map(name_key, table.columns))
    columns = []
    for position, (name, cells) in enumerate(zip(table.columns, zip(*rows, strict=True), strict=True), 1):
        usable = table.has_header and name_key(name) and repeats[name_key(name)] == 1
        columns.append(
            Column(position, name if table.has_header else None, cells, name.strip() if usable else position)
        )
    return Sample(location, columns, table.has_header, cut_short=seen >= SCANNED_ROWS)


def pooled(samples: Sequence[Sample]) -> Sample:
    """Tables of one shape as one."""
    first = samples[0]
    columns = [
        Column(c.position, c.name, [cell for s in samples for cell in s.columns[i].cells], c.ref)
        for i, c in enumerate(first.columns)
    ]
    return Sample(first.location, columns, first.has_header, any(s.cut_short for s in samples))


def _open(source: object, sheet: str | None, names: Sequence[str], header: bool | None) -> Table:
    def opened(columns: Sequence[str]) -> Table:
        readable = io.BytesIO(source) if isinstance(source, bytes) else source
        return open_table(readable, columns=columns, sheet=sheet, header=header)

    if names:
        table = opened(names)
        if set(map(name_key, names)) & set(map(name_key, table.columns)):
            return table
    return opened(())


def _reservoir(rows: Iterable[Sequence[Cell]], width: int) -> tuple[list[list[str]], int]:
    """Rows picked evenly and kept in order, and how many there were."""
    size = max(200, min(_KEPT_ROWS, _KEPT_CELLS // width))
    generator = random.Random(0)
    kept: list[tuple[int, list[str]]] = []
    seen = 0
    for seen, cells in enumerate(rows, 1):
        slot = len(kept) if len(kept) < size else int(generator.random() * seen)
        if slot < size:
            kept[slot : slot + 1] = [(seen, [cell_text(cell).strip()[:_KEPT_CHARACTERS] for cell in cells])]
    return [cells for _, cells in sorted(kept)], seen


def _windows(location: Location) -> list[bytes]:
    """Whole lines from evenly spaced places, first to last. Nothing for a small file or another format."""
    with suppress(OSError), location.path.open("rb") as file:
        size, start = location.path.stat().st_size, file.read(4096)
        packed = b"\0" in start or start.startswith((b"PAR1", b"PK")) or start.lstrip().startswith(b"[")
        if size <= WHOLE_BYTES or packed:
            return []
        windows = []
        for index in range(WINDOWS):
            file.seek((size - WINDOW_BYTES) * index // (WINDOWS - 1))
            block = file.read(WINDOW_BYTES)
            windows.append(block[block.find(b"\n") + 1 if index else 0 : block.rfind(b"\n") + 1])
        return windows if windows[0].count(b"\n") > 2 else []
    return []


def _window_rows(first: Table, windows: Sequence[bytes]) -> Iterator[Sequence[Cell]]:
    # A window may start or end inside a quoted text. Whatever does not parse is dropped: check finds faults.
    with suppress(MinbertError):
        yield from (row.cells for row in first.rows())
    for window in windows:
        starts = (window.split(b"\n", skipped)[-1] for skipped in range(_TRIED_STARTS))
        yield from next(filter(None, (_rows_in(start, first.columns) for start in starts)), [])


def _rows_in(window: bytes, columns: Sequence[str]) -> list[Sequence[Cell]]:
    rows: list[Sequence[Cell]] = []
    with suppress(MinbertError):
        table = open_table(io.BytesIO(window), columns=[len(columns)], header=False)
        for row in table.rows():
            if table.has_header:  # JSON Lines, whose keys may come in any order
                record = dict(zip(table.columns, row.cells, strict=True))
                rows.append([record.get(name) for name in columns])
            elif len(row.cells) == len(columns):
                rows.append(row.cells)
    return rows[1:]  # the first may be the tail of a row
