"""The end of a fit, for tasks with a target precision: their centres, thresholds and cut-offs."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from minbert.corpus.corpus import TaskData
from minbert.data.examples import Examples
from minbert.data.groups import copies_of
from minbert.data.inputs import Texts
from minbert.data.near_copies import Numbers
from minbert.data.repeats import repeat_keys
from minbert.data.unlabelled import unlabelled_sample
from minbert.errors import MinbertError
from minbert.evaluate.scores import Scored
from minbert.heads.features import KeptFeatures
from minbert.plan.plan import Plan
from minbert.review.centres import Centres, Distances, Embed, distances_of_unlabelled, with_centres
from minbert.review.evidence import confidences_of
from minbert.review.novelty import distances_from, ranked
from minbert.review.off_topic import is_clearly_farther
from minbert.review.shift import Signals
from minbert.review.threshold import with_threshold
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.store.review import NOVEL, Review
from minbert.tasks.kind import Outputs

MOST_UNLABELLED = 1500
FEWEST_FOR_CENTRES = 200  # different unlabelled texts

FinalModel = Callable[[str, Sequence[Texts]], Outputs]  # its outputs for a task


def embedder(features: KeptFeatures, name: str) -> Embed:
    spec = features.plan.spec

    def embed(rows: Sequence[Texts]) -> Outputs:
        return features.vectors(EMBEDDING, spec.sequences(name, rows)).reshape(
            len(rows), -1, spec.shape.hidden
        )

    return embed


class TrialDistances:
    """Fine-tuning draws its training rows together, so a row's distance is taken on its fold's encoder."""

    def __init__(self) -> None:
        self.of: dict[str, Distances] = {}
        self.differing: dict[str, list[Texts]] = {}  # settled once, so that all encoders measure alike

    def add(self, name: str, frozen: KeptFeatures, trial: KeptFeatures, held_out: Examples) -> None:
        """Centres of the trial's training rows alone would be too few, and make ordinary rows seem far."""
        task = frozen.plan.corpus.tasks[name]
        if name not in self.differing:
            self.differing[name] = _differing(embedder(frozen, name), task)
        found = Centres(embedder(trial, name), task.kind, task.train, self.differing[name]).out_of_fold()
        self.of.setdefault(name, {}).update(
            {key: found[key] for key in held_out.keys.tolist() if key in found}
        )


def with_reviews(
    plan: Plan,
    spec: ModelSpec,
    dev: Scored,
    answer: FinalModel,
    features: KeptFeatures,
    trials: TrialDistances,
) -> ModelSpec:
    """`features` are of the final encoder."""
    reviews = {}
    for name, task in plan.corpus.tasks.items():
        if task.config.target_precision is None:
            continue
        kind, embed = spec.kinds[name], embedder(features, name)
        review = Review(target_precision=task.config.target_precision, by_label=kind.form == "classes")
        differing = trials.differing[name] if name in trials.differing else _differing(embed, task)
        review, distances = with_centres(
            review, embed, kind, task.train, task.dev, trials.of.get(name, {}), differing
        )
        if name in dev.rows:
            rows, trained, table = dev.rows[name], plan.seen, None
            if name not in plan.corpus.cross_validated:  # train.keep_leaks leaves dev rows in training
                trained = np.union1d(trained, task.train.keys)
            if review.centres and (texts := _unlabelled(task)):
                confidences = confidences_of(review, kind, answer(name, texts))
                copies = copies_of(texts, repeat_keys(texts))
                far = distances_of_unlabelled(review, embed(texts), copies)
                table = distances, Signals(far, confidences, _worth(copies))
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


def _differing(embed: Embed, task: TaskData) -> list[Texts]:
    """The unlabelled rows, if they are enough for centres and lie clearly farther out than labelled ones."""
    texts = _unlabelled(task)
    copies = copies_of(texts, repeat_keys(texts)) if texts else np.empty(0, np.int64)
    if len(np.unique(copies)) < FEWEST_FOR_CENTRES:
        return []
    assert task.config.target_precision
    blank = Review(target_precision=task.config.target_precision)
    review, held_out = with_centres(blank, embed, task.kind, task.train, task.dev, {})
    if not review.centres:
        return []
    novelty, rows = ranked(review, distances_from(review, embed(texts))), (_worth(copies), len(held_out))
    return texts if is_clearly_farther(novelty.mean(), (novelty > NOVEL).mean(), rows) else []


def _worth(copies: Numbers) -> float:
    """In independent rows: the more copies there are, the fewer."""
    return len(copies) ** 2 / np.square(np.bincount(copies)).sum()
