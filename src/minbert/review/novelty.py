"""How unlike the training rows a text is: its distance to their nearest centre, ranked among other rows."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from minbert.store.review import Review
from minbert.tasks.kind import Outputs

NOVEL = 0.95  # a row over this goes to review, as one ordinary row in twenty does
FARTHEST = 2.0  # from a unit vector to a mean of others
# A batch is unlike training when this share of it is novel, among enough rows to rule out chance.
ALARMING_SHARE, FEWEST_ROWS = 0.3, 20


def distances(vectors: Outputs, centres: Outputs) -> Outputs:
    """[rows, texts, hidden] to [rows]. A pair is as far as its farther text."""
    units = vectors - vectors.mean(2, keepdims=True)  # as training keeps them
    units /= np.linalg.norm(units, axis=2, keepdims=True).clip(min=1e-12)
    squares = 1 + np.square(centres).sum(1) - 2 * units @ centres.T
    return np.sqrt(squares.min(2).max(1).clip(min=0))


def novelty(review: Review, vectors: Outputs) -> NDArray[np.float64]:
    """The share of held-out rows that lie nearer. Past the farthest of them it goes on rising towards 1."""
    if not review.centres:  # there were no rows for a text to be like
        return np.ones(len(vectors))
    centres = np.frombuffer(review.centres, "<f2").reshape(-1, vectors.shape[2]).astype(np.float32)
    known = [0, *review.distances, FARTHEST]
    return np.interp(distances(vectors, centres), known, np.linspace(0, 1, len(known)))


@dataclass
class Drift:
    """Whether one task's rows, or the latest so many of them, look unlike training as a whole."""

    task: str
    latest: int | None = None
    rows: int = 0
    novel: int = 0
    _kept: deque[bool] = field(default_factory=deque)

    def add(self, novelties: Iterable[float]) -> None:
        flags = [value > NOVEL for value in novelties]
        self.rows, self.novel = self.rows + len(flags), self.novel + sum(flags)
        if self.latest:
            self._kept.extend(flags)
            while self.rows > self.latest:
                self.rows, self.novel = self.rows - 1, self.novel - self._kept.popleft()

    @property
    def share(self) -> float:
        return self.novel / max(self.rows, 1)

    @property
    def is_alarming(self) -> bool:
        return self.rows >= FEWEST_ROWS and self.share >= ALARMING_SHARE

    @property
    def warning(self) -> str:
        return (
            f"{self.task}: {self.novel:,} of {self.rows:,} texts ({self.share:.0%}) are unlike the training "
            f"rows, where about {1 - NOVEL:.0%} is usual. The target precision may not hold on the others "
            "either. Check that these are the right texts, or label some of them and train again."
        )
