"""The codebook on a worksheet's second sheet, where people look classes up and add new ones."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from minbert.data.codebook import COLUMNS, Codebook, read_codebook
from minbert.tables import Cell, open_table
from minbert.tables.table import name_key
from minbert.tables.workbook import visible_sheets
from minbert.tasks.classes import Classes
from minbert.tasks.kind import Kind
from minbert.worksheet.stamp import digest

SHEET = "codebook"
_LONGEST_NAME = 31  # of a sheet


def sheet_name(task: str, kinds: Iterable[Kind]) -> str:
    """`kinds` are those of all the model's tasks."""
    name = SHEET if sum(isinstance(kind, Classes) for kind in kinds) == 1 else f"{SHEET} {task}"
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 4]}{digest([task], 4)}"


def sheet_rows(codebook: Codebook) -> list[Sequence[Cell]]:
    described = {name: "\n".join(texts) for name, texts in codebook.descriptions.items()}
    return [COLUMNS, *([name, described.get(name), codebook.parents.get(name)] for name in codebook.classes)]


def read_sheet(source: object, name: str) -> Codebook | None:
    """None if the source is no workbook with such a sheet."""
    sheets = visible_sheets(Path(source)) if isinstance(source, str | os.PathLike) else []
    if name_key(name) not in map(name_key, sheets):
        return None
    return read_codebook(open_table(source, columns=COLUMNS[:1], sheet=name))
