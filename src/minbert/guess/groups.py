"""Which tables belong together, and which of them are for training, dev and test."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from minbert.errors import MinbertError
from minbert.guess.kinds import Target
from minbert.guess.layout import Hints, Layout, find_layout
from minbert.guess.proposal import Proposal, listed
from minbert.guess.sample import Sample, pooled
from minbert.guess.vocabulary import GENERIC_LABEL, NO, PARTS, YES

T = TypeVar("T")


@dataclass(eq=False)
class Group:
    """One data set. Its tasks share its files."""

    layout: Layout
    train: list[Sample]
    held_out: list[Sample] = field(default_factory=list)


def group_tables(samples: Sequence[Sample], hints: Hints, proposal: Proposal) -> list[Group]:
    samples = _without_copies(samples, proposal)
    held_out = [sample for sample in samples if sample.location.split in ("dev", "test")]
    groups, failed = _training_groups([s for s in samples if s not in held_out], hints)
    # Unlabelled training files do not make it right to train on their test file.
    unusable = {_name(layout.sample) for layout in failed}
    orphans = [s for s in held_out if not _attach(s, groups) and _name(s) not in unusable]
    for split in ("dev", "test"):
        waiting = [sample for sample in orphans if sample.location.split == split]
        waiting = [sample for sample in waiting if split == "dev" or not _attach(sample, groups)]
        promoted, more_failed = _training_groups(waiting, hints)
        for group in promoted:
            proposal.choice(
                f"{listed(map(str, group.train))}: named as {split} data, but used for training since no "
                "training file matches. If you have one, give it too."
            )
        groups += promoted
        failed += more_failed
    if not groups:
        raise MinbertError(" ".join([failed[0].problem, *failed[0].said.choices]))
    for layout in failed:
        proposal.choice(f"Left out {layout.problem}")
    for alike in _by(groups, lambda group: _form(group.layout)):
        if len(alike) > 1:
            proposal.choice(
                f"{listed(str(group.train[0]) for group in alike)} have the same columns but became separate "
                "tasks. If their labels mean the same, list them all under one task's train."
            )
    return groups


def _by(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    found: dict[Hashable, list[T]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return list(found.values())


def _name(sample: Sample) -> Hashable:
    return sample.location.folder, sample.location.subject


def _form(layout: Layout) -> Hashable:
    targets = tuple(tuple(column.ref for column in target.columns) for target in layout.targets)
    return tuple(column.ref for column in layout.texts), targets


def _without_copies(samples: Sequence[Sample], proposal: Proposal) -> list[Sample]:
    kept = []
    for first, *copies in _by(samples, lambda s: (_name(s), s.location.split, s.location.path.stem, s.rows)):
        kept.append(first)
        for copy in copies:
            if copy.location.path == first.location.path:
                kept.append(copy)
            else:
                proposal.guess(f"Left out {copy}, which looks like {first} in another format.")
    for alike in _by(list(kept), lambda sample: (_name(sample), sample.shape)):
        if {"train", "dev"} <= (splits := {s.location.split for s in alike}) or {"train", "test"} <= splits:
            for whole in (sample for sample in alike if sample.location.split is None):
                kept.remove(whole)
                proposal.choice(
                    f"Left out {whole}, which may be the table that the splits beside it were cut from. "
                    "If it has other rows, add it to train."
                )
    return kept


def _training_groups(samples: Sequence[Sample], hints: Hints) -> tuple[list[Group], list[Layout]]:
    """The data sets, and the tables in which no task was found."""

    def grouped(tables: list[Sample]) -> Group:
        return Group(find_layout(pooled(tables) if len(tables) > 1 else tables[0], hints), tables)

    def one_label(sample: Sample) -> bool:
        return any(len(column.counts) == 1 for column in hints.columns(hints.label, sample))

    # A data set may come as one file a class, so tables with nothing to learn alone are tried together.
    found: list[Group] = []
    spare: list[Sample] = []
    for shards in _by(samples, lambda sample: (_name(sample), sample.shape)):
        if not all(map(one_label, shards)) and (group := grouped(shards)).layout.targets:
            found.append(group)
        else:
            spare += shards
    failed = []
    for tables in _by(spare, lambda sample: sample.shape):
        if (group := grouped(tables)).layout.targets:
            found.append(group)
        else:
            failed += [find_layout(sample, hints) for sample in tables]
    groups: list[Group] = []
    for group in found:
        twin = next((other for other in groups if _are_one_data_set(group, other)), None)
        if twin is None:
            groups.append(group)
            continue
        twin.train += group.train
        alike = [sample for sample in twin.train if sample.shape == twin.train[0].shape]
        if (together := grouped(alike).layout).targets:
            twin.layout = together
    return groups, failed


def _are_one_data_set(one: Group, other: Group) -> bool:
    """The same columns are not enough: `text` and a `label` of 0 or 1 may be spam here and praise there."""
    if _form(one.layout) != _form(other.layout):
        return False
    pairs = list(zip(one.layout.targets, other.layout.targets, strict=True))
    if not all(_same_labels(a, b) for a, b in pairs):
        return False
    first, second = one.train[0].location, other.train[0].location
    stems = [[w for w in place.subject if not w.isdigit() and w not in PARTS] for place in (first, second)]
    if first.folder == second.folder and (stems[0] == stems[1] or first.split in ("dev", "test")):
        return True
    # Two files that are each called "train" are two data sets.
    return not (first.split and second.split) and all(_explains_itself(a) for a, _ in pairs)


def _same_labels(one: Target, other: Target) -> bool:
    if "regression" in (one.kind, other.kind):  # a month of ratings may happen to be whole numbers
        scales = [target.columns[0].numbers.values() for target in (one, other)]
        tops = sorted(max(map(abs, scale), default=0) for scale in scales)
        return min(map(len, scales)) > 2 and tops[1] <= 1.5 * tops[0]
    shared = len(one.labels & other.labels) >= 0.7 * len(one.labels | other.labels)
    return shared and one.kind == other.kind


def _explains_itself(target: Target) -> bool:
    column = target.columns[0]
    in_words = bool(target.labels) and not column.numbers and not target.labels <= YES | NO
    return in_words or (bool(column.words) and not column.named(GENERIC_LABEL | {"score"}))


def _attach(sample: Sample, groups: Sequence[Group]) -> bool:
    """Give a dev or test table to the data set of its name, or else to the only one that it resembles."""

    def closeness(group: Group) -> tuple[bool, bool, int, bool]:
        mine, places = sample.location, [table.location for table in group.train]
        return (
            any(_name(table) == _name(sample) for table in group.train),
            any(place.subject == mine.subject for place in places),
            max(len(set(place.subject) & set(mine.subject)) for place in places),
            any(place.folder == mine.folder for place in places),
        )

    def resembles(group: Group) -> bool:
        train = group.layout.sample
        if train.has_header and sample.has_header:
            fits = all(sample.find(column.ref) for column in group.layout.texts)
        else:
            fits = len(train.columns) == len(sample.columns)
        # quora-dev is not for sts-train, however alike their columns; a plain "dev" may be for any.
        mine, theirs = set(sample.location.subject), set(train.location.subject)
        return fits and (
            mine <= theirs or theirs <= mine or (len(groups) == 1 and train.shape == sample.shape)
        )

    fitting = [group for group in groups if closeness(group)[0] or resembles(group)]
    best = [group for group in fitting if closeness(group) == max(map(closeness, fitting))]
    if len(best) > 1:
        best = [group for group in best if resembles(group)]
    if len(best) == 1:
        best[0].held_out.append(sample)
    return len(best) == 1
