"""How far two sets of scores on the same rows differ, and how much of that may be noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from minbert.report.measures import RESAMPLES, Floats
from minbert.tasks.kind import Kind, Scorer
from minbert.tasks.resampling import resampled


class Paired(NamedTuple):
    """One task's scorers for the two sides: one a model, or one for each seed, in the same order."""

    kind: Kind
    rows: int
    baseline: Sequence[Scorer]
    candidate: Sequence[Scorer]


@dataclass(frozen=True)
class Difference:
    task: str | None  # None: overall
    metric: str | None
    n: int
    baseline: float
    candidate: float
    difference: float
    low: float  # 95%
    high: float

    @property
    def sign(self) -> int:
        """0 for a difference within noise."""
        return (self.low > 0) - (self.high < 0)


def differences(tasks: Mapping[str, Paired]) -> list[Difference]:
    """Each task's, and then the overall one if there are several."""
    scores = {name: _resampled(task) for name, task in tasks.items()}
    found = [_summed_up(name, task.kind.metric, task.rows, scores[name]) for name, task in tasks.items()]
    if len(tasks) > 1:
        shares = [np.vectorize(task.kind.towards_overall)(scores[name]) for name, task in tasks.items()]
        found.append(_summed_up(None, None, sum(task.rows for task in tasks.values()), np.mean(shares, 0)))
    return found


def _resampled(task: Paired) -> Floats:
    """[1 + resamples, 2 sides, seeds]. Tasks of one table get the same resamples."""
    sides = (task.baseline, task.candidate)
    return np.array([[resampled(own, task.rows, RESAMPLES) for own in side] for side in sides]).transpose(
        2, 0, 1
    )


def _summed_up(task: str | None, metric: str | None, rows: int, scores: Floats) -> Difference:
    gaps = scores[:, 1] - scores[:, 0]
    gap, seeds = float(gaps[0].mean()), gaps.shape[1]
    below, above = np.quantile(gaps[1:].mean(1), [0.025, 0.975]) - gap
    # Joined as a root of squares, which errs on the wide side (Banerjee 1960).
    by_seed = stats.t.ppf(0.975, seeds - 1) * stats.sem(gaps[0]) if seeds > 1 else 0.0
    low, high = gap - float(np.hypot(min(below, 0), by_seed)), gap + float(np.hypot(max(above, 0), by_seed))
    baseline, candidate = scores[0].mean(1).tolist()
    return Difference(task, metric, rows, baseline, candidate, gap, low, high)
