"""The page: findings first, then bars with their margins and a small trend for each class."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from minbert.report.listing import Listing
from minbert.report.rendering import render
from minbert.runtime.outputs import write_output
from minbert.shares import wording
from minbert.shares.breakdowns import Breakdown
from minbert.shares.splits import FEWEST_ROWS
from minbert.shares.task_shares import TaskShares, figure_of
from minbert.shares.trend import Trend, trends

if TYPE_CHECKING:
    from minbert.shares.result import Shares

# A page is for reading. The workbook has everything.
MOST_CHANGES, MOST_CLASSES, MOST_GROUPS, MOST_BARS = 100, 100, 15, 400


class BarRow(NamedTuple):
    name: str
    is_child: bool
    share: str
    margin: str
    length: float | None  # this and the interval run from 0 to 1
    interval: tuple[float, float] | None
    trend: Trend | None


class Axis(NamedTuple):
    least: float
    most: float

    @classmethod
    def of(cls, task: TaskShares, breakdown: Breakdown) -> "Axis":
        values = np.concatenate([values[~breakdown.is_too_small].ravel() for values in breakdown.estimates])
        least, most = np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf)
        if task.quantities.are_shares:
            return cls(0, max(most, 0.01))
        return cls(least - task.quantities.unit / 2, most + task.quantities.unit / 2)

    def place(self, value: float) -> float:
        return (value - self.least) / (self.most - self.least)


def write_page(shares: "Shares", path: Path) -> Path:
    tasks = [_task(shares, task) for task in shares.tasks]
    page = render(
        "page.html", package="minbert.shares", shares=shares, tasks=tasks, reading=list(_reading(shares))
    )
    return write_output(path, page)


def _task(shares: "Shares", task: TaskShares) -> dict[str, Any]:
    opening = task.opening
    others = [change for change in task.changes if change not in opening]
    sentences = [[wording.finding(change, task.quantities)] for change in others[:MOST_CHANGES]]
    classes, whole = task.order[:MOST_CLASSES], task.breakdowns[0]
    axis, lines = Axis.of(task, whole), trends(task, shares.dimensions, whole, [0], classes)
    groups = [place for place, dimension in enumerate(shares.dimensions) if not dimension.every]
    return {
        "name": task.name,
        "are_shares": task.quantities.are_shares,
        "headline": wording.headline(task),
        "about_changes": wording.about_changes(task) if task.comparisons else "",
        "opening": [(wording.finding(change, task.quantities), change) for change in opening],
        "others": Listing("", ["Finding"], sentences, total=len(others)),
        "overall": [
            _bar(task, task.quantities.names[quantity], whole, 0, quantity, axis, lines)
            for quantity in classes
        ],
        "left_out": _left_out(len(classes), len(task.order), "commonest", "classes"),
        "span": next((trend.span for trend in lines.values()), ""),
        "groupings": [_grouping(shares, task, place) for place in groups],
    }


def _grouping(shares: "Shares", task: TaskShares, place: int) -> dict[str, Any]:
    breakdown, dimension = task.breakdown(place), shares.dimensions[place]
    members = np.sort(np.argsort(-breakdown.rows, kind="stable")[:MOST_GROUPS]).tolist()
    names = [dimension.levels[breakdown.keys[member, 0]] for member in members]
    classes = task.order[: min(MOST_CLASSES, MOST_BARS // len(members))]
    axis, lines = Axis.of(task, breakdown), trends(task, shares.dimensions, breakdown, members, classes)
    named = list(zip(names, members, strict=True))
    left_out = [
        _left_out(len(members), len(breakdown.keys), "largest", "groups"),
        _left_out(len(classes), len(task.order), "commonest", "classes"),
    ]
    return {
        "name": dimension.name,
        "sizes": "; ".join(f"{name}, {breakdown.rows[member]:,}" for name, member in named),
        "left_out": " ".join(left_out),
        "blocks": [
            (
                task.quantities.names[quantity],
                [
                    _bar(task, name, breakdown, member, quantity, axis, lines)._replace(is_child=False)
                    for name, member in named
                ],
            )
            for quantity in classes
        ],
    }


def _bar(
    task: TaskShares,
    name: str,
    breakdown: Breakdown,
    member: int,
    quantity: int,
    axis: Axis,
    lines: dict[tuple[int, int], Trend],
) -> BarRow:
    figure, share, length, interval = figure_of(breakdown, member, quantity), "", None, None
    if figure.share is not None:
        share, length = wording.amount(figure.share, task.quantities), axis.place(figure.share)
    if figure.low is not None and figure.high is not None:
        interval = axis.place(figure.low), axis.place(figure.high)
    margin, trend = wording.interval(figure, task.quantities), lines.get((member, quantity))
    return BarRow(name, quantity not in task.quantities.top, share, margin, length, interval, trend)


def _left_out(shown: int, total: int, which: str, things: str) -> str:
    return f"These are the {which} {shown:,} of {total:,} {things}. The workbook has them all." * (
        shown < total
    )


def _reading(shares: "Shares") -> Iterator[str]:
    yield f"{wording.ABOUT_INTERVALS} The dark line on a bar shows it."
    if any(dimension.every for dimension in shares.dimensions):
        yield (
            "In a trend, the band is the interval, and red marks the periods of a finding. Each class has "
            "its own scale, whose ends are written beside it."
        )
    if shares.dimensions:
        yield f"A group or period of fewer than {FEWEST_ROWS} rows is too small for a figure."
    if shares.weight:
        yield f'Rows are weighted by the column "{shares.weight}". Counts of rows are not.'
    yield from shares.notes
