"""A kind of task: a label space, a head's coding of it, and the score of one against the other.

An instance holds what was learned about one task's labels, and is stored in `minbert.json`.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from minbert.tasks.coding import Coding
from minbert.tasks.coding import Outputs as Outputs
from minbert.tasks.coding import largest_difference as largest_difference
from minbert.tasks.label_space import LabelSpace

Scorer = Callable[[NDArray[np.int64]], float]  # the metric on these rows


class Kind(LabelSpace, Coding):
    metric: ClassVar[str]  # the one that counts towards the overall score

    @abstractmethod
    def scorer(self, outputs: Outputs, labels: Sequence[Any]) -> Scorer:
        """Quick enough to score a thousand resamples."""

    @abstractmethod
    def metrics(self, outputs: Outputs, labels: Sequence[Any]) -> dict[str, float]: ...

    def baseline(self, learned_from: Sequence[Any], labels: Sequence[Any]) -> float:
        """The score of a model that ignores the text."""
        constant = np.tile(self.constant_output(learned_from)[: self.width], (len(labels), 1))
        return self.scorer(constant, labels)(np.arange(len(labels)))

    def towards_overall(self, score: float) -> float:
        """The score on a scale from 0 to 1."""
        return score
