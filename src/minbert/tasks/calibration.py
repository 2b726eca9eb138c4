"""Fitting how sure a model should be, from rows that it was not trained on."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

COVERAGE = 0.9  # of a regression's interval
_LOG_BOUNDS = math.log(0.1), math.log(1e9)  # a run that diverged has huge logits


def fit_temperature(total_loss: Callable[[float], float]) -> float:
    """What to divide logits by (Guo et al. 2017), given the rows' summed log loss at a temperature.

    A prior around 1 keeps a few rows that all happen to be right from making the model certain.
    """
    from scipy.optimize import minimize_scalar  # slow to import, and predicting does without

    best = minimize_scalar(lambda log: total_loss(math.exp(log)) + 2 * log**2, bounds=_LOG_BOUNDS)
    return round(math.exp(best.x), 4)


def fit_scaling(log_odds: NDArray[np.float64], right: NDArray[np.bool_]) -> tuple[float, float]:
    """The slope and shift that make these odds true (Platt 1999), with a like prior around no change."""
    from scipy.optimize import minimize

    def total_loss(guess: NDArray[np.float64]) -> float:
        scaled = np.exp(guess[0]) * log_odds + guess[1]
        return np.logaddexp(0, np.where(right, -scaled, scaled)).sum() + 2 * guess @ guess

    log, shift = minimize(total_loss, np.zeros(2), bounds=[(-3, 3), (None, None)]).x.tolist()
    return round(math.exp(log), 4), round(shift, 4)


def fit_margin(errors: NDArray[np.float64]) -> float:
    """The distance within which `COVERAGE` of new rows' errors fall, by split conformal prediction."""
    rank = min(math.ceil((len(errors) + 1) * COVERAGE), len(errors))
    return float(np.sort(np.abs(errors))[rank - 1])
