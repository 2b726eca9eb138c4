"""The labels that people gave in a table, read as training reads them. A worksheet's guesses are not."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from minbert.config.schema import Column
from minbert.errors import MinbertError
from minbert.evaluate.labelled import file_examples
from minbert.store.model import TaskSpec
from minbert.tables import Table
from minbert.tables.cells import is_blank


@dataclass(frozen=True)
class GivenLabels:
    by_line: dict[int, Any] = field(default_factory=dict)
    # Lines that are no rows of their own, such as totals, or a second coder's copy of a row.
    left_out: frozenset[int] = frozenset()


def given_labels(
    task: TaskSpec,
    table: Table,
    source: object,
    text: Sequence[Column],
    sheet: str | None,
    encoding: str | None,
) -> GivenLabels:
    try:
        places = [table.column(column) for column in task.label]
    except MinbertError:
        return GivenLabels()
    if all(is_blank(row.cells[place]) for row in table.rows() for place in places):
        return GivenLabels()
    rows = file_examples(task, source, text, None, sheet, encoding)
    return GivenLabels(dict(zip(rows.origins[:, 1].tolist(), rows.labels, strict=True)))
