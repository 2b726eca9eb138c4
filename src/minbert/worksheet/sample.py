"""Which labelled rows of a worksheet are a fair sample of its table.

Being drawn at random is not enough. Someone who labels only the rows that catch their eye, or only the wrong
guesses, picks among the drawn ones. So the fair rows are an all but unbroken run of draws.
"""

from collections.abc import Sequence

from minbert.worksheet.entries import Entry
from minbert.worksheet.stamp import Reason

LEAST_SHARE = 0.9  # of a run's rows that must have a label
SHORTEST_RUN = 5


def are_fair(entries: Sequence[Entry]) -> list[bool]:
    """For one worksheet and its copies. Labels that it came with are as fair as any table's."""
    stamps = [entry.stamp for entry in entries if entry.stamp]
    rows = max((stamp.number for stamp in stamps), default=0)
    is_whole = len(stamps) >= max(LEAST_SHARE * rows, SHORTEST_RUN)
    run = _longest_run(sorted(stamp.draw for stamp in stamps if stamp.draw))
    drawn = [stamp.draw for stamp in stamps if stamp.reason is Reason.RANDOM]
    if sum(draw in run for draw in drawn) < max(len(drawn) / 2, SHORTEST_RUN):
        run = range(0)
    return [
        not entry.is_new
        or bool(entry.stamp and (is_whole or entry.stamp.reason is Reason.FAIR or entry.stamp.draw in run))
        for entry in entries
    ]


def _longest_run(draws: Sequence[int]) -> range:
    """Each labelled draw adds to a run and each skipped one takes away, in the ratio of `LEAST_SHARE`."""
    cost = LEAST_SHARE / (1 - LEAST_SHARE)
    best, most = range(0), 0.0
    first, worth, last = 0, 0.0, 0
    for draw in draws:
        worth -= cost * (draw - last - 1)
        if worth <= 0:
            first, worth = draw, 0.0
        worth, last = worth + 1, draw
        if worth > most:
            best, most = range(first, draw + 1), worth
    return best
