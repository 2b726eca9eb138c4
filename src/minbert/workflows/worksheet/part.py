"""One task's part of a worksheet: its guess, its fields for people's labels, its priority and its stamp."""

from collections.abc import Hashable, Sequence
from itertools import starmap
from typing import Any, NamedTuple

from minbert.data.inputs import Texts, extras_of, has_text
from minbert.errors import quoted
from minbert.predict.answers import Answers
from minbert.runtime.console import progress_bar
from minbert.store.model import EMBEDDING
from minbert.tables import Cell, Row, cell_text
from minbert.tables.table import name_key
from minbert.tasks.classes import label_key
from minbert.tasks.label_sets import unknown_in
from minbert.workflows.labelled_rows import LabelledRow, identity, meaning
from minbert.workflows.task_history import TaskHistory
from minbert.workflows.worksheet.fields import Fields
from minbert.workflows.worksheet.given import Given, GivenLabel
from minbert.workflows.worksheet.learned import Learned
from minbert.workflows.worksheet.matching import Matcher, TableRow
from minbert.worksheet.asking import MOST_HARD, Candidate, Candidates, Request, requests
from minbert.worksheet.cells import MARK, classes_text, read_guess
from minbert.worksheet.columns import Names
from minbert.worksheet.look import Block
from minbert.worksheet.priority import doubts, labelling_order
from minbert.worksheet.stamp import Layout, Reason, Sheet, Stamp, digest, names_digest, row_id, text_digest


class Draft(NamedTuple):
    """A row's part, before it is known which rows are asked for."""

    cells: list[Cell]  # from the guess to the last label column
    question: str | None
    stamp: Stamp


