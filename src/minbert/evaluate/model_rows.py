"""The rows that a model knows: finding those that it was scored on again, and scoring it honestly on any.

Only an updated model's folder holds data. Rows are read from the files that a config names, and told apart by
the model's record, so a file may since have been sorted, cut or added to.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from minbert.config import Config, TaskConfig
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus, read_split
from minbert.data.examples import Examples
from minbert.data.repeats import NO_KEYS
from minbert.data.splits import fair_rows
from minbert.errors import MinbertError, quoted
from minbert.evaluate.labelled import file_examples, say_skipped
from minbert.evaluate.scores import Scored, note_trained_rows, run_and_score
from minbert.predict.predictor import Predictor
from minbert.runtime.console import warn
from minbert.store.model import ModelSpec
from minbert.store.rows import RowRecord, TaskRows
from minbert.store.stored import CONFIG_FILE, ROWS_FILE, read_spec, read_summary, stored_configs
from minbert.tasks.kind import Outputs

NO_RECORD = f"has no record of its rows: it is from minbert 1.0.0, or was copied without {ROWS_FILE}."


@dataclass
class ModelRows:
    spec: ModelSpec
    folder: Path | None
    stored: RowRecord | None
    # Of a model that was trained just now, whose rows may be in frames.
    dev_in_memory: Mapping[str, Examples] = field(default_factory=dict)
    configs_in_memory: Sequence[Config] = ()

    @classmethod
    def of(cls, folder: Path) -> "ModelRows":
        spec = read_spec(folder)
        return cls(spec, folder, RowRecord.read(folder, spec))

    @cached_property
    def record(self) -> RowRecord:
        """If none is stored, it is made from the files as they are now, and is empty if they are gone."""
        if self.stored:
            return self.stored
        try:
            tasks = {
                name: own for config in self.configs() for name, own in read_corpus(config).tasks.items()
            }
        except MinbertError:
            return RowRecord({})
        rows = {name: TaskRows(task.train.keys, task.dev.keys) for name, task in tasks.items()}
        return RowRecord(rows, np.unique(np.concatenate([NO_KEYS, *(own.trained for own in rows.values())])))

    @property
    def scored_tasks(self) -> list[str]:
        """Not those that had no labelled rows to be scored on."""
        known = self.stored.tasks if self.stored else {}
        return [name for name in self.spec.tasks if name not in known or len(known[name].scored)]

    def dev_or_given(
        self, files: Mapping[str, object], fix: str, tasks: Sequence[str] = (), encoding: str | None = None
    ) -> dict[str, Examples]:
        """Each task's rows: from the table given for it, or else those that training scored it on."""
        rows = {n: file_examples(self.spec.task(n), file, encoding=encoding) for n, file in files.items()}
        wanted = [name for name in tasks or self.spec.tasks if name in rows or name in self.scored_tasks]
        try:
            return {name: rows[name] if name in rows else self._dev(name) for name in wanted}
        except MinbertError as error:
            raise MinbertError(f"The dev rows of this model cannot be read again. {error} {fix}") from error

    def out_of_fold(self, rows: Mapping[str, Examples]) -> dict[str, Outputs]:
        known = self.stored.tasks if self.stored else {}
        found = {name: known[name].out_of_fold_for(own.keys) for name, own in rows.items() if name in known}
        return {name: outputs for name, outputs in found.items() if outputs is not None}

    def score(self, predictor: Predictor, rows: Mapping[str, Examples], given: Sequence[str] = ()) -> Scored:
        """`given` names the tasks whose rows the user chose. The model itself answers those."""
        own = {name: examples for name, examples in rows.items() if name not in given}
        out_of_fold = self.out_of_fold(own)
        scored = run_and_score(predictor, rows, out_of_fold)
        for name in (name for name in rows if name not in out_of_fold):
            note_trained_rows(self.spec, scored, name, self.record.trained_on(name, rows[name].keys))
        if not self.stored:
            self._warn_without_record(scored, list(own))
        return scored

    def training_rows(self, name: str) -> Examples:
        """As far as they can still be found."""
        rows = read_split(self._task(name), "train")
        return rows.take(self.record.trained_on(name, rows.keys))

    def _dev(self, name: str) -> Examples:
        if name in self.dev_in_memory:
            return self.dev_in_memory[name]
        task = self._task(name)
        rows = read_split(task, "dev" if task.dev else "train")
        say_skipped(rows)
        if task.dev:
            return rows
        wanted = self.record.tasks[name].scored if name in self.record.tasks else NO_KEYS
        found, files = rows.take(np.isin(rows.keys, wanted)), quoted(file.table.name for file in rows.files)
        found = found.take(fair_rows(found))
        if not found:
            raise MinbertError(f'None of those of "{name}" is left in {files}.')
        if gone := int((~np.isin(wanted, found.keys)).sum()):
            warn(
                f"{name}: {gone:,} of the {len(wanted):,} rows that training scored are no longer in {files}."
            )
        return found

    def configs(self) -> list[Config]:
        """Of the runs that made the model, oldest first."""
        held = {name for config in self.configs_in_memory for name in config.tasks}
        paths = stored_configs(self.folder) if self.folder and not held >= set(self.spec.tasks) else []
        return [*(read_draft(path).validate() for path in paths), *self.configs_in_memory]

    def _task(self, name: str) -> TaskConfig:
        tasks = {own: task for config in self.configs() for own, task in config.trained_tasks.items()}
        if name not in tasks:
            raise MinbertError(f'{self.folder} has no {CONFIG_FILE} with the task "{name}".')
        return tasks[name]

    def _warn_without_record(self, scored: Scored, on_dev: list[str]) -> None:
        start = f"This model {NO_RECORD}"
        if not self.record.tasks:
            warn(f"{start} Its training files cannot be read, so it may have trained on some of these.")
        for name in (name for name in on_dev if not self._task(name).dev):
            found, recorded = scored.scores["tasks"][name], self._recorded_score(name)
            if recorded and (recorded["n"] != found["n"] or abs(recorded["score"] - found["score"]) > 1e-3):
                warn(
                    f'{start} In training "{name}" scored {recorded["score"]:.3f} on {recorded["n"]:,} rows. '
                    "If its file has changed since, these dev rows include training rows. Trust that score."
                )
            else:
                warn(f'{start} The dev rows of "{name}" are right only if its file has not changed since.')

    def _recorded_score(self, name: str) -> dict[str, float] | None:
        try:
            return read_summary(self.folder)["dev"]["tasks"][name] if self.folder else None
        except (OSError, ValueError, KeyError, TypeError):
            return None
