"""Columns such as Code 1, Code 2 and Code 3, each of which names one of a row's classes or is padding."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from minbert.data.layouts.marks import NO, PADDING, is_mark
from minbert.tables import parse_number
from minbert.tables.table import name_key

_LOOKED_AT = 2000  # rows


def padding_in(columns: Sequence[Sequence[str]]) -> frozenset[str]:
    """A 0 or a 99 is padding too, if it fills the end of most rows and never comes before a class."""
    last = Counter(mark for mark in columns[-1] if mark not in PADDING)
    for mark, count in last.most_common(1):
        if mark.lstrip("-").strip("09") or 2 * count < sum(first not in PADDING for first in columns[0]):
            break
        pairs = (pair for left, right in pairwise(columns) for pair in zip(left, right, strict=True))
        if all(after == mark or after in PADDING for before, after in pairs if before == mark):
            return PADDING | {mark}
    return PADDING


def hold_names(columns: Sequence[Sequence[str]], texts: Sequence[str] = ()) -> bool:
    """Whether these columns of marks name classes. Otherwise they hold ticks, counts or excerpts."""
    nothing = PADDING | NO
    begun = [(i, row) for i, row in enumerate(zip(*columns, strict=True)) if not nothing.issuperset(row)]
    rows = begun[:: len(begun) // _LOOKED_AT + 1]
    cells = [(i, mark) for i, row in rows for mark in row if mark not in nothing]
    values = Counter(mark for _, mark in cells)
    if all(map(is_mark, values)):
        return False
    # Names are entered from the left. Whatever is entered under a class's own name leaves gaps.
    gaps = sum(any(a in nothing and b not in nothing for a, b in pairwise(row)) for _, row in rows)
    is_packed = gaps <= 0.1 * len(rows)
    if all(parse_number(mark) is not None for mark in values):
        return is_packed
    if 2 * sum(count for mark, count in values.items() if is_mark(mark)) > len(cells):
        return False
    quotes = sum(" " in mark and mark in name_key(texts[i]) for i, mark in cells) if texts else 0
    are_excerpts = 2 * quotes > len(cells) or (len(cells) >= 10 and 2 * len(values) > len(cells))
    return is_packed or not (are_excerpts or len(values) == 1)
