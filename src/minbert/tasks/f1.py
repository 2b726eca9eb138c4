"""F1, from which classes each row has and which were predicted: two [rows, classes] arrays.

scikit-learn's takes a single column for two classes, and is too slow for a thousand resamples.
"""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]


def f1_by_class(truth: Flags, guesses: Flags) -> NDArray[np.float64]:
    return 2 * (truth & guesses).sum(0) / np.maximum(truth.sum(0) + guesses.sum(0), 1)


def macro_f1(truth: Flags, guesses: Flags) -> float:
    occurs = (truth | guesses).any(0)  # a class that is neither there nor predicted has no F1
    return float(f1_by_class(truth, guesses)[occurs].mean()) if occurs.any() else 0.0


def micro_f1(truth: Flags, guesses: Flags) -> float:
    return float(f1_by_class(truth.ravel(), guesses.ravel()))
