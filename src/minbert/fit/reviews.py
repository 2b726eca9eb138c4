"""The end of a fit, for tasks with a target precision: their centres, thresholds and cut-offs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from minbert.corpus.corpus import TaskData
from minbert.data.groups import copies_of
from minbert.data.inputs import Texts
from minbert.data.repeats import repeat_keys
from minbert.data.unlabelled import unlabelled_sample
from minbert.errors import MinbertError
from minbert.evaluate.scores import Scored
from minbert.heads.features import KeptFeatures
from minbert.plan.plan import Plan
from minbert.review.centres import Distances, Embed, with_centres
from minbert.review.evidence import confidences_of
from minbert.review.novelty import distances_from
from minbert.review.shift import Signals
from minbert.review.threshold import with_threshold
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.store.review import Review
from minbert.tasks.kind import Outputs

MOST_UNLABELLED = 1500

FinalModel = Callable[[str, Sequence[Texts]], Outputs]  # its outputs for a task


def embedder(features: KeptFeatures, name: str) -> Embed:
    spec = features.plan.spec

    def embed(rows: Sequence[Texts]) -> Outputs:
        return features.vectors(EMBEDDING, spec.sequences(name, rows)).reshape(
            len(rows), -1, spec.shape.hidden
        )

    return embed


def with_reviews(
    plan: Plan,
    spec: ModelSpec,
    dev: Scored,
    answer: FinalModel,
    features: KeptFeatures,
    in_trials: Mapping[str, Distances],
) -> ModelSpec:
    """`features` are of the final encoder."""
    reviews = {}
    for name, task in plan.corpus.tasks.items():
        if task.config.target_precision is None:
            continue
        kind, embed = spec.kinds[name], embedder(features, name)
        review = Review(target_precision=task.config.target_precision, by_label=kind.form == "classes")
        review, distances = with_centres(review, embed, kind, task.train, task.dev, in_trials.get(name, {}))
        if name in dev.rows:
            rows, trained, table = dev.rows[name], plan.seen, None
            if name not in plan.corpus.cross_validated:  # train.keep_leaks leaves dev rows in training
                trained = np.union1d(trained, task.train.keys)
            if review.centres and (texts := _unlabelled(task)):
                confidences = confidences_of(review, kind, answer(name, texts))
                table = distances, Signals(distances_from(review, embed(texts)), confidences, _worth(texts))
            review = with_threshold(review, kind, dev.outputs[name], rows, np.isin(rows.keys, trained), table)
        reviews[name] = review
    return spec.with_reviews(reviews)


def _unlabelled(task: TaskData) -> list[Texts]:
    """Not those that repeat a labelled row, which the model has learned, nor those that it cannot read."""
    texts = unlabelled_sample(task.train, MOST_UNLABELLED)
    usable = []
    for row, is_known in zip(texts, np.isin(repeat_keys(texts), task.train.keys), strict=True):
        with suppress(MinbertError):
            task.extras.require_numbers([row], str)
            usable += [] if is_known else [row]
    return usable


def _worth(texts: Sequence[Texts]) -> float:
    """In independent rows: the more copies there are, the fewer."""
    return len(texts) ** 2 / np.square(np.bincount(copies_of(texts, repeat_keys(texts)))).sum()
