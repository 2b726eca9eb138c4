"""Which separator a text table uses. General sniffers misread real files of texts, hence these few rules."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from minbert.tables import limits
from minbert.tables.grid import head_of
from minbert.tables.header import Wanted, is_usual_name
from minbert.tables.sinks import unguarded
from minbert.tables.table import Row

ONE_COLUMN = "\ud800"  # half a character, which no decoded line can hold
# Ties go to the earlier one: a file of semicolons may have a decimal comma in every row.
_SEPARATORS = "\t;,|"
_PLAIN_VALUE = re.compile(r"\s*([\w.+-]*\w)?\s*")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoting: bool = True
    padded: bool = False  # a space between a separator and an opening quote

    def reader(self, lines: Iterable[str], *, strict: bool) -> Iterator[list[str]]:
        # The setting is the whole process's, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
        rows = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )
        return ([unguarded(text) if "'" in text else text for text in cells] for cells in rows)

    def head(self, sample: Sequence[str]) -> list[Row]:
        """The first rows, read leniently: faults are reported by the real pass, in order."""
        return head_of(self._rows(sample))

    def _rows(self, sample: Sequence[str]) -> Iterator[Row]:
        start = 0
        while start < len(sample):
            lines = iter(range(start, len(sample)))
            try:
                cells = next(self.reader((sample[i] for i in lines), strict=True))
                end = next(lines, len(sample))
            except csv.Error:  # a stray quote must not hide the rows after it
                cells, end = next(self.reader([sample[start]], strict=False)), start + 1
            yield Row(start + 1, cells)
            start = end


def choose_dialect(sample: Sequence[str], wanted: Wanted) -> Dialect:
    """The one that shows the wanted names; then the one that gives the steadiest width."""
    text = "".join(sample)
    candidates = [Dialect(mark) for mark in _SEPARATORS if mark in text]
    candidates += [Dialect(mark, padded=True) for mark in ";," if f'{mark} "' in text]
    if "\t" in text and '"' in text:
        candidates.append(Dialect("\t", quoting=False))
    return max([*candidates, Dialect(ONE_COLUMN)], key=lambda d: _fit(d, d.head(sample), wanted))


def _fit(dialect: Dialect, head: Sequence[Row], wanted: Wanted) -> tuple[int, int, float]:
    if dialect.separator == ONE_COLUMN:
        return wanted.most_names_in(head), 1, 0
    split = [row for row in head if len(row.cells) > 1]
    if not split:
        return 0, 0, 0
    width, steady = Counter(len(row.cells) for row in split).most_common(1)[0]
    body = len(head) - head.index(split[0])  # titles are not held against a separator
    real = len(split) >= max(0.7 * body, 0.3 * len(head)) and not _is_punctuation(dialect, split, steady)
    # One column ranks 1: above a mark that is only punctuation, below a separator.
    rank = 2 * real + 2 * (1 < wanted.width <= width)
    return wanted.most_names_in(split), rank, steady / len(head)


def _is_punctuation(dialect: Dialect, split: Sequence[Row], steady: int) -> bool:
    """In prose a space follows the mark, the count varies, and what comes last is no label or number."""
    if dialect.separator == "\t" or all(map(is_usual_name, split[0].cells)):
        return False
    tight = sum(any(not str(cell).startswith(" ") for cell in row.cells[1:]) for row in split)
    if not dialect.padded and 2 * tight > len(split):
        return False
    first, last = (all(_PLAIN_VALUE.fullmatch(str(row.cells[end])) for row in split) for end in (0, -1))
    return len(split) < 2 or steady < 0.9 * len(split) or not (last or (first and len(split) >= 5))
