"""The rows that a model learned from and was scored on, as its files have them now."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minbert.config import Source, TaskConfig
from minbert.corpus.corpus import Splits, read_split
from minbert.data.examples import File
from minbert.data.repeats import NO_KEYS, Keys, repeat_keys
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.runtime.console import say, warn
from minbert.store.stored import read_summary
from minbert.workflows.labelled_rows import LabelledRow, labelled_rows

RowsBySplit = dict[str, list[LabelledRow]]


class OldRows(NamedTuple):
    rows: RowsBySplit  # as the files have them, so rows that training held out itself are in "train"
    files: dict[str, list[File]]
    gone: list[str]


def keys_of(rows: Sequence[LabelledRow]) -> Keys:
    return repeat_keys(row.texts for row in rows)


def read_old_rows(known: ModelRows, name: str, task: TaskConfig, given: Sequence[object]) -> OldRows:
    """A file in `given` is read as a new one too, so here it may fail, as when its columns were renamed."""
    old = OldRows({split: [] for split in Splits._fields}, {split: [] for split in Splits._fields}, [])
    for split in Splits._fields:
        for source in getattr(task, split):
            try:
                examples = read_split(task.model_copy(update={split: [source]}), split)
            except MinbertError as error:
                if _exists(source) and not _is_among(source, given):
                    raise MinbertError(
                        f"The rows that the model learned from cannot be read. {error}"
                    ) from error
                old.gone.append(source.path or "a table that was given from Python")
                if split == "test":
                    warn(f"{name}: the new model has no test score, since {old.gone[-1]} cannot be read.")
            else:
                old.rows[split] += labelled_rows(examples, known.spec.kinds[name])
                old.files[split] += examples.files
    return old


def _exists(source: Source) -> bool:
    return bool(source.path) and Path(source.path).exists()


def _is_among(source: Source, given: Sequence[object]) -> bool:
    paths = [Path(path) for path in given if isinstance(path, str | os.PathLike)]
    return any(path.exists() and path.samefile(source.path) for path in paths)


def held_out_keys(known: ModelRows, name: str, old: OldRows) -> Keys:
    """Of the task's dev rows. A task that was cross-validated has none, since it trained on them all."""
    record = known.record.tasks.get(name)
    has_dev = record is not None and record.out_of_fold is None
    scored = np.setdiff1d(record.scored, record.trained) if record and has_dev else NO_KEYS
    return np.union1d(scored, keys_of(old.rows["dev"]))


def require_old_rows(known: ModelRows, name: str, old: OldRows, found: RowsBySplit, *, forget: bool) -> None:
    """The weights cannot stand in for rows that are lost, so learning without them is forgetting them."""
    keys = np.concatenate([keys_of(rows) for rows in found.values()])
    if name in known.record.tasks:
        record = known.record.tasks[name]
        wanted = np.union1d(record.trained, record.scored)
        count, lost = len(wanted), int((~np.isin(wanted, keys)).sum())
    else:
        count = _recorded_count(known, name)
        lost = max(count - len(keys), 0)
    if not lost:
        return
    why = f"{quoted(old.gone)} cannot be read" if old.gone else "its files have changed"
    missing = f"{name}: {lost:,} of the {count:,} rows that the model had are missing, since {why}."
    if not forget:
        raise MinbertError(
            f"{missing} Give those rows too, before the new ones, as in: minbert update MODEL OLD NEW --out "
            "DIR. If they were deleted or reworded on purpose, add --forget."
        )
    say(f"{missing} The new model forgets them.")


def _recorded_count(known: ModelRows, name: str) -> int:
    """All that a model of format 1 knows, once its files are gone."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if known.folder:
            return int(read_summary(known.folder)["audit"]["tasks"][name]["rows"]["train"])
    return 0
