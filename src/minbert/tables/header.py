"""Where a grid of cells starts, and whether its first row names the columns."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from minbert.tables.cells import Cell, is_blank
from minbert.tables.further_headers import count_further_headers
from minbert.tables.numbers import parse_number
from minbert.tables.table import Row, name_key

SAMPLE_ROWS = 200
_TITLE_ROWS = 30
_USUAL_NAME = re.compile(
    r"(\w+[ _])?(id|(response|respondent|case|comment|user)id|verbatim|answer|response|code|theme|"
    r"idx|index|text|sentence|question|query|review|comment|message|tweet|title|body|content|"
    r"description|feedback|premise|hypothesis|label|class|category|intent|topic|tag|sentiment|score|rating|"
    r"star|target|similarity)s?([ _]?\d|[ _][ab])?"
)
_LEGEND = re.compile(r"((^|[\s,;])\w{1,4} ?=|^\d{1,3} ?[-–:]) ?[^\W\d]")  # as in "1 = price"
_FIGURES = re.compile(r"[\W\d]+([et][\W\d]+z?)?")
_PROMPT = re.compile(r"[?:]$|^(q\d|(please )?(describe|explain|tell us|list|give)\b)")


@dataclass(frozen=True)
class Wanted:
    """What the caller knows of a table before it is read."""

    columns: Sequence[str | int] = ()
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None

    @property
    def names(self) -> set[str]:
        return {name_key(ref) for ref in self.columns if isinstance(ref, str)}

    @property
    def width(self) -> int:
        return max((ref for ref in self.columns if isinstance(ref, int)), default=1)

    @property
    def has_header(self) -> bool | None:
        """None when it has to be guessed."""
        return bool(self.names) if self.header is None and self.columns else self.header

    def names_in(self, row: Row) -> int:
        return len(self.names.intersection(map(name_key, row.cells))) if self.names else 0

    def most_names_in(self, head: Sequence[Row]) -> int:
        return max(map(self.names_in, head[:_TITLE_ROWS]), default=0)


def find_start(head: Sequence[Row], wanted: Wanted) -> tuple[int, bool]:
    """The index of the table's first row among the first non-blank rows, and whether it is a header."""
    widths = Counter(_used_width(row) for row in head)
    width = max(widths, key=lambda w: (widths[w], w))
    start = _after_titles(head, width)
    if wanted.has_header and (most := wanted.most_names_in(head)):
        named = [i for i, row in enumerate(head[:_TITLE_ROWS]) if wanted.names_in(row) == most]
        # A title may be the very word that names a column.
        return next((i for i in named if _filled(head[i]) > 1), named[0]), True
    if wanted.has_header is not False:
        # A survey's first row has gaps where a question spans columns, but it is no title.
        further = count_further_headers(head) if start <= 1 < _filled(head[0]) else 0
        below = _header_under_a_legend(head, start) or 0
        if further or below:
            return (below if below > further else 0), True
        if _groups_columns(head[start:]):
            return start + 1, True
    if wanted.has_header or (wanted.has_header is None and looks_like_header(head[start:])):
        return start, True
    # Without a header, a half-empty first row is data unless its shape or a gap sets it apart.
    apart = [
        i
        for i, row in enumerate(head[:start])
        if len(row.cells) < width or (_filled(row) == 1 < width and head[i + 1].line > row.line + 1)
    ]
    return (apart[-1] + 1 if apart else 0), False


def is_usual_name(cell: Cell) -> bool:
    return _USUAL_NAME.fullmatch(name_key(cell)) is not None


def looks_like_header(head: Sequence[Row]) -> bool:
    return sum(_votes(head)) >= 1


def _votes(head: Sequence[Row]) -> list[float]:
    """Each column votes on whether its first cell is unlike those under it."""
    columns = [
        (cell, [row.cells[i] for row in head[1:] if i < len(row.cells) and not is_blank(row.cells[i])])
        for i, cell in enumerate(head[0].cells)
        if not is_blank(cell)
    ]
    # Codes may be numbers. Above ticks they all differ, as a row's ticks could not.
    codes = [i for i, (cell, under) in enumerate(columns) if _is_number_above_ticks(cell, under)]
    numbers = {parse_number(columns[i][0]) for i in codes}
    are_codes = len(numbers) == len(codes) > 1 and not numbers <= {0, 1}
    return [0.5 if are_codes and i in codes else _vote(*column) for i, column in enumerate(columns)]


