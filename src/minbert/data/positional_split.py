"""`split = "position"`: how release 1.0.0 held rows out. Its models and configs need exactly these rows."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.data.groups import groups_of
from minbert.data.splits import Classes


def hold_out(tasks: Sequence[Examples], classes: Classes, *, most: int, seed: int) -> list[NDArray[np.bool_]]:
    """A mask for each task. Tasks that share a table are split together."""
    circles: list[tuple[set[object], list[int]]] = []
    for number, task in enumerate(tasks):
        tables = {file.identity for file in task.files}
        joined = [circle for circle in circles if circle[0] & tables]
        circles = [circle for circle in circles if circle not in joined]
        members = [member for _, circle in joined for member in circle]
        circles.append((tables.union(*(circle_tables for circle_tables, _ in joined)), [*members, number]))
    masks: dict[int, NDArray[np.bool_]] = {}
    for _, members in circles:
        found = _a_tenth([tasks[i] for i in members], [classes[i] for i in members], most, seed)
        masks.update(zip(members, found, strict=True))
    return [masks[number] for number in range(len(tasks))]


def _a_tenth(tasks: Sequence[Examples], classes: Classes, most: int, seed: int) -> list[NDArray[np.bool_]]:
    """Up to `most` rows of each task. No class loses more than half of its rows."""
    groups = groups_of(tasks, near_copies=False)
    order = np.random.default_rng(seed).permutation(max(int(g.max()) for g in groups) + 1)
    members = [np.argsort(g, kind="stable") for g in groups]
    ranked = [g[rows] for g, rows in zip(groups, members, strict=True)]
    spare = Counter((task, c) for task, rows in enumerate(classes) for row in rows for c in row)
    spare = Counter({key: count // 2 for key, count in spare.items()})
    wanted = np.array([min(most, max(2, len(task) // 10)) for task in tasks])
    room = np.array([len(task) // 2 for task in tasks])
    masks = [np.zeros(len(task), bool) for task in tasks]
    for group in order:
        rows = [
            m[slice(*np.searchsorted(r, [group, group + 1]))] for m, r in zip(members, ranked, strict=True)
        ]
        sizes = np.array([len(part) for part in rows])
        taken = Counter((task, c) for task, part in enumerate(rows) for i in part for c in classes[task][i])
        if not sizes[wanted > 0].any() or (sizes > room).any() or any(spare[c] < n for c, n in taken.items()):
            continue
        spare.subtract(taken)
        wanted, room = wanted - sizes, room - sizes
        for mask, part in zip(masks, rows, strict=True):
            mask[part] = True
        if (wanted <= 0).all():
            break
    return masks
