"""`predict --worksheet`: a table's texts first, each with the model's guess and room for a person's label."""

import pickle
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from minbert.errors import MinbertError, quoted
from minbert.predict.answers import Answers
from minbert.runtime.console import counted, say
from minbert.store.lineage import Lineage
from minbert.tables import Cell, Row, Table
from minbert.tables.layout import ColumnLook, Layout
from minbert.tables.sinks import Chunk
from minbert.workflows.task_history import TaskHistory
from minbert.workflows.worksheet.given import given_in
from minbert.workflows.worksheet.learned import Learned
from minbert.workflows.worksheet.part import Draft, Part
from minbert.worksheet import codebook_sheet, look
from minbert.worksheet.columns import has_column

Drafts = tuple[list[Cell], list[Draft]]  # a row with its answers, and each task's part of it


class Worksheet:
    def __init__(
        self, answers: Answers, whole: Table, source: object, model: Path | None, *, keeps_positions: bool
    ) -> None:
        """`whole` still has the columns of an earlier worksheet, which `answers.table` lacks."""
        spec, table = answers.predictor.spec, answers.table
        tasks = [name for name in answers.places if name not in spec.tagging]
        if not tasks:
            raise MinbertError(
                f"{quoted(answers.places)} finds spans, which cannot be labelled in a worksheet. Leave out "
                "--worksheet, and give update a table that is labelled as the training file is."
            )
        updates = Lineage.of(model).updates if model else []
        self.parts: list[Part] = []
        for name in tasks:
            history = TaskHistory(name, spec, updates)
            given = given_in(source, whole, table, answers.places[name], history)
            learned = Learned.of(model, history, answers.predictor)
            self.parts.append(Part(answers, history, given, learned, keeps_positions=keeps_positions))
        self.answers = replace(answers, table=replace(table, read=lambda _: self._rows(table)))
        self._sources = self._column_sources(keeps_positions=keeps_positions)
        names = [*table.columns, *answers.columns, *chain(*(part.columns for part in self.parts))]
        self.columns = [names[place] for place in self._sources]
        if taken := [name for part in self.parts for name in part.added if has_column(table, name)]:
            raise MinbertError(f"{table.name} already has a column {quoted(taken)}. Rename it.")
        self.holds_work = False

    def _rows(self, table: Table) -> Iterator[Row]:
        """The table's, and then those that are to be checked for a new class and that it lacks."""
        line, absent = 0, [dict(part.learned.to_recheck) for part in self.parts]
        for row in table.rows():
            for part, rows in zip(self.parts, absent, strict=True):
                if rows:
                    rows.pop(part.identity(row), None)
            line = row.line
            yield row
        more = [
            part.as_row(row) for part, rows in zip(self.parts, absent, strict=True) for row in rows.values()
        ]
        yield from (Row(line + number, cells) for number, cells in enumerate(more, 1))

    def _column_sources(self, *, keeps_positions: bool) -> list[int]:
        """For each column, its place among the table's columns, the answers' and then each part's."""
        width = len(self.answers.table.columns)
        start = width + len(self.answers.columns)
        plain = range(start)
        blocks: list[int] = []
        stamps: list[int] = []
        for part in self.parts:
            *block, stamp = range(start, start := start + len(part.columns))
            shown = {name for other in self.parts[: len(stamps)] for name in other.columns}
            blocks += [place for place, name in zip(block, part.columns, strict=False) if name not in shown]
            stamps.append(stamp)
        moved = {place for part in self.parts for place in part.replaced}
        self._texts = list(dict.fromkeys(place for part in self.parts for place in part.text_places))
        first = list(range(width)) if keeps_positions else self._texts
        rest = [place for place in (*plain[width:], *plain[:width]) if place not in {*moved, *first}]
        return [*first, *blocks, *rest, *stamps]

    @property
    def layout(self) -> Layout:
        texts = [self._sources.index(place) for place in self._texts]
        looks = dict.fromkeys(range(len(self.columns)), ColumnLook())  # at the top of a row, as its text is
        looks |= dict.fromkeys(texts, ColumnLook(max(look.TEXT_WIDTH // len(texts), 30), wraps=True))
        blocks = [part.block for part in self.parts]
        for block in blocks:
            looks |= look.looks(block, self.columns)
        frozen = 0 if max(texts) >= len(texts) else len(texts) + (2 if len(blocks) == 1 else 0)
        return Layout(
            [
                place
                for place, name in enumerate(self.columns)
                if name in self.answers.columns and name.endswith("_review")
            ],
            looks,
            [rule for block in blocks for rule in look.highlights(block, self.columns)],
            frozen,
            {
                part.block.codebook: codebook_sheet.sheet_rows(part.given.codebook)
                for part in self.parts
                if part.block.codebook
            },
        )

    def chunks(self, *, show_bar: bool = True) -> Generator[Chunk, None, None]:
        """The rows that are asked for come first. They are known only at the end, so all wait in a file."""
        with TemporaryFile(prefix="minbert-") as spool:
            windows = self._answer_into(spool, show_bar=show_bar)
            first: dict[int, int] = {}
            for part in self.parts:
                for position, request in part.ask().items():
                    first[position] = min(request.priority, first.get(position, request.priority))
            asked = {
                position: row
                for window in _spooled(spool, windows)
                for position, row in window
                if position in first
            }
            yield [
                self._finished(position, asked[position]) for position in sorted(asked, key=first.__getitem__)
            ]
            for window in _spooled(spool, windows):
                yield [self._finished(position, row) for position, row in window if position not in first]

    def _answer_into(self, spool: IO[bytes], *, show_bar: bool) -> int:
        """Gives the number of windows."""
        count = position = 0
        with closing(self.answers.windows(show_bar=show_bar)) as windows:
            for window in windows:
                rows = [
                    (number, ([*row.cells, *added], [part.draft(number, row, added) for part in self.parts]))
                    for number, (row, added) in enumerate(window, position)
                ]
                pickle.dump(rows, spool)
                count, position = count + 1, position + len(window)
        for part in self.parts:
            if part.shown:
                waiting = f" The model has yet to learn {part.waiting:,} of them." * bool(part.waiting)
                say(f"{part.history.name}: kept {counted(part.shown, 'label')} that people gave.{waiting}")
        self.holds_work = any(part.waiting for part in self.parts)
        return count

    def _finished(self, position: int, row: Drafts) -> list[Cell]:
        cells, drafts = row
        parts = (part.finished(position, draft) for part, draft in zip(self.parts, drafts, strict=True))
        every = [*cells, *chain(*parts)]
        return [every[place] for place in self._sources]


def _spooled(spool: IO[bytes], windows: int) -> Iterator[Sequence[tuple[int, Drafts]]]:
    spool.seek(0)
    return (pickle.load(spool) for _ in range(windows))
