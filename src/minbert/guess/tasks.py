"""The tasks to propose: their names, label names and symmetry, and what to tell the user of each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from minbert.config.schema import MOST_EXTRA_COLUMNS
from minbert.errors import MinbertError
from minbert.guess.codebooks import FoundCodebook
from minbert.guess.columns import SampledColumn
from minbert.guess.context import date_column, group_column
from minbert.guess.groups import Group
from minbert.guess.kinds import Target
from minbert.guess.label_names import NameList, name_lists_in
from minbert.guess.labels import possible_extras
from minbert.guess.layouts.blank_rows import explain_blank_rows
from minbert.guess.layouts.sibling_columns import stem
from minbert.guess.order import order_of
from minbert.guess.remarks import Remarks, listed
from minbert.guess.splits import TaskFile, task_files
from minbert.guess.texts import have_roles, is_survey_question
from minbert.guess.vocabulary import CODER, ENTAILMENT, GENERIC_LABEL, PARTS, SYMMETRIC, word_set

_NOT_IN_NAMES = GENERIC_LABEL | word_set("labels cats is id ids name text judgment judgement")


@dataclass(eq=False)
class Task:
    name: str
    target: Target
    files: dict[str, list[TaskFile]]
    symmetric: bool | None = False  # None: only the user can tell
    label_names: Path | None = None
    codebook: Path | None = None
    order: Sequence[int | str] = ()
    context: dict[str, str | int] = field(default_factory=dict)  # the keys `group` and `date`
    questions: list[str | int] = field(default_factory=list)  # extra columns that are sure to be fair
    extras: list[str | int] = field(default_factory=list)  # offered, since only the user knows which are fair

    def __str__(self) -> str:
        return f'Task "{self.name}"'


def plan_tasks(
    groups: Sequence[Group],
    given: NameList | None,
    offered: Sequence[NameList],
    codebooks: Sequence[FoundCodebook],
    remarks: Remarks,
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
        _add_other_columns(task, group, remarks)
        for file in task.files["train"]:
            explain_blank_rows(file, target, remarks)
        if book := next((book for book in codebooks if book.describes(target)), None):
            task.codebook = book.path
            remarks.guess(f"{task} takes its classes and their descriptions from {book.sample}.")
        tasks.append(task)
    if given:
        _apply_names(tasks, given)
    for task in tasks:
        if task.target.ids and not task.label_names:
            _find_names(task, offered, remarks)
        task.order = _order(task, remarks)
    for book in codebooks:
        if not any(task.codebook == book.path for task in tasks):
            remarks.choice(f"Left out {book.sample}, a codebook whose classes are not those of any task.")
    return tasks


def _names(found: Sequence[tuple[Group, Target]]) -> list[str]:
    """The label's name where it says something and is unique; else the data set's name helps."""
    labels = [_label_words(target) for _, target in found]
    groups = {group for group, _ in found}
    repeats = Counter(map(tuple, labels))
    names: list[str] = []
    for (group, target), label in zip(found, labels, strict=True):
        parts = label if label and repeats[tuple(label)] == 1 else [*_data_set_words(group), *label]
        if not label and len(group.table.targets) > 1:
            parts += target.columns[0].words if len(target.columns) == 1 else ["labels"]
            parts = ["themes"] if "ticks" in target.layout and len(groups) == 1 else parts
        base = "_".join(parts)[:40].strip("_") or "task"
        numbered = (base if n == 1 else f"{base}_{n}" for n in range(1, len(found) + 2))
        names.append(next(name for name in numbered if name not in names))
    return names


def _label_words(target: Target) -> list[str]:
    words = target.columns[0].words
    if len(target.columns) > 1:  # what their names share, as "Code 1" and "Code 2" do
        shared = set.intersection(*(set(stem(column)) for column in target.columns)) - CODER
        are_classes = target.kind == "spans" or {"ticks", "column_per_class"}.intersection(target.layout)
        words = [] if are_classes else [word for word in words if word in shared and len(word) > 1]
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
    if target.doubt and not target.layout and order_of(target.columns[0]) and target.kind != "regression":
        remarks.choice(f"{task}: {target.doubt}")  # ordered classes are right, and a regression an option
    elif target.doubt:
        remarks.doubt(f"{task}: {target.doubt}")
    parts = [f"{split} is {listed(f.sample for f in files)}" for split, files in task.files.items() if files]
    if not task.files["dev"]:
        parts.append("with no dev file, it is scored on rows held out of train")
    remarks.guess(f"{task}: {'; '.join(parts)}.")


def _add_other_columns(task: Task, group: Group, remarks: Remarks) -> None:
    """Its group, date and extra columns, from those that all of its files have."""
    target, table = task.target, group.table
    if "column_per_class" in target.layout:
        return
    used = [*target.texts, *(column for other in table.targets for column in (*other.columns, other.coder))]
    training = [file.sample for file in task.files["train"]]
    free = [column for column in table.sample.candidates if column not in used]
    free = [column for column in free if column.name and all(sample.find(column.ref) for sample in training)]
    labelled = list(map(any, zip(*(column.cells for column in target.columns), strict=True)))
    if not task.files["dev"] and (column := group_column(free, labelled)):
        task.context["group"] = column.ref
        remarks.guess(f"{task}: rows that share a value of {column} are held out together.")
    if column := date_column(free, training, remarks):
        task.context["date"] = column.ref
        remarks.guess(f"{task}: {column} is the date, so the latest rows get a score of their own.")
    if target.kind == "spans":
        return
    samples = [file.sample for files in task.files.values() for file in files]
    free = [column for column in free if column.ref not in task.context.values()]
    found = possible_extras(table.sample, [c for c in free if all(s.find(c.ref) for s in samples)])
    if questions := list(filter(is_survey_question, found)):
        remarks.guess(f"{task} also reads {listed(questions)}, the question that each text answers.")
    if others := [column for column in found if column not in questions]:
        remarks.choice(
            f"{task} could also read {listed(others)}. Put those that are known before the label is in "
            "extra_columns."
        )
    task.questions = [column.ref for column in questions]
    task.extras = [column.ref for column in others[: MOST_EXTRA_COLUMNS - len(questions)]]


def _order(task: Task, remarks: Remarks) -> Sequence[int | str]:
    """From the labels of all its files, since `order` must name every class."""
    target = task.target
    if target.kind != "classification" or task.label_names or task.codebook or target.columns[0].structured:
        return ()
    files = [file for files in task.files.values() for file in files]
    columns = [column for file in files for ref in file.label for column in file.sample.find_all(ref)]
    cells = [cell for column in columns for cell in column.filled]
    stray = next((column.stray for column in columns if column.stray), None)
    if order := order_of(SampledColumn(0, target.columns[0].name, cells, 0, stray)):
        remarks.guess(f"{task} has ordered classes, from {order[0]} to {order[-1]}.")
    return order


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
