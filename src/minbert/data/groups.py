"""Rows that are not independent of each other, and so are held out together and count once.

They are the same row of a table in several tasks, copies of a text, and rows with one value in `group`.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.data.inputs import Texts
from minbert.data.near_copies import Numbers, copy_numbers, numbered
from minbert.data.repeats import Keys, repeat_keys
from minbert.tables.table import name_key

# A text is sure to come again if it has this many rows, and either stands out from the other texts by this
# factor or fills this share of the table. A table in which every text was sent a few times has none.
FEWEST_RECURRING, STANDS_OUT, RECURRING_SHARE = 10, 5, 0.1
MOST_UNLABELLED = 10_000  # rows that are looked at for such texts
LARGEST_SHARE = 0.2  # of the rows, that shared texts may join into one group out of several of the user's


def copies_of(texts: Sequence[Texts], keys: Keys) -> Numbers:
    """A number for each row, which its repeats and near-copies share."""
    return _joined([copy_numbers(texts), keys])


def is_recurring(copies: Numbers) -> NDArray[np.bool_]:
    """Whether each row's text is so common, as "No comment" is, that later rows are sure to have it too."""
    _, places, sizes = np.unique(copies, return_inverse=True, return_counts=True)
    return _stand_out(sizes)[places]


def _stand_out(sizes: Numbers) -> NDArray[np.bool_]:
    usual = np.quantile(sizes, 0.95, method="lower") if len(sizes) else 0
    is_common = (sizes >= STANDS_OUT * usual) | (sizes > RECURRING_SHARE * sizes.sum())
    return is_common & (sizes >= FEWEST_RECURRING)


def recurring_rows(tasks: Sequence[Examples], copies: Numbers) -> NDArray[np.bool_]:
    """As `is_recurring`, for the tasks' rows in turn. The unlabelled rows of their files are evidence too."""
    firsts = copies[
        np.unique(_row_numbers(tasks), return_index=True)[1]
    ]  # a row of several tasks counts once
    keys = np.concatenate([task.keys for task in tasks])
    common = [row for task in tasks for file in task.files for row in _common(file.unlabelled_texts)]
    return np.isin(
        copies, np.union1d(firsts[is_recurring(firsts)], copies[np.isin(keys, repeat_keys(common))])
    )


def _common(texts: Sequence[Texts]) -> list[Texts]:
    counts = Counter(texts[:: len(texts) // MOST_UNLABELLED + 1])
    sizes = np.fromiter(counts.values(), np.int64)
    return list(compress(counts, _stand_out(sizes)))


def groups_of(tasks: Sequence[Examples], near_copies: bool = True) -> list[Numbers]:
    """Each row's group, numbered in the order of the rows. Without `near_copies`, only repeats are copies.

    With it, the rows of a recurring text stay apart: the model will have seen that text whenever it meets it.
    """
    rows = _row_numbers(tasks)
    copies = np.concatenate([task.keys for task in tasks])
    alone = -1 - rows  # labels that join a row to no other
    if near_copies:
        copies = copies_of([texts for task in tasks for texts in task.texts], copies)
        copies = np.where(recurring_rows(tasks, copies), alone, copies)
    names = [name_key(cell) if cell is not None else "" for task in tasks for cell in task.context("group")]
    has_name = np.array([bool(name) for name in names], bool)
    named = np.where(has_name, numbered(names), alone)
    groups = _joined([rows, copies, named])
    if has_name.any() and np.bincount(groups).max() > LARGEST_SHARE * len(groups):
        groups = _joined([rows, np.where(has_name, alone, copies), named])
    return np.split(groups, np.cumsum([len(task) for task in tasks])[:-1])


def _row_numbers(tasks: Sequence[Examples]) -> Numbers:
    tables: dict[object, int] = {}
    return np.unique(np.concatenate([task.row_ids(tables) for task in tasks]), return_inverse=True)[1]


def _joined(labellings: Sequence[Numbers]) -> Numbers:
    """Rows get one number if any of these gives them one label. Numbers follow the first one's labels."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and most commands never split

    nodes, count = [], 0
    for labels in labellings:
        different, places = np.unique(labels, return_inverse=True)
        nodes.append(places + count)
        count += len(different)
    starts, ends = np.tile(nodes[0], len(nodes) - 1), np.concatenate(nodes[1:])
    links = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1][nodes[0]].astype(np.int64)
