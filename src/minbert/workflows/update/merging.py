"""One task's old and new rows together: a label replaces the one that it corrects, wherever that row is."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from minbert.config import TaskConfig
from minbert.config.schema import SEED
from minbert.corpus.corpus import HELD_OUT_SHARE
from minbert.data.examples import Examples
from minbert.data.repeats import NO_KEYS, Keys, repeat_keys
from minbert.data.splits import Splitter
from minbert.evaluate.model_rows import ModelRows
from minbert.runtime.console import counted
from minbert.tasks import AnyKind
from minbert.tasks.classes import Classes
from minbert.workflows.update.classes import ClassChanges
from minbert.workflows.update.new_rows import NewRows
from minbert.workflows.update.old_rows import OldRows, Splits, held_out_keys


class Merged(NamedTuple):
    splits: Splits
    added: int
    corrected: int
    outdated: int  # copies in a worksheet of labels that have since been corrected

    def lines(self) -> Iterator[str]:
        yield f"{counted(self.added, 'new row')} and {counted(self.corrected, 'corrected label')}."
        if self.outdated:
            yield (
                f"the model's own label stays for {counted(self.outdated, 'row')} where the worksheet has "
                "another, which it copied from its table and nobody changed."
            )


def merged(
    known: ModelRows,
    name: str,
    task: TaskConfig,
    old: OldRows,
    new: Sequence[NewRows],
    classes: ClassChanges,
    held_out: Keys,
) -> Merged:
    """`held_out` has the dev rows of all tasks, which no task may train on."""
    rules = _Corrections(classes.kind, is_symmetric=task.symmetric)
    splits = Splits(*map(classes.applied_to, old.splits))
    corrected, outdated = NO_KEYS, NO_KEYS
    for table in new:
        rows = classes.applied_to(table.rows)
        is_known = np.isin(rules.keys(rows), np.concatenate(list(map(rules.keys, splits))))
        later, copies = rows.take(~table.is_copy), rows.take(table.is_copy)
        for own in splits:
            corrected = np.union1d(corrected, rules.differing(own, later))
            outdated = np.union1d(outdated, rules.differing(own, copies))
        train, dev, test = (rules.applied(own, later) for own in splits)
        splits = Splits(train.followed_by(rows.take(~is_known)), dev, test)
    record = known.record.tasks.get(name)
    trained = record.trained if record else NO_KEYS
    if len(held_out_keys(known, name, old)):
        # A row that was trained on, although it is in a dev file too, was kept by train.keep_leaks.
        splits = _moved_to_dev(splits, np.setdiff1d(held_out, trained))
        splits = _moved_to_dev(splits, _some_of_each_new_class(splits, classes))
    # A training file that is edited in place is its own old version, so only the record knows what is new.
    before = np.concatenate([trained, record.scored if record else NO_KEYS, held_out, splits.test.keys])
    if classes.kind.tunes and record and record.out_of_fold is None:  # it lacks those kept for thresholds
        before = np.concatenate([before, old.splits.train.keys])
    added = np.setdiff1d(np.concatenate([splits.train.keys, splits.dev.keys]), before)
    return Merged(splits, len(added), len(corrected), len(np.setdiff1d(outdated, corrected)))


class _Corrections(NamedTuple):
    kind: AnyKind
    is_symmetric: bool

    def keys(self, rows: Examples) -> Keys:
        """A pair the other way round is another row, unless the task says that it is not."""
        is_pair = bool(rows) and len(rows.texts[0]) > 1
        return repeat_keys(rows.texts, ordered=True) if is_pair and not self.is_symmetric else rows.keys

    def differing(self, rows: Examples, later: Examples) -> Keys:
        old, new = self._labels(rows), self._labels(later)
        return np.array([key for key in new if key in old and old[key] != new[key]], np.int64)

    def applied(self, rows: Examples, later: Examples) -> Examples:
        keys = self.differing(rows, later)
        return rows.take(~np.isin(self.keys(rows), keys)).followed_by(
            later.take(np.isin(self.keys(later), keys))
        )

    def _labels(self, rows: Examples) -> dict[int, set[Hashable]]:
        labels: dict[int, set[Hashable]] = {}
        for key, label in zip(self.keys(rows).tolist(), rows.labels, strict=True):
            plain = frozenset(self.kind.classes_of(label)) if isinstance(self.kind, Classes) else label
            labels.setdefault(key, set()).add(plain)
        return labels


def _moved_to_dev(splits: Splits, keys: Keys) -> Splits:
    train, dev, test = splits
    is_moved = np.isin(train.keys, keys)
    is_new_to_dev = is_moved & ~np.isin(train.keys, dev.keys)
    return Splits(train.take(~is_moved), dev.followed_by(train.take(is_new_to_dev)), test)


def _some_of_each_new_class(splits: Splits, classes: ClassChanges) -> Keys:
    """Or it would have no score. All other new rows are learned from, since people chose them for that."""
    unscored = classes.added_by(splits.train).keys() - classes.added_by(splits.dev).keys()
    own = [
        [key for key in classes.kind.classes_of(label) if key in unscored] for label in splits.train.labels
    ]
    rows = splits.train.take(np.array(list(map(bool, own)), bool))
    if not rows:
        return NO_KEYS
    (mask,) = Splitter([rows], [list(filter(None, own))], SEED, NO_KEYS).hold_out([HELD_OUT_SHARE])
    return rows.keys[mask]
