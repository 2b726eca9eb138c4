"""A task's files, and where each of them keeps the task's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from minbert.guess.columns import SampledColumn
from minbert.guess.groups import Group
from minbert.guess.kinds import Target
from minbert.guess.remarks import Remarks, listed
from minbert.guess.sample import Sample, read_sample
from minbert.guess.table_guess import Hints, Ref, TableGuess, guess_table


@dataclass(frozen=True)
class TaskFile:
    sample: Sample
    text: list[Ref]
    label: list[Ref]
    labelled: bool = True


def task_files(group: Group, target: Target, remarks: Remarks) -> dict[str, list[TaskFile]]:
    files: dict[str, list[TaskFile]] = {"train": [], "dev": [], "test": []}
    for sample in [*group.train, *group.held_out]:
        split = "train" if sample in group.train else sample.location.split or "test"
        file = _locate(sample, group.table, target)
        if isinstance(file, str):
            remarks.choice(f"Left out {sample}: {file}")
            continue
        for note in file.sample.table.notes:
            remarks.guess(note)
        for column in filter(None, map(file.sample.find, file.label)):
            if column.stray and not {"ticks", "names"}.intersection(target.layout):
                remarks.choice(f"{column.stray}. Unless such cells are labels, empty them or drop the rows.")
        if not file.labelled and split != "train":
            split = "test"
            remarks.guess(f"{sample} lacks {listed(target.columns)}, so it only guards against leaks.")
        files[split].append(file)
    return files


def _locate(sample: Sample, table: TableGuess, target: Target) -> TaskFile | str:
    """The file, or why it cannot be used."""
    if "column_per_class" in target.layout and _found(sample, target.refs):
        return TaskFile(sample, [column.ref for column in target.texts], target.refs)
    sample = _read_like(sample, table)
    train, refs = table.sample, target.refs
    same_width = len(sample.columns) == len(train.columns)
    if sample.has_header and train.has_header:
        texts, labels = _found(sample, [c.ref for c in target.texts]), _found(sample, refs)
    elif same_width:
        texts = [sample.columns[column.position - 1] for column in target.texts]
        labels = [sample.columns[column.position - 1] for column in target.columns]
    else:
        texts, labels = [], []
    if not texts or (not labels and same_width):
        alone = guess_table(sample, Hints())
        texts = texts or alone.texts
        renamed = [t for t in alone.targets if t.kind == target.kind and _is_renamed(t, target, train)]
        labels = labels or (list(renamed[0].columns) if len(renamed) == 1 else [])
    by_hand = 'Add it to the task as { path = "...", text = ..., label = ... }.'
    if len(texts) != len(target.texts):
        return f"its texts are not where those of {train} are. {by_hand}"
    if not labels and any(sample.find(ref) for ref in refs):
        return f"its labels are not where those of {train} are. {by_hand}"
    values = {value for column in labels for value in column.counts}
    if len(values) == 1 and values <= {"-1", "?", "-"} and values.isdisjoint(target.labels):
        return f'its labels are all "{values.pop()}". Empty or delete that column, then add the file as test.'
    return TaskFile(
        sample,
        [c.ref for c in texts],
        replace(target, columns=tuple(labels)).refs or refs,
        labelled=bool(values),
    )


def _read_like(sample: Sample, table: TableGuess) -> Sample:
    """A short table gives little to guess its header from, so the training table's counts too."""
    train = table.sample
    if train.has_header and not _found(sample, [column.ref for column in table.texts]):
        return read_sample(sample.location, [c.ref for c in table.texts if isinstance(c.ref, str)])
    if sample.has_header and not train.has_header and len(sample.columns) == len(train.columns):
        whole = read_sample(sample.location, header=False)
        for target in table.targets:
            first = whole.columns[target.columns[0].position - 1]
            alone = SampledColumn(1, None, first.cells[:1], 1)
            if alone.numbers or not target.labels.isdisjoint(alone.counts):
                return whole
    return sample


def _found(sample: Sample, refs: Sequence[Ref]) -> list[SampledColumn]:
    """All of the columns, or none."""
    found = [sample.find_all(ref) for ref in refs]
    return [column for columns in found for column in columns] if all(found) else []


def _is_renamed(candidate: Target, target: Target, train: Sample) -> bool:
    column = candidate.columns[0]
    if len(target.columns) > 1 or (isinstance(column.ref, str) and train.find(column.ref)):
        return False
    return 2 * len(candidate.labels & target.labels) >= len(candidate.labels)
