"""All the data of a run: read, split, and guarded against leaks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.config import Config, Source, TaskConfig
from minbert.config.layout import LAYOUT_KEYS
from minbert.config.schema import CONTEXT_KEYS
from minbert.corpus.leaks import Leak, LeakGuard
from minbert.data import positional_split
from minbert.data.examples import Examples
from minbert.data.groups import groups_of
from minbert.data.repeats import NO_KEYS, Keys
from minbert.data.splits import NO_FOLD, Classes, Splitter, fair_rows
from minbert.errors import MinbertError
from minbert.tasks import KINDS, AnyKind, check_kind
from minbert.tasks.extras import NO_EXTRAS, Extras
from minbert.worksheet.labelled import read_labelled

HELD_OUT_SHARE = 0.1
OWN_DEV_ROWS = 2_000
TUNING_ROWS = 4_000
FEWEST_ROWS_TO_TUNE = 500  # with fewer, the rows are worth more in training
FEW_ROWS = 2_000  # of a task. Up to here a tenth is too few to score on, and too many to do without.
FOLDS = 5
FEWEST_UNSEEN_ROWS = 10

Folds = dict[str, NDArray[np.int64]]  # for each task, each training row's fold
Groups = Mapping[str, NDArray[np.int64]]  # and its group, whose number means the same in every task


@dataclass(frozen=True)
class TaskData:
    config: TaskConfig
    kind: AnyKind
    train: Examples  # empty for a task that has only descriptions
    dev: Examples  # empty for a task that is cross-validated
    test: Examples
    tuning: Examples  # training rows kept back for `Kind.tuned`
    extras: Extras = NO_EXTRAS

    @property
    def needs_every_fold(self) -> bool:
        """Thresholds need all the rows that they can get, from the kind of model that they are for."""
        return self.kind.tunes or self.config.target_precision is not None

    def with_train(self, rows: NDArray[np.bool_ | np.int64]) -> "TaskData":
        return replace(self, train=self.train.take(rows))


@dataclass(frozen=True)
class Corpus:
    tasks: dict[str, TaskData]
    leaks: list[Leak]  # dropped from training, unless train.keep_leaks
    folds: Folds = field(default_factory=dict)  # empty unless the run is cross-validated
    near_copies: bool = True  # train.near_copies

    @cached_property
    def groups(self) -> Groups:
        """Of the labelled tasks. The rows of a group are left out together."""
        tasks = self.labelled
        rows = _comparable([task.config for task in tasks.values()], [task.train for task in tasks.values()])
        return dict(zip(tasks, groups_of(rows, self.near_copies), strict=True)) if tasks else {}

    @property
    def labelled(self) -> dict[str, TaskData]:
        return {name: task for name, task in self.tasks.items() if task.train}

    @property
    def cross_validated(self) -> list[str]:
        """The tasks that are scored out of fold."""
        return [name for name in self.folds if not self.tasks[name].dev]

    def is_scored(self, name: str) -> NDArray[np.bool_]:
        """Of a task's training rows. A hard row is held out with its group, but no score rests on it."""
        return (self.folds[name] != NO_FOLD) & fair_rows(self.tasks[name].train)

    @property
    def is_small(self) -> bool:
        return all(len(task.train) <= FEW_ROWS for task in self.tasks.values())


def sources_of(task: TaskConfig, split: str) -> list[Source]:
    """A split's files, each with what it leaves unset taken from the task."""
    keys = ("text", "label", "extra_columns", "sheet", "header", "encoding", *CONTEXT_KEYS, *LAYOUT_KEYS)
    files: list[Source] = getattr(task, split)
    return [f.model_copy(update={k: getattr(task, k) for k in keys if getattr(f, k) is None}) for f in files]


def read_split(task: TaskConfig, split: str) -> Examples:
    needs = {"need_labels": split != "test", "need_context": split == "train"}
    return read_labelled(sources_of(task, split), KINDS[task.kind], task.label_separator, **needs)


