"""Groups formed on a sample of the texts, and the groups that any text joins."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from minbert.discover.clusters import Labels, sums
from minbert.discover.parts import Parts, unit
from minbert.discover.stock import StockAnswers
from minbert.embed.vectors import Embeddings

MOST_A_TEXT = 4  # groups
# A part fits no group if it is this many deviations less like the centre than usual, and this share as like.
_DEVIATIONS, _SHARE = 2.5, 0.4
_CLEARLY = 0.3  # a further group takes a sentence only if it is nearer than this share of its members


class Membership(NamedTuple):
    groups: tuple[int, ...] = ()  # the closest fit first
    similarities: tuple[float | None, ...] = ()  # to each one's centre. Stock answers have none.


@dataclass(frozen=True)
class Space:
    """Vectors without what all the texts share and without tone, so that subjects are what is left."""

    mean: Embeddings
    stock: StockAnswers

    def __call__(self, vectors: Embeddings) -> Embeddings:
        return unit(self.stock.without_tone(vectors - self.mean))


@dataclass(frozen=True)
class Grouping:
    space: Space
    centres: Embeddings
    least_to_join: NDArray[np.float64]  # the cosine that each group asks of a text's first part
    least_to_add: NDArray[np.float64]  # and of a further one

    @classmethod
    def of(cls, space: Space, vectors: Embeddings, labels: Labels) -> Self:
        """`vectors` are the main parts', in `space`."""
        centres = unit(sums(vectors, labels))
        cosines = (vectors * centres[labels]).sum(1)
        by_group = [cosines[labels == group] for group in range(len(centres))]
        usual = np.array(list(map(np.median, by_group)))
        deviation = 1.48 * np.median(abs(cosines - usual[labels]))  # a standard one, unmoved by strays
        least = np.minimum(usual - _DEVIATIONS * deviation, _SHARE * usual)
        return cls(space, centres, least, np.array([np.quantile(group, _CLEARLY) for group in by_group]))

    def memberships(self, parts: Parts, labels: Labels | None = None) -> list[Membership]:
        """One for each text. A part goes to the nearest centre, unless `labels` gives its group."""
        every = self.space(parts.vectors) @ self.centres.T
        groups = every.argmax(1)
        if labels is not None:
            groups[parts.is_main] = labels
        cosines = every[np.arange(len(groups)), groups]
        can_join = parts.is_main & (cosines >= self.least_to_join[groups])
        can_add = cosines >= self.least_to_add[groups]
        found = [Membership()] * len(parts.stock_kinds)
        for part in np.lexsort((-cosines, ~can_join)):
            owner, group = parts.owners[part], int(groups[part])
            joined, similarities = found[owner]
            is_further = 0 < len(joined) < MOST_A_TEXT and can_add[part] and group not in joined
            if is_further or (not joined and can_join[part]):
                found[owner] = Membership((*joined, group), (*similarities, float(cosines[part])))
        return found
