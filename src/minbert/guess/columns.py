"""What a column of a sample looks like."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from minbert.data.layouts.marks import PADDING, mark_of
from minbert.guess.vocabulary import CLASS, DATE, GENERIC_LABEL, words
from minbert.tables import parse_number
from minbert.tables.cells import excerpt
from minbert.tables.dates import is_date
from minbert.tasks.classes import label_key

T = TypeVar("T")

# Scripts written without spaces: Thai, kana and Chinese characters.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]*[^\W\d_][^\s{UNSPACED}]*")
_STAMP = re.compile(
    r"\d{4}[-/]\d\d?[-/]\d\d?([t ].*)?|\d\d?[-/.]\d\d?[-/.]\d{2}(\d\d)?( .*)?|\d\d?:\d\d(:\d\d)?"
    r"|[a-z]{3} [a-z]{3} \d\d \d\d:\d\d.*|https?://\S+|[^\s@]+@[^\s@]+\.\w+"
)
_STRUCTURE = re.compile(r"""\[[^\[{]*\]$|\[\s*[\[{(]|\{\s*["'}]""")
_JOINED_IDS = re.compile(r"\d+( ?[,;|] ?\d+)+")
_DOTTED_CODE = re.compile(r"\d+(\.\d+)+")
_LOOKED_AT = 500
_LONGEST = 5000  # characters; more than any encoder reads


def spread(items: Sequence[T], count: int = _LOOKED_AT) -> Sequence[T]:
    """At most `count` items, from start to end."""
    return items[:: -(-len(items) // count) or 1]


def count_words(text: str) -> int:
    return sum(1 for piece in text[:_LONGEST].split() for _ in _WORD.finditer(piece[:60]))


@dataclass(eq=False)
class SampledColumn:
    position: int  # from 1
    name: str | None  # None where the table has no header
    cells: Sequence[str]  # one a sampled row, stripped
    ref: str | int  # how a config names it
    stray: str | None = None  # the first of the cells that were blanked for being strays, and its place
    is_output: bool = False  # minbert wrote it
    is_nested: bool = False  # a key inside another column's objects

    def __str__(self) -> str:
        return f'"{excerpt(self.ref)}"' if isinstance(self.ref, str) else f"column {self.position}"

    @cached_property
    def words(self) -> list[str]:
        return words(self.name or "")

    def named(self, vocabulary: frozenset[str]) -> bool:
        return any(word in vocabulary or word.removesuffix("s") in vocabulary for word in self.words)

    @property
    def is_the_label(self) -> bool:
        """Named `label` or `gold_label`, but not `label_sports`, which is one of several."""
        return bool(self.words) and self.words[-1] in GENERIC_LABEL | {"labels"}

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for cell, count in Counter(self.filled).items():
            counts[label_key(cell) if len(cell) < 200 else cell] += count  # its cache would keep long texts
        return counts

    @cached_property
    def cell_marks(self) -> list[str]:
        """Each cell as `mark_of` spells it, and padding such as `NA` as a blank."""
        marks = {cell: mark_of(cell) for cell in set(self.cells)}
        return ["" if marks[cell] in PADDING else marks[cell] for cell in self.cells]

    @cached_property
    def marks(self) -> Counter[str]:
        return Counter(filter(None, self.cell_marks))

    @property
    def variety(self) -> float:
        """Near 0 for classes, and 1 where no value comes twice."""
        return len(self.counts) / max(len(self.filled), 1)

    @cached_property
    def length(self) -> float:
        """Words in the mean cell."""
        return statistics.fmean(map(count_words, spread(self.filled))) if self.filled else 0

    @cached_property
    def numbers(self) -> dict[str, float]:
        """The distinct values that are numbers."""
        parsed = ((key, parse_number(key)) for key in self.counts if len(key) < 40)
        return {key: number for key, number in parsed if number is not None}

    def strays(self) -> set[str]:
        """Among numbers, the cells that do not belong: an `n/a`, a unit, or a total or mean at either end."""
        if all(parse_number(cell) is None for cell in spread(self.filled)):  # spares parsing every text
            return set()
        numbers = [self.numbers.get(label_key(cell)) if len(cell) < 40 else None for cell in self.filled]
        if 2 * numbers.count(None) >= len(numbers):
            return set()
        cells = list(zip(self.filled, numbers, strict=True))
        others = Counter(cell for cell, number in cells if number is None and not _JOINED_IDS.fullmatch(cell))
        strays = {cell for cell, count in others.items() if count == 1 or not _DOTTED_CODE.fullmatch(cell)}
        middle = {number for number in numbers[1:-2] if number is not None}
        if len(cells) < 10 or len(middle) < 2:
            return strays
        largest, whole = max(map(abs, middle)), all(number.is_integer() for number in middle)
        for cell, number in (cells[0], *cells[-2:]):
            if number and (abs(number) > 3 * largest or (whole and not number.is_integer())):
                strays.add(cell)
        return strays

    @cached_property
    def structured(self) -> bool:
        """Lists or objects, as JSON or Python writes them."""
        return bool(self.filled) and all(map(_STRUCTURE.match, spread(self.filled, 50)))

    @cached_property
    def stamps(self) -> bool:
        """Dates, times, addresses and links. Under a name such as "code", 1.2.10 is none."""
        looked_at = spread(self.filled, 50)
        if self.named(CLASS) and not any(re.search(r"\d{4}", cell) for cell in looked_at):
            return False
        stamps = sum(bool(_STAMP.fullmatch(cell[:300].lower())) for cell in looked_at)
        return 2 * stamps > len(looked_at) or self.are_dates

    @cached_property
    def are_dates(self) -> bool:
        """Excel's day numbers count under a name that says so, and `1.2.3` does not count."""

        def is_day(cell: str) -> bool:
            if (number := parse_number(cell)) is not None:
                return self.named(DATE) and 30_000 < number < 60_000
            return bool(re.search(r"\d\d", cell)) and is_date(cell)

        looked_at = spread(self.filled, 20)
        return sum(len(cell) < 40 and is_day(cell) for cell in looked_at) > 0.8 * len(looked_at)
