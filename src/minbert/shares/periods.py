"""Days, weeks, months, quarters and years: their numbers in time, and their names."""

import datetime
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minbert.errors import MinbertError, quoted
from minbert.shares.sums import Indices
from minbert.tables.dates import Days

_EPOCH = datetime.date(1970, 1, 1)  # a Thursday


class Period(NamedTuple):
    numbers: Callable[[Days], Indices]  # which rise by one from a period to the next
    name: Callable[[int], str]  # which sorts as the number does


def _since_1970(unit: str, days: Days) -> Indices:
    return days.astype(f"datetime64[{unit}]").astype(np.int64)


def _week(number: int) -> str:
    year, week, _ = (_EPOCH + datetime.timedelta(weeks=number)).isocalendar()
    return f"{year}-W{week:02}"


PERIODS = {
    "day": Period(lambda days: _since_1970("D", days), lambda number: str(np.datetime64(number, "D"))),
    "week": Period(lambda days: (_since_1970("D", days) + 3) // 7, _week),  # from Monday, as in ISO 8601
    "month": Period(lambda days: _since_1970("M", days), lambda number: str(np.datetime64(number, "M"))),
    "quarter": Period(lambda days: _since_1970("M", days) // 3, lambda n: f"{1970 + n // 4}-Q{n % 4 + 1}"),
    "year": Period(lambda days: _since_1970("Y", days), lambda number: str(1970 + number)),
}


def period_named(every: str) -> Period:
    if every not in PERIODS:
        raise MinbertError(f'--every takes one of {quoted(PERIODS)}, not "{every}".')
    return PERIODS[every]
