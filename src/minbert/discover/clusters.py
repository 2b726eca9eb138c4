"""Spectral clustering (Ng, Jordan and Weiss 2001) of texts linked to their nearest neighbours."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from minbert.discover.parts import unit
from minbert.discover.stock import subject_words
from minbert.discover.words import STEM, terms
from minbert.embed.vectors import Embeddings

Labels = NDArray[np.int64]

MOST_CHOSEN = 200  # themes
_CLOSEST, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 5, 10, 200
_TILE = 512  # rows compared at a time
_SMALLEST_MEAN_SIZE = 8
# Silhouettes: what small groups gain by chance, and the least that shows groups with gaps between them.
_BY_CHANCE, _CLEAR = 0.06, 0.09
_MODULARITY_WEIGHT, _LARGE_TABLE, _NOISE = 0.4, 3000, 0.01
_MOST_WITHOUT_GAPS = 47  # with the stock answers' groups, fifty


class Overlap(NamedTuple):
    """How the words that two texts share count towards their similarity, beside their vectors."""

    terms: Callable[[str], list[str]]
    weight: float


ALL_WORDS = Overlap(terms, 0.25)
SUBJECT_WORDS = Overlap(lambda text: [word[:STEM] for word in sorted(subject_words(text))], 0.4)


def nearest(texts: Sequence[str], vectors: Embeddings, overlap: Overlap) -> Labels:
    """[texts, neighbours], the nearest first."""
    words = _tf_idf(list(map(overlap.terms, texts)))
    closest = _nearest(vectors, words, overlap.weight, _CLOSEST)
    # Averaging with its closest takes out what is peculiar to a text.
    smoothed = unit(vectors + np.mean([vectors[column] for column in closest.T], axis=0))
    return _nearest(smoothed, words, overlap.weight, _MOST_NEIGHBOURS)


def cluster(neighbours: Labels, count: int, seed: int) -> Labels:
    """Broad groups take more neighbours, or a small tight knot of texts would use up one of them."""
    reach = max(_FEWEST_NEIGHBOURS, len(neighbours) // (2 * count))
    return _k_means(_spectrum(neighbours[:, :reach], count, seed), count, seed, starts=5)


def choose_count(neighbours: Labels, vectors: Embeddings, seed: int) -> int:
    """The number of groups that stand apart best, or a handy number where the texts have no gaps."""
    size = len(vectors)
    most = min(MOST_CHOSEN, max(2, size // _SMALLEST_MEAN_SIZE))
    counts = np.unique(np.geomspace(2, most, 22).round().astype(int))
    spectrum = _spectrum(neighbours[:, :_FEWEST_NEIGHBOURS], most, seed)
    groupings = [_k_means(spectrum, count, seed, starts=1) for count in counts]
    silhouettes = np.array([_silhouette(vectors, labels) for labels in groupings])
    by_chance = _BY_CHANCE * np.sqrt(counts / size)
    if (silhouettes - 2 * by_chance).max() < _CLEAR:
        return int(np.clip(round(0.6 * size**0.5), 2, min(most, _MOST_WITHOUT_GAPS)))
    # The silhouette leans to many groups. Modularity leans to few, and far too few in a small table.
    modularities = np.array([_modularity(neighbours, labels) for labels in groupings])
    scores = silhouettes - by_chance + _MODULARITY_WEIGHT * min(size / _LARGE_TABLE, 1) * modularities
    # The top is flat and noisy, so the counts near it are averaged.
    return round(np.exp(np.average(np.log(counts), weights=np.exp((scores - scores.max()) / _NOISE))))


def sums(vectors: Embeddings, labels: Labels) -> Embeddings:
    """[groups, H]"""
    return csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels))))) @ vectors


def _nearest(vectors: Embeddings, words: csr_array, weight: float, most: int) -> Labels:
    count, found = min(most, len(vectors) - 1), []
    for start in range(0, len(vectors), _TILE):
        tile = slice(start, start + _TILE)
        distances = (weight - 1) * vectors[tile] @ vectors.T - weight * (words[tile] @ words.T).toarray()
        np.fill_diagonal(distances[:, start:], np.inf)
        near = np.argpartition(distances, count - 1)[:, :count]
        found.append(np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(), 1))
    return np.concatenate(found)


def _tf_idf(documents: Sequence[list[str]]) -> csr_array:
    """Without the terms of one text, which would only make it unlike all others."""
    try:
        vectorizer = TfidfVectorizer(analyzer=list, min_df=2, sublinear_tf=True, dtype=np.float32)
        return csr_array(vectorizer.fit_transform(documents))
    except ValueError:  # no two share a term
        return csr_array((len(documents), 1), dtype=np.float32)


def _spectrum(neighbours: Labels, width: int, seed: int) -> Embeddings:
    """The graph's leading eigenvectors. A link weighs less the farther down its text's list it is."""
    size, reach = neighbours.shape
    weights = np.tile(1 / np.arange(2, reach + 2, dtype=np.float32), size)
    links = csr_array((weights, neighbours.ravel(), np.arange(size + 1) * reach), (size, size))
    links = links + links.T
    scale = links.sum(1) ** -0.5
    # The shift keeps negative eigenvalues from ranking among the largest singular values.
    shifted = csr_array(links * scale[:, None] * scale + 0.5 * eye_array(size, dtype=np.float32))
    return randomized_svd(shifted, width, n_oversamples=20, n_iter=20, random_state=seed)[0]


def _k_means(spectrum: Embeddings, count: int, seed: int, starts: int) -> Labels:
    labels = KMeans(count, n_init=starts, random_state=seed).fit_predict(unit(spectrum[:, :count]))
    return np.unique(labels, return_inverse=True)[1]


def _silhouette(vectors: Embeddings, labels: Labels) -> float:
    """By cosine, for which a group's sum gives the mean distance to it without comparing every pair."""
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    totals = vectors @ sums(vectors, labels).T
    within = 1 - (totals[rows, labels] - 1) / (sizes[labels] - 1).clip(min=1)
    totals[rows, labels] = -np.inf
    between = 1 - (totals / sizes).max(1).clip(min=-1)
    return float(
        np.mean((between - within) / np.maximum(within, between).clip(min=1e-9) * (sizes[labels] > 1))
    )


def _modularity(neighbours: Labels, labels: Labels) -> float:
    """The share of the closest links that stay within a group, less what chance would give."""
    within = (labels[neighbours[:, :_CLOSEST]] == labels[:, None]).mean()
    return float(within - np.square(np.bincount(labels) / len(labels)).sum())
