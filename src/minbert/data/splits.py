"""Which rows are held out. That follows from their content, so sorting or editing a file moves few of them.

A group of rows falls on one side in every task. Classes take their turn from the rarest up (Sechidis et al.
2011), so that each is on both sides.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.data.groups import groups_of
from minbert.data.near_copies import Numbers
from minbert.data.repeats import Keys

Classes = Sequence[Sequence[Iterable[Hashable]]]  # of each row of each task
Stratum = tuple[int, Hashable]  # a task, and one of its classes or None
NO_FOLD = -1  # always trained on
FEWEST_FAIR_ROWS = 20


def fair_rows(rows: Examples) -> NDArray[np.bool_]:
    """Those that a score may rest on. With too few fair ones, the hard ones have to do."""
    return rows.is_fair if rows.is_fair.sum() >= FEWEST_FAIR_ROWS else np.ones(len(rows), bool)


class Splitter:
    def __init__(
        self,
        tasks: Sequence[Examples],
        classes: Classes,
        seed: int,
        barred: Keys,
        groups: Sequence[Numbers] = (),
    ) -> None:
        """A group is never held out if it has a key in `barred`, or if all its rows were chosen as hard."""
        self.groups = groups or groups_of(tasks)
        self.sizes: Counter[Stratum] = Counter()
        self.strata_of: dict[int, list[Stratum]] = defaultdict(list)  # a group's, once for each of its rows
        self.queues: dict[Stratum, list[int]] = defaultdict(list)  # the groups that may be held out, in order
        group, keys = np.concatenate(self.groups), np.concatenate([task.keys for task in tasks])
        is_fair = np.concatenate([fair_rows(task) for task in tasks])
        is_barred = (np.isin(group, group[np.isin(keys, barred)]) | ~is_fair).tolist()
        strata = [
            [(task, c) for c in row] or [(task, None)] for task, rows in enumerate(classes) for row in rows
        ]
        for row in np.argsort(_shuffled(keys, seed), kind="stable").tolist():
            number = group.item(row)
            self.strata_of[number] += strata[row]
            for stratum in strata[row]:
                self.sizes[stratum] += 1
                if not is_barred[row]:
                    self.queues[stratum].append(number)

    def _rarest_first(self) -> list[Stratum]:
        return sorted(self.queues, key=lambda stratum: (self.sizes[stratum], str(stratum)))

    def hold_out(self, shares: Sequence[float]) -> list[NDArray[np.bool_]]:
        """A mask for each task. A class gives its share, at least one row, and never more than half."""
        taken: Counter[Stratum] = Counter()
        chosen: set[int] = set()
        for stratum in self._rarest_first():
            task, name = stratum
            fewest = 2 if name is None else 1  # a correlation takes two rows
            wanted = max(fewest, round(shares[task] * self.sizes[stratum]))
            for group in self.queues[stratum]:
                if taken[stratum] >= wanted:
                    break
                rows = Counter(self.strata_of[group])
                fits = all(taken[each] + count <= self.sizes[each] // 2 for each, count in rows.items())
                if fits and group not in chosen:
                    chosen.add(group)
                    taken += rows
        return [np.isin(groups, list(chosen)) for groups in self.groups]

    def folds(self, count: int) -> list[NDArray[np.int64]]:
        """Each row's fold. A group goes where its class is scarcest, and among those to the smallest."""
        filled: list[Counter[Stratum]] = [Counter() for _ in range(count)]
        totals = [0] * count
        fold_of: dict[int, int] = {}
        for stratum in self._rarest_first():
            for group in self.queues[stratum]:
                if group not in fold_of:
                    fold = min(range(count), key=lambda each: (filled[each][stratum], totals[each]))
                    fold_of[group] = fold
                    filled[fold].update(self.strata_of[group])
                    totals[fold] += len(self.strata_of[group])
        return [np.array([fold_of.get(g, NO_FOLD) for g in task.tolist()], np.int64) for task in self.groups]


def _shuffled(keys: Keys, seed: int) -> NDArray[np.uint64]:
    """Numbers that put the keys in another order for each seed."""
    mask, factor = np.random.SeedSequence(seed).generate_state(2, np.uint64)
    return (keys.view(np.uint64) ^ mask) * (factor | np.uint64(1))
