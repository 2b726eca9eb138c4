"""Which tables belong together, and which of them are for training, dev and test."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, permutations
from typing import TypeVar

from minbert.data.layouts.marks import is_mark
from minbert.errors import MinbertError
from minbert.guess.kinds import Target, same_labels
from minbert.guess.labels import is_context
from minbert.guess.layouts.class_tables import file_per_class
from minbert.guess.layouts.repeated_rows import are_coders, with_a_file_per_coder
from minbert.guess.remarks import Remarks, listed
from minbert.guess.sample import Sample, pooled
from minbert.guess.table_guess import Hints, TableGuess, guess_table
from minbert.guess.vocabulary import GENERIC_LABEL, PARTS

T = TypeVar("T")


@dataclass(eq=False)
class Group:
    """One data set. Its tasks share its files."""

    table: TableGuess
    train: list[Sample]
    held_out: list[Sample] = field(default_factory=list)


def group_tables(samples: Sequence[Sample], hints: Hints, remarks: Remarks) -> list[Group]:
    samples = _without_copies(samples, remarks)
    held_out = [sample for sample in samples if sample.location.split in ("dev", "test")]
    groups, failed = _training_groups([s for s in samples if s not in held_out], hints)
    # Unlabelled training files do not make it right to train on their test file.
    unusable = {_name(table.sample) for table in failed}
    orphans = [s for s in held_out if not _attach(s, groups) and _name(s) not in unusable]
    for split in ("dev", "test"):
        waiting = [sample for sample in orphans if sample.location.split == split]
        waiting = [sample for sample in waiting if split == "dev" or not _attach(sample, groups)]
        promoted, more_failed = _training_groups(waiting, hints)
        for files in (listed(group.train) for group in promoted):
            remarks.choice(f"{files}: named as {split} data, but trained on, since no training file matches.")
        groups += promoted
        failed += more_failed
    tables = [*failed, *(group.table for group in groups)]
    has_only_texts = all(table.texts and all(map(is_context, table.targets)) for table in tables)
    if has_only_texts and not hints.label and (named := file_per_class(samples)):
        names = listed(dict.fromkeys(f'"{sample.location.class_name}"' for sample in named))
        remarks.doubt(
            f"No table has a column of labels, so their names were taken as the classes: {names}. If they "
            "are parts of one table, name a column with --label, or find themes with minbert discover."
        )
        return group_tables(named, hints, remarks)
    if not groups:
        raise _no_task(failed)
    for table in failed:
        remarks.choice(f"Left out {table.problem}")
    for alike in _by(groups, lambda group: _form(group.table)):
        if len(alike) > 1:
            remarks.choice(
                f"{listed(group.train[0] for group in alike)} have the same columns but became separate "
                "tasks. If their labels mean the same, list them all under one task's train."
            )
    for group in groups:
        group.table.targets = [
            with_a_file_per_coder(target, len(group.train)) if are_coders(group.train, target) else target
            for target in group.table.targets
        ]
    return groups


def _no_task(failed: Sequence[TableGuess]) -> MinbertError:
    for texts, labels in permutations(failed, 2):
        if texts.texts and not labels.texts and len(texts.sample.lines) == len(labels.sample.lines):
            return MinbertError(
                f"{texts.sample} seems to have the texts, and {labels.sample} their labels. Texts and labels "
                "must be in one table: paste the columns side by side, and give that file."
            )
    return MinbertError(" ".join([failed[0].problem, *failed[0].remarks.choices[:2]]))


def _by(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    found: dict[Hashable, list[T]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return list(found.values())


def _name(sample: Sample) -> Hashable:
    return sample.location.folder, sample.location.subject


def _form(table: TableGuess) -> Hashable:
    return tuple((*(column.ref for column in task.texts), *task.refs) for task in table.targets)


def _without_copies(samples: Sequence[Sample], remarks: Remarks) -> list[Sample]:
    def likeness(sample: Sample) -> Hashable:
        return _name(sample), sample.location.split, sample.location.path.stem, len(sample.columns[0].cells)

    kept = list(samples)
    for first, *others in _by(samples, likeness):
        for copy in (other for other in others if other.location.path != first.location.path):
            kept.remove(copy)
            remarks.guess(f"Left out {copy}, which looks like {first} in another format.")
    for alike in _by(list(kept), lambda sample: (_name(sample), sample.shape)):
        splits = {sample.location.split for sample in alike}
        if "train" in splits and splits & {"dev", "test"}:
            for whole in (sample for sample in alike if sample.location.split is None):
                kept.remove(whole)
                remarks.choice(f"Left out {whole}. Add it to train unless the splits were cut from it.")
    return kept


def _training_groups(samples: Sequence[Sample], hints: Hints) -> tuple[list[Group], list[TableGuess]]:
    """The data sets, and the tables in which no task was found."""

    def grouped(tables: list[Sample]) -> Group:
        return Group(guess_table(pooled(tables) if len(tables) > 1 else tables[0], hints), tables)

    def one_label(sample: Sample) -> bool:
        return any(len(column.counts) == 1 for column in hints.columns(hints.label, sample))

    # A data set may come as one file a class, so tables with nothing to learn alone are tried together.
    found: list[Group] = []
    spare: list[Sample] = []
    for shards in _parts_of_one_table(samples, hints):
        if not all(map(one_label, shards)) and (group := grouped(shards)).table.targets:
            found.append(group)
        else:
            spare += shards
    failed = []
    for tables in _by(spare, lambda sample: sample.shape):
        if (group := grouped(tables)).table.targets:
            found.append(group)
        else:
            failed += [guess_table(sample, hints) for sample in tables]
    groups: list[Group] = []
    for group in found:
        twin = next((other for other in groups if _are_one_data_set(group, other)), None)
        if twin is None:
            groups.append(group)
            continue
        twin.train += group.train
        alike = [sample for sample in twin.train if sample.shape == twin.train[0].shape]
        if (together := grouped(alike).table).targets:
            twin.table = together
    return groups, failed


def _parts_of_one_table(samples: Sequence[Sample], hints: Hints) -> list[list[Sample]]:
    """The shards of each data set. So too a sheet or file for each person, which has only some classes."""
    found = []
    for alike in _by(samples, lambda sample: (sample.location.folder, sample.shape)):
        parts = _by(alike, _name)
        is_open = len(parts) > 1 and not any(sample.location.split for sample in alike)
        targets = guess_table(pooled(alike), hints).targets if is_open else []
        found += _joined(parts, targets[0]) if targets else parts
    return found


def _joined(parts: list[list[Sample]], target: Target) -> list[list[Sample]]:
    def classes(part: list[Sample]) -> set[str]:
        return {
            mark for sample in part for c in target.columns for mark in sample.columns[c.position - 1].marks
        }

    def belong_together(one: list[Sample], other: list[Sample]) -> bool:
        if "file_per_class" in target.layout:
            return True
        if not _explains_itself(target):
            return target.kind == "classification" and are_coders([one[0], other[0]], target)
        shared, fewest = len(classes(one) & classes(other)), min(len(classes(one)), len(classes(other)))
        is_one_workbook = one[0].location.path == other[0].location.path
        is_one_scheme = is_one_workbook and (shared > 0 or not target.columns[0].is_the_label)
        are_numbered = _stem(one[0]) == _stem(other[0])
        return fewest > 0 and (are_numbered or 2 * shared >= fewest or is_one_scheme)

    joined: list[list[Sample]] = []
    for part in parts:
        kin = [other for other in joined if belong_together(other, part)]
        joined = [other for other in joined if other not in kin] + [[*chain.from_iterable(kin), *part]]
    return joined


def _stem(sample: Sample) -> list[str]:
    """Its name without a number or a month."""
    return [word for word in sample.location.subject if not word.isdigit() and word not in PARTS]


def _are_one_data_set(one: Group, other: Group) -> bool:
    """The same columns are not enough: `text` and a `label` of 0 or 1 may be spam here and praise there."""
    mine, theirs = one.table, other.table
    first, second = one.train[0].location, other.train[0].location
    if _form(mine) != _form(theirs):
        return False
    if not all(map(same_labels, mine.targets, theirs.targets)):  # each person's sheet may have only some
        pairs = zip(mine.targets, theirs.targets, strict=True)
        overlap = all(a.kind == b.kind and a.labels & b.labels and _explains_itself(a) for a, b in pairs)
        return first.path == second.path and overlap
    are_numbered = _stem(one.train[0]) == _stem(other.train[0])
    if first.folder == second.folder and (are_numbered or first.split in ("dev", "test")):
        return True
    # Two files that are each called "train" are two data sets.
    return not (first.split and second.split) and all(map(_explains_itself, mine.targets))


def _explains_itself(target: Target) -> bool:
    column = target.columns[0]
    in_words = (
        bool(target.labels)
        and ("ticks" in target.layout or not column.numbers)
        and not all(map(is_mark, target.labels))
    )
    return in_words or (bool(column.words) and not column.named(GENERIC_LABEL | {"score"}))


def _attach(sample: Sample, groups: Sequence[Group]) -> bool:
    """Give a dev or test table to the data set of its name, or else to the only one that it resembles."""

    def closeness(group: Group) -> tuple[bool, bool, int, bool]:
        mine, places = sample.location, [other.location for other in group.train]
        return (
            any(_name(other) == _name(sample) for other in group.train),
            any(place.subject == mine.subject for place in places),
            max(len(set(place.subject) & set(mine.subject)) for place in places),
            any(place.folder == mine.folder for place in places),
        )

    def resembles(group: Group) -> bool:
        train = group.table.sample
        if train.has_header and sample.has_header:
            fits = all(sample.find(column.ref) for column in group.table.texts)
        else:
            fits = len(train.columns) == len(sample.columns)
        # quora-dev is not for sts-train, however alike their columns; a plain "dev" may be for any.
        mine, theirs = set(sample.location.subject), set(train.location.subject)
        is_only_match = len(groups) == 1 and train.shape == sample.shape
        return fits and (mine <= theirs or theirs <= mine or is_only_match)

    fitting = [group for group in groups if closeness(group)[0] or resembles(group)]
    best = [group for group in fitting if closeness(group) == max(map(closeness, fitting))]
    if len(best) > 1:
        best = [group for group in best if resembles(group)]
    if len(best) == 1:
        best[0].held_out.append(sample)
    return len(best) == 1