def _is_number_above_ticks(cell: Cell, under: Sequence[Cell]) -> bool:
    if parse_number(cell) is None:
        return False
    under = under[:-2] if len(under) > 6 else under  # totals
    numbers = {parse_number(value) for value in under}
    return numbers <= {0, 1} or (numbers == {None} and len(set(map(name_key, under))) <= 2)


def _header_under_a_legend(head: Sequence[Row], start: int) -> int | None:
    """A key to the codes may be as wide as the table. The header is then a later row of nothing but names."""
    usual = statistics.median_high(map(_filled, head))
    for i in range(start + 1, min(_TITLE_ROWS, len(head) - 2)):
        names, above, body = [c for c in head[i].cells if not is_blank(c)], head[start:i], head[i + 1 :]
        if len(set(map(name_key, names))) < max(2, usual, len(names)) or head[i].cells == above[0].cells:
            continue
        if any(len(str(name).split()) > 5 and not _PROMPT.search(name_key(name)) for name in names):
            continue
        votes = _votes(head[i:])
        if sum(votes) < (2 if min(votes) >= 0 else 6) or sum(vote > 0 for vote in votes) < 2:
            continue
        has_a_gap = head[i].line > above[-1].line + 1 and not any("\n" in str(c) for c in above[-1].cells)
        has_a_key = any(len(str(c)) < 200 and _LEGEND.search(str(c)) for row in above for c in row.cells)
        signs = sum(map(is_usual_name, names)) + has_a_gap + has_a_key
        # Whatever stands above a header is unlike the rows under it, in its width or in what it holds.
        is_apart = signs > 1 or (signs and any(_filled(row) < len(names) - 1 for row in above))
        is_apart = is_apart or (has_a_key + len(above) > 1 and all(2 in _votes([r, *body]) for r in above))
        if is_apart and (has_a_gap or has_a_key or sum(votes) > min(6, sum(_votes([above[0], *body])))):
            return i
    return None


def _groups_columns(head: Sequence[Row]) -> bool:
    """Whether the first row is a band of headings with gaps, over a full row of names."""
    return (
        len(head) > 2
        and _filled(head[0]) < _filled(head[1])
        and all(isinstance(cell, str) and parse_number(cell) is None for cell in head[1].cells)
        and any(map(is_usual_name, head[1].cells))
        and looks_like_header(head[1:])
    )


def _vote(cell: Cell, under: Sequence[Cell]) -> float:
    name, values = name_key(cell), [name_key(value) for value in under]
    words = len(name.split())
    if is_usual_name(name) and values.count(name) <= len(values) // 20:
        return 2
    if name in values or not isinstance(cell, str) or not any(map(str.isalpha, name)):
        return -1.5
    if not under:
        return 0
    if sum(_FIGURES.fullmatch(value) is not None for value in values) >= 0.9 * len(values):
        return 2  # above numbers, dates or ticks
    if _PROMPT.search(name) and sum(bool(_PROMPT.search(value)) for value in values) <= 0.2 * len(values):
        return 0  # a survey's question, or just a text
    if words > 5 or (len(name) > 4 and name[-1] in ".!"):
        return -1
    if len(counts := Counter(values)) <= len(values) / 2:  # a class that never comes again
        return 2 if min(counts.values()) >= 5 and len(counts) > 2 else 1
    if statistics.median(len(value.split()) for value in values) >= 2 * words + 1:
        return 1 if words == 1 else 0.5
    return 0


def _after_titles(head: Sequence[Row], width: int) -> int:
    usual = statistics.median_high(map(_filled, head))
    margin = min(_first_filled(row) for row in head)
    for i, row in enumerate(head[: min(_TITLE_ROWS, len(head) - 1)]):
        filled, gap = _filled(row), head[i + 1].line > row.line + 1
        # A lone name beside an unnamed index column is a header, so a title must start at the margin.
        alone = filled == 1 < usual and _first_filled(row) == margin
        if not (len(row.cells) < width or alone or 2 * filled < usual or (gap and filled < usual - 1)):
            return i
    return len(head) - 1 if 1 < len(head) <= _TITLE_ROWS and _filled(head[-1]) > 1 else 0


def _filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row.cells)


def _first_filled(row: Row) -> int:
    return next(i for i, cell in enumerate(row.cells) if not is_blank(cell))


def _used_width(row: Row) -> int:
    return max(i for i, cell in enumerate(row.cells, 1) if not is_blank(cell))
