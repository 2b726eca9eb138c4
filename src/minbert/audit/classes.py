"""Findings about the classes of a classification or multilabel task."""

from collections import Counter
from collections.abc import Iterator, Sequence

from minbert.audit.finding import Finding, Where, as_given, by_file
from minbert.corpus.corpus import TaskData
from minbert.data.examples import Examples
from minbert.data.layouts.marks import MISSING, mark_of
from minbert.errors import quoted
from minbert.runtime.console import counted
from minbert.tables.cells import excerpt
from minbert.tasks.classes import Classes, spellings_by_class

FEWEST_ROWS_OF_A_CLASS = 10
SKEWED = 10  # the commonest class's rows over the rarest's


def class_findings(task: TaskData) -> Iterator[Finding]:
    if not isinstance(task.kind, Classes):
        return
    yield from _spellings(task, task.kind)
    if task.train:  # a task may have only descriptions of its classes
        for check in (_no_value, _rare, _skewed, _missing_from_train, _missing_from_dev):
            yield from check(task, task.kind)
    yield from _unseen(task, task.kind)


def _rows_of(examples: Examples, kind: Classes, classes: Sequence[int]) -> list[int]:
    wanted = set(classes)
    labels = {x for x in set(examples.labels) if wanted & set(map(kind.index.get, kind.classes_of(x)))}
    return [row for row, label in enumerate(examples.labels) if label in labels]


def _named(kind: Classes, classes: Sequence[int]) -> str:
    return quoted([excerpt(kind.classes[i]) for i in classes], 5)


def _spellings(task: TaskData, kind: Classes) -> Iterator[Finding]:
    splits = as_given(task)
    labels = (label for examples in splits.values() for label in examples.labels)
    typed = (name for label in labels for name in kind.names_in(label))
    mixed: list[Counter[object]] = [Counter(c) for c in spellings_by_class(typed).values() if len(c) > 1]
    if not mixed:
        return
    odd = {name for spellings in mixed for name, _ in spellings.most_common()[1:]}
    examples_of = "; ".join(" and ".join(f'"{excerpt(n)}"' for n in list(each)[:3]) for each in mixed[:3])
    for split, examples in splits.items():
        found = [row for row, label in enumerate(examples.labels) if odd.intersection(kind.names_in(label))]
        for where, rows in by_file(split, examples, found):
            message = f"labels spelt in several ways count as one ({examples_of})."
            yield Finding("note", "spellings", where, len(rows), message, "If they differ, rename one.")


def _no_value(task: TaskData, kind: Classes) -> Iterator[Finding]:
    found = [i for i, name in enumerate(kind.classes) if mark_of(name) in MISSING]
    for where, rows in by_file("train", task.train, _rows_of(task.train, kind, found) if found else []):
        message = f"{_named(kind, found)} is learned as a class, from {counted(len(rows), 'row')}."
        fix = "If it means that a row has no label yet, empty those cells."
        yield Finding("warning", "missing_as_class", where, len(rows), message, fix)


def _rare(task: TaskData, kind: Classes) -> Iterator[Finding]:
    counts = kind.counts(task.train.labels)
    rare = [i for i, count in enumerate(counts) if 0 < count < FEWEST_ROWS_OF_A_CLASS]
    if not rare:
        return
    for where, _ in by_file("train", task.train, _rows_of(task.train, kind, rare)):
        message = (
            f"{counted(len(rare), 'class has', 'classes have')} fewer than {FEWEST_ROWS_OF_A_CLASS} "
            f"training rows: {_named(kind, rare)}."
        )
        fix = "Correct any typing slip; add rows, or merge such classes."
        yield Finding("warning", "rare_class", where, len(rare), message, fix)


def _skewed(task: TaskData, kind: Classes) -> Iterator[Finding]:
    """The default head and tuned thresholds make up for skew."""
    counts = {i: n for i, n in enumerate(kind.counts(task.train.labels)) if n >= FEWEST_ROWS_OF_A_CLASS}
    if not counts or task.config.class_weights or kind.tunes or task.config.head.traits.reads_layers:
        return
    most, least = max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)
    if counts[most] >= SKEWED * counts[least]:
        where = next(by_file("train", task.train, _rows_of(task.train, kind, [least])))[0]
        rarest, commonest = _named(kind, [least]), _named(kind, [most])
        message = f"{rarest} has {counts[least]:,} rows, and {commonest} has {counts[most]:,}."
        fix = 'If rare classes matter as much as common ones, set class_weights = "balanced".'
        yield Finding("warning", "skewed", where, counts[least], message, fix)


def _missing_from_train(task: TaskData, kind: Classes) -> Iterator[Finding]:
    described = [kind.label_of(name) for name in (*task.config.descriptions, *kind.descriptions)]
    if absent := [i for i, count in enumerate(kind.counts([*task.train.labels, *described])) if not count]:
        message = f"no training row has {_named(kind, absent)}, so the model knows at most the name."
        fix = "Add rows or a description, unless the name is mistyped."
        where = Where.of("train", task.train.files[0].table)
        yield Finding("warning", "missing_from_train", where, len(absent), message, fix)


def _missing_from_dev(task: TaskData, kind: Classes) -> Iterator[Finding]:
    if not task.dev:  # cross-validation scores every training row
        return
    train, dev = kind.counts(task.train.labels), kind.counts(task.dev.labels)
    if absent := [i for i, count in enumerate(dev) if train[i] and not count]:
        where = next(by_file("train", task.train, _rows_of(task.train, kind, absent)))[0]
        message = f"no dev row has {_named(kind, absent)}, so the scores say nothing of that."
        fix = "Add such rows to a dev file."
        yield Finding("note", "missing_from_dev", where, len(absent), message, fix)


def _unseen(task: TaskData, kind: Classes) -> Iterator[Finding]:
    for split, examples in (("dev", task.dev), ("test", task.test)):
        for where, rows in by_file(split, examples, kind.unseen(examples.labels)):
            names = quoted(dict.fromkeys(excerpt(examples.labels[row]) for row in rows), 5)
            message = (
                f"{counted(len(rows), 'row has', 'rows have')} a label that no training row has: {names}."
            )
            fix = "Such rows count as wrong; correct them, or add training rows."
            yield Finding("warning", "missing_from_train", where, len(rows), message, fix)
