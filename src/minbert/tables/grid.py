"""From raw rows of a text file or a sheet to a table: titles and blank rows out, widths checked."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from minbert.errors import MinbertError, quoted
from minbert.tables.cells import Cell, cell_text, excerpt, is_blank
from minbert.tables.further_headers import count_further_headers
from minbert.tables.header import SAMPLE_ROWS, Wanted, find_start, looks_like_header
from minbert.tables.table import Row, Table


class RowError(MinbertError):
    """A row that cannot be read. Its line tells which of two readings of a file got further."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def head_of(rows: Iterable[Row]) -> list[Row]:
    return list(islice((row for row in rows if not all(map(is_blank, row.cells))), SAMPLE_ROWS))


def grid_table(
    name: str, unit: str, head: Sequence[Row], wanted: Wanted, raw_rows: Callable[[int, int], Iterable[Row]]
) -> Table:
    """`raw_rows(line, width)` gives every row from that line on."""
    if not head:
        raise MinbertError(f"{name} is empty. Give a table that has rows.")
    start, has_header = find_start(head, wanted)
    first = head[start]
    if has_header:
        columns = [cell_text(cell) for cell in first.cells]
    else:
        width = Counter(len(row.cells) for row in head[start:]).most_common(1)[0][0]
        columns = [str(position) for position in range(1, width + 1)]
    further = head[start + 1 :][: count_further_headers(head[start:])] if has_header else []
    headers = {row.line for row in further}

    def read(table: Table) -> Iterator[Row]:
        rows = raw_rows(first.line, len(columns))
        return _body(table, (row for row in rows if row.line not in headers) if headers else rows)

    table = Table(name, columns, read, has_header, unit)
    if start:
        titles = (excerpt(" ".join(map(cell_text, row.cells))) for row in head[:start])
        table.note_at(first.line, f"the table starts here; skipped {quoted(titles, 3)} above it.")
    for row in further:
        cells = excerpt(" | ".join(cell_text(cell) for cell in row.cells if not is_blank(cell)), 60)
        table.note_at(row.line, f"skipped a further header row ({cells}).")
    if wanted.header is None and wanted.has_header is False and looks_like_header(head[start:]):
        table.note_at(
            first.line,
            "looks like a header, but was read as data since the columns were "
            "given by position. If it is a header, give their names.",
        )
    return table


def _body(table: Table, raw_rows: Iterable[Row]) -> Iterator[Row]:
    rows = iter(raw_rows)
    header = next(rows).cells if table.has_header else None
    width = len(table.columns)
    # In a single column, a text that equals the header is as likely to be data.
    repeat = header if width > 1 else None
    counts: Counter[str] = Counter()
    firsts: dict[str, int] = {}
    for row in rows:
        cells = row.cells
        if (not cells or is_blank(cells[0])) and all(map(is_blank, cells)):
            kind = "empty"
        elif cells == repeat:
            kind = "repeated header"
        else:
            yield row if len(cells) == width else Row(row.line, _fitted(table, row))
            continue
        counts[kind] += 1
        firsts.setdefault(kind, row.line)
    for kind, count in counts.items():
        what = f"1 {kind} row, at" if count == 1 else f"{count:,} {kind} rows, the first at"
        table.note(f"{table.name}: skipped {what} {table.unit} {firsts[kind]}.")


def _fitted(table: Table, row: Row) -> list[Cell]:
    """Forgive separators that trail the row or the header, and nothing else."""
    width, found = len(table.columns), len(row.cells)
    if all(map(is_blank, [*row.cells[width:], *table.columns[found:]])):
        return [*row.cells[:width], *[""] * (width - found)]
    fix = (
        "Put double quotes around a text that holds the separator."
        if found > width
        else "Add the missing separators, quote a text that has a line break, or delete the line."
    )
    start = excerpt(" | ".join(map(cell_text, row.cells)), 60)
    raise RowError(
        row.line, f'{table.place(row.line)}: expected {width} cells, found {found} ("{start}"). {fix}'
    )
