"""Whether a table is so unlike those that training saw that the target precision is void on it.

This only warns. A row's answer and marks never depend on its neighbours.
"""

from collections import deque
from collections.abc import Iterable

import numpy as np

from minbert.review.off_topic import bin_counts, is_clearly_farther, off_topic_chances
from minbert.review.threshold import NO_TEXT
from minbert.store.model import ModelSpec
from minbert.store.review import NOVEL, Review
from minbert.tasks.detail import Answer

FEWEST_ROWS = 20
ALARMING_RISE = 0.25  # in the share of novel rows. So many are the wrong texts, whatever becomes of the rest.
SAMPLE = 20_000  # rows of a long table, which are enough to judge it


class Drift:
    """Of one task's rows, or of the latest so many of them."""

    def __init__(self, task: str, review: Review, latest: int | None = None) -> None:
        self.task, self.review = task, review
        self._kept: deque[tuple[float, bool]] = deque(maxlen=latest)  # novelty, and whether the row passed
        self._seen, self._step = 0, 1
        shift = review.shift
        self._usual = (shift.mean_novelty, shift.novel) if shift else (0.5, 1 - NOVEL)

    def add(self, answers: Iterable[Answer]) -> None:
        for answer in answers:
            if answer["review_reason"] != NO_TEXT:
                if self._seen % self._step == 0:
                    self._kept.append((answer["novelty"], not answer["review"]))
                self._seen += 1
            if len(self._kept) >= 2 * SAMPLE:  # thinned evenly, so that memory does not grow with the table
                self._kept, self._step = deque(list(self._kept)[::2]), 2 * self._step

    @property
    def share(self) -> float:
        """Of novel rows."""
        return sum(novelty > NOVEL for novelty, _ in self._kept) / max(len(self._kept), 1)

    @property
    def is_alarming(self) -> bool:
        if len(self._kept) < FEWEST_ROWS:
            return False
        novelty, shift = np.array([novelty for novelty, _ in self._kept]), self.review.shift
        independent = (
            len(novelty) ** 2 / np.square(np.unique(novelty, return_counts=True)[1]).sum()
        )  # repeats
        rows = independent, shift.rows if shift else max(self.review.rows, FEWEST_ROWS)
        is_void = is_clearly_farther(novelty.mean(), self.share, rows, self._usual) and self._misses_target()
        return is_void or self.share >= self._usual[1] + ALARMING_RISE

    def _misses_target(self) -> bool:
        """Whether more off-topic rows slip through than the threshold has room for."""
        novelty, passed = map(np.array, zip(*self._kept, strict=True))
        threshold, shift = self.review.threshold, self.review.shift
        if threshold is None or not passed.any():
            return False
        slipping = off_topic_chances(bin_counts(novelty)) @ bin_counts(novelty[passed]) / passed.sum()
        if shift:
            slipping += shift.slipping - shift.slipping_by_novelty
        return bool(threshold.precision * (1 - slipping) < self.review.target_precision)

    @property
    def warning(self) -> str:
        return (
            f"{self.task}: the target precision is void on this table, which is unlike those that training "
            f"saw. {self.share:.0%} of its texts are far from every training row, where about "
            f"{self._usual[1]:.0%} is usual, and others like them pass unmarked. Check that these are the "
            "right texts. If so, add them to the training file, with or without labels, and train again."
        )


def drifts(spec: ModelSpec, tasks: Iterable[str], latest: int | None = None) -> dict[str, Drift]:
    """One for each of these tasks that knows what its training rows were like."""
    reviews = {name: spec.reviews[name] for name in tasks if name in spec.reviews}
    return {name: Drift(name, review, latest) for name, review in reviews.items() if review.centres}
