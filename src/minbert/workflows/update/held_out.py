"""Held-out rows stay held out, and rows keep their folds, so that two models compare row by row."""

from dataclasses import replace

import numpy as np

from minbert.config.schema import SEED
from minbert.corpus.corpus import HELD_OUT_SHARE, Corpus
from minbert.data.repeats import NO_KEYS, Keys
from minbert.data.splits import NO_FOLD, Splitter
from minbert.store.rows import RowRecord
from minbert.workflows.update.classes import ClassChanges
from minbert.workflows.update.kept_tables import as_examples
from minbert.workflows.update.old_rows import RowsBySplit, keys_of


def with_dev_rows(rows: RowsBySplit, held_out: Keys, classes: ClassChanges) -> RowsBySplit:
    rows = _moved_to_dev(rows, held_out)
    return _moved_to_dev(rows, _some_of_each_new_class(rows, classes))


def _moved_to_dev(rows: RowsBySplit, keys: Keys) -> RowsBySplit:
    pairs = list(zip(rows["train"], np.isin(keys_of(rows["train"]), keys), strict=True))
    in_dev = {row.texts for row in rows["dev"]}
    moved = [row for row, is_moved in pairs if is_moved and row.texts not in in_dev]
    return rows | {"train": [row for row, is_moved in pairs if not is_moved], "dev": [*rows["dev"], *moved]}


def _some_of_each_new_class(rows: RowsBySplit, classes: ClassChanges) -> Keys:
    """Or it would have no score. All other new rows are learned from, since people chose them for that."""
    unscored = classes.added_by(rows["train"]).keys() - classes.added_by(rows["dev"]).keys()
    strata = [[key for key in classes.kind.classes_of(row.label) if key in unscored] for row in rows["train"]]
    examples = as_examples([row for row, keys in zip(rows["train"], strata, strict=True) if keys])
    if not examples:
        return NO_KEYS
    (mask,) = Splitter([examples], [list(filter(None, strata))], SEED, NO_KEYS).hold_out([HELD_OUT_SHARE])
    return examples.keys[mask]


def in_their_old_folds(corpus: Corpus, record: RowRecord) -> Corpus:
    """Otherwise out-of-fold answers would change by the luck of the folds, as much as by the new labels."""
    old_folds: dict[int, list[int]] = {}  # of each row with a key, since a recurring text is in several folds
    for task in record.tasks.values():
        if task.folds is not None:
            for key, fold in zip(task.scored.tolist(), task.folds.tolist(), strict=True):
                old_folds.setdefault(key, []).append(fold)
    last = max((folds.max() for folds in corpus.folds.values()), default=NO_FOLD)
    if max(map(max, old_folds.values()), default=None) != last:
        return corpus
    fold_of: dict[int, int] = {}  # by group, so that a new near-copy joins the old row
    for name in corpus.folds:
        for key, group in zip(
            corpus.tasks[name].train.keys.tolist(), corpus.groups[name].tolist(), strict=True
        ):
            if old_folds.get(key):
                fold_of.setdefault(group, old_folds[key].pop(0))
    folds = {}
    for name, drawn in corpus.folds.items():
        pairs = zip(corpus.groups[name].tolist(), drawn.tolist(), strict=True)
        folds[name] = np.array(
            [fold if fold == NO_FOLD else fold_of.get(group, fold) for group, fold in pairs]
        )
    return replace(corpus, folds=folds)
