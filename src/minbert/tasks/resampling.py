"""How much a score owes to the luck of which rows it was measured on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.tasks.kind import Scorer

Floats = NDArray[np.float64]
QUICK_RESAMPLES = 200  # enough for a standard error


def resampled(scorer: Scorer, rows: int, count: int = QUICK_RESAMPLES) -> Floats:
    """The score, and then that of each resample. As many rows get the same resamples, so scores pair up."""
    chance = np.random.default_rng(0)
    return np.array(
        [scorer(np.arange(rows)), *(scorer(chance.integers(rows, size=rows)) for _ in range(count))]
    )


class Gain(NamedTuple):
    value: float
    error: float  # the standard error

    @classmethod
    def between(cls, before: Floats, after: Floats) -> "Gain":
        """Of two results of `resampled` on the same rows."""
        return cls(float(after[0] - before[0]), float((after - before)[1:].std()))

    def is_clear_loss(self, rows: int, allowed: float = 0.0) -> bool:
        """One row is forgiven, since the error of a count of a few rows is itself too small."""
        return -self.value - 1 / rows > allowed + 2 * self.error
