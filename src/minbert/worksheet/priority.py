"""Which rows are most worth labelling next: doubtful ones, that stand for many others and not for each other.

Each pick covers the doubt of the rows that are like it, and the next goes where most is left (a greedy
facility location, as in Wei et al. 2015). N is rows, and H dimensions.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from minbert.tasks import AnyKind
from minbert.tasks.kind import Outputs
from minbert.tasks.multilabel import Multilabel

UNLIKE_PAIRS = 0.9  # the share of pairs that count as not alike at all, since cosines vary by encoder
RAREST_SHARE = 0.001
_ROWS_FOR_THE_FLOOR = 250


def doubts(kind: AnyKind, outputs: Outputs) -> NDArray[np.floating]:
    """[N], zero or more. A regression is as sure of one row as of another."""
    if kind.form == "class":
        second, first = np.sort(kind.soft_targets(outputs), axis=1)[:, -2:].T
        return second / first
    if isinstance(kind, Multilabel):
        # Doubt about a rare class counts for more, since each of its few rows teaches more.
        chances = kind.probabilities(outputs)[:, ~kind.is_parent]
        return (chances * (1 - chances)) @ (chances.mean(0) + RAREST_SHARE) ** -0.5
    return np.array([1 - answer.get("confidence", 0.0) for answer in kind.predictions(outputs)])


def labelling_order(doubt: NDArray[np.floating], vectors: Outputs, count: int) -> list[int]:
    """The positions of the best `count` rows, best first. `vectors` is [N, H], of unit length."""
    cosines = vectors @ vectors.T
    floor = min(float(np.quantile(cosines[:: len(cosines) // _ROWS_FOR_THE_FLOOR + 1], UNLIKE_PAIRS)), 0.999)
    likeness = np.square((cosines - floor).clip(min=0) / (1 - floor))
    covered, doubt = np.zeros(len(doubt), np.float32), doubt.astype(np.float32)

    def worth(row: int) -> float:
        return float(doubt[row] * np.sqrt((likeness[row] - covered).clip(min=0) @ doubt))

    # A row's worth only falls, so it is worked out again only when the row comes to the top.
    queue = sorted((-worth(row), row) for row in range(len(doubt)))
    order: list[int] = []
    while queue and len(order) < count:
        _, row = heapq.heappop(queue)
        now = worth(row)
        if queue and now < -queue[0][0]:
            heapq.heappush(queue, (-now, row))
        else:
            order.append(row)
            covered = np.maximum(covered, likeness[row])
    return order
