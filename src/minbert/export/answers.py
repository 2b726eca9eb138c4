"""A head's outputs to final answers, as nodes of a graph.

These are twins of each kind's `predictions` and of the marks in `review`, and a test holds them together.
N is rows and K classes. All is in float64, as there.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from minbert.export.nodes import Value
from minbert.review.novelty import FARTHEST, WEIGHT_OF_UNLABELLED, centres_of
from minbert.review.threshold import DOUBTFUL, UNLIKE, UNSUPPORTED
from minbert.store.model import ModelSpec
from minbert.store.review import Review
from minbert.tasks.classes import label_key
from minbert.tasks.classification import Classification
from minbert.tasks.kind import Outputs
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.regression import Regression


class Field(NamedTuple):
    value: Value
    dtype: type = np.float64
    by_class: bool = False  # [N, K], where the others are [N]


Fields = dict[str, Field]


def add_answers(spec: ModelSpec, name: str, outputs: Value, vectors: Value | None) -> list[str]:
    """Gives the new outputs' names. Review marks need `vectors`, the embeddings as [N, texts, hidden]."""
    task = spec.tasks[name]
    fields = _ANSWERS[task.labels.kind](task.labels, outputs.cast(np.float64))
    if task.review and vectors:
        fields |= _marks(task.review, fields, _novelty(task.review, vectors, spec.shape.hidden))
    return [
        value.output(f"{name}_{field}", dtype, [None, task.labels.width] if by_class else [None]).name
        for field, (value, dtype, by_class) in fields.items()
    ]


def _one_class(kind: Classification, outputs: Value) -> Fields:
    probabilities = (outputs / float(kind.temperature)).apply("Softmax")
    best = (outputs + np.array(kind.leans or 0, np.float64)).apply("ArgMax", axis=1)
    return {
        "prediction": Field(best.apply("Squeeze", [1]), np.int64),
        "confidence": Field(probabilities.apply("GatherElements", best, axis=1).apply("Squeeze", [1])),
        "probabilities": Field(probabilities, by_class=True),
    }


def _several_classes(kind: Multilabel, outputs: Value) -> Fields:
    families = [  # each class with itself and with those under it
        (above, place)
        for place, name in enumerate(kind.classes)
        for above in (place, *(kind.index[label_key(parent)] for parent in kind.ancestors(name)))
    ]
    probabilities = _most_among(_sigmoid(outputs / float(kind.temperature)), families, kind.width)
    chosen = _most_among(_passing(kind, outputs).cast(np.float64), families, kind.width) > 0.0
    chances = chosen.apply("Where", probabilities, -probabilities + 1.0)
    all_right = chances.apply("Log").reduce("Sum").apply("Exp").apply("Clip", 1e-12, 1 - 1e-12)
    slope, shift = map(float, kind.set_scaling)
    return {
        "prediction": Field(chosen, np.bool_, by_class=True),
        "confidence": Field(_sigmoid((all_right / (-all_right + 1.0)).apply("Log") * slope + shift)),
        "probabilities": Field(probabilities, by_class=True),
    }


def _passing(kind: Multilabel, outputs: Value) -> Value:
    """[N, K]: the classes that reach their threshold, and that no likelier class excludes."""
    margins = _sigmoid(outputs) / np.array(kind.thresholds, np.float64)
    passed = margins >= 1.0
    if kind.at_least_one:
        best = (margins * (1.0 - kind.is_parent)).apply("ArgMax", axis=1)
        passed = passed | best.apply("Equal", np.arange(kind.width))
    if not kind.exclusions:
        return passed
    strengths = passed.apply("Where", margins, -1.0)
    later = _most_among(strengths, kind.exclusions, kind.width)
    earlier = _most_among(strengths, [(other, one) for one, other in kind.exclusions], kind.width)
    return passed & (margins >= later) & (margins > earlier)


