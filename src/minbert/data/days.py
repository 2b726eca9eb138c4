"""The day of each row, from its task's `date` column."""

from functools import cache

import numpy as np

from minbert.data.examples import Examples, File
from minbert.runtime.console import counted
from minbert.tables import parse_number
from minbert.tables.cells import cell_text, excerpt, is_blank
from minbert.tables.dates import Dates, Days, is_date, parse_dates


def dates_in(file: File) -> Dates:
    """Of all its rows, since the unlabelled ones also show whether the day or the month comes first.

    A date only adds a score, so a cell such as "unknown" gets a note and does not stop a run.
    """
    by_line = file.context.get("date", {})
    lines, cells = list(by_line), list(by_line.values())
    is_readable = cache(lambda text: is_date(text) or parse_number(text) is not None)
    odd = [row for row, cell in enumerate(cells) if not is_blank(cell) and not is_readable(cell_text(cell))]
    notes = []
    if odd:
        first = f'{file.table.place(lines[odd[0]])} ("{excerpt(cells[odd[0]])}")'
        notes = [f"{counted(len(odd), 'cell holds', 'cells hold')} no date, such as {first}."]
    for row in odd:
        cells[row] = None
    found = parse_dates(cells, lambda row: file.table.place(lines[row]), leave_open=True)
    return Dates(found.days, notes + found.notes)


def days_of(rows: Examples) -> Days:
    """NaT for a row that has none."""
    by_file = [
        dict(zip(file.context.get("date", {}), dates_in(file).days, strict=True)) for file in rows.files
    ]
    return np.array([by_file[file].get(line) for file, line in rows.origins.tolist()], "datetime64[D]")
