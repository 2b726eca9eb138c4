"""Rows that say the same thing: the leak guard, and splits that keep repeats on one side."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples, Texts


class _WithoutPunctuation(dict[int, int | None]):
    """A table for `str.translate`. Symbols stay, since "C++" is not "C" and an emoji can be a whole text."""

    def __missing__(self, code: int) -> int | None:
        character = chr(code)
        dropped = unicodedata.category(character)[0] in "PZC" or character == "`"  # `` is a quote in SST
        self[code] = None if dropped else code
        return self[code]


_BARE = _WithoutPunctuation()


def _bare(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(_BARE) or "".join(text.split())


def repeat_keys(rows: Iterable[Texts], *, ordered: bool = False) -> NDArray[np.int64]:
    """Equal for rows that differ only in case, spacing, punctuation or, unless `ordered`, a pair's order.

    They are Python's own hashes, so they mean nothing in another process.
    """
    arrange = list if ordered else sorted
    return np.fromiter((hash(tuple(arrange(map(_bare, texts)))) for texts in rows), np.int64)


def set_aside(
    tasks: Sequence[Examples], classes: Sequence[Sequence[Iterable[Hashable]]], *, most: int, seed: int
) -> list[NDArray[np.bool_]]:
    """Choose a tenth of the rows, up to `most`, for tasks that share tables: a mask for each.

    A table's row and all its repeats fall on one side in every task. `classes` gives each task's rows'
    classes, and no class loses more than half of its rows.
    """
    groups = _groups(tasks)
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


def _groups(tasks: Sequence[Examples]) -> list[NDArray[np.int64]]:
    """Each row's group: rows are joined by being the same row of a table, or repeats of each other."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and most commands never split

    tables: dict[object, int] = {}
    rows = np.unique(np.concatenate([task.row_ids(tables) for task in tasks]), return_inverse=True)[1]
    keys = np.unique(np.concatenate([repeat_keys(task.texts) for task in tasks]), return_inverse=True)[1]
    keys += rows.max() + 1  # rows come first, so that the groups' numbers do not depend on the hashes
    links = coo_array((np.ones(len(rows), bool), (rows, keys)), shape=(keys.max() + 1,) * 2)
    group = csgraph.connected_components(links, directed=False)[1][rows]
    return np.split(group, np.cumsum([len(task) for task in tasks])[:-1])
