"""One task's part of a worksheet: its guess, its fields for people's labels, its priority and its stamp."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from minbert.data.inputs import Texts, extras_of, has_text
from minbert.data.repeats import repeat_keys
from minbert.errors import quoted
from minbert.predict.answers import Answers
from minbert.runtime.console import progress_bar
from minbert.store.model import EMBEDDING
from minbert.tables import Cell, Row, cell_text
from minbert.tables.table import name_key
from minbert.tasks.label_sets import unknown_in
from minbert.workflows.labelled_rows import LabelledRow, identity, meaning
from minbert.workflows.task_history import TaskHistory
from minbert.workflows.worksheet.fields import Fields
from minbert.workflows.worksheet.given import Given, GivenLabel
from minbert.workflows.worksheet.learned import Learned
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
        # Of the rows with one text, those that have a label are the ones that the model has learned.
        self._ids_here, self._seen_unlabelled = self._labelled_rows()
        self._seen_labelled: Counter[int] = Counter()
        self._seen_exactly: Counter[Hashable] = Counter()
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
        texts, earlier = self._inputs(row), self.given.stamps.get(row.line)
        number, key = self._number(position, row), repeat_keys([texts]).item()
        name = row_id(number, texts)
        has_label = name in self._ids_here or row.line in self.given.labels
        seen = self._seen_labelled if has_label else self._seen_unlabelled
        seen[key] += 1
        is_learned = seen[key] <= self.learned.counts[key]
        is_repeat = seen[key] > 1 and not is_learned
        label, is_waiting, is_fair = self._label(row, texts, name)
        question = None if is_waiting else self._question_on(position, texts, name)
        if label is not None:
            self.shown, self.waiting = self.shown + 1, self.waiting + is_waiting
        elif has_text(texts) and not is_learned:
            confidence = added[self._answer["confidence"]] if "confidence" in self._answer else 0
            self._candidates.offer(position, name, texts, float(cell_text(confidence)), is_repeat=is_repeat)
        if is_waiting and earlier:
            is_repeat = earlier.is_repeat
        guess, cells = self._guess(added), self.fields.cells(row, label, is_new=is_waiting)
        stamp = Stamp(
            number,
            text_digest(texts),
            names_digest(read_guess(guess, self.history.layout)),
            self.fields.digests(row, cells),
            Reason.FAIR if is_waiting and is_fair else Reason.NONE,
            priority=0,
            draw=0,
            is_repeat=is_repeat,
            sheet=self.sheet,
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

    def _labelled_rows(self) -> tuple[set[str], Counter[int]]:
        """The ids of the table's rows that the model knows by id, and the count of labelled rows by text."""
        ids, counts = set(), Counter[int]()
        rows = self.answers.table.rows() if self.learned.by_id or self.given.labels else ()
        for position, row in enumerate(rows):
            texts = self._inputs(row)
            if (name := row_id(self._number(position, row), texts)) in self.learned.by_id:
                ids.add(name)
            if name in ids or row.line in self.given.labels:
                counts.update(repeat_keys([texts]).tolist())
        return ids, counts

    def _label(self, row: Row, texts: Texts, name: str) -> GivenLabel:
        """The label to show. It stays new until the model has learned it."""
        given, by_id = self.given.labels.get(row.line), self.learned.by_id.get(name)
        learned = by_id or self._next_with_this_text(texts)
        if given and given.is_new:
            label = self.history.with_current_names(given.label)
            is_learned = learned and meaning(self.kind, learned.label) == meaning(self.kind, label)
            if not (learned and is_learned) or unknown_in(learned.label):
                return given
        shown = by_id or (learned if not given or given.is_new else given)
        return GivenLabel(shown.label if shown else None)

    def _next_with_this_text(self, texts: Texts) -> LabelledRow | None:
        """Of several rows with one text, those from a worksheet are known by their ids alone."""
        if not (rows := self.learned.by_text.get(text := identity(texts), [])):
            return None
        rows = [row for row in rows if not row.id or (len(rows) == 1 and row.id not in self._ids_here)]
        self._seen_exactly[text] += 1
        return rows[self._seen_exactly[text] - 1] if self._seen_exactly[text] <= len(rows) else None

    def _question_on(self, position: int, texts: Texts, name: str) -> str | None:
        learned = self.learned.to_recheck.get(text := identity(texts))
        is_elsewhere = learned and learned.id in self._ids_here and learned.id != name
        if not learned or is_elsewhere or self._rechecks.setdefault(text, position) != position:
            return None
        ok = Names.of(self.history.name).ok
        return f"Add {quoted(unknown_in(learned.label))} where it applies. If not, mark {ok}."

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
