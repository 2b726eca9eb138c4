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
# These make one label a row of several columns, whatever the kind.
OF_SEVERAL_COLUMNS = frozenset({"column_per_coder", "column_per_class"})


def layout_problem(layout: Collection[str], kind: str, label_columns: int) -> str | None:
    """Why a task of this kind cannot read a file in this layout, if it cannot."""
    steps = set(layout)
    if kind != "multilabel" and (of_sets := steps & OF_LABEL_SETS):
        return f'layout = "{min(of_sets)}" needs kind = "multilabel"'
    if kind in ("regression", "spans") and (of_classes := steps & {"column_per_class", "file_per_class"}):
        return f'layout = "{min(of_classes)}" gives classes, which this kind of task has not'
    joining = {"file_per_coder", "column_per_coder"} if steps & {"ticks", "names"} else {"file_per_coder"}
    if len(rivals := sorted(steps - joining)) > 1:
        return f'a layout cannot be both "{rivals[0]}" and "{rivals[1]}"'
    if label_columns > 1 and (of_one_column := steps & {"row_per_label", "file_per_class"}):
        return f'layout = "{min(of_one_column)}" takes one label column'
    if label_columns > 1 and kind not in ("multilabel", "spans") and not steps & OF_SEVERAL_COLUMNS:
        return 'several label columns need kind = "multilabel", layout = "column_per_coder", or a task each'
    return None
