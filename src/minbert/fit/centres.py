"""What novelty is measured against: the means of groups of like training rows.

A mean tells off-topic texts apart better than single rows do, and unlike a row's own vector it cannot be
turned back into one text. Each class has one, and a class with many rows has several.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from minbert.corpus.corpus import FOLDS, TaskData
from minbert.data.examples import Examples
from minbert.heads.vectors import KeptVectors
from minbert.review.novelty import distances
from minbert.store.model import EMBEDDING
from minbert.store.review import Review
from minbert.tasks.kind import Outputs

MOST_TEXTS, TEXTS_A_CENTRE, MOST_CLASSES = 5000, 20, 250  # together, these allow 501 centres at most
FEWEST_TEXTS = 3  # in a mean
FEWEST_ROWS, FEWEST_HELD_OUT, MOST_HELD_OUT = 10, 20, 1000
QUANTILES = 199


def with_centres(
    review: Review, vectors: KeptVectors, name: str, task: TaskData, in_trials: Sequence[float]
) -> Review:
    """The centres, and how far from them ordinary new rows lie.

    Fine-tuning draws the training rows together, so that is measured on rows that the encoder never saw:
    those of dev, or those that trials held out. Failing both, each fold is set against the others' means.
    """
    has_rows = len(task.train) >= FEWEST_ROWS
    points, groups = _points(vectors, name, task, task.train if has_rows else task.dev)
    if len(points) < FEWEST_ROWS:
        return review
    centres = _centres(points, groups)
    if has_rows and len(task.dev) >= FEWEST_HELD_OUT:
        held_out = distances(_embedded(vectors, name, task.dev.sample(MOST_HELD_OUT)), centres)
    elif len(in_trials) >= FEWEST_HELD_OUT:
        held_out = np.array(in_trials)
    else:
        folds = np.argsort(np.argsort(groups, kind="stable")) % FOLDS  # each has its share of every class
        held_out = np.concatenate(
            [
                distances(points[folds == fold], _centres(points[folds != fold], groups[folds != fold]))
                for fold in range(FOLDS)
            ]
        )
    # By this method, a new row falls under the quantile at a level with just that probability.
    levels = np.arange(1, QUANTILES + 1) / (QUANTILES + 1)
    quantiles = np.quantile(held_out.astype(np.float64), levels, method="weibull").round(5)
    return review.model_copy(
        update={"distances": tuple(quantiles.tolist()), "centres": centres.astype("<f2").tobytes()}
    )


def distances_in_a_trial(vectors: KeptVectors, name: str, task: TaskData, held_out: Examples) -> list[float]:
    """From the rows that a trial held out to the centres of those that it trained on."""
    centres = _centres(*_points(vectors, name, task, task.train))
    return distances(_embedded(vectors, name, held_out), centres).tolist()


def _points(
    vectors: KeptVectors, name: str, task: TaskData, rows: Examples
) -> tuple[Outputs, NDArray[np.int64]]:
    """Vectors and groups of different rows. They go by their keys, so that a file's order does not count."""
    different = rows.take(np.unique(rows.keys, return_index=True)[1])
    sample = different.sample(MOST_TEXTS // _texts_a_row(vectors, name))
    return _embedded(vectors, name, sample), _groups(task, sample)


def _texts_a_row(vectors: KeptVectors, name: str) -> int:
    """A pair that is read as one sequence counts as one text."""
    return 2 if name in vectors.plan.spec.apart else 1


def _embedded(vectors: KeptVectors, name: str, rows: Examples) -> Outputs:
    """[rows, texts, hidden]"""
    parts, hidden = _texts_a_row(vectors, name), vectors.plan.spec.shape.hidden
    sequences = vectors.plan.spec.sequences(name, rows.texts)
    return vectors.features(EMBEDDING, sequences).reshape(len(rows), parts, hidden)


def _groups(task: TaskData, rows: Examples) -> NDArray[np.int64]:
    """A number for each row's class or set of classes. The rarest share -1."""
    labels = [frozenset(task.kind.classes_of(label)) for label in rows.labels]
    numbers = {label: i for i, (label, _) in enumerate(Counter(labels).most_common(MOST_CLASSES))}
    return np.array([numbers.get(label, -1) for label in labels])


def _centres(points: Outputs, groups: NDArray[np.int64]) -> Outputs:
    """[rows, texts, hidden] to [centres, hidden]. Groups that are too small for a mean are pooled."""
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    pooled = np.where(sizes[places] < FEWEST_TEXTS, -1, groups)
    means = [
        cluster.mean(0)
        for group in np.unique(pooled)
        for cluster in _clusters(np.unique(np.concatenate(points[pooled == group]), axis=0))
        if len(cluster) >= FEWEST_TEXTS
    ]
    return np.array(means or [points.mean((0, 1))])


def _clusters(points: Outputs) -> list[Outputs]:
    count = len(points) // TEXTS_A_CENTRE
    if count < 2:
        return [points]

    from sklearn.cluster import KMeans  # slow to import

    found = KMeans(count, n_init=1, max_iter=20, random_state=0).fit_predict(points)
    return [points[found == number] for number in range(count)]
