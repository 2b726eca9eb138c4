"""Better shares of rare classes in a small sample, from how common the other classes are.

Of many rare classes, the one with the fewest rows in a sample was probably unlucky too. Empirical Bayes
allows for that, with a smooth prior that is fitted to all the classes (Efron 2016).
"""

import numpy as np

from minbert.tasks.quantities import Values

_LOG_ODDS = np.linspace(-9, 9, 361)
BANDWIDTH = 0.7  # of the prior, in log odds
MOST_ROWS = 1000  # that the grid is fine enough for. Past that, the correction falls as 1 / rows.
ITERATIONS = 30


def pooled_shares(shares: Values, rows: Values) -> Values:
    """Each class's posterior median. Both arrays are [classes]."""
    grid, counted = 1 / (1 + np.exp(-_LOG_ODDS)), np.minimum(rows, MOST_ROWS)
    logs = counted[:, None] * (np.outer(shares, np.log(grid)) + np.outer(1 - shares, np.log1p(-grid)))
    likelihood = np.exp(logs - logs.max(1, keepdims=True))  # [classes, grid]
    bumps = np.exp(-(((_LOG_ODDS[::4, None] - _LOG_ODDS) / BANDWIDTH) ** 2) / 2)  # [bumps, grid]
    bumps /= bumps.sum(1, keepdims=True)
    fits, weights = likelihood @ bumps.T, np.ones(len(bumps))
    for _ in range(ITERATIONS):  # EM, with one more class spread evenly so that nothing is ruled out
        weights = weights * (fits / (fits @ weights)[:, None]).sum(0) + 1 / len(bumps)
    posterior = likelihood * (weights @ bumps)
    below = (posterior.cumsum(1) - posterior / 2) / posterior.sum(1, keepdims=True)
    medians = np.array([np.interp(0.5, of_class, grid) for of_class in below])
    return shares + (medians - shares) * counted / rows.clip(min=1)
