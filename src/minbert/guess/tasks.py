"""The tasks to propose: their names, label names and symmetry, and what to tell the user of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from minbert.config.schema import MOST_EXTRA_COLUMNS
from minbert.errors import MinbertError
from minbert.guess.groups import Group
from minbert.guess.kinds import Target
from minbert.guess.label_names import NameList, name_lists_in
from minbert.guess.labels import possible_extras
from minbert.guess.remarks import Remarks, listed
from minbert.guess.splits import TaskFile, task_files
from minbert.guess.texts import have_roles
from minbert.guess.vocabulary import ENTAILMENT, GENERIC_LABEL, PARTS, SYMMETRIC, word_set

_NOT_IN_NAMES = GENERIC_LABEL | word_set("labels cats is id ids name text judgment judgement")


@dataclass(eq=False)
class Task:
    name: str
    target: Target
    files: dict[str, list[TaskFile]]
    symmetric: bool | None = False  # None: only the user can tell
    label_names: Path | None = None
    extras: list[str | int] = field(default_factory=list)  # offered, since only the user knows which are fair

    def __str__(self) -> str:
        return f'Task "{self.name}"'


def plan_tasks(
    groups: Sequence[Group], given: NameList | None, offered: Sequence[NameList], remarks: Remarks
) -> list[Task]:
    """`given` must name some task's ids; the `offered` lists, and those beside the tables, may."""
    found = [(group, target) for group in groups for target in group.table.targets]
    tasks = []
    for name, (group, target) in zip(_names(found), found, strict=True):
        remarks.guesses += group.table.remarks.guesses
        remarks.choices += group.table.remarks.choices
        task = Task(name, target, task_files(group, target, remarks))
        _explain(task, remarks)
        task.symmetric = _symmetry(task, remarks)
        task.extras = _extras(task, group, remarks)
        tasks.append(task)
    if given:
        _apply_names(tasks, given)
    for task in tasks:
        if task.target.ids and not task.label_names:
            _find_names(task, offered, remarks)
    return tasks


def _names(found: Sequence[tuple[Group, Target]]) -> list[str]:
    """The label's name where it says something and is unique; else the data set's name helps."""
    own = [_label_words(target) for _, target in found]
    repeats = Counter(map(tuple, own))
    names: list[str] = []
    for (group, target), label in zip(found, own, strict=True):
        parts = label if label and repeats[tuple(label)] == 1 else [*_data_set_words(group), *label]
        if not label and len(group.table.targets) > 1:
            parts += target.columns[0].words if len(target.columns) == 1 else ["labels"]
        base = "_".join(parts)[:40].strip("_") or "task"
        numbered = (base if n == 1 else f"{base}_{n}" for n in range(1, len(found) + 2))
        names.append(next(name for name in numbered if name not in names))
    return names


def _label_words(target: Target) -> list[str]:
    words = target.columns[0].words if len(target.columns) == 1 else []
    if target.kind == "spans":
        return [word for word in words if word not in _NOT_IN_NAMES] or ["spans"]
    kept = [word for word in words if word not in _NOT_IN_NAMES]
    return [word for word in kept if word != "score"] or kept


def _data_set_words(group: Group) -> list[str]:
    first, *others = (sample.location for sample in group.train)
    if first.frame is not None:
        return []
    shared = [w for w in first.subject if w not in PARTS and all(w in other.subject for other in others)]
    if any(not word.isdigit() for word in shared):
        return shared
    return "".join(c if c.isalnum() else " " for c in first.folder.name.lower()).split()


def _explain(task: Task, remarks: Remarks) -> None:
    target = task.target
    remarks.guess(f"{task} predicts {listed(target.columns)} as {target.kind} ({target.why}).")
    if target.doubt:
        remarks.choice(f"{task}: {target.doubt}")
    parts = [f"{split} is {listed(f.sample for f in files)}" for split, files in task.files.items() if files]
    if not task.files["dev"]:
        parts.append("with no dev file, it is scored on rows held out of train")
    remarks.guess(f"{task}: {'; '.join(parts)}.")


def _extras(task: Task, group: Group, remarks: Remarks) -> list[str | int]:
    if task.target.kind == "spans":
        return []
    targets, samples = group.table.targets, [file.sample for own in task.files.values() for file in own]
    used = [*task.target.texts, *(column for target in targets for column in target.columns)]
    found = possible_extras(group.table.sample, used)
    found = [column for column in found if column.name and all(own.find(column.ref) for own in samples)]
    if found:
        remarks.choice(
            f"{task} could also read {listed(found)}. Put those that are known before the label is in "
            "extra_columns."
        )
    return [column.ref for column in found[:MOST_EXTRA_COLUMNS]]


def _symmetry(task: Task, remarks: Remarks) -> bool | None:
    texts, target = task.target.texts, task.target
    label = target.columns[0]
    entails = label.named(ENTAILMENT) or any("entail" in key or "contradict" in key for key in target.labels)
    if len(texts) < 2 or entails or have_roles(*texts) or have_roles(*reversed(texts)):
        return False
    if len(target.columns) == 1 and label.named(SYMMETRIC):
        remarks.guess(f"{task} is symmetric, since {label} does not depend on the order of a pair.")
        return True
    remarks.choice(f"{task}: if swapping the two texts never changes the label, set symmetric = true.")
    return None


def _apply_names(tasks: Sequence[Task], names: NameList) -> None:
    covered = [task for task in tasks if names.covers(task.target.ids)]
    if not covered:
        ids = next((task.target.ids for task in tasks if task.target.ids), None)
        found = f"the ids run from {ids[0]} to {ids[-1]}" if ids else "no label column holds ids"
        raise MinbertError(
            f"{names.path.name} names the ids 0 to {names.count - 1}, but {found}. "
            "Give one name a line from id 0 on, or drop --label-names."
        )
    most = max(len(task.target.ids) for task in covered)
    for task in covered:
        if len(task.target.ids) == most:
            task.label_names = names.path


def _find_names(task: Task, offered: Sequence[NameList], remarks: Remarks) -> None:
    ids, location = task.target.ids, task.files["train"][0].sample.location
    nearby = name_lists_in(location.folder) if location.frame is None else []
    fitting = [names for names in offered if names.matches(ids)] or [n for n in nearby if n.matches(ids)]
    if len(fitting) == 1:
        task.label_names = fitting[0].path
        remarks.guess(f"{task} takes the names of its ids from {fitting[0].path.name}, whose lines fit them.")
    elif fitting or offered or len(ids) > 10 or task.target.kind == "multilabel":
        remarks.choice(f"{task} will predict bare ids. For names, give --label-names a file with one a line.")
