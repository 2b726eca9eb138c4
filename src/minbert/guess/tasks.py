"""The tasks to propose: their names, label names and symmetry, and what to tell the user of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from minbert.errors import MinbertError
from minbert.guess.groups import Group
from minbert.guess.kinds import Target
from minbert.guess.label_names import NameList, name_lists_in
from minbert.guess.proposal import Proposal, listed
from minbert.guess.splits import File, task_files
from minbert.guess.texts import have_roles
from minbert.guess.vocabulary import ENTAILMENT, GENERIC_LABEL, PARTS, SYMMETRIC, word_set

_NOT_IN_NAMES = GENERIC_LABEL | word_set("labels is id ids name text judgment judgement")


@dataclass(eq=False)
class Task:
    name: str
    group: Group
    target: Target
    files: dict[str, list[File]]
    symmetric: bool | None = False  # None: only the user can tell
    label_names: Path | None = None


def plan_tasks(
    groups: Sequence[Group], given: NameList | None, offered: Sequence[NameList], proposal: Proposal
) -> list[Task]:
    """`given` must name some task's ids; the `offered` lists, and those beside the tables, may."""
    found = [(group, target) for group in groups for target in group.layout.targets]
    names = iter(_names(found))
    tasks = []
    for group in groups:
        proposal.extend(group.layout.said)
        for target in group.layout.targets:
            task = Task(next(names), group, target, {})
            _explain_labels(task, proposal)
            task.files = task_files(group, target, proposal)
            _explain_files(task, proposal)
            task.symmetric = _symmetry(task, proposal)
            tasks.append(task)
    if given:
        _apply_names(tasks, given)
    for task in tasks:
        if task.target.ids and not task.label_names:
            _find_names(task, offered, proposal)
    return tasks


def _names(found: Sequence[tuple[Group, Target]]) -> list[str]:
    """The label's name where it says something and is unique; else the data set's name helps."""
    own = [_label_words(target) for _, target in found]
    repeats = Counter(map(tuple, own))
    names: list[str] = []
    for (group, target), label in zip(found, own, strict=True):
        parts = label if label and repeats[tuple(label)] == 1 else [*_data_set_words(group), *label]
        if not label and len(group.layout.targets) > 1:
            parts += target.columns[0].words if len(target.columns) == 1 else ["labels"]
        base = "_".join(parts)[:40].strip("_") or "task"
        numbered = (base if n == 1 else f"{base}_{n}" for n in range(1, len(found) + 2))
        names.append(next(name for name in numbered if name not in names))
    return names


def _label_words(target: Target) -> list[str]:
    if len(target.columns) > 1:
        return []
    kept = [word for word in target.columns[0].words if word not in _NOT_IN_NAMES]
    return [word for word in kept if word != "score"] or kept


def _data_set_words(group: Group) -> list[str]:
    first, *others = (sample.location for sample in group.train)
    shared = [w for w in first.subject if w not in PARTS and all(w in other.subject for other in others)]
    if any(not word.isdigit() for word in shared):
        return shared
    return "".join(c if c.isalnum() else " " for c in first.folder.name.lower()).split()


def _explain_labels(task: Task, proposal: Proposal) -> None:
    target = task.target
    columns = listed(map(str, target.columns))
    proposal.guess(f'Task "{task.name}" predicts {columns} as {target.kind} ({target.why}).')
    if target.doubt:
        proposal.choice(f'Task "{task.name}": {target.doubt}')


def _explain_files(task: Task, proposal: Proposal) -> None:
    names = {
        split: listed(str(file.sample) for file in files) for split, files in task.files.items() if files
    }
    parts = "; ".join(f"{split} is {files}" for split, files in names.items())
    why = "matched by name" if len(names) > 1 else ""
    why = why or ("they have the same columns and labels" if len(task.files["train"]) > 1 else "")
    rest = "" if "dev" in names else "; with no dev file, a seeded part of train is set aside"
    proposal.guess(f'Task "{task.name}": {parts}{f" ({why})" if why else ""}{rest}.')


def _symmetry(task: Task, proposal: Proposal) -> bool | None:
    texts, target = task.group.layout.texts, task.target
    label = target.columns[0]
    entails = label.named(ENTAILMENT) or any("entail" in key or "contradict" in key for key in target.labels)
    if len(texts) < 2 or entails or have_roles(*texts) or have_roles(*reversed(texts)):
        return False
    if len(target.columns) == 1 and label.named(SYMMETRIC):
        proposal.guess(
            f'Task "{task.name}" is symmetric, since {label} does not depend on the order of a pair.'
        )
        return True
    proposal.choice(
        f'Task "{task.name}": if swapping the two texts never changes the label, set symmetric = true.'
    )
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


def _find_names(task: Task, offered: Sequence[NameList], proposal: Proposal) -> None:
    ids = task.target.ids
    nearby = name_lists_in(task.group.train[0].location.folder)
    fitting = [names for names in offered if names.matches(ids)] or [n for n in nearby if n.matches(ids)]
    if len(fitting) == 1:
        task.label_names = fitting[0].path
        proposal.guess(
            f'Task "{task.name}" takes the names of its ids from {fitting[0].path.name}, '
            f"whose {fitting[0].count} lines fit them."
        )
    elif fitting or offered or len(ids) > 10 or task.target.kind == "multilabel":
        proposal.choice(
            f'Task "{task.name}" will predict bare ids. For names, give --label-names a file with one name '
            "a line, for ids 0, 1, ..."
        )
