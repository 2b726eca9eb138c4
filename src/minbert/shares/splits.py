"""Where a series of groups or periods differs in each quantity, by binary segmentation.

The clearest split of the series is taken: one member against the rest or, among periods, all from one on
against those before. Each side is then searched again. Figures and findings both rest on these splits, so
they agree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from minbert.shares.contrast import Contrast, Lens, Stretch
from minbert.shares.sums import Indices, Sums
from minbert.tasks.quantities import Values

FEWEST_ROWS = 10  # a group with fewer is too small for a figure
SEARCHED_AGAIN = 3.0  # the z from which a split's sides are searched
# Parts of the risk of a false finding. Steps overlap, so each needs less. A class that flares up in one
# period is both commoner and more urgent than one that dips.
STEP, FLARE, DIP = 1 / 2, 4 / 3, 2 / 3


@dataclass(frozen=True)
class Split:
    quantity: int
    side: Indices  # of the series' members: the one, or the later ones
    rest: Indices
    z: float
    weight: float  # its part of the risk, against that of a comparison of groups
    standard_error: float  # of the true difference
    stretch: tuple[float, float]  # its size and variance


class Candidates(NamedTuple):
    """The splits of some members. Each has the members from `starts` up to `ends` on one side."""

    starts: Indices
    ends: Indices

    @property
    def weights(self) -> Values:
        return np.where(self.ends - self.starts > 1, STEP, 1)


def candidates(sums: Sums, *, in_order: bool) -> Candidates:
    count = len(sums)
    alone = np.arange(count) if count > 2 else np.arange(1, count)
    steps = np.arange(2, count - 1) if in_order else alone[:0]
    starts, ends = np.concatenate([alone, steps]), np.concatenate([alone + 1, np.full_like(steps, count)])
    running = np.concatenate([[0], sums.rows[:, 0].cumsum()])
    rows = running[ends] - running[starts]
    is_large = np.minimum(rows, running[-1] - rows) >= FEWEST_ROWS
    return Candidates(starts[is_large], ends[is_large])


def find_splits(sums: Sums, lens: Lens, *, in_order: bool) -> Iterator[Split]:
    searches = [(np.arange(len(sums)), np.arange(sums.value.shape[1]))]
    while searches:
        members, quantities = searches.pop()
        part = sums[members].only(quantities)
        starts, ends = found = candidates(part, in_order=in_order)
        if not len(starts):
            continue
        running = part.running()
        sides = running[ends - 1] - running[starts] + part[starts]
        contrast = Contrast.between(sides, part.total() - sides, lens.only(quantities))
        z, errors, stretch = contrast.z, contrast.standard_error, contrast.stretch()
        weights = np.broadcast_to(found.weights[:, None], z.shape)
        if in_order and lens.are_shares:
            weights = np.where(weights == STEP, STEP, np.where(contrast.difference > 0, FLARE, DIP))
        for column, best in enumerate(z.argmax(0).tolist()):
            at, chosen = (best, column), np.arange(starts[best], ends[best])
            side, rest = members[chosen], np.delete(members, chosen)
            stretched = float(stretch.size[at]), float(stretch.variance[at])
            yield Split(
                int(quantities[column]), side, rest, z.item(at), weights.item(at), errors.item(at), stretched
            )
            if z[at] >= SEARCHED_AGAIN:
                searches += [(half, quantities[column, None]) for half in (side, rest) if len(half) > 1]


def stretches(sums: Sums, splits: list[Split], lens: Lens) -> Stretch:
    """What the splits add to each member's share. What one side gains, the other loses."""
    size, variance, weights = np.zeros_like(sums.value), np.zeros_like(sums.value), sums.weight[:, 0]
    for split in splits:
        quantity, (amount, uncertainty) = split.quantity, split.stretch
        higher, lower = (split.side, split.rest) if amount > 0 else (split.rest, split.side)
        moved = 1 / (1 / weights[higher].sum() + 1 / weights[lower].sum())  # rows, for a stretch of 1
        guessed = sums.guessed_value[lower, quantity].sum() + weights[lower] @ size[lower, quantity]
        amount = min(abs(amount), lens.most_taken(guessed)[quantity] / moved)
        for members, sign in ((higher, 1), (lower, -1)):
            # The rows that the model missed lie where it is in doubt.
            doubt = sums.doubt[members, quantity] / max(sums.doubt[members, quantity].sum(), 1e-12)
            share_guessed = sums.guessed_weight[members, quantity].sum() / weights[members].sum()
            parts = moved * share_guessed * doubt / weights[members]
            size[members, quantity] += sign * amount * parts
            variance[members, quantity] += uncertainty * parts**2
    return Stretch(size, variance)
