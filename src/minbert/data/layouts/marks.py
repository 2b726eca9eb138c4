"""What people type in a cell to say yes, no or nothing."""

import re
import unicodedata
from collections.abc import Sequence

from minbert.tables import Cell, cell_text, parse_number
from minbert.tables.cells import is_blank
from minbert.tables.table import name_key

YES = frozenset(
    "1 yes y true t x v + * ja j oui si sí sim tak да wahr vrai verdadero 是 はい checked selected "  # noqa: SIM905
    "mentioned present [x]".split()
)
NO = frozenset(
    [
        *"0 no n false f nein nee nej non não nie нет falsch faux falso 否 いいえ ☐ □ ⬜ 👎".split(),  # noqa: SIM905
        *("unchecked", "not selected", "not mentioned", "absent", "not present", "[ ]"),
    ]
)
# Each of these is a tick by itself, and a no beside ticks of another form. Beside a cross, a ring is the yes.
CROSSES, RINGS = frozenset("✗✘✕✖×❌❎🔴🟥"), frozenset("○◯⚪☆")
DASHES = frozenset({"-", "--", "---", "–", "—", "[]"})
MISSING = frozenset({"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "#null!"})  # from R, Excel and so on
PADDING = DASHES | MISSING | {"", ".", "none"}  # what fills a cell that has nothing to hold
_STYLE_OF_AN_EMOJI = dict.fromkeys([0xFE0E, 0xFE0F, 0x200D, *range(0x1F3FB, 0x1F400)])


def mark_of(cell: Cell) -> str:
    """A cell without the differences of case, spacing and emoji style, and with `1.0` as `1`."""
    text = name_key(cell_text(cell)[:200]).translate(_STYLE_OF_AN_EMOJI)
    whole = re.fullmatch(r"(\d+)[.,]00?|(\d)\.0*", text) if text[-1:] in "0." else None
    return whole[1] or whole[2] if whole else text


def missing_values(column: Sequence[Cell], *, among_words: bool) -> list[int]:
    """The rows that say `NA` or the like. Among words it may be a class, and among numbers it cannot."""
    spellings = {cell for cell in column if isinstance(cell, str)}
    if not (missing := {cell for cell in spellings if len(cell) < 10 and cell.strip().lower() in MISSING}):
        return []
    others = {cell_text(cell) for cell in column if not is_blank(cell)} - missing
    if not among_words and (len(others) < 2 or any(parse_number(cell) is None for cell in others)):
        return []
    return [row for row, cell in enumerate(column) if isinstance(cell, str) and cell in missing]


def is_tick(mark: str) -> bool:
    """Whether this is a usual way to say yes: a word for it, or a symbol, which may be doubled."""
    if mark in YES or set(mark) == {"x"}:
        return True
    is_symbol = len(set(mark)) == 1 and (unicodedata.category(mark[0]) in ("So", "Sm") or mark[0] in "•〇")
    return is_symbol and mark not in NO


def is_mark(mark: str) -> bool:
    return mark in NO or is_tick(mark)
