"""What `shares` gives back."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from minbert.errors import MinbertError
from minbert.report.listing import Listing, Shown
from minbert.runtime.home import expanded
from minbert.shares import wording
from minbert.shares.cells import Dimension
from minbert.shares.changes import Change
from minbert.shares.task_shares import Figure, TaskShares, figure_of, levels_of
from minbert.tables import write_table
from minbert.tables.write import check_target

PAGES, WORKBOOK, TABLES = (".html", ".htm"), ".xlsx", (".csv", ".tsv", ".parquet", ".jsonl")
PRINTED_COLUMNS = 4


@dataclass(frozen=True, repr=False)
class Shares(Shown):
    """Each class's share of a table, and what changed. Print it, or read `figures` and `changes`."""

    table: str  # its name
    unit: str  # what it calls a row's number
    dimensions: list[Dimension]
    weight: str | None  # the column
    tasks: list[TaskShares]
    table_notes: list[str]
    table_warnings: list[str]

    def __repr__(self) -> str:
        return f"Shares({self.table!r}, tasks={[task.name for task in self.tasks]})"

    @property
    def columns(self) -> list[str]:
        return ["task", "class", *(dimension.name for dimension in self.dimensions), *Figure._fields]

    @cached_property
    def figures(self) -> list[dict[str, Any]]:
        """A dict for each row of the CSV file. A group or period of None means all of them."""
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows()]

    @cached_property
    def changes(self) -> list[dict[str, Any]]:
        """A dict for each difference that is more than noise, with its `sentence`."""
        return [_as_dict(change, task) for task in self.tasks for change in task.changes]

    @property
    def notes(self) -> list[str]:
        return [*(self.named(task, note) for task in self.tasks for note in task.notes), *self.table_notes]

    @property
    def warnings(self) -> list[str]:
        return [
            *(self.named(task, text) for task in self.tasks for text in task.warnings),
            *self.table_warnings,
        ]

    def named(self, task: TaskShares, text: str) -> str:
        return f"{task.name}: {text}" if len(self.tasks) > 1 else text

    def rows(self) -> Iterator[list[Any]]:
        """The cells under `columns`."""
        for task in self.tasks:
            for breakdown in task.breakdowns:
                members = [
                    levels_of(breakdown, member, self.dimensions) for member in range(len(breakdown.keys))
                ]
                for quantity in task.order:
                    for member, levels in enumerate(members):
                        place = [levels.get(dimension.name) for dimension in self.dimensions]
                        yield [
                            task.name,
                            task.quantities.names[quantity],
                            *place,
                            *figure_of(breakdown, member, quantity),
                        ]

    def as_json(self) -> dict[str, Any]:
        tasks = {
            task.name: {
                "rows": task.rows,
                "comparisons": task.comparisons,
                "rows_to_halve_the_margin": task.rows_to_halve_the_margin,
            }
            for task in self.tasks
        }
        about = {
            "intervals": {"figures": "table", "changes": "population"},
            "notes": self.notes,
            "warnings": self.warnings,
        }
        return {"tasks": tasks, "figures": self.figures, "changes": self.changes, **about}

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write a page (.html), a workbook (.xlsx) or a table, and give the name that it got."""
        path = check_name(Path(expanded(out)))
        if path.suffix.lower() in PAGES:
            from minbert.shares.page import write_page  # a table needs no templates

            path = write_page(self, path)
        elif path.suffix.lower() == WORKBOOK:
            from minbert.shares.workbook import write_workbook

            path = write_workbook(self, path)
        else:
            with write_table(path, self.columns) as write:
                write(list(self.rows()))
            path = write.path or path
        return path

    def _parts(self) -> Iterator[Listing | str]:
        for task in self.tasks:
            for places in [(), *((place,) for place in range(len(self.dimensions)))]:
                yield from self._listing(task, places)
            yield ""
            yield from (wording.finding(change, task.quantities) for change in task.opening)
            if task.comparisons:
                yield wording.about_changes(task)
        yield wording.ABOUT_INTERVALS
        yield from self.notes

    def _listing(self, task: TaskShares, places: tuple[int, ...]) -> Iterator[Listing | str]:
        breakdown = task.breakdown(*places)
        members = list(range(len(breakdown.keys)))
        if len(members) > PRINTED_COLUMNS:
            dimension = self.dimensions[places[0]]
            is_dated = breakdown.keys[:, 0] < len(dimension.times)
            rank = breakdown.keys[:, 0] * is_dated if dimension.every else breakdown.rows
            members = sorted(sorted(members, key=lambda member: -rank[member])[:PRINTED_COLUMNS])
        names = [
            "".join(levels_of(breakdown, member, self.dimensions).values()) or "all" for member in members
        ]
        headings = [
            f"{name} ({rows:,} rows)" for name, rows in zip(names, breakdown.rows[members], strict=True)
        ]
        rows = [
            [
                "  " * (quantity not in task.quantities.top) + task.quantities.names[quantity],
                *(
                    wording.figure_text(figure_of(breakdown, member, quantity), task.quantities)
                    for member in members
                ),
            ]
            for quantity in task.order
        ]
        yield Listing("", [task.name, *headings], rows)
        if len(members) < len(breakdown.keys):
            which = "latest" if self.dimensions[places[0]].every else "largest"
            yield f"These are the {which} {len(members)} of {len(breakdown.keys):,}. A CSV file has them all."


def check_name(out: Path) -> Path:
    """Refuse a place that nothing can be written to, before the wait for the model."""
    if out.suffix.lower() not in (*PAGES, WORKBOOK, *TABLES):
        raise MinbertError(
            f"{out}: cannot tell what to write. End the name with .html for a page, {WORKBOOK} for a "
            f"workbook, or one of {', '.join(TABLES)} for a table."
        )
    check_target(out.with_suffix(".csv") if out.suffix.lower() in PAGES and not out.is_dir() else out)
    return out


def _as_dict(change: Change, task: TaskShares) -> dict[str, Any]:
    low, high = change.interval or (None, None)
    return {
        "task": change.task,
        "class": change.name,
        "column": change.dimension.name,
        "within": change.within,
        "side": asdict(change.side),
        "rest": asdict(change.rest),
        "difference": change.side.share - change.rest.share,
        "low": low,
        "high": high,
        "mix": change.mix,
        "lines": change.lines,
        "quotes": change.quotes,
        "sentence": wording.finding(change, task.quantities),
    }
