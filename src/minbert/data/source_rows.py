"""One source, read through its layout: a text and a label for each row, and for each coder."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minbert.config import Source
from minbert.config.schema import CONTEXT_KEYS, Column
from minbert.data.inputs import Texts, as_input, has_text
from minbert.data.label_cells import LabelCells, LabelReader
from minbert.data.layouts import reshape
from minbert.data.layouts.coded import ALL, LABELLED, CodedRows
from minbert.data.layouts.coders import coder_and_rest
from minbert.data.layouts.marks import missing_values
from minbert.data.layouts.totals import AT_THE_END, summary_rows
from minbert.errors import MinbertError
from minbert.tables import Cell, Table, cell_text, open_table
from minbert.tables.table import name_key

# May give another table in place of one that was opened, and the source by which to read that.
Prepare = Callable[[Table, Source], tuple[Table, Source] | None]


class Problem(NamedTuple):
    """With one label, which was mended, assumed or left out."""

    line: int
    code: str
    message: str


@dataclass
class SourceRows:
    table: Table
    lines: list[int] = field(default_factory=list)
    texts: list[Texts] = field(default_factory=list)
    labels: Sequence[Any] = ()  # None for a row without one
    coders: list[str] | None = None  # whose each label is, if several people coded
    problems: list[Problem] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # those that its header names
    context: dict[str, dict[int, Cell]] = field(default_factory=dict)


def open_source(source: Source, columns: Sequence[Column]) -> Table:
    """A source with both rows and a path is a file that has yet to be written."""
    if source.rows is None and not source.path:
        raise MinbertError("These rows were given from Python and are not stored. Name a file.")
    rows = source.path if source.rows is None else source.rows
    table = open_table(
        rows, columns=columns, sheet=source.sheet, header=source.header, encoding=source.encoding
    )
    if source.path and source.rows is not None:
        table.name = Path(source.path).name
    return table


def extra_places(table: Table, columns: Sequence[Column]) -> list[int]:
    try:
        return [table.column(column) for column in columns]
    except MinbertError as error:
        raise MinbertError(
            f"{error} It is one of the task's extra_columns. Its cells may be blank."
        ) from None


def read_source(
    source: Source,
    read_labels: LabelReader,
    *,
    need_labels: bool,
    need_context: bool,
    prepare: Prepare | None = None,
) -> SourceRows:
    table, label = _with_plain_columns(source)
    if prepare and (prepared := prepare(table, source)):
        table, source = prepared
        label = source.label or ()
    layout = source.layout or ()
    text_places = [table.column(column) for column in source.text or ()]
    inputs = text_places + extra_places(table, source.extra_columns or ())
    label_places = _label_places(table, label, required=need_labels)
    if len({*inputs, *label_places}) < len(inputs) + len(label_places):
        keys = "text, extra_columns and label" if source.extra_columns else "text and label"
        raise MinbertError(f"{table.name}: one column is named twice among {keys}. Name each once.")
    named = _named_places(table, source, required=need_context)
    if "row_per_label" in layout and len(label_places) == 1:
        apart = [named[key] for key in ("group", "coder") if key in named]
        table = reshape.from_row_per_label(table, label_places[0], inputs + apart)

    rows = SourceRows(table)
    cells = _collect(rows, inputs, len(text_places), [*label_places, *named.values()], len(label_places))
    rows.context = {
        key: dict(zip(rows.lines, column, strict=True))
        for key, column in zip(named, cells[len(label_places) :], strict=True)
    }
    if not label_places or not rows.lines:
        rows.labels = [None] * len(rows.lines)
        return rows
    lines = rows.lines

    def note(row: int, code: str, message: str) -> None:
        rows.problems.append(Problem(lines[row], code, message))

    stated = source.coded if source.coded in (ALL, LABELLED) or "coded" in named else None
    written = np.array(list(map(has_text, rows.texts)), bool)
    given = LabelCells(
        dict(zip(_distinct_names(table, label_places), cells, strict=False)),
        lambda row: table.place(lines[row]),
        rows.texts,
        note,
        layout,
        CodedRows(table, lines, written, {*inputs, *label_places}, stated, note),
        rows.classes.extend,
    )
    if len(label_places) == 1 or tuple(layout) == ("column_per_coder",):
        for name, column in given.columns.items():
            for row in missing_values(column, among_words="column_per_coder" in layout):
                note(row, "missing", f'"{cell_text(column[row])}" in column "{name}" counts as a blank.')
                column[row] = None
    if "column_per_coder" in layout:
        _read_each_column(rows, given, read_labels)
        return rows
    rows.labels = read_labels(given)
    if "coder" in named:
        rows.coders = [cell_text(cell).strip() for cell in rows.context["coder"].values()]
    elif "file_per_coder" in layout:
        rows.coders = [source.sheet or Path(source.path).stem] * len(lines)
    return rows


def _with_plain_columns(source: Source) -> tuple[Table, Sequence[Column]]:
    """The table with a column for the text and some for the label, and the names of the latter."""
    layout, text, label = source.layout or (), source.text or [], source.label or []
    nested = [name for name in source.extra_columns or () if "." in str(name)]
    table = open_source(source, [*text, *label, *nested])
    if "column_per_class" in layout and not reshape.has_column(table, text[0]):
        return reshape.from_column_per_class(table, text[0], label), [2]
    if "file_per_class" in layout and label and not reshape.has_column(table, label[0]):
        if len(table.columns) == 1 and not reshape.has_column(table, text[0]):
            table = open_source(source, ())  # a plain list of texts, which may have no header
        name = source.sheet or Path(source.path).stem
        table = reshape.from_file_per_class(table, text[0], label[0], name)
    return table, label


def _label_places(table: Table, label: Sequence[Column], *, required: bool) -> list[int]:
    """A name that several columns have, as in Jira's exports, means them all."""
    places: list[int] = []
    for column in label:
        namesakes = [i for i, name in enumerate(table.columns) if name.strip() == column]
        if not namesakes and isinstance(column, str):
            namesakes = [i for i, name in enumerate(table.columns) if name_key(name) == name_key(column)]
        try:
            places += namesakes if len(namesakes) > 1 else [table.column(column)]
        except MinbertError:
            if required:
                raise
            return []
    return places


