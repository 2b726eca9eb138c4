"""Round numbers near given ones. A model keeps these, since a column's extremes and quantiles are cells."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise


def round_range(low: float, high: float) -> tuple[float, float]:
    """The range widened by at most a hundredth at each end. A round range stays as it is."""

    def widened(ends: Sequence[float]) -> tuple[float, ...]:
        digits = _digits((ends[1] - ends[0]) / 100)
        start, end, step = round(ends[0], digits), round(ends[1], digits), 10.0**-digits
        return round(start - step * (start > ends[0]), digits), round(end + step * (end < ends[1]), digits)

    start, end = _settled(widened, (low, high))
    return start, end


def round_knots(knots: Sequence[float]) -> tuple[float, ...]:
    """Rising numbers, each moved by at most a twentieth of the way to a neighbour. Round ones stay."""

    def moved(values: Sequence[float]) -> tuple[float, ...]:
        gaps = [math.inf, *(after - before for before, after in pairwise(values)), math.inf]
        return tuple(
            round(x, _digits(min(near) / 10)) for x, near in zip(values, pairwise(gaps), strict=True)
        )

    return _settled(moved, tuple(knots)) if len(knots) > 1 else (0.0,) * len(knots)


def _digits(step: float) -> int:
    """The fewest decimal places that are at least as fine as `step`."""
    return -math.floor(math.log10(max(step, math.ulp(0))))


def _settled(
    change: Callable[[Sequence[float]], tuple[float, ...]], values: tuple[float, ...]
) -> tuple[float, ...]:
    """Rounding can widen a gap, which then allows rounder numbers."""
    while (changed := change(values)) != values:
        values = changed
    return values