def _number(kind: Regression, outputs: Value) -> Fields:
    def bounded(values: Value) -> Value:
        return values.apply("Clip", *map(float, kind.bounds)) if kind.bounds else values

    value = bounded(outputs.apply("Squeeze", [1]) * float(kind.scale) + float(kind.shift))
    return {
        "prediction": Field(value),
        "low": Field(bounded(value - float(kind.margin))),
        "high": Field(bounded(value + float(kind.margin))),
    }


# Spans are not here. They take a search over paths of tags, and the tokens' places in the text.
_ANSWERS: dict[str, Callable[[Any, Value], Fields]] = {
    "classification": _one_class,
    "multilabel": _several_classes,
    "regression": _number,
}


def _sigmoid(x: Value) -> Value:
    """ONNX Runtime's own is only close in absolute terms, and log odds need the small values right."""
    return ((-x).apply("Exp") + 1.0).apply("Reciprocal")


def _most_among(values: Value, pairs: Sequence[tuple[int, int]], width: int) -> Value:
    """[N, K]: for each class, the largest value of those that it is paired with, or -1."""
    partners: list[list[int]] = [[] for _ in range(width)]
    for one, other in pairs:
        partners[one].append(other)
    most = max(map(len, partners))
    places = [found + [width] * (most - len(found)) for found in partners]
    return values.apply("Pad", [0, 0, 0, 1], -1.0).apply("Gather", places, axis=1).reduce("Max")


def _novelty(review: Review, vectors: Value, hidden: int) -> Value:
    if not review.centres:
        return vectors.constant(1.0).apply("Expand", vectors.count().expand())
    centred = vectors - vectors.reduce("Mean", keep=True)
    units = centred / centred.reduce("L2", keep=True).apply("Max", np.float32(1e-12))
    labelled, unlabelled = centres_of(review, hidden)
    distances = _distances(units, labelled)
    if len(unlabelled):
        nearness = -_distances(units, unlabelled) + FARTHEST
        distances = (distances + nearness * WEIGHT_OF_UNLABELLED) / (1 + WEIGHT_OF_UNLABELLED)
    # Interpolation: how much of each stretch between two quantiles lies below the distance.
    known = np.array([0, *review.distances, FARTHEST])
    passed = (distances.expand() - known[:-1]) / np.diff(known).clip(min=1e-12)
    return passed.apply("Clip", 0.0, 1.0).reduce("Mean")


def _distances(units: Value, centres: Outputs) -> Value:
    squares = units @ (-2 * centres.T) + (1 + np.square(centres).sum(1))
    return squares.reduce("Min").reduce("Max").apply("Relu").apply("Sqrt").cast(np.float64)


def _marks(review: Review, fields: Fields, novelty: Value) -> Fields:
    chosen, probabilities, confidence = (
        fields[x].value for x in ("prediction", "probabilities", "confidence")
    )
    if review.by_label:
        weakest = chosen.apply("Where", probabilities, 2.0).reduce("Min")
        confidence = (weakest > 1.0).apply("Where", -probabilities.reduce("Max") + 1.0, weakest)
    least = float(review.threshold.confidence) if review.threshold else np.inf
    is_novel = _rounded(novelty) > (float(review.most_novelty) if review.centres else np.inf)
    is_doubtful = _rounded(confidence) < least
    reasons = novelty.constant(np.array(["", DOUBTFUL if review.threshold else UNSUPPORTED, UNLIKE], object))
    reason = reasons.apply("Gather", is_novel.apply("Where", 2, is_doubtful.cast(np.int64)))
    marks = {
        "review": Field(is_novel | is_doubtful, np.bool_),
        "review_reason": Field(reason, object),
        "novelty": Field(novelty),
    }
    if review.by_label:
        doubted = chosen & (is_novel.expand() | (_rounded(probabilities) < least))
        marks["review_labels"] = Field(doubted, np.bool_, by_class=True)
    return marks


def _rounded(x: Value) -> Value:
    """To the six places of an answer, on which thresholds were fitted."""
    return (x * 1e6).apply("Round") / 1e6
