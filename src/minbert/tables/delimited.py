"""CSV, TSV and their kin, read strictly so that no quote swallows a row."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from minbert.tables import limits
from minbert.tables.dialect import ONE_COLUMN, Dialect, choose_dialect
from minbert.tables.grid import RowError, grid_table
from minbert.tables.header import Wanted
from minbert.tables.stray_quotes import StrayQuotes, has_escaped_quotes
from minbert.tables.table import Row, Table
from minbert.tables.text import TextFile

_SAMPLE_LINES = 600
_BARE_QUOTES = "a quote does not enclose a cell, so all quotes were read as text."
_QUOTE_FIX = 'Remove the quote, or put the cell in double quotes and write each quote inside it as "".'


def read_delimited(file: TextFile, wanted: Wanted) -> Table:
    sample = _sample(file)
    dialect = choose_dialect(sample, wanted)
    if dialect.separator == ONE_COLUMN:
        return _one_column(file, sample, wanted)
    if dialect.separator == "\t":
        return _tab_separated(file, sample, wanted)
    table = _table(file, sample, dialect, wanted)
    if not table.has_header and all(f"{dialect.separator} " in line for line in sample if line.strip()):
        table.note(
            f'{file.name}: split at each "{dialect.separator}". If each line is one text, add a header.'
        )
    return table


def _sample(file: TextFile) -> list[str]:
    sample, size = [], 0
    for line in file.lines():
        sample.append(line)
        size += len(line)
        if size > limits.CELL_CHARACTERS or (len(sample) >= _SAMPLE_LINES and size > 10 * len(sample)):
            break
    # Exports leave the odd zero byte in a text, but only binary data has them from the start or all over.
    text = "".join(sample)
    if "\0" in text[:16] or text.count("\0") > max(size // 20, len(sample)):
        raise file.not_text()
    return sample


def _table(file: TextFile, sample: Sequence[str], dialect: Dialect, wanted: Wanted) -> Table:
    return grid_table(
        file.name, "line", dialect.head(sample), wanted, lambda line, width: _rows(file, dialect, line, width)
    )


def _tab_separated(file: TextFile, sample: Sequence[str], wanted: Wanted) -> Table:
    """Some programs quote such files and some never do. Only the whole file can tell which this is."""
    dialect = Dialect("\t")
    table = _table(file, sample, dialect, wanted)
    quotes_everything = all('"\t"' in line for line in sample[:2])
    if quotes_everything or not any('"' in line for line in file.lines()):
        return table
    fault = _first_fault(table)
    if fault is None:
        return table
    bare = _table(file, sample, replace(dialect, quoting=False), wanted)
    bare_fault = _first_fault(bare)
    if bare_fault is not None and bare_fault <= fault:
        return table
    bare.note_at(fault, _BARE_QUOTES)
    return bare


def _one_column(file: TextFile, sample: Sequence[str], wanted: Wanted) -> Table:
    """A spreadsheet quotes its texts; a list that someone typed has one text a line, quotes and all."""
    table = _table(file, sample, Dialect(ONE_COLUMN), wanted)
    fault = _first_fault(table)
    if fault is None:
        fault = _quoted_line_break(file, table)
    if fault is not None:
        table = _table(file, sample, Dialect(ONE_COLUMN, quoting=False), wanted)
        table.note_at(fault, _BARE_QUOTES)
    if not table.has_header and any("," in line or ";" in line for line in sample):
        table.note(f"{file.name}: read as one column, with its commas and semicolons as part of the texts.")
    return table


def _quoted_line_break(file: TextFile, table: Table) -> int | None:
    """The line of a text that spans lines, if the file shows that no CSV writer made it."""
    spanning = next((row.line for row in table.rows() if re.search("[\r\n]", str(row.cells[0]))), None)
    if spanning is None or has_escaped_quotes(file.lines()):
        return None
    inside = False
    for line in file.lines():
        if not inside and not line.startswith('"') and ('"' in line or "," in line):
            return spanning
        inside ^= line.count('"') % 2 == 1
    table.note_at(spanning, "lines between a pair of quotes were read as one text.")
    return None


def _first_fault(table: Table) -> int | None:
    try:
        deque(table.rows(), maxlen=0)
    except RowError as error:
        return error.line
    return None


def _rows(file: TextFile, dialect: Dialect, line: int, width: int) -> Iterator[Row]:
    taken: list[str] = []  # the lines of the record being read
    skipped = line - 1
    stray = StrayQuotes(dialect, width, lambda: islice(file.lines(), skipped, None))

    def feed() -> Iterator[str]:
        for text in islice(file.lines(), skipped, None):
            taken.append(text)
            yield text

    try:
        for cells in dialect.reader(feed(), strict=True):
            spans = len(taken)
            if spans > 1 and stray.join_rows(taken, cells):
                raise RowError(
                    line,
                    f"{file.name}, line {line}: a stray quote joins lines {line} to {line + spans - 1}, "
                    f"which look like separate rows. {_QUOTE_FIX} "
                    "If they are one row, save the table as .xlsx.",
                )
            if spans > 1 or len(taken[0]) > limits.CELL_CHARACTERS:
                limits.check_cells(cells, file.name, "line", line)
            yield Row(line, cells)
            line += spans
            taken.clear()
    except csv.Error as error:
        raise RowError(
            line,
            f"{file.name}, line {line}: a cell starts with a quote but does not end with one. {_QUOTE_FIX}",
        ) from error
