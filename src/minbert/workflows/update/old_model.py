"""What the old model's answers show about a table that `update` is handed."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from minbert.data.examples import Examples
from minbert.data.inputs import Texts
from minbert.errors import MinbertError
from minbert.evaluate.intervals import interval
from minbert.predict.loading import open_predictor
from minbert.predict.predictor import Predictor
from minbert.runtime.console import say
from minbert.store.stored import SUMMARY_FILE, read_summary
from minbert.tables import Row, Table
from minbert.tables.sinks import flat_text
from minbert.worksheet.columns import place_of

ROWS_ASKED = 400
FEWEST_ROWS = 10  # to tell anything from


@dataclass
class OldModel:
    folder: Path
    device: str = "auto"

    @cached_property
    def predictor(self) -> Predictor:
        return open_predictor(self.folder, self.device)

    def finds_hard(self, task: str, rows: Examples, table: Table) -> bool:
        """Whether it does clearly worse on these rows than on its held-out ones, as on hard rows."""
        if not (rows and (held_out := self._held_out_scores(task))):
            return False
        kind = self.predictor.spec.kinds[task]
        rows = rows.take(np.setdiff1d(np.arange(len(rows)), kind.unseen(rows.labels))).sample(ROWS_ASKED)
        if len(rows) < FEWEST_ROWS:
            return False
        outputs = self.predictor.run({task: rows.texts}).outputs[task]
        score, before = kind.scorer(outputs, rows.labels)(np.arange(len(rows))), held_out["score"]
        (low, high), (old_low, old_high) = interval(kind, outputs, rows), held_out.get("interval", (0, 0))
        if is_harder := before - score > math.hypot(high - low, old_high - old_low) / 2:
            say(
                f"{task}: the model scores {score:.3f} on the new rows of {table.name}, and {before:.3f} on "
                "its own. So they count as picked for being hard: they are learned from, but not scored."
            )
        return is_harder

    def _held_out_scores(self, task: str) -> dict[str, Any] | None:
        return (
            read_summary(self.folder)["dev"]["tasks"].get(task)
            if (self.folder / SUMMARY_FILE).is_file()
            else None
        )

    def require_guesses_beside_texts(
        self, task: str, table: Table, inputs: Callable[[Sequence[Row]], list[Texts]]
    ) -> None:
        """A worksheet of 1.1.0 has no stamps, so only asking the model again shows a partial sort."""
        place, kind = place_of(table, f"{task}_prediction"), self.predictor.spec.kinds[task]
        rows = list(table.rows())
        rows = rows[:: len(rows) // ROWS_ASKED + 1]
        if place is None or kind.form == "number" or len(rows) < FEWEST_ROWS:
            return
        answers = kind.predictions(self.predictor.run({task: inputs(rows)}).outputs[task])
        now = [_letters(answer["prediction"]) for answer in answers]
        then = [_letters(row.cells[place]) for row in rows]
        agreement = np.mean([one == other for one, other in zip(now, then, strict=True)])
        counts = Counter(now)
        by_chance = np.mean([counts[guess] for guess in then]) / len(rows)
        are_its_classes = np.mean([guess in counts for guess in then]) > 0.9
        if are_its_classes and agreement - by_chance < (1 - by_chance) / 3:
            raise MinbertError(
                f'{table.name}: "{table.columns[place]}" does not hold the model\'s answers to the texts '
                "beside it, as when only some columns were sorted. Undo that, or go back to an earlier copy."
            )


def _letters(cell: object) -> str:
    """The same however a list of classes is written."""
    return "".join(letter for letter in flat_text(cell).casefold() if letter not in '[]",\\ ')
