"""The rows that a model learned from and was scored on, as its files have them now."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from minbert.config import Source, TaskConfig
from minbert.corpus.corpus import read_split
from minbert.data.examples import Examples
from minbert.data.repeats import NO_KEYS, Keys
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.runtime.console import warn
from minbert.store.stored import read_summary
from minbert.tasks.renames import in_own_words

NO_ROWS = Examples([], [], [], np.empty((0, 2), np.int64))
LEAST_SHARE_FOUND = 0.5  # with fewer of its rows, the new model would be another model and no update


class Splits(NamedTuple):
    train: Examples
    dev: Examples
    test: Examples


class OldRows(NamedTuple):
    splits: Splits  # as the files have them, so rows that training held out itself are in `train`
    gone: list[str]


def read_old_rows(known: ModelRows, name: str, task: TaskConfig, given: Sequence[object]) -> OldRows:
    """A file in `given` is read as a new one too, so here it may fail, as when its columns were renamed."""
    kind, gone, splits = known.spec.kinds[name], [], []
    for split in Splits._fields:
        rows = NO_ROWS
        for source in getattr(task, split):
            try:
                rows = rows.followed_by(read_split(task.model_copy(update={split: [source]}), split))
            except MinbertError as error:
                if _exists(source) and not _is_among(source, given):
                    raise MinbertError(
                        f"The rows that the model learned from cannot be read. {error}"
                    ) from error
                gone.append(source.path or "a table that was given from Python")
                if split == "test":
                    warn(f"{name}: the new model has no test score, since {gone[-1]} cannot be read.")
        splits.append(replace(rows, labels=[in_own_words(kind, label) for label in rows.labels]))
    return OldRows(Splits(*splits), gone)


def _exists(source: Source) -> bool:
    return bool(source.path) and Path(source.path).exists()


def _is_among(source: Source, given: Sequence[object]) -> bool:
    paths = [Path(own) for own in given if isinstance(own, str | os.PathLike)]
    return any(path.exists() and path.samefile(source.path) for path in paths)


def held_out_keys(known: ModelRows, name: str, old: OldRows) -> Keys:
    """Of the task's dev rows. A task that was cross-validated has none, since it trained on them all."""
    own = known.record.tasks.get(name)
    scored = NO_KEYS if own is None or own.out_of_fold is not None else np.setdiff1d(own.scored, own.trained)
    return np.union1d(scored, old.splits.dev.keys)


def require_old_rows(known: ModelRows, name: str, old: OldRows, found: Splits) -> None:
    """The weights cannot stand in for rows that are lost, so learning without them is forgetting them."""
    keys = np.concatenate([rows.keys for rows in found])
    if name in known.record.tasks:
        own = known.record.tasks[name]
        wanted = np.union1d(own.trained, own.scored)
        count, lost = len(wanted), int((~np.isin(wanted, keys)).sum())
    else:
        count = _recorded_count(known, name)
        lost = max(count - len(keys), 0)
    if not lost:
        return
    why = f"{quoted(old.gone)} cannot be read" if old.gone else "its files have changed"
    missing = f"{lost:,} of the {count:,} rows that the model had are missing, since {why}"
    if lost > (1 - LEAST_SHARE_FOUND) * count:
        raise MinbertError(
            f"{name}: {missing}. Give those rows too, before the new ones, as in: "
            "minbert update MODEL OLD NEW --out DIR. To start afresh without them, run: minbert init NEW"
        )
    warn(f"{name}: {missing}. The new model does not learn from them.")


def _recorded_count(known: ModelRows, name: str) -> int:
    """All that a model of format 1 knows, once its files are gone."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if known.folder:
            return int(read_summary(known.folder)["audit"]["tasks"][name]["rows"]["train"])
    return 0
