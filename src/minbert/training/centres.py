"""What novelty is measured against: the means of groups of like training rows.

A mean tells off-topic texts apart better than single rows do, and unlike a row's own vector it cannot be
turned back into one text. Each class has one, and a class with many rows has several.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.inference.novelty import distances
from minbert.spec.model import EMBEDDING
from minbert.spec.review import Review
from minbert.tasks.corpus import FOLDS, TaskData
from minbert.tasks.kind import Outputs
from minbert.training.heads.vectors import KeptVectors

MOST_TEXTS, TEXTS_A_CENTRE, MOST_CLASSES = 5000, 20, 250  # together, these allow 501 centres at most
FEWEST_TEXTS = 3  # in a mean
FEWEST_ROWS, FEWEST_DEV_ROWS, MOST_DEV_ROWS = 10, 50, 1000
QUANTILES = 199


def with_centres(review: Review, vectors: KeptVectors, name: str, task: TaskData) -> Review:
    """Distances are those of dev rows where there are enough, and else of each fold to the others' means."""
    parts = 2 if name in vectors.plan.spec.apart else 1
    has_rows = len(task.train) >= FEWEST_ROWS
    rows = _different(task.train if has_rows else task.dev).sample(MOST_TEXTS // parts)
    if len(rows) < FEWEST_ROWS:
        return review

    def embedded(own: Examples) -> Outputs:
        sequences = [(text,) for row in own.texts for text in row] if parts == 2 else own.texts
        return vectors.features(EMBEDDING, sequences).reshape(len(own), parts, -1)

    points, groups = embedded(rows), _groups(task, rows)
    centres = _centres(points, groups)
    if has_rows and len(task.dev) >= FEWEST_DEV_ROWS:
        held_out = distances(embedded(task.dev.sample(MOST_DEV_ROWS)), centres)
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


def _different(rows: Examples) -> Examples:
    """In the order of their keys, so that the order of a file does not count."""
    return rows.take(np.unique(rows.keys, return_index=True)[1])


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
