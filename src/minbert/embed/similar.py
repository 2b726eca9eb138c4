"""`similar`: groups of near-duplicate rows.

Two rows are linked if the cosine of their vectors reaches a threshold, and a group is all that links connect.
Every pair is compared, a tile at a time, and a tile's links are merged into the groups at once. So memory
holds neither all cosines nor all links, of which a few thousand like rows have millions.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement, islice
from math import comb
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from minbert.embed.vectors import Embeddings, TextColumn, embed
from minbert.errors import MinbertError
from minbert.predict.answers import _windows as windows
from minbert.predict.predictor import Predictor
from minbert.runtime.console import counted, progress_bar, say
from minbert.tables import Cell, write_table
from minbert.text.packing import Indices

COLUMNS = ("similar_group", "similar_rows")
MOST_TEXTS = 500_000  # distinct ones. The time grows with their square.
TILE = 1024  # rows on each side
ROUNDING = 1e-6  # equal vectors must pass a threshold of 1


@dataclass(frozen=True)
class Groups:
    """They are numbered from 1, largest first. 0 is for a text that is like no other."""

    number_of: dict[str, int]  # by text
    sizes: dict[int, int]  # in rows
    rows: int  # of the table

    def examples(self, number: int, count: int) -> list[str]:
        return list(islice((text for text, found in self.number_of.items() if found == number), count))

    def cells(self, text: str) -> list[Cell]:
        number = self.number_of.get(text, 0)
        return [number, self.sizes[number]] if number else [None, 1]


def link(vectors: Embeddings, threshold: float) -> Indices:
    """A label for each unit vector, the same for those that links connect."""
    count = len(vectors)
    labels = np.arange(count)
    tiles = [slice(start, start + TILE) for start in range(0, count, TILE)]
    with progress_bar("Comparing", comb(len(tiles) + 1, 2)) as advance:
        for down, across in combinations_with_replacement(tiles, 2):
            close = vectors[down] @ vectors[across].T >= threshold - ROUNDING
            rows = np.flatnonzero(close.any(1))
            ours, theirs = labels[down][rows], labels[across]
            first, second = np.nonzero(close[rows] & (ours[:, None] != theirs))
            if len(first):
                links = coo_array((np.ones(len(first), bool), (ours[first], theirs[second])), (count, count))
                labels = connected_components(links, directed=False)[1][labels]
            advance(1)
    return labels


def find_groups(predictor: Predictor, texts: TextColumn, threshold: float) -> Groups:
    repeats, blank = _count_texts(texts)
    for note in texts.table.notes:
        say(note)
    if blank:
        say(f"{counted(blank, 'row has', 'rows have')} no text, and so no group.")
    labels = link(embed(predictor, list(repeats), show_bar=True), threshold).tolist()
    rows_of = dict.fromkeys(labels, 0)  # in the order of their first rows, which settles ties
    for label, count in zip(labels, repeats.values(), strict=True):
        rows_of[label] += count
    ranked = sorted((label for label in rows_of if rows_of[label] > 1), key=lambda label: -rows_of[label])
    numbers = {label: number for number, label in enumerate(ranked, 1)}
    return Groups(
        number_of={text: numbers.get(label, 0) for text, label in zip(repeats, labels, strict=True)},
        sizes={number: rows_of[label] for label, number in numbers.items()},
        rows=sum(repeats.values()) + blank,
    )


def _count_texts(texts: TextColumn) -> tuple[dict[str, int], int]:
    """How many rows each text has, and how many rows have none."""
    repeats: dict[str, int] = {}
    blank = 0
    for text in map(texts.text, texts.table.rows()):
        if not text.strip():
            blank += 1
            continue
        repeats[text] = repeats.get(text, 0) + 1
        if len(repeats) > MOST_TEXTS:
            raise MinbertError(
                f"{texts.table.name} has over {MOST_TEXTS:,} different texts, too many to compare each with "
                "each. Split it, or write its vectors with minbert embed and use a vector index."
            )
    return repeats, blank


def write_groups(groups: Groups, texts: TextColumn, out: Path) -> Path:
    with write_table(out, [*texts.table.columns, *COLUMNS]) as write:
        for rows in windows(texts.table):
            write([[*row.cells, *groups.cells(texts.text(row))] for row in rows])
    return write.path or out
