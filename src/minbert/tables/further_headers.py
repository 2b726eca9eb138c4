"""The rows that survey tools put between the header and the answers: questions, ids and kinds of answer."""

import re
from collections.abc import Sequence

from minbert.tables.cells import Cell, cell_text, is_blank
from minbert.tables.numbers import parse_number
from minbert.tables.table import Row, name_key

_MOST = 3
_FEWEST_VALUES = 5  # under a cell, to say what its column holds
_TOOLS_OWN = re.compile(r'\{"importid":.*|open-ended response')  # Qualtrics, SurveyMonkey
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b")


def count_further_headers(head: Sequence[Row]) -> int:
    """How many rows under the header, which is `head[0]`, are headers too."""
    header, *rows = head
    count = 0
    for i, row in enumerate(rows[:_MOST]):
        if len(row.cells) > 1 and any(_TOOLS_OWN.fullmatch(name_key(cell)) for cell in row.cells):
            count = i + 1
    body = [row for row in rows[_MOST:] if row.cells != header.cells]
    while count < min(_MOST, len(rows)) and _describes_columns(header, rows[count], body):
        count += 1
    return count


def _describes_columns(header: Row, row: Row, body: Sequence[Row]) -> bool:
    """No cell is like those under it, and some are plainly a heading. In doubt a row is data."""
    if len(header.cells) < 2 or row.cells == header.cells:
        return False
    headings = 0
    words_over_numbers = set()
    for i, (name, cell) in enumerate(zip(header.cells, row.cells, strict=False)):
        under = [other.cells[i] for other in body if i < len(other.cells) and not is_blank(other.cells[i])]
        if is_blank(cell) or len(under) < _FEWEST_VALUES:
            continue
        text, values = name_key(cell), [name_key(value) for value in under]
        if text in values or _is_number_or_date(cell):
            return False
        over_numbers = all(map(_is_number_or_date, under))
        over_classes = 2 * len(set(values)) <= len(values)
        asks = text.endswith("?") and not any(value.endswith("?") for value in values)
        respells = text != name_key(name) and _letters(text) == _letters(name)  # "Start Date", "StartDate"
        if respells or (asks and (over_numbers or over_classes)):
            headings += 1
        if over_numbers and len(text.split()) > 2:  # "n/a" and "not given" are answers
            words_over_numbers.add(text)
    return headings > 0 or len(words_over_numbers) > 1


def _is_number_or_date(cell: Cell) -> bool:
    return parse_number(cell) is not None or _DATE.match(cell_text(cell)) is not None


def _letters(cell: Cell) -> str:
    return re.sub(r"[ _]", "", name_key(cell))
