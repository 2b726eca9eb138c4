"""Any number of classes a row, each with its own threshold."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import TaskConfig
from minbert.data.examples import Examples, LabelCells
from minbert.errors import MinbertError, quoted
from minbert.tasks.calibration import fit_scaling, fit_temperature
from minbert.tasks.classes import Classes, Label, label_key
from minbert.tasks.detail import PLAIN, Answer, Detail
from minbert.tasks.f1 import f1_by_class, macro_f1, micro_f1
from minbert.tasks.kind import Outputs, Scorer
from minbert.tasks.label_sets import LabelSet, read_label_sets

_THRESHOLDS = np.arange(0.02, 0.9, 0.02)
# A class with this many positive rows takes half of its threshold from them, and half from all classes.
_EVEN_EVIDENCE = 30


class Multilabel(Classes):
    kind: Literal["multilabel"] = "multilabel"
    thresholds: list[float]
    at_least_one: bool  # every training row had a label, so every prediction gets one
    # Slope and shift for the log odds of a whole set. Classes are not independent, so their product is off.
    set_scaling: tuple[float, float] = (1.0, 0.0)
    form = "classes"
    takes_several_columns = True
    loss = "sigmoid"
    metric = "macro_f1"
    starts_at_prior = True  # or the first hundreds of steps go to learning that most answers are no
    tunes = True

    @staticmethod
    def read_labels(cells: LabelCells, separator: str | None) -> list[LabelSet | None]:
        return read_label_sets(cells, separator)

    @staticmethod
    def names_in(label: LabelSet) -> LabelSet:
        return label

    @staticmethod
    def label_of(name: Label) -> LabelSet:
        return (name,)

    @classmethod
    def learn(cls, task: TaskConfig, train: Examples) -> Self:
        found = cls._find_classes(task, train, chain.from_iterable(train.labels))
        kind = cls(**found, thresholds=[0.5] * len(found["classes"]), at_least_one=all(train.labels))
        kind._check_known(task, train)
        if not kind.disagree(train.labels):
            raise MinbertError(
                f"{train.files[0].table.name}: all training rows have the same {quoted(task.label)}, "
                "and a single class leaves nothing to learn. Add other rows, or name another column."
            )
        return kind

    def targets(self, labels: Sequence[LabelSet]) -> NDArray[np.bool_]:
        unseen: dict[str, int] = {}  # each gets a column past the model's own
        places = [
            (row, self.index[key] if key in self.index else unseen.setdefault(key, self.width + len(unseen)))
            for row, label in enumerate(labels)
            for key in map(label_key, label)
        ]
        targets = np.zeros((len(labels), self.width + len(unseen)), bool)
        targets[tuple(np.array(places, np.int64).reshape(-1, 2).T)] = True
        return targets

    def soft_targets(self, outputs: Outputs) -> NDArray[np.float32]:
        return _sigmoid(outputs).astype(np.float32)

    def class_weights(self, task: TaskConfig, targets: NDArray[Any]) -> NDArray[np.float32] | None:
        if task.class_weights == "balanced":
            counts = targets.sum(0).clip(min=1)
            return (counts.mean() / counts).astype(np.float32)
        return self._given_weights(task.class_weights) if task.class_weights else None

    def _choose(self, probabilities: NDArray[np.float64]) -> NDArray[np.bool_]:
        chosen = probabilities >= self.thresholds
        if self.at_least_one:
            chosen[np.arange(len(chosen)), (probabilities / self.thresholds).argmax(1)] = True
        return chosen

    def predictions(self, outputs: Outputs, detail: Detail = PLAIN) -> list[Answer]:
        chosen, probabilities = self._choose(_sigmoid(outputs)), _sigmoid(outputs / self.temperature)
        slope, shift = self.set_scaling
        all_right = _sigmoid(slope * _log_odds(chosen, probabilities) + shift).tolist()
        return [
            {"prediction": [self.classes[i] for i in np.flatnonzero(own)], "confidence": round(confidence, 6)}
            | detail.of(self.classes, row)
            for own, confidence, row in zip(chosen, all_right, probabilities, strict=True)
        ]

    def support(self, outputs: Outputs, answer: Outputs) -> NDArray[np.float64]:
        """The mean probability of the given labels. With none, that of the likeliest being absent."""
        given, probabilities = self._choose(_sigmoid(answer[None]))[0], _sigmoid(outputs / self.temperature)
        return probabilities[:, given].mean(1) if given.any() else 1 - probabilities.max(1)

    def calibrated(self, outputs: Outputs, labels: Sequence[LabelSet]) -> Self:
        truth, chosen = self.indicators(outputs, labels)
        against = np.where(truth[:, : self.width], -outputs, outputs).astype(np.float64)
        temperature = fit_temperature(lambda t: np.logaddexp(0, against / t).sum())
        odds = _log_odds(chosen[:, : self.width], _sigmoid(outputs / temperature))
        scaling = fit_scaling(odds, (truth == chosen).all(1))
        return self.model_copy(update={"temperature": temperature, "set_scaling": scaling})

    def restated(self, outputs: Outputs, fitted: Self) -> Outputs:
        own, theirs = np.array(self.thresholds), np.array(fitted.thresholds)
        return (outputs + np.log(own / (1 - own)) - np.log(theirs / (1 - theirs))).astype(np.float32)

    def uncalibrated(self) -> Self:
        return super().uncalibrated().model_copy(update={"set_scaling": (1.0, 0.0)})

    def indicators(self, outputs: Outputs, labels: Sequence[LabelSet]) -> tuple[NDArray[np.bool_], ...]:
        truth = self.targets(labels)
        return truth, np.pad(self._choose(_sigmoid(outputs)), ((0, 0), (0, truth.shape[1] - self.width)))

    def scorer(self, outputs: Outputs, labels: Sequence[LabelSet]) -> Scorer:
        truth, guesses = self.indicators(outputs, labels)
        return lambda rows: macro_f1(truth[rows], guesses[rows])

    def metrics(self, outputs: Outputs, labels: Sequence[LabelSet]) -> dict[str, float]:
        truth, guesses = self.indicators(outputs, labels)
        return {"macro_f1": macro_f1(truth, guesses), "micro_f1": micro_f1(truth, guesses)}

    def constant_output(self, labels: Sequence[LabelSet]) -> Outputs:
        shares = (self.targets(labels).sum(0) + 0.5) / (len(labels) + 1)
        return np.log(shares / (1 - shares), dtype=np.float32)

    def tuned(self, outputs: Outputs, labels: Sequence[LabelSet]) -> Self:
        truth, probabilities = self.targets(labels)[:, : self.width], _sigmoid(outputs)
        scores = np.array([f1_by_class(truth, probabilities >= threshold) for threshold in _THRESHOLDS])
        # The middle of the thresholds that come close to the best is steadier than the best itself.
        own, shared = (
            np.average(
                np.broadcast_to(_THRESHOLDS, s.shape), axis=-1, weights=s >= s.max(-1, keepdims=True) * 0.98
            )
            for s in (scores.T, scores.mean(1))
        )
        evidence = truth.sum(0) / (truth.sum(0) + _EVEN_EVIDENCE)
        return self.model_copy(
            update={"thresholds": (evidence * own + (1 - evidence) * shared).round(4).tolist()}
        )


def _sigmoid(outputs: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0, -outputs.astype(np.float64)))


def _log_odds(chosen: NDArray[np.bool_], probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """That every choice of a row is right, if classes were independent."""
    chances = np.where(chosen, probabilities, 1 - probabilities).prod(1).clip(1e-12, 1 - 1e-12)
    return np.log(chances / (1 - chances))
