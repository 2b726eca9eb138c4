"""How unlike the training rows a text is: its distance to their nearest centre, ranked among other rows."""

import numpy as np

from minbert.store.review import Review
from minbert.tasks.kind import Outputs
from minbert.tasks.resampling import Floats

FARTHEST = 2.0  # from a unit vector to a mean of others


def unit_vectors(vectors: Outputs) -> Outputs:
    centred = vectors - vectors.mean(-1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=-1, keepdims=True).clip(min=1e-12)


def distances(vectors: Outputs, centres: Outputs) -> Outputs:
    """[rows, texts, hidden] to [rows]. A pair is as far as its farther text."""
    squares = 1 + np.square(centres).sum(1) - 2 * unit_vectors(vectors) @ centres.T
    return np.sqrt(squares.min(2).max(1).clip(min=0))


def distances_from(review: Review, vectors: Outputs) -> Outputs:
    return distances(vectors, np.frombuffer(review.centres, "<f2").reshape(-1, vectors.shape[2]).astype("f4"))


def ranked(review: Review, row_distances: Outputs | Floats) -> Floats:
    """The share of held-out rows that lie nearer. Past the farthest of them it goes on rising towards 1."""
    known = [0, *review.distances, FARTHEST]
    return np.interp(row_distances, known, np.linspace(0, 1, len(known)))


def novelty(review: Review, vectors: Outputs) -> Floats:
    if not review.centres:  # there were no rows for a text to be like
        return np.ones(len(vectors))
    return ranked(review, distances_from(review, vectors))
