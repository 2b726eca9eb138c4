"""The rows that a model knows: finding those that it was scored on again, and scoring it honestly on any.

Only an updated model's folder holds data. Rows are read from the files that a config names, and told apart by
the model's record, so a file may since have been sorted, cut or added to. A stranger's config can name any
file of this machine, so nothing of a file is used or quoted unless the model recorded it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from minbert.config import Config, TaskConfig
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus, read_split
from minbert.data.examples import Examples
from minbert.data.repeats import NO_KEYS
from minbert.data.splits import fair_rows
from minbert.errors import MinbertError, quoted
from minbert.evaluate.labelled import file_examples
from minbert.evaluate.scores import Scored, note_trained_rows, overall, run_and_score
from minbert.predict.predictor import Predictor
from minbert.runtime.console import counted, say, warn
from minbert.store.model import ModelSpec
from minbert.store.rows import RowRecord, TaskRows
from minbert.store.stored import CONFIG_FILE, ROWS_FILE, WEIGHTS_FILE, read_spec, read_summary, stored_configs
from minbert.tasks.kind import Outputs

NO_RECORD = f"has no record of its rows: it is an export, is from minbert 1.0.0, or lacks {ROWS_FILE}."
SCORE_DRIFT = 0.03  # between a recorded score and one on the same rows, by int8 or another precision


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

    def was_exported_from(self, model: "ModelRows") -> bool:
        return bool(self.spec.export and self.spec.export.source == model.spec.checksums.get(WEIGHTS_FILE))

    @property
    def is_without_rows(self) -> bool:
        """An export of format 3 or later has neither a record of its rows nor their files' names."""
        return self.spec.export is not None and self.spec.export.format_version >= 3

    def recorded_scores(self, task: str | None) -> dict[str, Any]:
        """What an export scored when it was made, on one task or on all."""
        export, fix = self.spec.export, "To score it, run: minbert evaluate EXPORT FILE"
        assert export
        found = {name: scores for name in self.spec.tasks if (scores := self._recorded("dev", name))}
        tasks = {name: scores for name, scores in found.items() if task in (None, name)}
        if not tasks or (export.precision == "int8" and not export.checked_on_dev):
            raise MinbertError(f"An export holds no rows, and this one has no recorded score. {fix}")
        say(f"An export holds no rows, so these are its scores from when it was made. {fix}")
        return {"overall": overall(self.spec, tasks), "tasks": tasks}

    @cached_property
    def record(self) -> RowRecord:
        """If none is stored, it is made from the files as they are now, and is empty if they are gone."""
        if self.stored:
            return self.stored
        try:
            tasks = {
                name: task for config in self.configs() for name, task in read_corpus(config).tasks.items()
            }
        except MinbertError:
            return RowRecord({})
        rows = {name: TaskRows(task.train.keys, task.dev.keys) for name, task in tasks.items()}
        return RowRecord(
            rows, np.unique(np.concatenate([NO_KEYS, *(task.trained for task in rows.values())]))
        )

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
        if self.is_without_rows and not rows.keys() >= set(wanted):
            raise MinbertError(f"An export holds no rows, and does not know their files. {fix}")
        try:
            return {name: rows[name] if name in rows else self._dev(name) for name in wanted}
        except MinbertError as error:
            raise MinbertError(f"The dev rows of this model cannot be read again. {error} {fix}") from error

    def out_of_fold(self, rows: Mapping[str, Examples]) -> dict[str, Outputs]:
        known = self.stored.tasks if self.stored else {}
        found = {name: known[name].out_of_fold_for(dev.keys) for name, dev in rows.items() if name in known}
        return {name: outputs for name, outputs in found.items() if outputs is not None}

    def score(self, predictor: Predictor, rows: Mapping[str, Examples], given: Sequence[str] = ()) -> Scored:
        """`given` names the tasks whose rows the user chose. The model itself answers those."""
        dev = {name: examples for name, examples in rows.items() if name not in given}
        out_of_fold = self.out_of_fold(dev)
        scored = run_and_score(predictor, rows, out_of_fold)
        for name in (name for name in rows if name not in out_of_fold):
            note_trained_rows(self.spec, scored, name, self.record.trained_on(name, rows[name].keys))
        if not self.stored:
            self._check_without_record(scored, list(dev))
        return scored

    def require_recorded(self, predictor: Predictor, dev: Mapping[str, Examples]) -> None:
        """For dev rows that will not go through `score`."""
        if dev and not self.stored:
            self.score(predictor, dev)

    def training_rows(self, name: str) -> Examples:
        """As far as they can still be found."""
        rows = read_split(self._task(name), "train")
        return rows.take(self.record.trained_on(name, rows.keys))

    def _dev(self, name: str) -> Examples:
        if name in self.dev_in_memory:
            return self.dev_in_memory[name]
        task = self._task(name)
        split = "dev" if task.dev else "train"
        files = quoted(Path(source.path).name for source in getattr(task, split))
        rows = _read_quietly(task, split, files)
        if not self.stored and not self._has_recorded_size(name, split, rows):
            raise MinbertError(f"This model {NO_RECORD} And {files} is not as long as it was in training.")
        wanted = self.record.tasks[name].scored if name in self.record.tasks else NO_KEYS
        found = rows.take(np.isin(rows.keys, wanted)) if self.stored or not task.dev else rows
        found = found if task.dev else found.take(fair_rows(found))
        # A row's hash leaves its label out, so the label column could be any other.
        if not found or 2 * len(self.spec.kinds[name].unseen(found.labels)) > len(found):
            raise MinbertError(f'None of those of "{name}" is left in {files}.')
        if gone := int((~np.isin(wanted, found.keys)).sum()):
            warn(
                f"{name}: {gone:,} of the {len(wanted):,} rows that training scored are no longer in {files}."
            )
        if task.dev and (added := len(rows) - len(found)):
            warn(
                f"{name}: left out {counted(added, 'row')} of {files} that training did not score. To score "
                "them all, name the file in the command."
            )
        return found

    def _has_recorded_size(self, name: str, split: str, rows: Examples) -> bool:
        recorded = [
            file["rows"] for file in self._recorded("audit", name).get("files", ()) if file["split"] == split
        ]
        return recorded == [file.rows for file in rows.files]

    def configs(self) -> list[Config]:
        """Of the runs that made the model, oldest first."""
        held = {name for config in self.configs_in_memory for name in config.tasks}
        paths = stored_configs(self.folder) if self.folder and not held >= set(self.spec.tasks) else []
        return [*(read_draft(path).validate() for path in paths), *self.configs_in_memory]

    def _task(self, name: str) -> TaskConfig:
        tasks = {key: task for config in self.configs() for key, task in config.trained_tasks.items()}
        if name not in tasks:
            raise MinbertError(f'{self.folder} has no {CONFIG_FILE} with the task "{name}".')
        return tasks[name]

    def _check_without_record(self, scored: Scored, on_dev: list[str]) -> None:
        """The score that training recorded is then all that tells whether these are its dev rows."""
        if self.is_without_rows:
            say("An export holds no rows, so it cannot tell whether it trained on some of these.")
        elif not self.record.tasks:
            warn(
                f"This model {NO_RECORD} Its training files cannot be read, so it may have trained on some "
                "of these."
            )
        for name in on_dev:
            found, recorded = scored.scores["tasks"][name], self._recorded("dev", name)
            drifts = [
                abs(x - recorded[key]) for key, x in found.items() if key in recorded and type(x) is float
            ]
            if max(drifts, default=1) > SCORE_DRIFT:
                raise MinbertError(
                    f'This model {NO_RECORD} The files of "{name}" do not give the score that training '
                    "recorded, so they have changed. Name a labelled file in the command."
                )

    def _recorded(self, part: str, name: str) -> dict[str, Any]:
        """One task's entry in a part of the summary. It is empty if there is none."""
        try:
            return dict(read_summary(self.folder)[part]["tasks"][name]) if self.folder else {}
        except (OSError, ValueError, KeyError, TypeError):
            return {}


def _read_quietly(task: TaskConfig, split: str, files: str) -> Examples:
    """The reader's errors quote cells and headers, and this file may not be the model's."""
    try:
        return read_split(task, split)
    except MinbertError:
        paths = [source.path for source in getattr(task, split)]
        if not all(paths):
            raise MinbertError("They were in memory, and not in a file.") from None
        if missing := [path for path in paths if not Path(path).exists()]:
            raise MinbertError(f"{missing[0]} does not exist.") from None
        raise MinbertError(f"{files} no longer reads as the table that it was in training.") from None
