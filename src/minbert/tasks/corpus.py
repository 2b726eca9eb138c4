"""All the data of a run: read, split, and guarded against leaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import numpy as np

from minbert.config import Config, Source, TaskConfig
from minbert.data.examples import Examples, read_examples
from minbert.data.repeats import repeat_keys, set_aside
from minbert.errors import MinbertError
from minbert.tasks import KINDS, AnyKind

OWN_DEV_ROWS = 2_000
TUNING_ROWS = 4_000
FEWEST_ROWS_TO_TUNE = 500  # with fewer, the rows are worth more in training


@dataclass(frozen=True)
class TaskData:
    config: TaskConfig
    kind: AnyKind
    train: Examples
    dev: Examples
    test: Examples
    tuning: Examples  # training rows kept back for `Kind.tuned`


@dataclass(frozen=True)
class Leak:
    """Rows of one training file that repeat rows of one dev or test file."""

    task: str
    file: str
    lines: list[int]
    repeated_file: str  # for a split of our own, "the dev split of FILE"
    repeated_rows: int


@dataclass(frozen=True)
class Corpus:
    tasks: dict[str, TaskData]
    leaks: list[Leak]  # dropped from training, unless train.keep_leaks


def sources_of(task: TaskConfig, split: str) -> list[Source]:
    """A split's files, each with what it leaves unset taken from the task."""
    keys = ("text", "label", "sheet", "header", "encoding")
    files: list[Source] = getattr(task, split)
    return [f.model_copy(update={k: getattr(task, k) for k in keys if getattr(f, k) is None}) for f in files]


def read_corpus(config: Config) -> Corpus:
    train, dev, test = (
        {name: _read(task, split) for name, task in config.tasks.items()}
        for split in ("train", "dev", "test")
    )
    unsplit = [name for name, task in config.tasks.items() if not task.dev]
    dev |= _split_off(config, train, unsplit, OWN_DEV_ROWS)
    leaks = _guard(config, train, _held_out(dev, test, unsplit))
    kinds = {name: _learn(name, task, train[name]) for name, task in config.tasks.items()}
    for name in unsplit:
        if not dev[name]:
            raise MinbertError(
                f'The task "{name}" has too few different rows of each class to set any aside for dev. '
                "Check that its label column is right, add rows, or give a dev file."
            )
    tunable = [name for name, kind in kinds.items() if kind.tunes and len(train[name]) >= FEWEST_ROWS_TO_TUNE]
    tuning = _split_off(config, train, tunable, TUNING_ROWS)
    nothing = np.arange(0)
    return Corpus(
        {
            name: TaskData(
                task,
                kinds[name],
                train[name],
                dev[name],
                test[name],
                tuning.get(name, dev[name].take(nothing)),
            )
            for name, task in config.trained_tasks.items()
        },
        [leak for leak in leaks if leak.task in config.trained_tasks],
    )


def read_dev(config: Config, names: Sequence[str]) -> dict[str, Examples]:
    """The same dev rows as `read_corpus` gives, reading training files only if they were split."""
    unsplit = [name for name, task in config.tasks.items() if not task.dev]
    train = {name: _read(config.tasks[name], "train") for name in unsplit if set(unsplit) & set(names)}
    own = _split_off(config, train, list(train), OWN_DEV_ROWS)
    return {name: own[name] if name in own else _read(config.tasks[name], "dev") for name in names}


def _read(task: TaskConfig, split: str) -> Examples:
    read_labels = partial(KINDS[task.kind].read_labels, separator=task.label_separator)
    return read_examples(sources_of(task, split), read_labels, need_labels=split != "test")


def _learn(name: str, task: TaskConfig, train: Examples) -> AnyKind:
    if not train:
        raise MinbertError(
            f'Every training row of the task "{name}" repeats a dev or test row, so none is left. '
            "Give dev and test files of their own, or set train.keep_leaks = true."
        )
    kind = KINDS[task.kind].learn(task, train)
    if task.class_weights:  # a misspelt class shows now, not after a download
        kind.class_weights(task, kind.targets(train.labels))
    return kind


def _split_off(
    config: Config, train: dict[str, Examples], names: list[str], most: int
) -> dict[str, Examples]:
    """Move rows out of `train`. Tasks that share a table are split together."""
    circles: list[tuple[set[object], list[str]]] = []
    for name in names:
        tables = {file.identity for file in train[name].files}
        joined = [circle for circle in circles if circle[0] & tables]
        circles = [circle for circle in circles if circle not in joined]
        circles.append((tables.union(*(c[0] for c in joined)), [*chain(*(c[1] for c in joined)), name]))
    taken = {}
    for _, members in circles:
        classes = [list(map(cache(KINDS[config.tasks[n].kind].classes_of), train[n].labels)) for n in members]
        masks = set_aside([train[n] for n in members], classes, most=most, seed=config.train.seed_of_splits)
        for name, mask in zip(members, masks, strict=True):
            taken[name], train[name] = train[name].take(mask), train[name].take(~mask)
    return taken


def _held_out(
    dev: dict[str, Examples], test: dict[str, Examples], unsplit: list[str]
) -> dict[str, dict[object, int]]:
    """The repeat key of every dev and test row, by file. Rows without a label count too."""
    files: dict[str, dict[object, int]] = {}
    for split in (dev, test):
        for name, examples in split.items():
            own = split is dev and name in unsplit
            keys = repeat_keys(examples.texts).tolist()
            for (number, line), key in zip(examples.origins.tolist(), keys, strict=True):
                table = examples.files[number].table.name
                files.setdefault(f"the dev split of {table}" if own else table, {})[line, key] = key
            for file in () if own else examples.files:
                for line, key in zip(file.unlabelled_lines, repeat_keys(file.unlabelled_texts), strict=True):
                    files.setdefault(file.table.name, {})[line, key] = key
    return files


def _guard(config: Config, train: dict[str, Examples], held_out: dict[str, dict[object, int]]) -> list[Leak]:
    leaks = []
    held = {file: np.fromiter(rows.values(), np.int64) for file, rows in held_out.items()}
    for name, examples in train.items():
        keys, leaked = repeat_keys(examples.texts), np.zeros(len(examples), bool)
        for other, other_keys in held.items():
            repeats = np.isin(keys, other_keys)
            for number, file in enumerate(examples.files):
                here = repeats & (examples.origins[:, 0] == number)
                if here.any():
                    lines, repeated = (
                        examples.origins[here, 1].tolist(),
                        np.isin(other_keys, keys[here]).sum(),
                    )
                    leaks.append(Leak(name, file.table.name, lines, other, int(repeated)))
            leaked |= repeats
        if not config.train.keep_leaks and leaked.any():
            train[name] = examples.take(~leaked)
    return leaks
