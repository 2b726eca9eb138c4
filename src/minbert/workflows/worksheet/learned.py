"""The rows that a model has learned. A worksheet shows their labels, and does not ask for them again."""

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from minbert.corpus.corpus import Splits, read_split
from minbert.errors import MinbertError
from minbert.evaluate.model_rows import ModelRows
from minbert.predict.predictor import Predictor
from minbert.tasks.classes import Classes, label_key
from minbert.tasks.label_sets import unknown_in
from minbert.workflows.labelled_rows import LabelledRow, identity, labelled_rows
from minbert.workflows.task_history import TaskHistory

RECHECKS_A_CLASS, MOST_RECHECKS = 15, 45


@dataclass
class Learned:
    counts: Counter[int] = field(default_factory=Counter)  # of the rows with each of `repeat_keys`
    fair_rows: int = 0
    # Only an updated model keeps its labels.
    by_id: dict[str, LabelledRow] = field(default_factory=dict)
    by_text: dict[Hashable, list[LabelledRow]] = field(default_factory=dict)
    to_recheck: dict[Hashable, LabelledRow] = field(default_factory=dict)  # likeliest first

    @classmethod
    def of(cls, model: Path | None, history: TaskHistory, predictor: Predictor) -> Self:
        known = ModelRows.of(model) if model else None
        if not (known and known.stored and (record := known.stored.tasks.get(history.name))):
            return cls()
        counts = Counter(record.trained.tolist()) | Counter(record.scored.tolist())
        rows = _kept_rows(known, history) if history.updates else []
        learned = cls(counts, sum(row.is_fair for row in rows) if rows else counts.total())
        for row in rows:
            learned.by_text.setdefault(identity(row.texts), []).append(row)
            learned.by_id[row.id] = row
        unique = [same[0] for same in learned.by_text.values() if len(same) == 1]
        learned.to_recheck = {identity(row.texts): row for row in _likeliest(unique, history, predictor)}
        return learned


def _kept_rows(known: ModelRows, history: TaskHistory) -> list[LabelledRow]:
    """Only from the model's own folder, from which they may have been deleted."""
    rows: list[LabelledRow] = []
    home = known.folder.resolve() if known.folder else None
    with suppress(MinbertError):
        for task in (
            config.tasks[history.name] for config in known.configs() if history.name in config.tasks
        ):
            for split in Splits._fields[:2]:
                kept = [source for source in getattr(task, split) if Path(source.path).parent == home]
                rows += labelled_rows(
                    read_split(task.model_copy(update={split: kept}), split), history.spec.labels
                )
    return rows


def _likeliest(rows: Sequence[LabelledRow], history: TaskHistory, predictor: Predictor) -> list[LabelledRow]:
    """For each class in turn, the row that most likely has it among those that were labelled before it."""
    kind, open_rows = history.spec.labels, [row for row in rows if unknown_in(row.label)]
    if not (open_rows and isinstance(kind, Classes)):
        return []
    outputs = predictor.run({history.name: [row.texts for row in open_rows]}).outputs[history.name]
    is_open = np.zeros(outputs.shape, bool)
    for number, row in enumerate(open_rows):
        is_open[
            number, [kind.index[key] for key in map(label_key, unknown_in(row.label)) if key in kind.index]
        ] = True
    order = np.argsort(np.where(is_open, -kind.soft_targets(outputs), np.inf), axis=0, kind="stable")
    best = [
        row for turn in order[:RECHECKS_A_CLASS] for column, row in enumerate(turn) if is_open[row, column]
    ]
    return [open_rows[row] for row in list(dict.fromkeys(best))[:MOST_RECHECKS]]
