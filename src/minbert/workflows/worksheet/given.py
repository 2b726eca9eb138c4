"""The labels that a table already has when a worksheet is made of it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from minbert.config import Source
from minbert.data.codebook import Codebook
from minbert.data.source_rows import read_source
from minbert.tables import Table
from minbert.tasks.renames import in_own_words
from minbert.workflows.task_history import TaskHistory
from minbert.worksheet.columns import is_worksheet, stamp_place
from minbert.worksheet.entries import combined, labels_of
from minbert.worksheet.read import read_entries
from minbert.worksheet.sample import are_fair
from minbert.worksheet.stamp import Stamp


class GivenLabel(NamedTuple):
    label: object
    is_new: bool = False  # whether a person gave it in a worksheet, so that the model may lack it
    is_fair: bool = True


class Given(NamedTuple):
    """Rows go by their lines."""

    labels: Mapping[int, GivenLabel]
    stamps: Mapping[int, Stamp]
    codebook: Codebook  # the model's, with what people have added and changed


def given_in(
    source: object, whole: Table, table: Table, places: Sequence[int], history: TaskHistory
) -> Given:
    """`table` is `whole` without the answers of an earlier run, and has the task's inputs at `places`."""
    codebook, kind = history.codebook_with(history.edits_in(source, whole)), history.spec.labels
    names = [table.columns[place] for place in places[: len(history.spec.text)]]
    if not is_worksheet(whole, history.name):
        return Given(_plain_labels(table, places[: len(names)], history), {}, codebook)
    wanted = history.wanted(list(map(whole.column, names)), added=codebook.classes[len(history.classes) :])
    entries = combined(read_entries(whole, wanted, history.layout))
    labels = {
        entry.row.line: GivenLabel(label, entry.is_new, is_fair)
        for entry, label, is_fair in zip(entries, labels_of(entries, kind), are_fair(entries), strict=True)
        if label is not None
    }
    place = stamp_place(whole, history.name)
    stamps = {row.line: Stamp.parse(row.cells[place]) for row in whole.rows() if place is not None}
    return Given(labels, {line: stamp for line, stamp in stamps.items() if stamp}, codebook)


def _plain_labels(table: Table, texts: Sequence[int], history: TaskHistory) -> dict[int, GivenLabel]:
    spec = history.spec
    if not (columns := history.columns_in(table)):
        return {}
    source = Source(path="", rows=table, text=[p + 1 for p in texts], label=[*columns], layout=history.steps)
    read_labels = partial(spec.labels.read_labels, separator=spec.label_separator)
    rows = read_source(source, read_labels, need_labels=False, need_context=False)
    return {
        line: GivenLabel(in_own_words(spec.labels, label))
        for line, label in zip(rows.lines, rows.labels, strict=True)
        if label is not None
    }
