"""One task's figures and changes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from minbert.shares.breakdowns import Breakdown
from minbert.shares.cells import Dimension
from minbert.shares.changes import Change
from minbert.tasks.quantities import Quantities

TOO_SMALL, UNCORRECTED = "too small", "uncorrected"
OPENING_CHANGES = 3


class Figure(NamedTuple):
    rows: int
    share: float | None
    low: float | None
    high: float | None
    note: str = ""


@dataclass(frozen=True)
class TaskShares:
    name: str
    quantities: Quantities
    breakdowns: list[Breakdown]  # the first is of the whole table
    changes: list[Change]
    comparisons: int
    rows_to_halve_the_margin: int | None
    notes: list[str]
    warnings: list[str]

    @property
    def rows(self) -> int:
        return int(self.breakdowns[0].rows[0])

    @cached_property
    def order(self) -> list[int]:
        """The quantities from the commonest down, with each parent before its classes."""
        shares, parents = self.breakdowns[0].estimates.share[0], self.quantities.parents

        def commonest(places: Sequence[int]) -> Iterator[int]:
            for place in sorted(places, key=lambda place: -shares[place]):
                yield place
                yield from commonest(parents.get(place, ()))

        return list(commonest(self.quantities.top))

    @cached_property
    def opening(self) -> list[Change]:
        """The clearest changes in time and the clearest between groups, each of another class."""
        if len(self.changes) <= 2 * OPENING_CHANGES:
            return self.changes
        opening: list[Change] = []
        for is_in_time in (True, False):
            by_class: dict[str, Change] = {}
            for change in (change for change in self.changes if bool(change.dimension.every) == is_in_time):
                by_class.setdefault(change.name, change)
            opening += list(by_class.values())[:OPENING_CHANGES]
        return opening

    def breakdown(self, *dimensions: int) -> Breakdown:
        return next(breakdown for breakdown in self.breakdowns if breakdown.dimensions == dimensions)


def figure_of(breakdown: Breakdown, member: int, quantity: int) -> Figure:
    rows = int(breakdown.rows[member])
    if breakdown.is_too_small[member]:
        return Figure(rows, None, None, None, TOO_SMALL)
    share, low, high = (float(f"{values[member, quantity]:.6g}") for values in breakdown.estimates)
    return Figure(rows, share, None, None, UNCORRECTED) if math.isnan(low) else Figure(rows, share, low, high)


def levels_of(breakdown: Breakdown, member: int, dimensions: Sequence[Dimension]) -> dict[str, str]:
    """A member's group and period, by the names of their columns."""
    pairs = zip(breakdown.dimensions, breakdown.keys[member].tolist(), strict=True)
    return {dimensions[place].name: dimensions[place].levels[level] for place, level in pairs}
