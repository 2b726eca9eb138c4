"""A task's labelled rows, read from its tables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minbert.config import Source
from minbert.data.inputs import Texts
from minbert.data.label_cells import LabelCells as LabelCells
from minbert.data.label_cells import LabelReader
from minbert.data.layouts.coders import Vote, ballots, cast, consensus, is_settled
from minbert.data.repeats import Keys, repeat_keys
from minbert.data.source_rows import Prepare, Problem, SourceRows, read_source
from minbert.data.source_rows import extra_places as extra_places
from minbert.data.source_rows import open_source as open_source
from minbert.errors import MinbertError
from minbert.tables import Cell, Table
from minbert.tables.cells import is_blank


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
    classes: Sequence[str] = ()  # named by its columns of ticks, whether or not a row has them
    votes: Mapping[int, Sequence[Vote]] = field(default_factory=dict, repr=False)  # by line, of two or more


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

    @property
    def declared_classes(self) -> list[str]:
        """The classes that the tables' headers name. One may have no row yet."""
        return list(dict.fromkeys(name for file in self.files for name in file.classes))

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


def read_examples(
    sources: Sequence[Source],
    read_labels: LabelReader,
    *,
    need_labels: bool = True,
    need_context: bool = False,
    prepare: Prepare | None = None,
) -> Examples:
    """Read sources that name their columns. A row without a label is left out, and its File lists it.

    Sources are read together, since each may be one coder's labels for the same texts.
    """
    read = [
        read_source(s, read_labels, need_labels=need_labels, need_context=need_context, prepare=prepare)
        for s in sources
    ]
    for rows in read:
        if need_labels and all(label is None for label in rows.labels):
            raise _no_labels(rows)
    votes = _merge_coders(read)
    texts: list[Texts] = []
    labels: list[Any] = []
    files: list[File] = []
    origins = [np.empty((0, 2), np.int64)]
    for number, (source, rows) in enumerate(zip(sources, read, strict=True)):
        kept = [i for i, label in enumerate(rows.labels) if label is not None]
        left = [i for i, label in enumerate(rows.labels) if label is None]
        texts += [rows.texts[i] for i in kept]
        labels += [rows.labels[i] for i in kept]
        origins.append(np.stack([np.full(len(kept), number), np.array(rows.lines, np.int64)[kept]], axis=1))
        files.append(
            File(
                rows.table,
                identity=(source.path or id(source.rows), source.sheet),
                rows=len(rows.lines),
                unlabelled_lines=[rows.lines[i] for i in left],
                unlabelled_texts=[rows.texts[i] for i in left],
                has_labels=bool(kept),
                problems=rows.problems,
                context=rows.context,
                classes=rows.classes,
                votes=votes[number],
            )
        )
    return Examples(texts, labels, files, np.concatenate(origins))


def _no_labels(rows: SourceRows) -> MinbertError:
    table = rows.table
    if problems := [problem for problem in rows.problems if problem.code != "totals"]:
        return MinbertError(f"{table.place(problems[0].line)}: {problems[0].message}")
    notes = "".join(f" {note}" for note in table.notes if "no label" in note)
    return MinbertError(f"{table.name} has no row with a label. Fill the labels in, or leave it out.{notes}")


def _merge_coders(read: Sequence[SourceRows]) -> list[dict[int, list[Vote]]]:
    """Leave one row of each that several people coded, where it was first labelled. Gives votes by line."""
    coded = {number: rows for number, rows in enumerate(read) if rows.coders is not None}
    names = {number: frozenset(rows.coders or ()) for number, rows in coded.items()}
    alone = Counter(coders for coders in names.values() if len(coders) == 1)
    found = ballots(
        # Two coders' files may have one name, in two folders.
        (
            texts,
            Vote(f"{coder} {number + 1}".strip() if alone[names[number]] > 1 else coder, label, number, line),
        )
        for number, rows in coded.items()
        for texts, coder, label, line in zip(
            rows.texts, rows.coders or (), rows.labels, rows.lines, strict=True
        )
    )
    merged: list[list[tuple[int, Texts, Any]]] = [[] for _ in read]
    votes: list[dict[int, list[Vote]]] = [{} for _ in read]
    for (texts, every), counted in zip(found, cast([every for _, every in found]), strict=True):
        _, _, file, line = (counted or every)[0]
        by_coders = [vote for vote in counted if not is_settled(vote.coder)]
        deciding = [vote.label for vote in counted if vote not in by_coders] or [v.label for v in by_coders]
        merged[file].append((line, texts, consensus(deciding) if deciding else None))
        if len(by_coders) > 1:
            votes[file][line] = by_coders
    for number, rows in coded.items():
        kept = sorted(merged[number], key=itemgetter(0))
        rows.lines = [line for line, _, _ in kept]
        rows.texts = [texts for _, texts, _ in kept]
        rows.labels = [label for _, _, label in kept]
    return votes
