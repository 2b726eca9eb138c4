"""The workbook: the findings, the page's figures as numbers with Excel's own charts, and every figure."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import quote_sheetname, xl_range_abs

from minbert.errors import MinbertError
from minbert.runtime import atomic
from minbert.runtime.outputs import drafted_output
from minbert.shares import wording
from minbert.shares.breakdowns import Breakdown
from minbert.shares.cells import BLANK
from minbert.shares.tally import EXAMPLES
from minbert.shares.task_shares import Figure, TaskShares, figure_of
from minbert.tables.xlsx_sink import MAX_ROWS
from minbert.tables.xlsx_sink import _write_text as write_text
from minbert.tasks.quantities import Values

if TYPE_CHECKING:
    from minbert.shares.result import Shares

MOST_CHARTS, MOST_BARS = 30, 60  # on a sheet, and in a chart
ROW_PIXELS, CHART_WIDTH = 20, 640
BLUE, FAINT = "#6f9fd8", "#d9dfe7"
NUMBERS = ("rows", "share", "against", "difference", "low", "high", "below", "above")
# The columns of a sheet with charts. Error bars take their lengths from the last two.
CLASS, LEVEL, ROWS, SHARE, LOW, HIGH, NOTE, BELOW, ABOVE = range(9)


def write_workbook(shares: "Shares", path: Path) -> Path:
    figures = sum(breakdown.estimates.share.size for task in shares.tasks for breakdown in task.breakdowns)
    if figures >= MAX_ROWS:
        raise MinbertError(f"{path}: {figures:,} figures do not fit on a sheet. Write .csv instead.")
    try:
        with drafted_output(path) as output, Workbook(str(output.draft)) as workbook:
            book = _Book(workbook, shares)
            book.findings()
            for task in shares.tasks:
                book.overall(task)
                for place in range(len(shares.dimensions)):
                    book.by(task, place)
            book.figures()
    except (OSError, FileCreateError) as error:
        raise atomic.cannot_write(path, error if isinstance(error, OSError) else error.args[0]) from error
    return output.path


def _width(names: Iterable[str]) -> int:
    return min(60, 4 + max(map(len, names)))


class _Book:
    def __init__(self, workbook: Any, shares: "Shares") -> None:
        self.workbook, self.shares = workbook, shares
        heading = {"bold": True, "bg_color": "#E4E8EE"}
        self.headings = {side: workbook.add_format(heading | {"align": side}) for side in ("left", "right")}
        self.wrapped = workbook.add_format({"text_wrap": True, "valign": "top", "align": "left", "indent": 1})
        formats = {True: "0.0%", False: "#,##0.00#"}  # by whether the figures are shares
        self.numbers = {
            key: workbook.add_format({"num_format": code, "valign": "top"}) for key, code in formats.items()
        }

    def findings(self) -> None:
        shares, typical = self.shares, f"typical {self.shares.unit}s"
        sheet = self._sheet("Findings", ["finding", "share", "against", "difference", "low", "high", typical])
        rows: list[tuple[list[Any], bool]] = [([warning], True) for warning in shares.warnings]
        for task in shares.tasks:
            rows.append(([shares.named(task, wording.headline(task))], True))
            for change in task.changes:
                sentence = wording.finding(change, task.quantities)
                share, other = change.side.share, change.rest.share
                examples = change.quotes or [", ".join(map(str, sorted(change.lines)))]
                sizes = [share, other, share - other, *(change.interval or (None, None))]
                rows.append(([shares.named(task, sentence), *sizes, *examples], task.quantities.are_shares))
            if task.comparisons:
                rows.append(([shares.named(task, wording.about_changes(task))], True))
        rows += [([note], True) for note in (wording.ABOUT_INTERVALS, *shares.notes)]
        widths = [
            90,
            *[11] * 5,
            *[50 if any(change["quotes"] for change in shares.changes) else 20] * EXAMPLES,
        ]
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        for row, (cells, are_shares) in enumerate(rows, 1):
            self._write(sheet, row, cells, are_shares, self.wrapped)
            # Not every program makes a row as tall as its wrapped text.
            lines = (
                len(wrap(cell, width))
                for cell, width in zip(cells, widths, strict=False)
                if isinstance(cell, str)
            )
            sheet.set_row_pixels(row, ROW_PIXELS * max(lines) + 6)

    def overall(self, task: TaskShares) -> None:
        sheet = self._figure_sheet(task, "Overall", "group", task.breakdowns[0], ["all"])
        bars = min(len(task.order), MOST_BARS)
        chart = self._chart(sheet, "bar", range(1, bars + 1), CLASS, task, task.breakdowns[0].estimates.high)
        chart.set_title({"none": True})
        chart.set_size({"width": 1.3 * CHART_WIDTH, "height": (bars + 4) * ROW_PIXELS * 1.2})
        sheet.insert_chart(1, ABOVE + 2, chart)

    def by(self, task: TaskShares, place: int) -> None:
        dimension, breakdown = self.shares.dimensions[place], task.breakdown(place)
        levels = [dimension.levels[level] for level in breakdown.keys[:, 0].tolist()]
        sheet = self._figure_sheet(
            task, f"By {dimension.every or dimension.name}", dimension.name, breakdown, levels
        )
        drawn = len(levels) - (levels[-1] == BLANK) if dimension.every else min(len(levels), MOST_BARS)
        height = 13 if dimension.every else drawn + 6  # in rows
        for number in range(min(len(task.order), MOST_CHARTS) if drawn else 0):
            first = 1 + number * len(levels)
            rows = range(first, first + drawn)
            highs = breakdown.estimates.high[~breakdown.is_too_small, task.order[number]]
            chart = self._chart(sheet, "line" if dimension.every else "bar", rows, LEVEL, task, highs)
            # By its cell, since a title that starts with = would be a formula.
            chart.set_title({"name": [sheet.name, first, CLASS], "name_font": {"size": 11}})
            chart.set_size({"width": CHART_WIDTH, "height": height * ROW_PIXELS})
            sheet.insert_chart(1 + number * (height + 1), ABOVE + 2, chart)

    def figures(self) -> None:
        columns = self.shares.columns
        are_shares = {task.name: task.quantities.are_shares for task in self.shares.tasks}
        sheet, row = self._sheet("All figures", columns), 0
        for row, cells in enumerate(self.shares.rows(), 1):
            self._write(sheet, row, cells, are_shares[cells[0]])
        sheet.autofilter(0, 0, row, len(columns) - 1)
        sheet.set_column(0, len(columns) - 1, 13)
        sheet.set_column(1, 1, _width([name for task in self.shares.tasks for name in task.quantities.names]))

    def _figure_sheet(
        self, task: TaskShares, title: str, level: str, breakdown: Breakdown, levels: list[str]
    ) -> Any:
        sheet = self._sheet(
            self.shares.named(task, title), ["class", level, *Figure._fields, "below", "above"]
        )

        def rows() -> Iterator[list[Any]]:
            for quantity in task.order:
                for member, name in enumerate(levels):
                    _, share, low, high, _ = figure = figure_of(breakdown, member, quantity)
                    margins = (
                        () if share is None or low is None or high is None else (share - low, high - share)
                    )
                    yield [task.quantities.names[quantity], name, *figure, *margins]

        for row, cells in enumerate(rows(), 1):
            self._write(sheet, row, cells, task.quantities.are_shares)
        sheet.set_column(CLASS, CLASS, _width(task.quantities.names))
        sheet.set_column(LEVEL, LEVEL, _width([level, *levels]))
        sheet.set_column(NOTE, NOTE, 12)
        return sheet

    def _chart(self, sheet: Any, form: str, rows: range, names: int, task: TaskShares, highs: Values) -> Any:
        def cells(column: int) -> str:
            return f"={quote_sheetname(sheet.name)}!{xl_range_abs(rows[0], column, rows[-1], column)}"

        margins = {
            "type": "custom",
            "minus_values": cells(BELOW),
            "plus_values": cells(ABOVE),
            "line": {"color": "#566273"},
        }
        series = {"name": [sheet.name, 0, SHARE], "categories": cells(names), "values": cells(SHARE)}
        scale: dict[str, Any] = {"major_gridlines": {"visible": True, "line": {"color": FAINT}}}
        scale |= {"num_format": "0.0%", "min": 0} if task.quantities.are_shares else {}
        if form == "bar" and task.quantities.are_shares and highs.size and highs.max() > 0:
            scale["max"] = math.ceil(100 * highs.max()) / 100  # LibreOffice leaves no room for the margins
        chart = self.workbook.add_chart({"type": form})
        if form == "bar":
            chart.add_series(series | {"fill": {"color": BLUE}, "gap": 50, "x_error_bars": margins})
            chart.set_y_axis({"reverse": True, "interval_unit": 1})
            chart.set_x_axis(scale)
        else:
            dots = {"type": "circle", "size": 4, "fill": {"color": BLUE}, "border": {"color": BLUE}}
            chart.add_series(series | {"line": {"color": BLUE}, "marker": dots, "y_error_bars": margins})
            chart.set_y_axis(scale)
        chart.set_legend({"none": True})
        return chart

    def _sheet(self, title: str, headings: Sequence[str]) -> Any:
        """Excel limits a sheet's name to 31 characters, and forbids some."""
        allowed = re.sub(r"[\[\]:*?/\\'!\x00-\x1f\U00010000-\U0010ffff]", " ", title)
        name = " ".join(allowed.split())[:28].strip()
        taken = {sheet.name.lower() for sheet in self.workbook.worksheets()}
        names = (f"{name} {number}" if number > 1 else name for number in count(1))
        sheet = self.workbook.add_worksheet(next(name for name in names if name.lower() not in taken))
        for column, heading in enumerate(headings):
            write_text(sheet, 0, column, heading, self.headings["right" if heading in NUMBERS else "left"])
        sheet.freeze_panes(1, 0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def _write(self, sheet: Any, row: int, cells: Iterable[Any], are_shares: bool, style: Any = None) -> None:
        for column, cell in enumerate(cells):
            if isinstance(cell, str):
                write_text(sheet, row, column, cell, style)
            elif cell is not None:
                sheet.write_number(
                    row, column, cell, self.numbers[are_shares] if isinstance(cell, float) else None
                )
