"""All that is kept of a set of rows: weighted sums, which can be added and subtracted."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from minbert.tasks.quantities import Values

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Sums:
    """Each array has a line for each of several sets of rows.

    A row's value is a person's label where there is one, and else the model's corrected answer: a guess.
    """

    rows: Values  # [sets, 1], as are the weights
    weight: Values
    weight_squared: Values
    weight_cubed: Values
    vector: Values  # [sets, hidden]
    value: Values  # [sets, quantities], as are the rest
    value_squared: Values
    value_cubed: Values
    guessed_weight: Values
    guessed_value: Values
    doubt: Values

    @classmethod
    def of_rows(
        cls, weights: Values, vectors: Values, values: Values, is_guess: NDArray[np.bool_], doubt: Values
    ) -> Self:
        """With each row as a set."""
        weight = weights[:, None]
        value, guessed = weight * values, weight * is_guess
        powers = value, value * values, value * values * values
        guesses = guessed, guessed * values, guessed * doubt
        return cls(np.ones_like(weight), weight, weight**2, weight**3, weight * vectors, *powers, *guesses)

    @classmethod
    def zeros(cls, sets: int, hidden: int, quantities: int) -> Self:
        return cls(*(np.zeros((sets, width)) for width in [1] * 4 + [hidden] + [quantities] * 6))

    @property
    def arrays(self) -> list[Values]:
        return [getattr(self, field.name) for field in fields(self)]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, sets: Any) -> Self:
        return type(self)(*(array[sets] for array in self.arrays))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(np.add, self.arrays, other.arrays))

    def __sub__(self, other: Self) -> Self:
        return type(self)(*map(np.subtract, self.arrays, other.arrays))

    def add_to(self, totals: Self, places: Indices) -> None:
        """Add each set to the one of `totals` at its place."""
        order = np.argsort(places, kind="stable")
        different, starts = np.unique(places[order], return_index=True)
        for total, array in zip(totals.arrays, self.arrays, strict=True):
            total[different] += np.add.reduceat(array[order], starts)

    def merged(self, places: Indices) -> Self:
        """Sets with the same place become one."""
        totals = self.zeros(int(places.max()) + 1, self.vector.shape[1], self.value.shape[1])
        self.add_to(totals, places)
        return totals

    def total(self) -> Self:
        return type(self)(*(array.sum(0, keepdims=True) for array in self.arrays))

    def running(self) -> Self:
        return type(self)(*(array.cumsum(0) for array in self.arrays))

    def only(self, quantities: Indices) -> Self:
        arrays = self.arrays
        return type(self)(*arrays[:5], *(array[:, quantities] for array in arrays[5:]))

    @property
    def mean(self) -> Values:
        return self.value / self.weight

    @property
    def variance(self) -> Values:
        return (self.value_squared / self.weight - self.mean**2).clip(min=0)

    @property
    def third_moment(self) -> Values:
        return self.value_cubed / self.weight - 3 * self.mean * self.variance - self.mean**3

    @property
    def centre(self) -> Values:
        return self.vector / self.weight

    @property
    def noise(self) -> Values:
        """The variance of a mean, in variances of one row. Without weights it is 1 / rows."""
        return self.weight_squared / self.weight**2

    @property
    def guessed(self) -> Values:
        """The part that no person labelled."""
        return (self.guessed_weight / self.weight).clip(0, 1)
