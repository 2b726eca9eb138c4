"""A class's figures over time, as the shapes of a small SVG picture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from minbert.shares import wording
from minbert.shares.breakdowns import Breakdown
from minbert.shares.cells import Dimension
from minbert.shares.task_shares import TaskShares, levels_of
from minbert.tasks.quantities import Values

MOST_POINTS = 100_000  # in one set of trends. Groups' daily figures would make the page slow to open.


class Trend(NamedTuple):
    """Paths in a box of 100 by 100."""

    line: str
    band: str
    marks: str  # the periods of a finding
    top: str
    bottom: str
    span: str
    description: str


def trends(
    task: TaskShares,
    dimensions: Sequence[Dimension],
    parent: Breakdown,
    members: Sequence[int],
    classes: Sequence[int],
) -> dict[tuple[int, int], Trend]:
    """By a member of `parent` and a quantity. The members of one class share their scales."""
    if not dimensions or not (periods := dimensions[-1]).every:
        return {}
    breakdown = task.breakdown(*parent.dimensions, len(dimensions) - 1)
    levels = breakdown.keys[:, -1]
    is_drawn = (levels < len(periods.times)) & ~breakdown.is_too_small
    points = {
        m: np.flatnonzero(is_drawn & (breakdown.keys[:, :-1] == parent.keys[m]).all(1)) for m in members
    }
    every = np.concatenate(list(points.values()))
    if len(set(levels[every])) < 2 or (parent.dimensions and len(every) * len(classes) > MOST_POINTS):
        return {}
    times, first, last = np.array(periods.times), levels[every].min(), levels[every].max()
    span = " to ".join(wording.period_text(periods.levels[end], periods.every) for end in (first, last))
    found = {}
    for quantity in classes:
        share, low, high = (values[:, quantity] for values in breakdown.estimates)
        low, high = np.where(np.isnan(low), share, low), np.where(np.isnan(high), share, high)
        bottom, top = _scale(share[every], low[every], high[every], from_zero=task.quantities.are_shares)
        for member, drawn in ((member, drawn) for member, drawn in points.items() if len(drawn)):
            x = 100 * (times[levels[drawn]] - times[first]) / (times[last] - times[first])
            line, lower, upper = (
                100 * (top - y[drawn].clip(bottom, top)) / (top - bottom) for y in (share, low, high)
            )
            # A line is broken where a period has no figure.
            runs = np.split(np.arange(len(drawn)), np.flatnonzero(np.diff(times[levels[drawn]]) > 1) + 1)
            marked = _marked(task, quantity, levels_of(parent, member, dimensions))
            is_marked = np.array([periods.levels[level] in marked for level in levels[drawn]])
            start, end = (wording.amount(share[drawn[at]], task.quantities) for at in (0, -1))
            found[member, quantity] = Trend(
                "".join(f"M{_points(x[run], line[run])}h0" for run in runs),
                "".join(
                    f"M{_points(x[run], upper[run])} {_points(x[run[::-1]], lower[run[::-1]])}z"
                    for run in runs
                ),
                "".join(f"M{_points(x[[at]], line[[at]])}h0" for at in np.flatnonzero(is_marked)),
                wording.amount(top, task.quantities),
                wording.amount(bottom, task.quantities),
                span,
                f"By {periods.every}: {start} at first, and {end} at last",
            )
    return found


def _scale(share: Values, low: Values, high: Values, *, from_zero: bool) -> tuple[float, float]:
    """The wide interval of a small period may run over, so that it does not flatten the rest."""
    bottom = 0.0 if from_zero else float(min(share.min(), np.quantile(low, 0.25)))
    return bottom, float(max(share.max(), np.quantile(high, 0.75), bottom + 1e-3))


def _marked(task: TaskShares, quantity: int, within: dict[str, str]) -> set[str]:
    """The first period of each finding."""
    name = task.quantities.names[quantity]
    return {
        c.side.levels[0] for c in task.changes if c.dimension.every and (c.name, c.within) == (name, within)
    }


def _points(x: Values, y: Values) -> str:
    return " ".join(f"{across:.1f},{down:.0f}" for across, down in zip(x.tolist(), y.tolist(), strict=True))
