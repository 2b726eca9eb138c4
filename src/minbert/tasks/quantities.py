"""A task's labels as numbers whose mean over rows is worth knowing: 1 or 0 for each class, or a score."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minbert.tasks.classes import Classes
from minbert.tasks.kind import Kind, Outputs
from minbert.tasks.label_sets import unknown_in
from minbert.tasks.regression import Regression

Values = NDArray[np.float64]  # [rows, quantities], unless a comment says otherwise

_SUREST = 1e-6


class Quantities(ABC):
    names: list[str]
    parents: dict[int, list[int]]  # the places of each parent's classes
    are_shares: bool
    are_exclusive = False  # whether a row has exactly one of the classes
    origin, unit = 0.0, 1.0  # a value in the user's units is origin + unit * value

    @abstractmethod
    def expected(self, outputs: Outputs) -> Values:
        """What the model expects of each row."""

    @abstractmethod
    def answered(self, outputs: Outputs) -> Values:
        """What `predict` answers."""

    @abstractmethod
    def observed(self, labels: Sequence[Any]) -> Values:
        """What people said. It is NaN where they did not judge a class."""

    @abstractmethod
    def adjusted(self, expected: Values, slope: float, shift: Values) -> Values:
        """With a bias taken out. `shift` has one number a quantity."""

    @abstractmethod
    def doubt(self, expected: Values) -> Values:
        """The squared error that each value expects of itself, up to a factor."""

    def reconciled(self, means: Values, known: Values, guessed: Values) -> Values:
        """Means that were each estimated alone, made to fit together.

        `known` is the part of each that comes from people's labels, and `guessed` the share of other rows.
        """
        return means


class ClassShares(Quantities):
    """The classes, and then the parents that are not classes themselves."""

    are_shares = True

    def __init__(self, kind: Classes) -> None:
        self.kind, self.are_exclusive = kind, kind.form == "class"
        self.names, self.parents = list(map(str, kind.classes)), {}

    def expected(self, outputs: Outputs) -> Values:
        return self.kind.soft_targets(outputs).astype(np.float64)

    def answered(self, outputs: Outputs) -> Values:
        return self.observed([answer["prediction"] for answer in self.kind.predictions(outputs)])

    def observed(self, labels: Sequence[Any]) -> Values:
        index, values = self.kind.index, np.zeros((len(labels), len(self.names)))
        for row, label in enumerate(labels):
            for keys, value in ((self._unknown(label), np.nan), (self.kind.classes_of(label), 1)):
                values[row, [index[key] for key in keys if key in index]] = value
        return values

    def adjusted(self, expected: Values, slope: float, shift: Values) -> Values:
        bounded = expected.clip(_SUREST, 1 - _SUREST)
        odds = (bounded / (1 - bounded)) ** slope * np.exp(shift)
        return odds / (1 + odds)

    def doubt(self, expected: Values) -> Values:
        return expected * (1 - expected)

    def reconciled(self, means: Values, known: Values, guessed: Values) -> Values:
        free = means - known
        if self.are_exclusive:
            free *= guessed / free[:, : self.kind.width].sum(1, keepdims=True).clip(min=1e-12)
        return known + free

    def _unknown(self, label: Any) -> tuple[str, ...]:
        return self.kind.classes_of(unknown) if (unknown := unknown_in(label)) else ()


class Score(Quantities):
    """A regression's one number, in standard deviations from the middle of its training labels."""

    are_shares = False

    def __init__(self, kind: Regression) -> None:
        self.kind, self.names, self.parents = kind, ["mean"], {}
        self.origin, self.unit = kind.shift, kind.spread

    def expected(self, outputs: Outputs) -> Values:
        return self.observed([answer["prediction"] for answer in self.kind.predictions(outputs)])

    def answered(self, outputs: Outputs) -> Values:
        return self.expected(outputs)

    def observed(self, labels: Sequence[Any]) -> Values:
        return (np.array(labels, np.float64)[:, None] - self.origin) / self.unit

    def adjusted(self, expected: Values, slope: float, shift: Values) -> Values:
        return slope * expected + shift

    def doubt(self, expected: Values) -> Values:
        return np.ones_like(expected)


def quantities_of(kind: Kind) -> Quantities | None:
    """None for spans, which have no share."""
    if isinstance(kind, Classes):
        return ClassShares(kind)
    return Score(kind) if isinstance(kind, Regression) else None