class Splits(NamedTuple):
    """One task's labelled rows."""

    train: Examples
    dev: Examples
    test: Examples


def read_corpus(config: Config, seen: Keys = NO_KEYS, rows: Mapping[str, Splits] = {}) -> Corpus:
    """A task in `rows` takes those, and its files are not read.

    `seen` has the rows that the encoder was trained on. Others are held out, if there are enough.
    """
    for name, task in config.tasks.items():
        check_kind(name, task)
    if not _are_unrelated(config):
        return _read_together(config, seen, rows)
    alone = config.with_train(only=[])
    parts = [
        _read_together(alone.model_copy(update={"tasks": {name: task}}), seen, rows)
        for name, task in config.trained_tasks.items()
    ]
    return Corpus(
        {name: task for part in parts for name, task in part.tasks.items()},
        [leak for part in parts for leak in part.leaks],
        {name: folds for part in parts for name, folds in part.folds.items()},
        config.train.near_copies,
    )


def _are_unrelated(config: Config) -> bool:
    """Default heads on a frozen encoder share nothing, so no task's rows bear on another's split."""
    heads = (
        task.head.traits.reads_layers or "head" not in task.model_fields_set for task in config.tasks.values()
    )
    return config.train.tune == "heads" and any(heads)


def _read_together(config: Config, seen: Keys, rows: Mapping[str, Splits]) -> Corpus:
    train, dev, test = (
        {
            name: getattr(rows[name], split) if name in rows else read_split(task, split)
            for name, task in config.tasks.items()
        }
        for split in Splits._fields
    )
    without_dev = [name for name in config.tasks if train[name] and not dev[name]]
    fold_count = _fold_count(config, train, without_dev)
    own_splits = without_dev if fold_count == 1 else []
    dev |= _split_off(config, train, own_splits, OWN_DEV_ROWS, seen, config.train.dev_share)
    guard = LeakGuard(train, dev, test, own_splits, config.train.near_copies)
    leaks = [leak for name in config.trained_tasks for leak in guard.leaks(name)]
    if not config.train.keep_leaks:
        train = {name: guard.without_leaks(name) for name in train}
    kinds = {name: _learn(name, task, train[name]) for name, task in config.tasks.items()}
    if unscored := [name for name in own_splits if not dev[name]]:
        raise _too_few_rows(unscored[0])
    tunable = [name for name, kind in kinds.items() if kind.tunes and len(train[name]) >= FEWEST_ROWS_TO_TUNE]
    tuning = _split_off(config, train, tunable if fold_count == 1 else [], TUNING_ROWS, seen)
    tasks = {
        name: _with_extras(
            TaskData(
                task,
                kinds[name],
                train[name],
                dev[name],
                test[name],
                tuning.get(name, dev[name].take(NO_KEYS)),
            )
        )
        for name, task in config.trained_tasks.items()
    }
    corpus = Corpus(tasks, leaks, near_copies=config.train.near_copies)
    if fold_count == 1 or not corpus.labelled:
        return corpus
    folds = assign_folds(corpus.labelled, fold_count, config.train.seed_of_splits, seen, corpus.groups)
    if unscored := [name for name in folds if not _can_be_cross_validated(tasks[name], folds[name])]:
        raise _too_few_rows(unscored[0])
    corpus.folds.update(folds)
    return corpus


def _with_extras(task: TaskData) -> TaskData:
    extras = Extras.learn(task.config, task.train)
    for rows in (task.dev, task.test, task.tuning):
        extras.require_numbers(rows.texts, rows.place)
    return replace(task, extras=extras)


def assign_folds(
    tasks: Mapping[str, TaskData], count: int, seed: int, seen: Keys, groups: Groups | None = None
) -> Folds:
    rows = _comparable([task.config for task in tasks.values()], [task.train for task in tasks.values()])
    classes = _classes([task.config for task in tasks.values()], rows)
    splitter = Splitter(
        rows, classes, seed, _barred(rows, seen), [groups[n] for n in tasks] if groups else ()
    )
    return dict(zip(tasks, splitter.folds(count), strict=True))


