"""One class a row."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import TaskConfig
from minbert.data.examples import Examples, LabelCells
from minbert.errors import MinbertError, quoted
from minbert.tables.cells import is_blank
from minbert.tasks.calibration import fit_temperature
from minbert.tasks.classes import Classes, Label, label_key, spelling
from minbert.tasks.detail import PLAIN, Answer, Detail
from minbert.tasks.f1 import macro_f1
from minbert.tasks.kind import Outputs, Scorer
from minbert.tasks.label_sets import class_scores, top_class
from minbert.tasks.settings import FOR_CLASSES, FOR_ONE_CLASS, FOR_ROWS

# How much of its rarity a class is forgiven. With none, accuracy is best; with all, each class's recall.
LEAN = 0.4


class Classification(Classes):
    kind: Literal["classification"] = "classification"
    ordered: bool = False  # whether `classes` run from the lowest to the highest
    leans: list[float] = []  # added to each class's output for the decision, and not for its probability
    form = "class"
    takes = FOR_ROWS | FOR_CLASSES | FOR_ONE_CLASS
    loss = "softmax"
    metric = "accuracy"

    @staticmethod
    def read_labels(cells: LabelCells, separator: str | None) -> list[Label | None]:
        _, column = cells.only_column()
        labels: list[Label | None] = []
        for row, cell in enumerate(column):
            if (scores := class_scores(cell)) is not None:
                labels.append(top_class(cells, row, scores))
            else:
                labels.append(None if is_blank(cell) or cell == [] else spelling(cell))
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
        if task.order:
            kind = kind._in_order(task.order, train)
        name = train.files[0].table.name if train.files else "descriptions"
        if not train and kind.width < 2:
            raise MinbertError(f"There is only the class {quoted(kind.classes)}. Describe another.")
        if train and not kind.disagree(
            [*train.labels, *(kind.classes if task.codebook else task.descriptions)]
        ):
            raise MinbertError(
                f'{name}: every training row has the label "{train.labels[0]}" in {quoted(task.label)}, and '
                "a single class leaves nothing to learn. Add rows of another class, or name another column."
            )
        if task.head.single_logit and kind.width != 2:
            raise MinbertError(
                f"head.single_logit needs two classes, and {name} has {kind.width}. Remove it."
            )
        return kind

    def _in_order(self, order: Sequence[Label], train: Examples) -> Self:
        """A class that only `order` names is kept, so that the distances between the others are right."""
        typed = {label_key(name): name for name in self.classes}
        classes = {label_key(name): typed.get(label_key(name), name) for name in order}
        if len(classes) < len(order):
            raise MinbertError(f"order names a class twice: {quoted(order)}. Name each once.")
        if self.numbered and list(classes) != list(typed):
            raise MinbertError("label_names gives each class its position, so order must be the same list.")
        ordered = self.model_validate(self.model_dump() | {"classes": [*classes.values()], "ordered": True})
        if missing := [name for key, name in typed.items() if key not in classes]:
            where = "".join(f"{train.place(row)}: " for row in ordered.unseen(train.labels)[:1])
            raise MinbertError(
                f"{where}order lacks {quoted(missing)}. Fix the label, or add it to {quoted(order)}."
            )
        return ordered

    def targets(self, labels: Sequence[Label]) -> NDArray[np.int64]:
        unseen: dict[str, int] = {}  # each gets a number that no prediction has
        numbers = [
            self.index[key] if key in self.index else unseen.setdefault(key, self.width + len(unseen))
            for key in map(label_key, labels)
        ]
        return np.array(numbers, np.int64)

    def probabilities(self, outputs: Outputs) -> NDArray[np.float64]:
        odds = np.exp((outputs - outputs.max(1, keepdims=True)).astype(np.float64) / self.temperature)
        return odds / odds.sum(1, keepdims=True)

    def chosen(self, outputs: Outputs) -> NDArray[np.int64]:
        """Each row's class, by its number."""
        return (outputs + np.array(self.leans or 0, np.float32)).argmax(1)

    def balanced(self, labels: Sequence[Label]) -> Self:
        counts = np.bincount(self.targets(labels), minlength=self.width).clip(min=1)
        return self.model_copy(update={"leans": (LEAN * np.log(counts.max() / counts)).round(4).tolist()})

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
        chosen, probabilities = self.chosen(outputs), self.probabilities(outputs)
        confidences = probabilities[np.arange(len(chosen)), chosen].round(6).tolist()
        names = map(self.classes.__getitem__, chosen.tolist())
        answers: list[Answer] = [
            {"prediction": name, "confidence": confidence}
            for name, confidence in zip(names, confidences, strict=True)
        ]
        if self.parents or detail != PLAIN:
            for answer, row in zip(answers, probabilities, strict=True):
                answer |= {"parent": self.parents.get(str(answer["prediction"]))} if self.parents else {}
                answer |= detail.of(self.classes, row)
        return answers

    def columns(self, detail: Detail) -> list[str]:
        return [
            "prediction",
            "confidence",
            *(["parent"] if self.parents else []),
            *detail.columns(self.classes),
        ]

    def support(self, outputs: Outputs, answer: Outputs) -> NDArray[np.float64]:
        return self.probabilities(outputs)[:, self.chosen(answer[None]).item()]

    def calibrated(self, outputs: Outputs, labels: Sequence[Label]) -> Self:
        truth = self.targets(labels)
        seen = np.flatnonzero(truth < self.width)
        temperature = fit_temperature(lambda t: -_log_softmax(outputs, t)[seen, truth[seen]].sum())
        return self.model_copy(update={"temperature": temperature})

    def restated(self, outputs: Outputs, fitted: Self) -> Outputs:
        """With leans, another scale could change a close decision, and such a row stays as it is."""
        scaled = outputs * np.float32(self.temperature / fitted.temperature)
        return np.where((self.chosen(scaled) == self.chosen(outputs))[:, None], scaled, outputs)

    def indicators(self, outputs: Outputs, labels: Sequence[Label]) -> tuple[NDArray[np.bool_], ...]:
        truth = self.targets(labels)
        classes = np.arange(max(self.width, truth.max() + 1))
        return truth[:, None] == classes, self.chosen(outputs)[:, None] == classes

    def scorer(self, outputs: Outputs, labels: Sequence[Label]) -> Scorer:
        right = self.targets(labels) == self.chosen(outputs)
        return lambda rows: float(right[rows].mean())

    def metrics(self, outputs: Outputs, labels: Sequence[Label]) -> dict[str, float]:
        truth, guesses = self.targets(labels), self.chosen(outputs)
        found = {
            "accuracy": float((truth == guesses).mean()),
            "macro_f1": macro_f1(*self.indicators(outputs, labels)),
        }
        is_known = truth < self.width  # another label has no parent, and no place in the order
        if self.parents:
            parents = np.array([self.parents.get(str(name), str(name)) for name in self.classes])
            are_siblings = parents[truth[is_known]] == parents[guesses[is_known]]
            found["parent_accuracy"] = float(are_siblings.sum() / len(truth))
        return found | (
            _by_order(truth[is_known], guesses[is_known]) if self.ordered and is_known.any() else {}
        )

    def constant_output(self, labels: Sequence[Label]) -> Outputs:
        return np.log(np.bincount(self.targets(labels), minlength=self.width) + 0.5, dtype=np.float32)


def _by_order(truth: NDArray[np.int64], guesses: NDArray[np.int64]) -> dict[str, float]:
    """Kappa sets the squared distances against those of the same guesses given to rows at random."""
    by_chance = truth.var() + guesses.var() + (truth.mean() - guesses.mean()) ** 2
    kappa = 1 - np.square(truth - guesses).mean() / by_chance if by_chance else 0.0
    return {"mean_distance": float(abs(truth - guesses).mean()), "quadratic_kappa": float(kappa)}


def _log_softmax(outputs: Outputs, temperature: float) -> NDArray[np.float64]:
    shifted = (outputs - outputs.max(1, keepdims=True)).astype(np.float64) / temperature
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
