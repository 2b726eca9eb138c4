"""How unlike the training rows a text is: its distance to their nearest centre, ranked among other rows."""

import numpy as np

from minbert.store.review import Review
from minbert.tasks.kind import Outputs
from minbert.tasks.resampling import Floats

FARTHEST = 2.0  # from a unit vector to a mean of others
WEIGHT_OF_UNLABELLED = 0.5


def unit_vectors(vectors: Outputs) -> Outputs:
    centred = vectors - vectors.mean(-1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=-1, keepdims=True).clip(min=1e-12)


def distances(vectors: Outputs, centres: Outputs) -> Outputs:
    """[rows, texts, hidden] to [rows]. A pair is as far as its farther text."""
    squares = 1 + np.square(centres).sum(1) - 2 * unit_vectors(vectors) @ centres.T
    return np.sqrt(squares.min(2).max(1).clip(min=0))


def contrasted(to_labelled: Outputs, to_unlabelled: Outputs) -> Outputs:
    """A text that is near unlabelled rows, and not near labelled ones, is of a topic that nobody labelled."""
    return (to_labelled + WEIGHT_OF_UNLABELLED * (FARTHEST - to_unlabelled)) / (1 + WEIGHT_OF_UNLABELLED)


def distances_between(vectors: Outputs, labelled: Outputs, unlabelled: Outputs) -> Outputs:
    """To the centres of both kinds of rows. There may be none of the second."""
    to_labelled = distances(vectors, labelled)
    return contrasted(to_labelled, distances(vectors, unlabelled)) if len(unlabelled) else to_labelled


def centres_of(review: Review, hidden: int) -> list[Outputs]:
    """Those of the labelled rows, and those of the unlabelled ones."""
    centres = np.frombuffer(review.centres, "<f2").reshape(-1, hidden).astype(np.float32)
    return np.split(centres, [len(centres) - review.unlabelled_centres])


def distances_from(review: Review, vectors: Outputs) -> Outputs:
    return distances_between(vectors, *centres_of(review, vectors.shape[2]))


def ranked(review: Review, row_distances: Outputs | Floats) -> Floats:
    """The share of held-out rows that lie nearer. Past the farthest of them it goes on rising towards 1."""
    known = [0, *review.distances, FARTHEST]
    return np.interp(row_distances, known, np.linspace(0, 1, len(known)))


def novelty(review: Review, vectors: Outputs) -> Floats:
    if not review.centres:  # there were no rows for a text to be like
        return np.ones(len(vectors))
    return ranked(review, distances_from(review, vectors))
