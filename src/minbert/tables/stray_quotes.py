"""Telling a quoted text of several lines from rows that two stray quotes have joined. Both are valid CSV."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from minbert.tables.dialect import Dialect
from minbert.tables.numbers import parse_number

_MOST_CLASSES = 1000
_LINE_BREAKS = re.compile(r"[\r\n]+")
_ESCAPED_QUOTE = re.compile(r'""\w|\w""')


def has_escaped_quotes(lines: Iterable[str]) -> bool:
    """A program that doubles the quotes inside its texts leaves no stray ones."""
    return any('""' in line and _ESCAPED_QUOTE.search(line) for line in lines)


@dataclass
class StrayQuotes:
    dialect: Dialect
    width: int
    table_lines: Callable[[], Iterable[str]]  # read only once a record is in doubt

    def join_rows(self, lines: Sequence[str], cells: Sequence[str]) -> bool:
        """Whether the lines of one record, which has these cells, look like rows of their own."""
        return (
            self._are_wide_enough(lines) and not has_escaped_quotes(lines) and self._suit_the_columns(cells)
        )

    def _are_wide_enough(self, lines: Sequence[str]) -> bool:
        separator, marks = self.dialect.separator, self.width - 1
        *swallowed, last = filled = [line for line in lines if line.strip("\r\n")]
        if not marks or any(line.count(separator) < marks for line in filled):
            return False
        if separator == "\t":
            return True
        # "Dear Ann,", "1,000" and a comma that ends a quotation are prose, and a long text is full of it.
        prose = re.compile(rf"[{separator}][\s”’»]|(?<=\d),\d{{3}}\b")
        full = sum(prose.sub("", line).count(separator) >= marks for line in swallowed)
        return 2 * full >= len(swallowed) and prose.sub("", last.rstrip()).count(separator) >= marks

    def _suit_the_columns(self, cells: Sequence[str]) -> bool:
        """Joined rows leave their other cells inside the text: a label at the end of each line, say."""
        if len(cells) != self.width:
            return True
        at = next(i for i, cell in enumerate(cells) if _LINE_BREAKS.search(cell))
        lines = _LINE_BREAKS.split(cells[at])
        verdicts = []
        for number, line in enumerate(lines):
            parts = line.split(self.dialect.separator)
            before = range(at) if number > 0 else ()
            after = range(at + 1 - self.width, 0) if number < len(lines) - 1 else ()  # counted from the end
            columns = [*before, *after]
            if len(parts) <= len(columns):
                verdicts.append(False)
            elif evidence := {self._suits(parts[i].strip(), i) for i in columns} - {None}:
                verdicts.append(all(evidence))
        if not verdicts:
            return not self._is_from_a_program
        return 2 * sum(verdicts) >= len(verdicts)

    @cached_property
    def _is_from_a_program(self) -> bool:
        return has_escaped_quotes(self.table_lines())

    def _suits(self, cell: str, column: int) -> bool | None:
        """None where that says nothing: any words would suit a column of free text."""
        values = self._values[column]
        if not cell or not values:
            return None
        if cell in values:
            return True
        if len(values) < _MOST_CLASSES and 4 * len(values) <= values.total():  # classes, and this is none
            return False
        if any(parse_number(value) is None for value in values):
            return None
        return parse_number(cell) is not None

    @cached_property
    def _values(self) -> list[Counter[str]]:
        """What each column holds, up to more values than a column of classes has."""
        columns: list[Counter[str]] = [Counter() for _ in range(self.width)]
        records = self.dialect.reader(self.table_lines(), strict=False)
        for cells in islice(records, 1, None):  # the first may be a header
            for values, cell in zip(columns, cells, strict=False):
                if len(values) < _MOST_CLASSES and cell.strip():
                    values[cell.strip()[:200]] += 1
        return columns
