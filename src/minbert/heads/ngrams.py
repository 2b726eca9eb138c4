"""Which n-grams a head weighs, and the TF-IDF of rows over them. `model.layers_head.Ngrams` is its twin."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from minbert.text.ngrams import FEWEST_TEXTS, bucket_count, hashed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_NGRAMS, MOST_WEIGHTS = 2**16, 2**22

Integers = NDArray[np.int64]


class Window(NamedTuple):
    ids: NDArray[np.int32]
    share: float  # of its text


def _ngrams(windows: Sequence[Window]) -> tuple[Integers, Integers]:
    """The hash of every n-gram, and the window that it stands in."""
    ids = np.concatenate([window.ids for window in windows]).astype(np.int64)
    places = np.repeat(np.arange(len(windows)), [len(window.ids) for window in windows])
    is_pair = places[:-1] == places[1:]
    hashes = np.concatenate([hashed(ids), hashed(ids[:-1], ids[1:])[is_pair]])
    return hashes, np.concatenate([places, places[1:][is_pair]])


def _flat(rows: Sequence[Sequence[Window]]) -> tuple[list[Window], Integers]:
    """Every window, and its row."""
    return [window for row in rows for window in row], np.repeat(np.arange(len(rows)), list(map(len, rows)))


class Vocabulary(NamedTuple):
    slots: NDArray[np.int32]  # [buckets]: 0 for an n-gram that is not weighed
    rarity: NDArray[np.float32]  # [1 + n-grams]: the inverse document frequency
    is_common: NDArray[np.bool_]  # [1 + n-grams]: whether rows may give it weights

    @classmethod
    def learn(cls, rows: Sequence[Sequence[Window]], texts: Integers, outputs: int, tokens: Integers) -> Self:
        """`texts` numbers the rows from 0, with one number for all copies of a text.

        The `tokens` get a slot whatever the rows hold.
        """
        windows, row_of = _flat(rows)
        hashes, places = _ngrams(windows)
        once_a_text = np.unique(hashes << 31 | texts[row_of[places]]) >> 31
        hashes, counts = np.unique(once_a_text, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[: min(MOST_NGRAMS, MOST_WEIGHTS // outputs)]
        kept = np.sort(commonest[counts[commonest] >= FEWEST_TEXTS])
        others = np.setdiff1d(hashed(tokens), hashes[kept])
        hashes, counts = np.concatenate([others, hashes[kept]]), np.pad(counts[kept], (len(others), 0))
        slots = np.zeros(bucket_count(len(hashes)), np.int32)
        slots[hashes % len(slots)] = np.arange(1, len(hashes) + 1)
        rarity = 1 + np.log((2 + texts.max()) / (1 + counts.clip(min=1)))
        return cls(slots, np.pad(rarity, (1, 0)).astype(np.float32), np.pad(counts > 0, (1, 0)))

    def slots_of(self, hashes: Integers) -> NDArray[np.int32]:
        return self.slots[hashes % len(self.slots)]

    def tfidf(self, rows: Sequence[Sequence[Window]]) -> "csr_array":
        """[rows, 1 + n-grams]"""
        from scipy.sparse import csr_array  # slow to import

        windows, row_of = _flat(rows)
        hashes, places = _ngrams(windows)
        slots = self.slots_of(hashes)
        places, slots = places[slots > 0], slots[slots > 0]
        lengths = np.sqrt(np.bincount(places, np.square(self.rarity[slots]), len(windows)))
        shares = np.array([window.share for window in windows])
        values = (self.rarity[slots] * shares[places] / lengths[places]).astype(np.float32)
        return csr_array((values, (row_of[places], slots)), shape=(len(rows), len(self.rarity)))
