import csv
import datetime
import random

import numpy as np
import pytest

from minbert.errors import MinbertError
from minbert.tables.dates import is_date, parse_dates

YEAR = [datetime.date(2022, 1, 1) + datetime.timedelta(n) for n in range(0, 365, 2)]
PASTED = [f"{day:%d/%m/%Y}" for day in YEAR] + [f"{day:%m/%d/%Y}" for day in YEAR[30:120]]


def read(cells, **options):
    days, notes = parse_dates(iter(cells), lambda index: f"line {index + 2}", **options)
    return days.tolist(), notes


@pytest.mark.parametrize(
    "cell",
    [
        datetime.date(2022, 4, 3),
        datetime.datetime(2022, 4, 3, 23, 59),
        np.datetime64("2022-04-03T10:00:00.000000000"),
        "2022-04-03",
        " 2022/4/3 ",
        "2022-04-03T23:10:00+09:00",
        "2022年4月3日",
        "20220403",
        "03.04.2022",
        "3 April 2022",
        "03-Apr-22",
        "Sunday, April 3rd, 2022 at 4:15 PM",
        "Sun, 03 Apr 2022 16:15:00 +0000",
        44654,
        "44654.75",
    ],
)
def test_spellings_of_one_day(cell):
    assert read([cell, "", None, float("nan")]) == ([datetime.date(2022, 4, 3), None, None, None], [])


@pytest.mark.parametrize("cell", ["soon", "April", "3 April", "31/31/2022", "2022-13-01", "12", "10:30"])
def test_what_is_no_date_is_named(cell):
    assert not is_date(cell)
    with pytest.raises(MinbertError, match=f'line 3: "{cell}" is not a date'):
        read(["2022-04-03", cell])


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%y %H:%M", "%m.%d.%Y"])
def test_one_date_settles_the_order_of_its_column(spelling):
    assert read([day.strftime(spelling) for day in YEAR]) == (YEAR, [])


def test_a_column_that_proves_no_order_is_refused():
    with pytest.raises(MinbertError, match=r'No date has a day above 12.*line 3 \("03/04/2022"\)'):
        read(["01/01/2022", "03/04/2022"])


def test_pasted_stretches_follow_their_neighbours_and_say_so():
    days, (note,) = read(PASTED)
    assert days == YEAR + YEAR[30:120]
    assert 'can only be month first, from line 191 ("03/14/2022")' in note


def test_shuffled_orders_are_not_guessed():
    cells = random.Random(0).sample(PASTED, len(PASTED))
    with pytest.raises(MinbertError, match=r"mix day first and month first.*line \d+.*year first"):
        read(cells)
    days, (note,) = read(cells, leave_open=True)
    assert days[cells.index("04/02/2022")] is None
    assert days[cells.index("03/14/2022")] == datetime.date(2022, 3, 14)
    assert "count as having no date" in note


def test_dates_that_a_spreadsheet_half_converted_are_swapped_back():
    cells = [f"{d:%d/%m/%Y}" if d.day > 12 else datetime.datetime(d.year, d.day, d.month) for d in YEAR]
    days, (note,) = read(cells)
    assert days == YEAR
    assert "swapped back" in note


def test_no_cells():
    assert read([]) == ([], [])


def test_patient_comments(real_data):
    with (real_data / "patient-comments/comments.csv").open(encoding="utf-8-sig", errors="replace") as file:
        days, (note,) = read(row["Date"] for row in csv.DictReader(file))
    assert "289 can only be month first" in note
    assert days[3795] == datetime.date(2021, 10, 3)
    assert days[3795:4298] == sorted(days[3795:4298])
    assert datetime.date(2021, 4, 1) <= min(days) < max(days) <= datetime.date(2022, 9, 30)