def _fold_count(config: Config, train: Mapping[str, Examples], without_dev: Sequence[str]) -> int:
    """A run of a given length is not repeated for each fold, unless `folds` asks for that."""
    settings = config.train
    if settings.folds:
        return settings.folds
    if settings.has_length or settings.dev_share or settings.split == "position" or not without_dev:
        return 1
    if settings.time and settings.tune == "encoder":
        return 1
    return FOLDS if all(len(rows) <= FEW_ROWS for rows in train.values()) else 1


def _can_be_cross_validated(task: TaskData, folds: NDArray[np.int64]) -> bool:
    """If no class has a second text, every held-out row is of a class that its fold never saw."""
    texts_by_label: dict[object, set[int]] = {}
    for label, key in zip(task.train.labels, task.train.keys.tolist(), strict=True):
        for name in task.kind.classes_of(label) or [None]:
            texts_by_label.setdefault(name, set()).add(key)
    has_second_text = any(len(keys) > 1 for keys in texts_by_label.values())
    return len(np.unique(folds)) > 1 and (has_second_text or task.kind.has_words(task.config))


def _too_few_rows(name: str) -> MinbertError:
    return MinbertError(
        f'The task "{name}" has too few different rows of each class to set any aside for dev. '
        "Copies of a text, and rows of one group, count as one. Check that its label and group columns are "
        "right, add rows, or give a dev file."
    )


def _learn(name: str, task: TaskConfig, train: Examples) -> AnyKind:
    if task.train and not train:
        raise MinbertError(
            f'Every training row of the task "{name}" repeats a dev or test row, so none is left. '
            "Give dev and test files of their own, or set train.keep_leaks = true."
        )
    kind = KINDS[task.kind].learn(task, train)
    if task.class_weights:  # a misspelt class shows now, not after a download
        kind.class_weights(task, kind.targets(train.labels))
    return kind


def _split_off(
    config: Config,
    train: dict[str, Examples],
    names: list[str],
    most: int,
    seen: Keys,
    share: float | None = None,
) -> dict[str, Examples]:
    """Move rows out of `train`: `share` of them, or else a tenth up to `most`."""
    if not names:
        return {}
    tasks, seed = [config.tasks[name] for name in names], config.train.seed_of_splits
    rows = _comparable(tasks, [train[name] for name in names])
    classes = _classes(tasks, rows)
    if config.train.split == "position":
        masks = positional_split.hold_out(rows, classes, most=most, seed=seed)
    else:
        shares = [share or min(HELD_OUT_SHARE, most / len(examples)) for examples in rows]
        groups = groups_of(rows, config.train.near_copies)
        masks = Splitter(rows, classes, seed, _barred(rows, seen), groups).hold_out(shares)
    taken = {}
    for name, mask in zip(names, masks, strict=True):
        taken[name], train[name] = train[name].take(mask), train[name].take(~mask)
    return taken


def _comparable(tasks: Sequence[TaskConfig], rows: list[Examples]) -> list[Examples]:
    """Tasks with different extra columns are split by their texts, so that a row is held out of them all."""
    if len({tuple(task.extra_columns) for task in tasks}) == 1:
        return rows
    return [replace(examples, texts=list(map(tuple, examples.texts))) for examples in rows]


def _classes(tasks: Sequence[TaskConfig], rows: Sequence[Examples]) -> Classes:
    return [
        list(map(cache(KINDS[task.kind].classes_of), examples.labels))
        for task, examples in zip(tasks, rows, strict=True)
    ]


def _barred(rows: Sequence[Examples], seen: Keys) -> Keys:
    """With too few others left, seen rows are held out after all, and scoring says how many."""
    enough = all((~np.isin(examples.keys, seen)).sum() >= FEWEST_UNSEEN_ROWS for examples in rows)
    return seen if enough else NO_KEYS
