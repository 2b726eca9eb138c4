"""A task's labels as numbers whose mean over rows is worth knowing: 1 or 0 for each class, or a score."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minbert.tasks.classification import Classification
from minbert.tasks.kind import Kind, Outputs
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.regression import Regression

Values = NDArray[np.float64]  # [rows, quantities], unless a comment says otherwise

_SUREST = 1e-6


class Quantities(ABC):
    names: list[str]
    parents: dict[int, list[int]]  # the places of each parent's classes
    are_shares: bool
    are_exclusive = False  # whether a row has exactly one of the classes
    origin, unit = 0.0, 1.0  # a value in the user's units is origin + unit * value

    @cached_property
    def top(self) -> list[int]:
        """The places of those that have no parent."""
        children = {child for children in self.parents.values() for child in children}
        return [place for place in range(len(self.names)) if place not in children]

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


class _ClassShares(Quantities):
    are_shares = True

    def adjusted(self, expected: Values, slope: float, shift: Values) -> Values:
        bounded = expected.clip(_SUREST, 1 - _SUREST)
        odds = (bounded / (1 - bounded)) ** slope * np.exp(shift)
        return odds / (1 + odds)

    def doubt(self, expected: Values) -> Values:
        return expected * (1 - expected)

    def _families(self, parents: Sequence[int]) -> Iterator[tuple[int, list[int]]]:
        """These parents and all under them, from the top down, each with its children."""
        for parent in (place for place in parents if place in self.parents):
            yield parent, self.parents[parent]
            yield from self._families(self.parents[parent])


class OneClassShares(_ClassShares):
    """The classes, and then the parents. A parent that is a class too gets a child, "NAME (alone)"."""

    are_exclusive = True

    def __init__(self, kind: Classification) -> None:
        classes, parents = list(map(str, kind.classes)), list(dict.fromkeys(kind.parents.values()))
        places = {name: place for place, name in enumerate([*classes, *parents])}
        self.kind, self.parents = kind, {}
        self.names = [*(f"{name} (alone)" if name in parents else name for name in classes), *parents]
        for place, name in enumerate([*classes, *parents]):
            is_alone = places[name] != place
            if parent := name if is_alone else kind.parents.get(name):
                self.parents.setdefault(places[parent], []).append(place)

    def expected(self, outputs: Outputs) -> Values:
        return self._with_parents(self.kind.probabilities(outputs)).clip(max=1)

    def answered(self, outputs: Outputs) -> Values:
        return self._with_parents(self.kind.chosen(outputs)[:, None] == np.arange(self.kind.width))

    def observed(self, labels: Sequence[Any]) -> Values:
        return self._with_parents(self.kind.as_soft(self.kind.targets(labels)))

    def reconciled(self, means: Values, known: Values, guessed: Values) -> Values:
        """From the top down, since a parent is measured better than its children."""
        free = means - known

        def scale(places: list[int], total: Values) -> None:
            free[:, places] *= total / free[:, places].sum(1, keepdims=True).clip(min=1e-12)

        scale(self.top, guessed[:, :1])
        for parent, children in self._families(self.top):
            scale(children, free[:, [parent]])
        return known + free

    def _with_parents(self, of_classes: NDArray[Any]) -> Values:
        values = np.zeros((len(of_classes), len(self.names)))
        values[:, : self.kind.width] = of_classes
        for parent, children in reversed(list(self._families(self.top))):
            values[:, parent] = values[:, children].sum(1)
        return values


class LabelSetShares(_ClassShares):
    """The classes, among which are the parents."""

    def __init__(self, kind: Multilabel) -> None:
        self.kind, self.names, self.parents = kind, list(map(str, kind.classes)), {}
        for child, parent in kind.parents.items():
            self.parents.setdefault(self.names.index(parent), []).append(self.names.index(child))

    def expected(self, outputs: Outputs) -> Values:
        return self.kind.probabilities(outputs)

    def answered(self, outputs: Outputs) -> Values:
        return self.kind.chosen(outputs).astype(np.float64)

    def observed(self, labels: Sequence[Any]) -> Values:
        return np.where(self.kind.is_known(labels), self.kind.targets(labels)[:, : self.kind.width], np.nan)

    def reconciled(self, means: Values, known: Values, guessed: Values) -> Values:
        """No class is commoner than its parent."""
        means = means.copy()
        for parent, children in reversed(list(self._families(self.top))):
            means[:, parent] = means[:, [parent, *children]].max(1)
        return means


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
    if isinstance(kind, Classification):
        return OneClassShares(kind)
    if isinstance(kind, Multilabel):
        return LabelSetShares(kind)
    return Score(kind) if isinstance(kind, Regression) else None
