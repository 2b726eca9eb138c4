"""Which rows a worksheet asks for, and in what order.

Hard rows teach most, but only rows drawn at random show how good a model is and how common a class is.
The two take turns, so that whoever works down from the top labels some of each, wherever they stop.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

from minbert.data.inputs import Texts
from minbert.data.repeats import repeat_keys
from minbert.worksheet.stamp import Reason, digest

MOST_ASKED = 500
MOST_HARD = 200  # after so many labels, an updated model knows better what to ask
MOST_CANDIDATES = 2000  # the least confident rows. Each is compared with each.
ENOUGH_FAIR_ROWS = 200  # until a model has them, every second row is drawn at random, and then every fourth


class Candidate(NamedTuple):
    rank: float | str  # lowest first
    key: int  # of its text. Among equals it draws at random, whatever the order of the file.
    position: int
    texts: Texts


class Request(NamedTuple):
    reason: Reason = Reason.NONE
    priority: int = 0
    draw: int = 0


class Candidates:
    """Hears of a table's unlabelled rows one by one, and keeps the least confident and a random sample."""

    def __init__(self) -> None:
        self._doubtful: dict[int, Candidate] = {}
        self._drawn: list[Candidate] = []

    def offer(self, position: int, row_id: str, texts: Texts, confidence: float, *, is_repeat: bool) -> None:
        """A repeat teaches nothing, but a sample without repeats would not stand for its table."""
        key = repeat_keys([texts]).item()
        self._drawn.append(Candidate(digest([row_id], 12), key, position, texts))
        if not is_repeat:
            self._doubtful.setdefault(key, Candidate(confidence, key, position, texts))
        if len(self._drawn) > 2 * MOST_CANDIDATES:
            self._drawn = self.drawn()
            self._doubtful = {candidate.key: candidate for candidate in self.least_confident()}

    def drawn(self) -> list[Candidate]:
        return heapq.nsmallest(MOST_ASKED, self._drawn)

    def least_confident(self) -> list[Candidate]:
        return heapq.nsmallest(MOST_CANDIDATES, self._doubtful.values())


def requests(
    to_recheck: Sequence[int], hard: Sequence[Candidate], drawn: Sequence[Candidate], fair_rows: int
) -> dict[int, Request]:
    """By each row's position. A hard row that the draw would have reached anyway counts as drawn too."""
    draws = {candidate.position: draw for draw, candidate in enumerate(drawn, 1)}
    asked = dict.fromkeys(to_recheck, Reason.NEW_CLASS)
    texts: set[int] = set()
    queues: dict[Reason, Iterator[Candidate]] = {
        Reason.HARD: (candidate for candidate in hard if candidate.key not in texts),
        Reason.RANDOM: (candidate for candidate in drawn if candidate.position not in asked),
    }
    turns = cycle([*[Reason.HARD] * (1 if fair_rows < ENOUGH_FAIR_ROWS else 3), Reason.RANDOM])
    while queues and len(asked) < MOST_ASKED:
        if (reason := next(turns)) not in queues:
            continue
        if candidate := next(queues[reason], None):
            asked[candidate.position] = reason
            texts.add(candidate.key)
        else:
            del queues[reason]
    return {
        position: Request(reason, priority, draws.get(position, 0))
        for priority, (position, reason) in enumerate(asked.items(), 1)
    }
