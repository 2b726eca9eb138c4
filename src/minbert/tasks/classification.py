"""One class a row."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import TaskConfig
from minbert.data.examples import Examples, LabelCells
from minbert.data.tables.cells import is_blank
from minbert.errors import MinbertError, quoted
from minbert.tasks.calibration import fit_temperature
from minbert.tasks.classes import Classes, Label, label_key, spelling
from minbert.tasks.detail import PLAIN, Answer, Detail
from minbert.tasks.f1 import macro_f1
from minbert.tasks.kind import Outputs, Scorer
from minbert.tasks.label_sets import class_scores, top_class


class Classification(Classes):
    kind: Literal["classification"] = "classification"
    metric = "accuracy"

    @staticmethod
    def read_labels(cells: LabelCells, separator: str | None) -> list[Label | None]:
        (column,) = cells.columns.values()
        labels: list[Label | None] = []
        for row, cell in enumerate(column):
            if (scores := class_scores(cell)) is not None:
                labels.append(top_class(cells, row, scores))
            else:
                labels.append(None if is_blank(cell) else spelling(cell))
        return labels

    @staticmethod
    def names_in(label: Label) -> tuple[Label]:
        return (label,)

    @staticmethod
    def label_of(name: Label) -> Label:
        return name

    @classmethod
    def learn(cls, task: TaskConfig, train: Examples) -> Self:
        kind = cls(**cls._find_classes(task, train, train.labels))
        kind._check_known(task, train)
        name = train.files[0].table.name if train.files else "descriptions"
        if not kind.disagree([*train.labels, *task.descriptions]):
            if not train:
                raise MinbertError(
                    f"descriptions has only the class {quoted(kind.classes)}. Describe another."
                )
            raise MinbertError(
                f'{name}: every training row has the label "{train.labels[0]}" in {quoted(task.label)}, and '
                "a single class leaves nothing to learn. Add rows of another class, or name another column."
            )
        if task.head.single_logit and kind.width != 2:
            raise MinbertError(
                f"head.single_logit needs two classes, and {name} has {kind.width}. Remove it."
            )
        return kind

    def targets(self, labels: Sequence[Label]) -> NDArray[np.int64]:
        index = dict(self.index)  # an unseen label gets a number that no prediction has
        return np.array([index.setdefault(label_key(label), len(index)) for label in labels], np.int64)

    def soft_targets(self, outputs: Outputs) -> NDArray[np.float32]:
        return np.exp(_log_softmax(outputs, self.temperature), dtype=np.float32)

    def as_soft(self, targets: NDArray[Any]) -> NDArray[np.float32]:
        return (targets[:, None] == np.arange(self.width)).astype(np.float32)

    def class_weights(self, task: TaskConfig, targets: NDArray[Any]) -> NDArray[np.float32] | None:
        if task.class_weights is None:
            return None
        counts = np.bincount(targets, minlength=self.width).clip(min=1)
        weights = 1 / counts if task.class_weights == "balanced" else self._given_weights(task.class_weights)
        return (weights / weights[targets].mean()).astype(np.float32)  # the task's own weight stays as it was

    def predictions(self, outputs: Outputs, detail: Detail = PLAIN) -> list[Answer]:
        probabilities = np.exp(_log_softmax(outputs, self.temperature))
        return [
            {"prediction": self.classes[best], "confidence": round(row.item(best), 6)}
            | detail.of(self.classes, row)
            for best, row in zip(outputs.argmax(1).tolist(), probabilities, strict=True)
        ]

    def calibrated(self, outputs: Outputs, labels: Sequence[Label]) -> Self:
        truth = self.targets(labels)
        seen = np.flatnonzero(truth < self.width)
        temperature = fit_temperature(lambda t: -_log_softmax(outputs, t)[seen, truth[seen]].sum())
        return self.model_copy(update={"temperature": temperature})

    def restated(self, outputs: Outputs, fitted: Self) -> Outputs:
        return outputs * np.float32(self.temperature / fitted.temperature)

    def indicators(self, outputs: Outputs, labels: Sequence[Label]) -> tuple[NDArray[np.bool_], ...]:
        truth = self.targets(labels)
        classes = np.arange(max(self.width, truth.max() + 1))
        return truth[:, None] == classes, outputs.argmax(1)[:, None] == classes

    def scorer(self, outputs: Outputs, labels: Sequence[Label]) -> Scorer:
        right = self.targets(labels) == outputs.argmax(1)
        return lambda rows: float(right[rows].mean())

    def metrics(self, outputs: Outputs, labels: Sequence[Label]) -> dict[str, float]:
        truth, guesses = self.targets(labels), outputs.argmax(1)
        return {
            "accuracy": float((truth == guesses).mean()),
            "macro_f1": macro_f1(*self.indicators(outputs, labels)),
        }

    def constant_output(self, labels: Sequence[Label]) -> Outputs:
        return np.log(np.bincount(self.targets(labels), minlength=self.width) + 0.5, dtype=np.float32)


def _log_softmax(outputs: Outputs, temperature: float) -> NDArray[np.float64]:
    shifted = (outputs - outputs.max(1, keepdims=True)).astype(np.float64) / temperature
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
