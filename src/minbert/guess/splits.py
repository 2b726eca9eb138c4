"""A task's files, and where each of them keeps the task's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from minbert.guess.columns import Column
from minbert.guess.groups import Group
from minbert.guess.kinds import Target
from minbert.guess.layout import Hints, Layout, Ref, find_layout
from minbert.guess.proposal import Proposal, listed
from minbert.guess.sample import Sample, read_sample


@dataclass(frozen=True)
class File:
    sample: Sample
    text: list[Ref]
    label: list[Ref]
    labelled: bool = True


def task_files(group: Group, target: Target, proposal: Proposal) -> dict[str, list[File]]:
    files: dict[str, list[File]] = {"train": [], "dev": [], "test": []}
    for sample in [*group.train, *group.held_out]:
        split = "train" if sample in group.train else sample.location.split or "test"
        file = _locate(sample, group.layout, target)
        if isinstance(file, str):
            proposal.choice(f"Left out {sample}: {file}")
        elif file.labelled or split == "train":
            files[split].append(file)
        else:
            files["test"].append(file)
            proposal.guess(
                f"{sample} has no labels in {listed(map(str, target.columns))}, so it is a test file that "
                "guards against leaks and is not scored."
            )
    return files


def _locate(sample: Sample, layout: Layout, target: Target) -> File | str:
    """The file, or why it cannot be used."""
    sample = _read_like(sample, layout)
    train, refs = layout.sample, [column.ref for column in target.columns]
    same_width = len(sample.columns) == len(train.columns)
    if sample.has_header and train.has_header:
        texts, labels = _found(sample, layout.texts), _found(sample, target.columns)
    elif same_width:
        texts, labels = (
            [sample.columns[c.position - 1] for c in cs] for cs in (layout.texts, target.columns)
        )
    else:
        texts, labels = [], []
    if not texts or (not labels and same_width):
        own = find_layout(sample, Hints())
        texts = texts or own.texts
        renamed = [t for t in own.targets if t.kind == target.kind and _is_renamed(t, target, train)]
        labels = labels or (list(renamed[0].columns) if len(renamed) == 1 else [])
    by_hand = 'Add it to the task as { path = "...", text = ..., label = ... }.'
    if len(texts) != len(layout.texts):
        return f"its texts are not where those of {train} are. {by_hand}"
    text = [column.ref for column in texts]
    if not labels:
        if any(sample.find(ref) for ref in refs):
            return f"its labels are not where those of {train} are. {by_hand}"
        return File(sample, text, refs, labelled=False)
    values = {value for column in labels for value in column.counts}
    if len(values) == 1 and values <= {"-1", "?", "-"} and values.isdisjoint(target.labels):
        return f'its labels are all "{values.pop()}". Empty or delete that column, then add the file as test.'
    return File(sample, text, [column.ref for column in labels], labelled=bool(values))


def _read_like(sample: Sample, layout: Layout) -> Sample:
    """A short table gives little to guess its header from, so the training table's counts too."""
    train = layout.sample
    if train.has_header and not _found(sample, layout.texts):
        return read_sample(sample.location, [c.ref for c in layout.texts if isinstance(c.ref, str)])
    if sample.has_header and not train.has_header and len(sample.columns) == len(train.columns):
        whole = read_sample(sample.location, header=False)
        for target in layout.targets:
            first = whole.columns[target.columns[0].position - 1]
            alone = Column(1, None, first.cells[:1], 1)
            if alone.numbers or not target.labels.isdisjoint(alone.counts):
                return whole
    return sample


def _found(sample: Sample, columns: Sequence[Column]) -> list[Column]:
    """All of the columns, or none."""
    found = [match for column in columns if (match := sample.find(column.ref))]
    return found if len(found) == len(columns) else []


def _is_renamed(candidate: Target, target: Target, train: Sample) -> bool:
    column = candidate.columns[0]
    if len(target.columns) > 1 or (isinstance(column.ref, str) and train.find(column.ref)):
        return False
    return 2 * len(candidate.labels & target.labels) >= len(candidate.labels)
