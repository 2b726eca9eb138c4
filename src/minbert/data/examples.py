"""A task's labelled rows, read from its tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.config import Source
from minbert.config.schema import CONTEXT_KEYS, Column
from minbert.data.inputs import Texts, as_input
from minbert.data.repeats import Keys, repeat_keys
from minbert.errors import MinbertError
from minbert.tables import Cell, Table, open_table
from minbert.tables.cells import is_blank


class LabelCells(NamedTuple):
    """The label columns of one table, as typed."""

    columns: dict[str, list[Cell]]
    where: Callable[[int], str]  # a row's file and line
    texts: Sequence[Texts] = ()  # for labels that point into them
    note: Callable[[int, str, str], None] = lambda row, code, message: None  # hears of what is amiss in a row


class Problem(NamedTuple):
    """With one label, which was mended or left out."""

    line: int
    code: str
    message: str


# Gives each row's label, or None for a row that has none.
LabelReader = Callable[[LabelCells], Sequence[Any]]


@dataclass(frozen=True)
class File:
    """What reading one table for one task found."""

    table: Table
    identity: object  # equal for the same table read by two tasks
    rows: int
    unlabelled_lines: list[int]
    unlabelled_texts: list[Texts] = field(repr=False)
    has_labels: bool
    problems: Sequence[Problem] = ()
    context: Mapping[str, Mapping[int, Cell]] = field(default_factory=dict, repr=False)  # by key and line


@dataclass(frozen=True)
class Examples:
    texts: list[Texts]
    labels: list[Any]
    files: list[File]
    origins: NDArray[np.int64]  # [rows, 2]: an index into `files`, and the line there

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def keys(self) -> Keys:
        return repeat_keys(self.texts)

    def place(self, row: int) -> str:
        file, line = self.origins[row].tolist()
        return self.files[file].table.place(line)

    def context(self, key: str) -> list[Cell]:
        """Each row's cell in the column that one of `CONTEXT_KEYS` names, or None."""
        return [self.files[file].context.get(key, {}).get(line) for file, line in self.origins.tolist()]

    @cached_property
    def is_fair(self) -> NDArray[np.bool_]:
        """False for a row that was labelled because it was hard, and so does not stand for its table."""
        return np.array([is_blank(cell) for cell in self.context("chosen")], bool)

    def take(self, rows: NDArray[Any]) -> "Examples":
        """The rows at these indices, or under this mask."""
        chosen = np.arange(len(self))[rows].tolist()
        texts, labels = [self.texts[i] for i in chosen], [self.labels[i] for i in chosen]
        return Examples(texts, labels, self.files, self.origins[rows])

    def followed_by(self, more: "Examples") -> "Examples":
        origins = np.concatenate([self.origins, more.origins + np.array([len(self.files), 0])])
        return Examples(self.texts + more.texts, self.labels + more.labels, self.files + more.files, origins)

    def sample(self, rows: int, seed: int = 0) -> "Examples":
        """At most so many, in their order."""
        if len(self) <= rows:
            return self
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self))[:rows]))

    def row_ids(self, tables: dict[object, int]) -> NDArray[np.int64]:
        """A number for each row of each table, the same in every task. `tables` numbers those seen so far."""
        numbers = np.array([tables.setdefault(file.identity, len(tables)) for file in self.files], np.int64)
        return numbers[self.origins[:, 0]] << 40 | self.origins[:, 1]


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


def read_examples(
    sources: Sequence[Source],
    read_labels: LabelReader,
    *,
    need_labels: bool = True,
    need_context: bool = False,
) -> Examples:
    """Read sources that name their columns. A row without a label is left out, and its File lists it."""
    texts: list[Texts] = []
    labels: list[Any] = []
    files: list[File] = []
    origins = [np.empty((0, 2), np.int64)]
    for source in sources:
        table = open_source(source, [*(source.text or ()), *(source.label or ())])
        problems: list[Problem] = []
        lines, all_texts, found = _read_table(table, source, read_labels, need_labels, problems)
        kept = [i for i, label in enumerate(found or ()) if label is not None]
        left = [i for i in range(len(lines)) if found is None or found[i] is None]
        texts += [all_texts[i] for i in kept]
        labels += [label for label in found or () if label is not None]
        origins.append(np.stack([np.full(len(kept), len(files)), np.array(lines, np.int64)[kept]], axis=1))
        files.append(
            File(
                table,
                identity=(source.path or id(source.rows), source.sheet),
                rows=len(lines),
                unlabelled_lines=[lines[i] for i in left],
                unlabelled_texts=[all_texts[i] for i in left],
                has_labels=bool(kept),
                problems=problems,
                context=_read_context(table, source, required=need_context),
            )
        )
        if need_labels and not kept:
            if problems:
                raise MinbertError(f"{table.place(problems[0].line)}: {problems[0].message}")
            raise MinbertError(f"{table.name} has no row with a label. Fill the labels in, or leave it out.")
    return Examples(texts, labels, files, np.concatenate(origins))


def _read_context(table: Table, source: Source, *, required: bool) -> dict[str, dict[int, Cell]]:
    places = {}
    for key in (key for key in CONTEXT_KEYS if getattr(source, key) is not None):
        try:
            places[key] = table.column(getattr(source, key))
        except MinbertError as error:
            if required:
                raise MinbertError(f"{error} It is the task's {key} column.") from None
    rows = list(table.rows()) if places else []
    return {key: {line: cells[place] for line, cells in rows} for key, place in places.items()}


def _read_table(
    table: Table, source: Source, read_labels: LabelReader, need_labels: bool, problems: list[Problem]
) -> tuple[list[int], list[Texts], Sequence[Any] | None]:
    text_columns = [table.column(column) for column in source.text or ()]
    parts, input_columns = len(text_columns), text_columns + extra_places(table, source.extra_columns or ())
    try:
        label_columns = [table.column(column) for column in source.label or ()]
    except MinbertError:
        if need_labels:
            raise
        label_columns = []
    if len({*input_columns, *label_columns}) < len(input_columns) + len(label_columns):
        keys = "text, extra_columns and label" if source.extra_columns else "text and label"
        raise MinbertError(f"{table.name}: one column is named twice among {keys}. Name each once.")
    lines: list[int] = []
    texts: list[Texts] = []
    cells: list[list[Cell]] = [[] for _ in label_columns]
    for line, row in table.rows():
        lines.append(line)
        texts.append(as_input([row[i] for i in input_columns], parts))
        for column, i in zip(cells, label_columns, strict=True):
            column.append(row[i])
    if not label_columns:
        return lines, texts, None
    names = [table.columns[i].strip() for i in label_columns]
    columns = dict(zip(names, cells, strict=True))

    def note(row: int, code: str, message: str) -> None:
        problems.append(Problem(lines[row], code, message))

    return lines, texts, read_labels(LabelCells(columns, lambda row: table.place(lines[row]), texts, note))