class Part:
    def __init__(
        self, answers: Answers, history: TaskHistory, given: Given, learned: Learned, *, keeps_positions: bool
    ) -> None:
        self.answers, self.history, self.given, self.learned = answers, history, given, learned
        task, names = history.name, Names.of(history.name)
        self.kind, self.text_places = history.spec.labels, answers.places[task][: len(history.spec.text)]
        labels = [row.label for rows in learned.by_text.values() for row in rows]
        labels += [row.label for row in given.labels.values()]
        self.fields = Fields(answers.table, history, given, labels, is_native=not keeps_positions)
        self._question = [names.question] * bool(learned.to_recheck)
        self.columns = [
            names.prediction,
            names.ok,
            *self.fields.columns,
            names.priority,
            *self._question,
            names.stamp,
        ]
        native = [place for place in self.fields.places if place is not None]
        self.added = [name for name in self.columns if name not in (answers.table.columns[p] for p in native)]
        self._answer = {field: place for place, (name, field) in enumerate(answers.fields) if name == task}
        self.replaced = [*native, len(answers.table.columns) + self._answer["prediction"]]
        codebook = history.codebook_sheet if history.classes else None
        self.block = Block(task, history.layout, self.fields.labels, codebook, len(given.codebook.classes))
        self.sheet = Sheet(
            history.layout,
            len(self.fields.labels),
            names_digest(self.fields.labels),
            history.model_digest,
            names_digest(history.classes),
            digest([name_key(task)], 4),
        )
        self.shown = self.waiting = 0
        self._matcher = Matcher(learned, starmap(self._table_row, enumerate(answers.table.rows())))
        self._candidates = Candidates()
        self._rechecks: dict[Hashable, int] = {}
        self._requests: dict[int, Request] = {}

    def identity(self, row: Row) -> Hashable:
        return identity(self._inputs(row))

    def as_row(self, learned: LabelledRow) -> list[Cell]:
        inputs = [*learned.texts, *extras_of(learned.texts)]
        cells = dict(zip(self.answers.places[self.history.name], inputs, strict=True))
        return [cells.get(place) for place in range(len(self.answers.table.columns))]

    def draft(self, position: int, row: Row, added: Sequence[Cell]) -> Draft:
        name, texts, _ = table_row = self._table_row(position, row)
        earlier = self.given.stamps.get(row.line)
        learned, is_learned, is_repeat = self._matcher.match(table_row)
        label, is_waiting, is_fair = self._label(row, learned, is_by_id=name in self._matcher.ids)
        question = None if is_waiting else self._question_on(position, learned)
        if label is not None:
            self.shown, self.waiting = self.shown + 1, self.waiting + is_waiting
        elif has_text(texts) and not is_learned:
            confidence = added[self._answer["confidence"]] if "confidence" in self._answer else 0
            self._candidates.offer(position, name, texts, float(cell_text(confidence)), is_repeat=is_repeat)
        sheet = self.sheet
        if is_waiting and earlier:  # it was not checked for a class that has been added since
            is_repeat, sheet = earlier.is_repeat, sheet._replace(classes=earlier.sheet.classes)
        guess, cells = self._guess(added), self.fields.cells(row, label, is_new=is_waiting)
        stamp = Stamp(
            self._number(position, row),
            text_digest(texts),
            names_digest(read_guess(guess, self.history.layout)),
            self.fields.digests(row, cells),
            Reason.FAIR if is_waiting and is_fair else Reason.NONE,
            priority=0,
            draw=0,
            is_repeat=is_repeat,
            sheet=sheet,
        )
        return Draft([guess, MARK if is_waiting else None, *cells], question, stamp)

    def ask(self) -> dict[int, Request]:
        """Once every row has been drafted."""
        to_recheck = [self._rechecks[text] for text in self.learned.to_recheck if text in self._rechecks]
        self._requests = requests(
            to_recheck, self._hardest(), self._candidates.drawn(), self.learned.fair_rows
        )
        return self._requests

    def finished(self, position: int, draft: Draft) -> list[Cell]:
        request = self._requests.get(position)
        stamp = draft.stamp._replace(**request._asdict()) if request else draft.stamp
        return [*draft.cells, stamp.priority or None, *(draft.question for _ in self._question), str(stamp)]

    def _inputs(self, row: Row) -> Texts:
        return self.answers.inputs(self.history.name, [row])[0]

    def _number(self, position: int, row: Row) -> int:
        earlier = self.given.stamps.get(row.line)
        return earlier.number if earlier else position + 1

    def _table_row(self, position: int, row: Row) -> TableRow:
        texts = self._inputs(row)
        return TableRow(row_id(self._number(position, row), texts), texts, row.line in self.given.labels)

    def _label(self, row: Row, learned: LabelledRow | None, *, is_by_id: bool) -> GivenLabel:
        """The label to show. It stays new until the model has learned it."""
        given = self.given.labels.get(row.line)
        if given and given.is_new and not (learned and self._has_learned(row, given, learned)):
            return given
        shown = learned if is_by_id or not given or given.is_new else given
        return GivenLabel(shown.label if shown else None)

    def _has_learned(self, row: Row, given: GivenLabel, learned: LabelledRow) -> bool:
        """Not if the label is the answer to a question about a new class, even if nothing was changed."""
        earlier, unknown = self.given.stamps.get(row.line), unknown_in(learned.label)
        offered = self.history.classes_when(earlier.sheet.classes) if earlier and unknown else ()
        label = self.history.with_current_names(given.label)
        is_same = meaning(self.kind, learned.label) == meaning(self.kind, label)
        return is_same and set(map(label_key, unknown)).isdisjoint(map(label_key, offered))

    def _question_on(self, position: int, learned: LabelledRow | None) -> str | None:
        if not learned or self.learned.to_recheck.get(text := identity(learned.texts)) is not learned:
            return None
        self._rechecks[text] = position
        ok = Names.of(self.history.name).ok
        return f"Add {quoted(unknown_in(learned.label), 3)} where it applies. If not, mark {ok}."

    def _guess(self, added: Sequence[Cell]) -> Cell:
        prediction: Any = added[self._answer["prediction"]]
        if prediction is None or self.history.layout is Layout.ONE:
            # A spreadsheet saves a CSV file with the digits that it shows.
            return float(f"{prediction:.7g}") if isinstance(prediction, float) else prediction
        implied = {self.history.codebook.parents.get(str(name)) for name in prediction}
        return classes_text([name for name in prediction if str(name) not in implied])

    def _hardest(self) -> list[Candidate]:
        rows, predictor, task = self._candidates.least_confident(), self.answers.predictor, self.history.name
        if not (rows and predictor.spec.embeds):
            return rows[:MOST_HARD]
        texts = [row.texts for row in rows]
        with progress_bar("Ranking", 2 * len(rows)) as advance:
            outputs = predictor.run({task: texts, EMBEDDING: texts}, advance=advance).outputs
        return [
            rows[i] for i in labelling_order(doubts(self.kind, outputs[task]), outputs[EMBEDDING], MOST_HARD)
        ]
