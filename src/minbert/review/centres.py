"""What novelty is measured against: the means of clusters of like training rows.

A mean tells off-topic texts apart better than single rows do, and unlike a row's own vector it cannot be
turned back into one text. Each class has one, and a class with many rows has several.
Where the unlabelled rows clearly differ from the labelled ones, they have centres too.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from minbert.data.examples import Examples
from minbert.data.groups import copies_of, groups_of, recurring_rows
from minbert.data.inputs import Texts
from minbert.data.near_copies import Numbers
from minbert.data.repeats import repeat_keys
from minbert.data.splits import fair_rows
from minbert.review.novelty import centres_of, contrasted, distances, distances_between, unit_vectors
from minbert.store.review import Review
from minbert.tasks.kind import Kind, Outputs

Embed = Callable[
    [Sequence[Texts]], Outputs
]  # [rows, texts, hidden]. A pair read as one sequence is one text.
Distances = dict[int, float]  # by a row's key: to the nearest centre of rows that it was held out from

MOST_TEXTS, TEXTS_A_CENTRE, MOST_CLASSES = 5000, 20, 250  # together, these allow about 500 centres
FEWEST_TEXTS = 3  # in a mean
STOCK_WORDS = 6  # a recurring text as short as "Did not answer" is no one's secret, and is a centre by itself
FEWEST_ROWS, FEWEST_HELD_OUT, MOST_HELD_OUT = 10, 20, 1000
FOLDS = 10  # with fewer, a fold's centres lack so many rows that ordinary texts seem far from them
QUANTILES = 199


class Centres:
    def __init__(self, embed: Embed, kind: Kind, train: Examples, unlabelled: Sequence[Texts] = ()) -> None:
        """Copies count once. Rows go by their keys, so that the order of a file plays no part."""
        rows = train.take(np.argsort(train.keys, kind="stable")[:MOST_TEXTS])
        copies = copies_of(rows.texts, rows.keys)
        firsts = np.sort(np.unique(copies, return_index=True)[1])[: MOST_TEXTS // len(rows.texts[0])]
        self.embed, self.rows = embed, rows.take(firsts)
        self.points, self.classes = unit_vectors(embed(self.rows.texts)), _class_numbers(kind, self.rows)
        is_short = np.array([len(" ".join(row).split()) <= STOCK_WORDS for row in self.rows.texts])
        stock = self.points[recurring_rows([rows], copies)[firsts] & is_short].reshape(
            -1, self.points.shape[2]
        )
        self.means = np.concatenate([cluster_means(self.points, self.classes), stock])
        self.unlabelled_means = self.means[:0]
        if unlabelled:
            self.unlabelled_means = _table_means(
                embed(unlabelled), copies_of(unlabelled, repeat_keys(unlabelled))
            )

    def distances_of(self, held_out: Examples) -> Distances:
        rows = held_out.take(fair_rows(held_out)).sample(MOST_HELD_OUT)
        return _by_key(rows, distances_between(self.embed(rows.texts), self.means, self.unlabelled_means))

    def out_of_fold(self) -> Distances:
        """Each fold of the training rows against the means of the others. A fold has its share of a class."""
        _, firsts, places = np.unique(groups_of([self.rows])[0], return_index=True, return_inverse=True)
        if len(firsts) < FOLDS:
            firsts = places = np.arange(len(self.rows))
        folds = (np.argsort(np.argsort(self.classes[firsts], kind="stable")) % FOLDS)[places]
        found = np.zeros(len(folds), np.float32)
        for here in (folds == fold for fold in np.unique(folds)):
            means = cluster_means(self.points[~here], self.classes[~here])
            found[here] = distances_between(self.points[here], means, self.unlabelled_means)
        is_fair = fair_rows(self.rows)
        return _by_key(self.rows.take(is_fair), found[is_fair])


def with_centres(
    review: Review,
    embed: Embed,
    kind: Kind,
    train: Examples,
    dev: Examples,
    in_trials: Distances,
    unlabelled: Sequence[Texts] = (),
) -> tuple[Review, Distances]:
    """The centres, and how far from them ordinary new rows lie.

    Fine-tuning draws the training rows together, so that is measured on rows that the encoder never saw:
    those of dev, or those that trials held out. Failing both, it is measured out of fold.
    """
    has_rows = len(train) >= FEWEST_ROWS
    if not has_rows and len(dev) < FEWEST_ROWS:
        return review, {}
    centres = Centres(embed, kind, train if has_rows else dev, unlabelled)
    if len(centres.rows) < FEWEST_ROWS:
        return review, {}
    if has_rows and len(dev) >= FEWEST_HELD_OUT:
        held_out = centres.distances_of(dev)
    else:
        held_out = in_trials if len(in_trials) >= FEWEST_HELD_OUT else centres.out_of_fold()
    # By this method, a new row falls under the quantile at a level with just that probability.
    levels = np.arange(1, QUANTILES + 1) / (QUANTILES + 1)
    quantiles = np.quantile(list(held_out.values()), levels, method="weibull").round(5)
    found = {
        "distances": tuple(quantiles.tolist()),
        "centres": np.concatenate([centres.means, centres.unlabelled_means]).astype("<f2").tobytes(),
        "unlabelled_centres": len(centres.unlabelled_means),
    }
    return review.model_copy(update=found), held_out


def distances_of_unlabelled(review: Review, vectors: Outputs, copies: Numbers) -> Outputs:
    """Any centres of these rows were made from them, so each fold is set against those of the other folds."""
    to_labelled = distances(vectors, centres_of(review, vectors.shape[2])[0])
    if not review.unlabelled_centres:
        return to_labelled
    to_unlabelled, folds = np.zeros_like(to_labelled), np.unique(copies, return_inverse=True)[1] % FOLDS
    for here in (folds == fold for fold in np.unique(folds)):
        to_unlabelled[here] = distances(vectors[here], _table_means(vectors[~here], copies[~here]))
    return contrasted(to_labelled, to_unlabelled)


def _table_means(vectors: Outputs, copies: Numbers) -> Outputs:
    points = unit_vectors(vectors[np.unique(copies, return_index=True)[1]])
    return cluster_means(points, np.zeros(len(points), np.int64))


def cluster_means(points: Outputs, classes: Numbers) -> Outputs:
    """[rows, texts, hidden] to [centres, hidden]. Classes that are too small for a mean are pooled."""
    _, places, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    pooled = np.where(sizes[places] < FEWEST_TEXTS, -1, classes)
    means = [
        cluster.mean(0)
        for number in np.unique(pooled)
        for cluster in _clusters(_different(np.concatenate(points[pooled == number])))
        if len(cluster) >= FEWEST_TEXTS
    ]
    return np.array(means or [points.mean((0, 1))])


def _different(points: Outputs) -> Outputs:
    """One text may be in many pairs."""
    return np.array(list({point.tobytes(): point for point in points}.values()))


def _clusters(points: Outputs) -> list[Outputs]:
    count = len(points) // TEXTS_A_CENTRE
    if count < 2:
        return [points]

    from sklearn.cluster import KMeans  # slow to import

    found = KMeans(count, n_init=1, max_iter=20, random_state=0).fit_predict(points)
    return [points[found == number] for number in range(count)]


def _class_numbers(kind: Kind, rows: Examples) -> Numbers:
    """A number for each row's class or set of classes. The rarest share -1."""
    labels = [frozenset(kind.classes_of(label)) for label in rows.labels]
    numbers = {label: i for i, (label, _) in enumerate(Counter(labels).most_common(MOST_CLASSES))}
    return np.array([numbers.get(label, -1) for label in labels])


def _by_key(rows: Examples, values: Outputs) -> Distances:
    return dict(zip(rows.keys.tolist(), values.tolist(), strict=True))
