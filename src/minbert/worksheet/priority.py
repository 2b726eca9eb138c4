"""Which rows are most worth labelling next: doubtful ones, that stand for many others and not for each other.

Each pick covers the doubt of the rows that are like it, and the next goes where most is left (a greedy
facility location, as in Wei et al. 2015). docs/update.md has what that gains. N is rows, and H dimensions.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.data.repeats import repeat_keys
from minbert.predict.predictor import Predictor
from minbert.runtime.console import progress_bar
from minbert.store.model import EMBEDDING
from minbert.tasks import AnyKind
from minbert.tasks.kind import Outputs
from minbert.text.tokenizer import Texts

MOST_CANDIDATES = 2000  # the least confident rows. Each is compared with each.
MOST_RANKED = 200  # after so many labels, an updated model knows better what to ask
UNLIKE_PAIRS = 0.9  # the share of pairs that count as not alike at all, since cosines vary by encoder


def doubts(kind: AnyKind, outputs: Outputs) -> NDArray[np.floating]:
    """[N], from 0 to 1. A regression is as sure of one row as of another."""
    if kind.kind == "classification":
        second, first = np.sort(kind.soft_targets(outputs), axis=1)[:, -2:].T
        return second / first
    return np.array([1 - answer.get("confidence", 0.0) for answer in kind.predictions(outputs)])


def labelling_order(doubt: NDArray[np.floating], vectors: Outputs, count: int) -> list[int]:
    """The positions of the best `count` rows, best first. `vectors` is [N, H], of unit length."""
    cosines = vectors @ vectors.T
    floor = min(float(np.quantile(cosines, UNLIKE_PAIRS)), 0.999)
    likeness = np.square((cosines - floor).clip(min=0) / (1 - floor))
    covered = np.zeros(len(doubt), np.float32)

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


class _Candidate(NamedTuple):
    confidence: float
    key: int  # among equals it draws at random, whatever the order of the file
    number: int
    texts: Texts


class Candidates:
    """Hears of every row of a table in turn, and keeps the least confident of those that have no label."""

    def __init__(self) -> None:
        self._kept: dict[int, _Candidate] = {}
        self._labelled: set[int] = set()
        self._rows = 0

    def pass_over(self, texts: Texts) -> None:
        self._labelled.add(repeat_keys([texts]).item())
        self._rows += 1

    def offer(self, texts: Texts, confidence: float | None) -> None:
        if any(text.strip() for text in texts):
            key = repeat_keys([texts]).item()
            self._kept.setdefault(key, _Candidate(confidence or 0.0, key, self._rows, texts))
        if len(self._kept) > 2 * MOST_CANDIDATES:
            self._kept = {own.key: own for own in self._least_confident()}
        self._rows += 1

    def _least_confident(self) -> list[_Candidate]:
        return sorted(own for own in self._kept.values() if own.key not in self._labelled)[:MOST_CANDIDATES]

    def ranked(self, predictor: Predictor, task: str) -> dict[int, int]:
        """From a row's number, counted from 0, to its priority, counted from 1."""
        rows = self._least_confident()
        order = list(range(min(len(rows), MOST_RANKED)))
        if rows and predictor.spec.embeds:
            texts = [row.texts for row in rows]
            with progress_bar("Ranking", 2 * len(rows)) as advance:
                outputs = predictor.run({task: texts, EMBEDDING: texts}, advance=advance).outputs
            doubt = doubts(predictor.spec.kinds[task], outputs[task])
            order = labelling_order(doubt, outputs[EMBEDDING], MOST_RANKED)
        return {rows[place].number: rank for rank, place in enumerate(order, 1)}
