"""The leak guard: no training row may be a copy of a dev or test row, of any task."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from minbert.data.examples import Examples
from minbert.data.groups import copies_of, recurring_rows
from minbert.data.inputs import Texts
from minbert.data.repeats import NO_KEYS, Keys, repeat_keys

Rows = Mapping[str, Examples]  # by task
HeldOut = dict[
    str, dict[tuple[int, int], Texts]
]  # by file, then line and key: a row of two tasks counts once


@dataclass(frozen=True)
class Leak:
    """Rows of one training file that repeat rows of one dev or test file."""

    task: str
    file: str
    lines: list[int]
    repeated_file: str  # for a split of our own, "the dev split of FILE"
    repeated_rows: int


class LeakGuard:
    def __init__(
        self, train: Rows, dev: Rows, test: Rows, own_splits: Collection[str], near_copies: bool
    ) -> None:
        """With `near_copies` those leak too, but a text that is sure to come again does not."""
        self.train = train
        has_files = any(rows.files for rows in test.values()) or any(
            rows.files for name, rows in dev.items() if name not in own_splits
        )
        # Splits of our own have already put each row's copies where they belong.
        held_out = _held_out_rows(dev, test, own_splits) if has_files or not near_copies else {}
        # Numbers that a row shares with its copies, for each task's training rows and each held-out file.
        self.trained = {name: rows.keys for name, rows in train.items()}
        self.held_out = {
            file: np.array([key for _, key in rows], np.int64) for file, rows in held_out.items()
        }
        if near_copies and held_out:
            texts = [row for rows in train.values() for row in rows.texts]
            self._join_near_copies(texts + [row for rows in held_out.values() for row in rows.values()])

    def _join_near_copies(self, texts: list[Texts]) -> None:
        keys = [*self.trained.values(), *self.held_out.values()]
        parts = iter(np.split(copies_of(texts, np.concatenate(keys)), np.cumsum(list(map(len, keys)))))
        self.trained = {name: next(parts) for name in self.trained}
        trained = _together(self.trained.values())
        recurring = trained[recurring_rows(list(self.train.values()), trained)]
        self.held_out = {
            file: copies[~np.isin(copies, recurring)]
            for file, copies in zip(self.held_out, parts, strict=False)
        }

    def leaks(self, task: str) -> Iterator[Leak]:
        train, copies = self.train[task], self.trained[task]
        for other, other_copies in self.held_out.items():
            repeats = np.isin(copies, other_copies)
            for number, file in enumerate(train.files):
                here = repeats & (train.origins[:, 0] == number)
                if here.any():
                    repeated = int(np.isin(other_copies, copies[here]).sum())
                    yield Leak(task, file.table.name, train.origins[here, 1].tolist(), other, repeated)

    def without_leaks(self, task: str) -> Examples:
        leaked = np.isin(self.trained[task], _together(self.held_out.values()))
        return self.train[task].take(~leaked) if leaked.any() else self.train[task]


def _together(parts: Iterable[Keys]) -> Keys:
    return np.concatenate([NO_KEYS, *parts])


def _held_out_rows(dev: Rows, test: Rows, own_splits: Collection[str]) -> HeldOut:
    """Every dev and test row. Rows without a label count too."""
    files: HeldOut = {}
    for split in (dev, test):
        for name, examples in split.items():
            is_own = split is dev and name in own_splits
            rows = zip(examples.origins.tolist(), examples.keys.tolist(), examples.texts, strict=True)
            for (number, line), key, texts in rows:
                table = examples.files[number].table.name
                files.setdefault(f"the dev split of {table}" if is_own else table, {})[line, key] = texts
            for file in () if is_own else examples.files:
                places = zip(file.unlabelled_lines, repeat_keys(file.unlabelled_texts).tolist(), strict=True)
                files.setdefault(file.table.name, {}).update(zip(places, file.unlabelled_texts, strict=True))
    return files
