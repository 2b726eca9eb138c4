"""A task's shares for the whole table, for each grouping, and for the periods within each of those."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.shares.cells import Cells, combinations
from minbert.shares.contrast import Stretch
from minbert.shares.estimate import Estimates, Estimator
from minbert.shares.splits import FEWEST_ROWS, Split, candidates, find_splits, stretches
from minbert.shares.sums import Indices, Sums
from minbert.tasks.quantities import Values


class Series(NamedTuple):
    """Members of a breakdown that were compared with each other."""

    members: Indices
    splits: list[Split]
    comparisons: Values  # the weight of each that was made for a quantity


@dataclass(frozen=True)
class Breakdown:
    """The table cut by some dimensions. Each piece is a member."""

    dimensions: tuple[int, ...]
    keys: Indices  # [members, dimensions]
    of_cell: Indices  # each cell's member, or -1 for a cell in which this task has no rows
    rows: Indices
    weight: NDArray[np.float64]
    is_labelled: NDArray[np.bool_]  # [members, quantities]: whether people labelled every row
    stretch: Stretch
    estimates: Estimates
    series: list[Series]

    @property
    def is_too_small(self) -> NDArray[np.bool_]:
        return self.rows < FEWEST_ROWS


def breakdowns(estimator: Estimator, cells: Cells) -> Iterator[Breakdown]:
    """Overall, by each column, and by all together. Each comes alone and then by period."""
    groups = tuple(place for place, dimension in enumerate(cells.dimensions) if not dimension.every)
    whole = _breakdown(estimator, cells, (), None)
    for grouping in dict.fromkeys([(), *((place,) for place in groups), groups]):
        parent = _breakdown(estimator, cells, grouping, whole) if grouping else whole
        yield parent
        if len(groups) < len(cells.dimensions):
            yield _breakdown(estimator, cells, (*grouping, len(groups)), parent)


def _breakdown(
    estimator: Estimator, cells: Cells, dimensions: tuple[int, ...], parent: Breakdown | None
) -> Breakdown:
    has_rows = estimator.tally.sums.rows[:, 0] > 0
    keys, members = combinations([cells.keys[has_rows, place] for place in dimensions], int(has_rows.sum()))
    sums, of_cell = estimator.tally.sums[has_rows].merged(members), np.full(len(cells.keys), -1)
    of_cell[has_rows] = members
    stretch, series = estimator.stretch, []
    if parent:
        parents = np.zeros(len(keys), np.int64)
        parents[members] = parent.of_cell[has_rows]
        stretch = _inherited(parent.stretch, sums, parents)
        last = cells.dimensions[dimensions[-1]]
        is_compared = keys[:, -1] < len(last.times) if last.every else np.ones(len(keys), bool)
        for start, end in pairwise([*np.unique(parents, return_index=True)[1], len(keys)]):
            siblings, in_order = start + np.flatnonzero(is_compared[start:end]), bool(last.every)
            splits = list(find_splits(sums[siblings], estimator.lens, in_order=in_order))
            for total, more in zip(stretch, stretches(sums[siblings], splits, estimator.lens), strict=True):
                total[siblings] += more
            series.append(Series(siblings, splits, candidates(sums[siblings], in_order=in_order).weights))
    rows, estimates = sums.rows[:, 0].round().astype(np.int64), estimator.estimates(sums, stretch)
    is_labelled = sums.guessed_weight == 0
    return Breakdown(
        dimensions, keys, of_cell, rows, sums.weight[:, 0], is_labelled, stretch, estimates, series
    )


def _inherited(stretch: Stretch, sums: Sums, parents: Indices) -> Stretch:
    """A parent's stretch goes to its members by their doubt, which is where the model missed rows."""
    totals = sums.merged(parents)
    parts = sums.doubt / sums.weight / (totals.doubt / totals.weight).clip(min=1e-12)[parents]
    return Stretch(stretch.size[parents] * parts, stretch.variance[parents] * parts**2)
