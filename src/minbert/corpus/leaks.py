"""The leak guard: no training row may repeat a dev or test row, of any task."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from minbert.data.examples import Examples
from minbert.data.repeats import NO_KEYS, Keys, repeat_keys


@dataclass(frozen=True)
class Leak:
    """Rows of one training file that repeat rows of one dev or test file."""

    task: str
    file: str
    lines: list[int]
    repeated_file: str  # for a split of our own, "the dev split of FILE"
    repeated_rows: int


def held_out_keys(
    dev: Mapping[str, Examples], test: Mapping[str, Examples], own_splits: Collection[str]
) -> dict[str, Keys]:
    """The key of every dev and test row, by file. Rows without a label count too."""
    files: dict[str, set[tuple[int, int]]] = {}  # with lines, so that a row of two tasks counts once
    for split in (dev, test):
        for name, examples in split.items():
            is_own = split is dev and name in own_splits
            for (number, line), key in zip(examples.origins.tolist(), examples.keys.tolist(), strict=True):
                table = examples.files[number].table.name
                files.setdefault(f"the dev split of {table}" if is_own else table, set()).add((line, key))
            for file in () if is_own else examples.files:
                unlabelled = zip(
                    file.unlabelled_lines, repeat_keys(file.unlabelled_texts).tolist(), strict=True
                )
                files.setdefault(file.table.name, set()).update(unlabelled)
    return {file: np.array([key for _, key in rows], np.int64) for file, rows in files.items()}


def find_leaks(task: str, train: Examples, held_out: Mapping[str, Keys]) -> list[Leak]:
    leaks = []
    for other, other_keys in held_out.items():
        repeats = np.isin(train.keys, other_keys)
        for number, file in enumerate(train.files):
            here = repeats & (train.origins[:, 0] == number)
            if here.any():
                repeated = int(np.isin(other_keys, train.keys[here]).sum())
                leaks.append(Leak(task, file.table.name, train.origins[here, 1].tolist(), other, repeated))
    return leaks


def without_leaks(train: Examples, held_out: Mapping[str, Keys]) -> Examples:
    leaked = np.isin(train.keys, np.concatenate([NO_KEYS, *held_out.values()]))
    return train.take(~leaked) if leaked.any() else train
