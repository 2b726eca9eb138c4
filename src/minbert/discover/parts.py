"""From texts to the parts that are grouped: a short text whole, and a long one sentence by sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from minbert.discover.stock import HAS_SUBJECT, Encode, StockAnswers
from minbert.discover.words import passages
from minbert.embed.vectors import Embeddings
from minbert.guess.columns import count_words

_LONG = 30  # words
_MANY = 0.08  # of the texts


@dataclass(frozen=True)
class Parts:
    """The parts of some texts. A stock answer has none."""

    texts: list[str]
    vectors: Embeddings
    owners: NDArray[np.int64]  # the text that each is from
    is_main: NDArray[np.bool_]  # the others are sentences of a main part, and can only add further themes
    stock_kinds: NDArray[np.int64]  # of each text

    @property
    def main_texts(self) -> list[str]:
        return [self.texts[i] for i in np.flatnonzero(self.is_main)]


def long_from(texts: Sequence[str]) -> float:
    """The words from which a text is taken apart.

    Many long comments would form groups that share only their length, but a few do no such harm. And among
    articles a long text is normal, with one subject.
    """
    lengths = np.array(list(map(count_words, texts)))
    long = max(_LONG, 2 * float(np.median(lengths)))
    return long if (lengths >= long).mean() >= _MANY else np.inf


def parts_of(texts: Sequence[str], encode: Encode, stock: StockAnswers, long: float) -> Parts:
    """Past `_LONG` words a text is encoded only once, and its vector is the mean of its sentences'."""
    split = list(map(passages, texts))
    flat = [passage for parts in split for passage in parts]
    short = [
        text for text, parts in zip(texts, split, strict=True) if len(parts) > 1 and count_words(text) < _LONG
    ]
    vectors, short_vectors = np.split(encode([*flat, *short]), [len(flat)])
    whole = dict(zip(short, short_vectors, strict=True))
    kinds, lengths = stock.kinds_of(flat, vectors), np.array(list(map(count_words, flat)), np.float32)
    found: list[tuple[str, Embeddings, int, bool]] = []
    stock_kinds = np.full(len(texts), HAS_SUBJECT)
    for owner, (start, end) in enumerate(pairwise(np.cumsum([0, *map(len, split)]))):
        text, kept = texts[owner], start + np.flatnonzero(kinds[start:end] == HAS_SUBJECT)
        if not len(kept):
            stock_kinds[owner] = kinds[start:end].max()
            continue
        is_apart = len(kept) == 1 or lengths[start:end].sum() >= long
        if not is_apart:
            vector = whole[text] if text in whole else unit((lengths[kept] + 1) @ vectors[kept])
            found.append((text, vector, owner, True))
        found += [(flat[i], vectors[i], owner, is_apart) for i in kept]
    return Parts(
        texts=[part[0] for part in found],
        vectors=np.array([part[1] for part in found], np.float32).reshape(-1, vectors.shape[1]),
        owners=np.array([part[2] for part in found], np.int64),
        is_main=np.array([part[3] for part in found], np.bool_),
        stock_kinds=stock_kinds,
    )


def unit(vectors: Embeddings) -> Embeddings:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)