def _named_places(table: Table, source: Source, *, required: bool) -> dict[str, int]:
    """The columns that say something about a row, by the key that names them."""
    places = {}
    for key in (*CONTEXT_KEYS, "coder", "coded"):
        column = getattr(source, key)
        if column is None or (key == "coded" and column in (ALL, LABELLED)):
            continue
        try:
            places[key] = table.column(column)
        except MinbertError as error:
            if required:
                raise MinbertError(f"{error} It is the task's {key} column.") from None
    return places


def _distinct_names(table: Table, places: Sequence[int]) -> list[str]:
    names = [table.columns[place].strip() for place in places]
    return [
        name if names.count(name) == 1 else f"{name} (column {place + 1})"
        for name, place in zip(names, places, strict=True)
    ]


def _collect(
    rows: SourceRows, inputs: Sequence[int], parts: int, places: Sequence[int], labels: int
) -> list[list[Cell]]:
    """Fill in the lines and texts, less any totals. Gives the columns `places`, which start with labels."""
    columns: list[list[Cell]] = [[] for _ in places]
    first: Sequence[Cell] = ()
    last = deque[Sequence[Cell]](maxlen=AT_THE_END)
    for line, cells in rows.table.rows():
        rows.lines.append(line)
        rows.texts.append(as_input([cells[i] for i in inputs], parts))
        for column, place in zip(columns, places, strict=True):
            column.append(cells[place])
        first = first or cells
        last.append(cells)
    count = len(rows.lines)
    totals = summary_rows(rows.texts, columns[:labels], lambda row: last[row - count] if row else first)
    for row in reversed(totals if labels else ()):
        rows.problems.insert(0, Problem(rows.lines[row], "totals", "skipped a row of totals."))
        del rows.lines[row], rows.texts[row]
        for column in columns:
            del column[row]
    return columns


def _read_each_column(rows: SourceRows, given: LabelCells, read_labels: LabelReader) -> None:
    """Each column, or each set of them, is a coder's. So a row becomes one for each coder."""
    are_sets = not {"ticks", "names"}.isdisjoint(given.layout)
    columns: dict[str, dict[str, list[Cell]]] = {}
    for name, cells in given.columns.items():
        if not (parts := coder_and_rest(name) if are_sets else (name, name)):
            raise MinbertError(
                f'{rows.table.name}: the column "{name}" does not say whose it is. Name the columns as in '
                '"Price (coder 1)", or give each coder a sheet and set layout = "file_per_coder".'
            )
        columns.setdefault(parts[0], {})[parts[1]] = cells
    by_coder = [read_labels(given._replace(columns=theirs)) for theirs in columns.values()]
    rows.labels = [label for labels in zip(*by_coder, strict=True) for label in labels]
    rows.coders = list(columns) * len(rows.lines)
    rows.lines = [line for line in rows.lines for _ in by_coder]
    rows.texts = [texts for texts in rows.texts for _ in by_coder]
