"""What people type in a cell to say yes, no or nothing."""

import unicodedata

from minbert.tables import Cell, cell_text, parse_number
from minbert.tables.table import name_key

YES = frozenset(
    "1 yes y true t x v + * ja j oui si sí sim tak да wahr vrai verdadero 是 はい checked selected".split()  # noqa: SIM905
)
NO = frozenset(
    [
        *"0 no n false f nein nee nej non não nie нет falsch faux falso 否 いいえ ☐ □ ⬜ 👎".split(),  # noqa: SIM905
        *("unchecked", "not selected"),
    ]
)
CROSSES = frozenset("✗✘✕✖×❌❎")  # a tick by itself, and a no beside ticks of another form
DASHES = frozenset({"-", "--", "---", "–", "—", "[]"})
# What fills a cell that has nothing to hold. R, pandas, SPSS and Excel each have a spelling.
PADDING = DASHES | {"", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "#null!"}
_STYLE_OF_AN_EMOJI = dict.fromkeys([0xFE0E, 0xFE0F, 0x200D, *range(0x1F3FB, 0x1F400)])


def mark_of(cell: Cell) -> str:
    """A cell without the differences of case, spacing and emoji style, and with `1.0` as `1`."""
    text = name_key(cell_text(cell)[:200]).translate(_STYLE_OF_AN_EMOJI)
    number = parse_number(text) if text[:1] in ("0", "1") and len(text) < 12 else None
    return text if number not in (0, 1) else str(int(number or 0))


def is_tick(mark: str) -> bool:
    """Whether this is a usual way to say yes: a word for it, or a symbol, which may be doubled."""
    if mark in YES or set(mark) == {"x"}:
        return True
    is_symbol = len(set(mark)) == 1 and (unicodedata.category(mark[0]) in ("So", "Sm") or mark[0] in "•〇")
    return is_symbol and mark not in NO


def is_mark(mark: str) -> bool:
    return mark in NO or is_tick(mark)
