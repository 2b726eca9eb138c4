"""The differences between groups or periods that are more than noise.

A share is about the table's own rows, but a change is about the population that they were drawn from: two
months would differ a little even if people had labelled every row.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from minbert.shares.breakdowns import Breakdown, Series
from minbert.shares.cells import Cells, Dimension
from minbert.shares.estimate import Estimator, Z
from minbert.shares.splits import Split
from minbert.shares.sums import Indices
from minbert.tasks.quantities import Values

RISK = 0.1  # a bound on chance alone giving any finding. It happens about half as often.


@dataclass(frozen=True)
class Side:
    levels: list[str]
    rows: int
    share: float


@dataclass(frozen=True)
class Change:
    task: str
    name: str  # of the class
    dimension: Dimension
    within: dict[str, str]  # the group whose periods were compared, by its column
    side: Side
    rest: Side
    interval: tuple[float, float] | None  # of the difference, unless it is uncorrected
    z: float
    mix: str | None  # a column whose groups' sizes explain most of a change in time
    lines: list[int]  # of typical rows
    quotes: list[str] = field(default_factory=list)


def find_changes(
    task: str, estimator: Estimator, cells: Cells, breakdowns: Sequence[Breakdown], risk: float
) -> tuple[list[Change], int]:
    """The changes, and how many comparisons were made. Bonferroni's rule shares `risk` out among them."""

    def comparisons(breakdown: Breakdown) -> int:
        return sum(len(series.comparisons) for series in breakdown.series)

    def groups(breakdown: Breakdown) -> int:
        return sum(not cells.dimensions[place].every for place in breakdown.dimensions)

    searched = [breakdown for breakdown in breakdowns if comparisons(breakdown) and groups(breakdown) < 2]
    parts = _parts_of_the_risk(estimator)
    changes: list[Change] = []
    for breakdown in searched:
        limits = risk / len(searched) / sum(series.comparisons.sum() for series in breakdown.series) * parts
        for series in breakdown.series:
            real = (
                split for split in series.splits if _p_value(split.z) < split.weight * limits[split.quantity]
            )
            changes += _changes(task, estimator, cells, breakdown, series, real)
    return changes, sum(map(comparisons, searched)) * int(np.count_nonzero(parts))


def _p_value(z: float) -> float:
    return math.erfc(z / math.sqrt(2))


def _parts_of_the_risk(estimator: Estimator) -> Values:
    """More goes to the classes whose values vary more, since a change in the others can hardly be seen."""
    quantities, parts = estimator.tally.quantities, np.sqrt(estimator.whole.variance[0])
    if quantities.are_exclusive and len(parts) == 2:  # one is the mirror of the other
        parts[estimator.whole.mean[0].argmax()] = 0
    return parts / (parts.sum() or 1)


def _changes(
    task: str,
    estimator: Estimator,
    cells: Cells,
    breakdown: Breakdown,
    series: Series,
    splits: Iterator[Split],
) -> Iterator[Change]:
    tally, (*outer, dimension) = estimator.tally, [cells.dimensions[place] for place in breakdown.dimensions]
    for split in splits:
        quantity, members = split.quantity, (series.members[split.side], series.members[split.rest])
        side, rest = (_side(breakdown, dimension, half, quantity) for half in members)
        side_cells, rest_cells = (np.flatnonzero(np.isin(breakdown.of_cell, half)) for half in members)
        sums = [tally.sums[half].only(np.array([quantity])).total() for half in (side_cells, rest_cells)]
        seen, difference = (sums[0].mean - sums[1].mean).item(), side.share - rest.share
        if seen * difference <= 0:
            continue
        guessed, interval = (sums[0] + sums[1]).guessed.item(), None
        if estimator.is_corrected[quantity] or not guessed:
            margin = Z * split.standard_error * tally.quantities.unit
            low, high = difference - margin, difference + margin
            # The test has settled its sign.
            interval = (max(low, 0.0), high) if difference > 0 else (low, min(high, 0.0))
        middle = estimator.whole.mean[0, quantity]
        if tally.lowest and seen < 0:
            lines = tally.lowest.highest(side_cells, quantity, -middle)
        else:
            lines = tally.highest.highest(side_cells if seen > 0 else rest_cells, quantity, middle)
        within = {column.name: column.levels[breakdown.keys[members[0][0], 0]] for column in outer}
        mix = _mix(estimator, cells, side_cells, rest_cells, quantity) if dimension.every else None
        name = tally.quantities.names[quantity]
        yield Change(task, name, dimension, within, side, rest, interval, split.z, mix, lines)


def _side(breakdown: Breakdown, dimension: Dimension, members: Indices, quantity: int) -> Side:
    share = np.average(breakdown.estimates.share[members, quantity], weights=breakdown.weight[members])
    levels = [dimension.levels[level] for level in breakdown.keys[members, -1].tolist()]
    return Side(levels, int(breakdown.rows[members].sum()), float(share))


def _mix(estimator: Estimator, cells: Cells, side: Indices, rest: Indices, quantity: int) -> str | None:
    """The column whose groups, each at its usual share, would give over half of the difference."""
    both, sums = np.concatenate([side, rest]), estimator.tally.sums
    weight, value = sums.weight[both, 0], sums.value[both, quantity]
    contrast = np.concatenate(
        [np.full(len(half), sign / sums.weight[half].sum()) for half, sign in ((side, 1), (rest, -1))]
    )
    explained = {}
    for place, column in enumerate(cells.dimensions[:-1]):
        groups = np.unique(cells.keys[both, place], return_inverse=True)[1]
        usual = (np.bincount(groups, value) / np.bincount(groups, weight))[groups]
        explained[column.name] = contrast @ (usual * weight) / (contrast @ value)
    return max((name for name in explained if explained[name] > 0.5), key=explained.__getitem__, default=None)
