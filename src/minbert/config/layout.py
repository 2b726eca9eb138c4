"""The ways in which a table may hold its labels. docs/layouts.md shows each."""

from collections.abc import Collection
from typing import Literal

Layout = Literal[
    "ticks",
    "names",
    "row_per_label",
    "column_per_coder",
    "file_per_coder",
    "column_per_class",
    "file_per_class",
]
LAYOUT_KEYS = ("layout", "coder", "coded")
OF_LABEL_SETS = frozenset({"ticks", "names", "row_per_label"})
OF_CLASSES = frozenset({"column_per_class", "file_per_class"})
# These make one label a row of several columns, whatever the kind.
OF_SEVERAL_COLUMNS = frozenset({"column_per_coder", "column_per_class"})


def layout_problem(layout: Collection[str], label_columns: int) -> str | None:
    """Why no task can read a file in this layout, if none can."""
    steps = set(layout)
    joining = {"file_per_coder", "column_per_coder"} if steps & {"ticks", "names"} else {"file_per_coder"}
    if len(rivals := sorted(steps - joining)) > 1:
        return f'a layout cannot be both "{rivals[0]}" and "{rivals[1]}"'
    if label_columns > 1 and (of_one_column := steps & {"row_per_label", "file_per_class"}):
        return f'layout = "{min(of_one_column)}" takes one label column'
    return None
