"""Which rows of a table somebody has worked through, going by where the filled ones lie."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

# Shares of the filled rows that a blank one follows.
_PLAUSIBLE = 0.45  # up to here, the blanks are taken for rows with nothing to fill in
_SCATTERED = 0.9  # from here, the filled rows are a sample
_SHORT_GAP = 10  # rows with nothing to fill in come in clumps


class Stretches(NamedTuple):
    worked: Mask  # the filled rows, and the blank ones that were passed on the way
    is_clear: bool


def worked_stretches(filled: Mask) -> Stretches:
    """People work down a table. A gap that is too long to be chance is where they did not."""
    places = np.flatnonzero(filled)
    if len(places) < 2 or filled.all():
        return Stretches(filled, True)
    gaps = np.diff(places, prepend=-1, append=len(filled)) - 1  # the first and last are at the ends
    chance = np.count_nonzero(gaps[1:-1]) / (len(places) - 1)
    if not 0 < chance < _SCATTERED:
        return Stretches(filled, True)
    at_an_end = math.log(0.01) / math.log(chance)
    inside = max(_SHORT_GAP, 2 * math.log(0.01 / len(places)) / math.log(chance))
    is_passed = gaps <= inside
    is_passed[[0, -1]] = gaps[[0, -1]] <= at_an_end
    worked = filled | is_passed[np.cumsum(filled)]
    stands_out = 2 * worked.sum() < len(filled) and gaps[[0, -1]].max() > inside
    return Stretches(worked, True) if chance <= _PLAUSIBLE or stands_out else Stretches(filled, False)
