"""Fill a template in, to make a page: one HTML file that needs nothing else.

A template extends base.html and imports its parts from parts.html, whichever package it is in.
"""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from minbert.errors import MinbertError
from minbert.report.listing import Bar, Listing

# In characters: a cell that is prose and not a name, the room for a name, and the widths of two media.
PROSE, NAME, PHONE, PAPER = 70, 10, 46, 100
LONG_TABLE = 30  # rows
_FIGURES = re.compile(r"(\bto\b|\bof\b|[-+−–±<>\d\s.,%×()])*")

ColumnStyle = Literal["number", "words", "prose"]


def render(template: str, /, *, package: str = "minbert.report", **values: Any) -> str:
    """The page from `template`, a file in `package`. Every value is escaped, so users' text stays text."""
    loader = ChoiceLoader([PackageLoader(package, ""), PackageLoader("minbert.report", "")])
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"layout": table_layout, "percent": lambda share: f"{min(max(share, 0), 1):.1%}"}
    page = templates.get_template(template).render(**values)
    return page.encode(errors="replace").decode()  # JSON can carry half a surrogate pair


def require_page_name(out: Path) -> Path:
    if out.suffix.lower() not in (".html", ".htm"):
        raise MinbertError(f"This writes a web page, so --out must end in .html, and {out} does not.")
    return out


class Choice(NamedTuple):
    """One entry of a filter's menu."""

    tag: str  # the CSS class of the rows that it keeps
    text: str
    rows: int


class TableLayout(NamedTuple):
    columns: list[ColumnStyle]
    is_wide: bool  # too wide for a phone
    is_dense: bool  # too wide for paper
    is_long: bool  # on a screen it scrolls in a box of its own
    filters: dict[str, list[Choice]]
    tags: list[list[str]]  # of each row


def table_layout(listing: Listing) -> TableLayout:
    """How to set a table, going by what its cells hold."""
    columns = [[row[i] for row in listing.rows if i < len(row)] for i in range(len(listing.headings))]
    styles = list(map(_column_style, columns))
    width = sum(map(_least_width, listing.headings, columns, styles))
    filters: dict[str, list[Choice]] = {}
    tags: list[list[str]] = [[] for _ in listing.rows]
    for number, (name, values_by_row) in enumerate(listing.filters.items()):
        counts = Counter(value for values in values_by_row for value in set(values))
        tag_of = {value: f"filter-{number}-{place}" for place, value in enumerate(sorted(counts))}
        filters[name] = [Choice(tag, value, counts[value]) for value, tag in tag_of.items()]
        for row_tags, values in zip(tags, values_by_row, strict=True):
            row_tags += map(tag_of.__getitem__, values)
    return TableLayout(styles, width > PHONE, width > PAPER, len(listing.rows) > LONG_TABLE, filters, tags)


def _column_style(cells: Sequence[object]) -> ColumnStyle:
    if all(isinstance(cell, Bar) or _FIGURES.fullmatch(str(cell)) for cell in cells):
        return "number"
    return "prose" if any(len(line) > PROSE for cell in cells for line in str(cell).split("\n")) else "words"


def _least_width(heading: str, cells: Sequence[object], style: ColumnStyle) -> int:
    """In characters, with its margins. Words wrap, and numbers do not."""
    if style != "number":
        return 3 * NAME if style == "prose" else NAME
    lengths = [len(str(cell)) + 8 * isinstance(cell, Bar) for cell in cells]
    return 1 + max([*lengths, *map(len, heading.split())], default=0)
