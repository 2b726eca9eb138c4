"""How far two sets of scores on the same rows differ, and how much of that may be noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from minbert.evaluate.intervals import RESAMPLES
from minbert.tasks.kind import Kind, Scorer
from minbert.tasks.resampling import Floats, resampled


class Paired(NamedTuple):
    """One task's scorers for the two sides: one a model, or one for each seed, in the same order."""

    kind: Kind
    rows: int
    baseline: Sequence[Scorer]
    candidate: Sequence[Scorer]
    also: Mapping[str, tuple[Sequence[Scorer], Sequence[Scorer]]] = {}  # the same two, for further metrics
    groups: NDArray[np.int64] | None = None  # the rows of one are resampled together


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
    also: tuple["Difference", ...] = ()  # by the task's further metrics

    @property
    def by_metric(self) -> tuple["Difference", ...]:
        return *self.also, self

    @property
    def estimate(self) -> tuple[float, float, float]:
        return self.difference, self.low, self.high

    @property
    def sign(self) -> int:
        """0 for a difference within noise."""
        return (self.low > 0) - (self.high < 0)


def differences(tasks: Mapping[str, Paired]) -> list[Difference]:
    """Each task's, and then the overall one if there are several."""
    scores = {name: _resampled(task, (task.baseline, task.candidate)) for name, task in tasks.items()}
    found = []
    for name, task in tasks.items():
        also = (_summed_up(name, m, task.rows, _resampled(task, sides)) for m, sides in task.also.items())
        found.append(replace(_summed_up(name, task.kind.metric, task.rows, scores[name]), also=tuple(also)))
    if len(tasks) > 1:
        shares = [np.vectorize(task.kind.towards_overall)(scores[name]) for name, task in tasks.items()]
        found.append(_summed_up(None, None, sum(task.rows for task in tasks.values()), np.mean(shares, 0)))
    return found


def _resampled(task: Paired, sides: Sequence[Sequence[Scorer]]) -> Floats:
    """[1 + resamples, 2 sides, seeds]. Tasks of one table get the same resamples."""
    scores = [[resampled(scorer, task.rows, RESAMPLES, task.groups) for scorer in side] for side in sides]
    return np.array(scores).transpose(2, 0, 1)


def _summed_up(task: str | None, metric: str | None, rows: int, scores: Floats) -> Difference:
    gaps = scores[:, 1] - scores[:, 0]
    gap, seeds = float(gaps[0].mean()), gaps.shape[1]
    below, above = np.quantile(gaps[1:].mean(1), [0.025, 0.975]) - gap
    # Joined as a root of squares, which errs on the wide side (Banerjee 1960).
    by_seed = stdtrit(seeds - 1, 0.975) * gaps[0].std(ddof=1) / np.sqrt(seeds) if seeds > 1 else 0.0
    low, high = gap - float(np.hypot(min(below, 0), by_seed)), gap + float(np.hypot(max(above, 0), by_seed))
    baseline, candidate = scores[0].mean(1).tolist()
    return Difference(task, metric, rows, baseline, candidate, gap, low, high)
