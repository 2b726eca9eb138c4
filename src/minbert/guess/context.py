"""Columns that say where a row came from: its group, its date, and the question that it answers."""

from collections.abc import Sequence

from minbert.errors import MinbertError
from minbert.guess.columns import SampledColumn
from minbert.guess.remarks import Remarks
from minbert.guess.sample import Sample
from minbert.guess.vocabulary import DATE, GROUP, ID, word_set
from minbert.tables.dates import parse_dates

FEWEST_GROUPS, LARGEST_GROUP = (
    20,
    0.1,
)  # a share of the rows. Larger groups would leave too little to train on.
_NOT_THE_ROWS_DATE = word_set("birth born dob due expiry coded updated modified resolved closed end")


def group_column(columns: Sequence[SampledColumn], labelled: Sequence[bool]) -> SampledColumn | None:
    """The id of a person or a thread, of which some have several of the labelled rows."""
    for column in columns:
        is_an_id = column.named(ID | {"number", "no", "name", "ref"}) or len(column.words) == 1
        if column.named(GROUP) and is_an_id and column.length < 4 and column.variety < 1:
            cells = [cell for cell, is_labelled in zip(column.cells, labelled, strict=True) if is_labelled]
            sizes = SampledColumn(0, None, cells, 0).counts
            if len(sizes) >= FEWEST_GROUPS and max(sizes.values()) <= LARGEST_GROUP * len(cells):
                return column
    return None


def date_column(
    columns: Sequence[SampledColumn], samples: Sequence[Sample], remarks: Remarks
) -> SampledColumn | None:
    """The likeliest that can be read in every table, and has more than one day."""
    found = [column for column in columns if column.are_dates and not column.named(_NOT_THE_ROWS_DATE)]
    for column in sorted(found, key=lambda column: not column.named(DATE)):
        days, notes = set[object](), list[str]()
        try:
            for sample in samples:
                for cells in (match.cells for match in sample.find_all(column.ref)):
                    dates = parse_dates(cells, sample.place, leave_open=True)
                    days.update(dates.days.tolist())
                    notes += dates.notes
        except MinbertError as error:
            remarks.choice(f"{column} is not used as the date. {error}")
            continue
        if len(days - {None}) > 1:
            for note in notes:
                remarks.choice(f"{column}: {note}")
            return column
    return None
