"""One task through an update: its old and new rows are read, its classes settled, and the rows merged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from minbert.config import TaskConfig
from minbert.config.schema import Column
from minbert.corpus.corpus import Splits
from minbert.data.codebook import Codebook
from minbert.data.repeats import NO_KEYS, Keys
from minbert.errors import quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.runtime.console import counted
from minbert.store.stored import KEPT_TABLE
from minbert.tasks.classes import Label, label_key
from minbert.tasks.renames import names_in, with_names
from minbert.workflows.labelled_rows import LabelledRow
from minbert.workflows.task_history import TaskHistory
from minbert.workflows.update.classes import ClassChanges
from minbert.workflows.update.codebooks import codebook_rows, unlisted_classes
from minbert.workflows.update.held_out import with_dev_rows
from minbert.workflows.update.kept_tables import as_examples, context_columns, kept_source
from minbert.workflows.update.merging import Merger
from minbert.workflows.update.new_rows import Batch
from minbert.workflows.update.old_rows import OldRows, RowsBySplit, held_out_keys, keys_of
from minbert.workflows.update.tables import TaskTables

# They say how the first tables were laid out, and the kept ones are plain.
_OF_THE_OLD_FILES = ("sheet", "header", "encoding", "label_names", "layout", "coder", "coded", "codebook")


class Inputs(NamedTuple):
    """All that was read for a task."""

    history: TaskHistory
    config: TaskConfig
    tables: TaskTables
    codebooks: Sequence[Codebook]
    old: OldRows
    batches: Sequence[Batch]

    @property
    def rows(self) -> list[LabelledRow]:
        old = [row for rows in self.old.rows.values() for row in rows]
        return [*old, *(new.row for batch in self.batches for new in batch.rows)]


@dataclass
class UpdatedTask:
    known: ModelRows
    inputs: Inputs
    changes: ClassChanges
    held_out: Keys  # the dev rows of all tasks, which no task may train on

    @property
    def name(self) -> str:
        return self.inputs.history.name

    @property
    def text_columns(self) -> list[Column]:
        """A task that has had no rows takes the names that its first table has."""
        inputs = self.inputs
        is_first = inputs.tables.labelled and not inputs.config.train
        return list(inputs.tables.labelled[0].text if is_first else inputs.history.spec.text)

    @cached_property
    def classes(self) -> dict[str, Label]:
        """By key, and with the old ones first."""
        changes, rows = self.changes, list(map(self.changes.applied_to, self.inputs.rows))
        used = set(map(label_key, names_in(changes.kind, (row.label for row in rows))))
        dropped = unlisted_classes(self.inputs.tables, changes) - used
        every = changes.added_by(rows) | changes.in_codebook | changes.kept
        order = [*changes.kept, *changes.in_codebook, *every]
        return {key: every[key] for key in order if key not in dropped}

    @cached_property
    def merger(self) -> Merger:
        changes = self.changes

        def settled(rows: Sequence[LabelledRow], offered: Sequence[Label]) -> list[LabelledRow]:
            return changes.with_unknown(list(map(changes.applied_to, rows)), offered, self.classes)

        old = {split: settled(rows, changes.old) for split, rows in self.inputs.old.rows.items()}
        merger = Merger(changes.kind, old, is_symmetric=self.inputs.config.symmetric)
        for batch in self.inputs.batches:
            rows = {
                offered: iter(settled([new.row for new in batch.rows if new.offered == offered], offered))
                for offered in {new.offered for new in batch.rows}
            }
            merger.take([new._replace(row=next(rows[new.offered])) for new in batch.rows])
        return merger

    @cached_property
    def rows(self) -> RowsBySplit:
        if not len(held_out_keys(self.known, self.name, self.inputs.old)):
            return self.merger.rows
        # A row that was trained on, although it is in a dev file too, was kept by train.keep_leaks.
        record = self.known.record.tasks.get(self.name)
        held_out = np.setdiff1d(self.held_out, record.trained if record else NO_KEYS)
        return with_dev_rows(self.merger.rows, held_out, self.changes)

    @cached_property
    def config(self) -> TaskConfig:
        task, spec, changes = self.inputs.config, self.known.spec.tasks[self.name], self.changes
        names = list(self.classes.values())
        present = set(map(label_key, names_in(changes.kind, (row.label for row in self.rows["train"]))))
        settings: dict[str, Any] = {key: TaskConfig.model_fields[key].default for key in _OF_THE_OLD_FILES}
        # A config that is still in memory may have left these choices open.
        settings |= {"extra_types": spec.extras.types, "head": spec.head, **self._sources}
        settings |= {key: None for key, c in context_columns(task).items() if isinstance(c, int)}
        if changes.keeps_positions:
            settings["label_names"] = list(map(str, names))
        elif self.inputs.codebooks or task.codebook or self.classes.keys() - present:
            settings["codebook"] = codebook_rows(
                [self.inputs.history.codebook, *self.inputs.codebooks], changes, names
            )
        settings["order"] = list({label_key(new): new for new in map(changes.name_of, task.order)}.values())
        settings["descriptions"] = {}
        for name, texts in task.descriptions.items():
            if label_key(changes.name_of(name)) in self.classes:
                settings["descriptions"].setdefault(str(changes.name_of(name)), []).extend(texts)
        if isinstance(task.class_weights, dict):
            weights = {str(changes.name_of(name)): weight for name, weight in task.class_weights.items()}
            settings["class_weights"] = {name: w for name, w in weights.items() if label_key(name) in present}
        return task.model_copy(update=settings)

    @cached_property
    def _sources(self) -> Mapping[str, Any]:
        """Test rows that have no label are kept for the leak guard."""
        number = list(self.known.spec.tasks).index(self.name) + 1
        unlabelled = [texts for file in self.inputs.old.files["test"] for texts in file.unlabelled_texts]
        sources = {
            split: kept_source(
                KEPT_TABLE.format(number, self.name, split),
                self.inputs.config,
                rows,
                unlabelled if split == "test" else (),
                self._as_written,
            )
            for split, rows in self.rows.items()
        }
        return {split: [source] if source else [] for split, source in sources.items()}

    def _as_written(self, label: Any) -> Any:
        """Beside label_names a number is a position, so a class with a number for a name needs that."""
        if not (self.changes.keeps_positions and any(key.isdigit() for key in self.classes)):
            return label
        return with_names(self.changes.kind, label, lambda name: list(self.classes).index(label_key(name)))

    @cached_property
    def splits(self) -> Splits:
        files = dict(self.inputs.old.files)
        files["train"] = [file for batch in self.inputs.batches for file in batch.files] or files["train"]
        return Splits(
            *(
                as_examples(
                    [replace(row, label=self._as_written(row.label)) for row in self.rows[split]],
                    next(iter(self._sources[split]), None),
                    files[split],
                )
                for split in Splits._fields
            )
        )

    @property
    def has_news(self) -> bool:
        inputs = self.inputs
        is_plain = any(not given.is_worksheet for given in inputs.tables.labelled)
        has_other_classes = self.classes.keys() != self.changes.kept.keys()
        return (
            self.merger.has_news
            or is_plain
            or has_other_classes
            or bool(inputs.tables.codebooks or inputs.tables.edits)
        )

    def lines(self) -> Iterator[str]:
        added, corrected = self._added_rows(), self.merger.corrected
        fair = sum(row.is_fair for row in added)
        yield f"{counted(len(added), 'new row')} and {counted(corrected, 'corrected label')}."
        if fair < len(added):
            yield (
                f"{fair:,} of the new rows are a fair sample, on which scores and shares rest. The others "
                "were asked for as hard, or picked out by people."
            )
        yield from self.merger.outdated_lines()
        yield from self.merger.overruled_lines()
        yield from self.changes.lines(self.classes, self.rows["train"])
        unlisted = unlisted_classes(self.inputs.tables, self.changes)
        if staying := [name for key, name in self.classes.items() if key in unlisted]:
            yield (
                f"kept {quoted(staying)}, which the codebook lacks but rows have. If a class has another "
                "name now, give --rename OLD=NEW."
            )

    def _added_rows(self) -> list[LabelledRow]:
        """Where a training file was edited in place, only the model's record shows what is new."""
        record, old = self.known.record.tasks.get(self.name), self.inputs.old.rows["train"]
        if not record:
            return self.merger.added
        recorded = np.concatenate([record.trained, record.scored, self.held_out])
        # Otherwise the record lacks the rows that were kept back for thresholds.
        is_complete = record.out_of_fold is not None or not self.changes.kind.tunes
        edited_in = [
            row for row, is_old in zip(old, np.isin(keys_of(old), recorded), strict=True) if not is_old
        ]
        moved = np.setdiff1d(recorded, keys_of(old)) if self.inputs.old.gone else NO_KEYS
        added = zip(self.merger.added, np.isin(keys_of(self.merger.added), moved), strict=True)
        return [*(edited_in if is_complete else ()), *(row for row, is_old in added if not is_old)]
