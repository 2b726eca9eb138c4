"""The new model's codebook: the old model's, with what people have added and changed."""

from collections.abc import Collection, Sequence
from pathlib import Path

from minbert.config import TaskConfig
from minbert.data.codebook import Codebook, read_codebook
from minbert.tasks.classes import label_key
from minbert.workflows.task_history import TaskHistory
from minbert.workflows.update.classes import ClassChanges
from minbert.workflows.update.tables import TaskTables


def given_codebooks(task: TaskConfig, history: TaskHistory, tables: TaskTables) -> list[Codebook]:
    """Oldest first. A worksheet's copy only adds classes, so that an untouched one undoes nothing."""
    is_there = task.codebook and (not isinstance(task.codebook, str) or Path(task.codebook).exists())
    copies = [history.with_classes_of(given.codebook) for given in tables.labelled if given.codebook]
    grown = [codebook for codebook in copies if len(codebook.classes) > len(history.classes)]
    return [*grown, *([read_codebook(task.codebook)] if is_there else []), *tables.codebooks]


def dropped_classes(tables: TaskTables, classes: ClassChanges, used: Collection[str]) -> set[str]:
    """The keys of those that no row has, and that a new version of the codebook no longer lists."""
    listed = {
        label_key(classes.name_of(name)) for codebook in tables.codebooks[-1:] for name in codebook.classes
    }
    return classes.kept.keys() - listed - set(used) if listed & classes.kept.keys() else set()


def codebook_rows(
    codebooks: Sequence[Codebook], classes: ClassChanges, names: Sequence[object]
) -> list[dict[str, str]]:
    """For the classes in `names`, as a config holds them. The latest codebook to describe a class counts."""
    descriptions: dict[str, list[str]] = {}
    parents: dict[str, str] = {}
    for codebook in codebooks:
        described: dict[str, list[str]] = {}
        for name, texts in codebook.descriptions.items():
            described.setdefault(label_key(classes.name_of(name)), []).extend(texts)
        descriptions |= described
        parents |= {
            label_key(classes.name_of(c)): str(classes.name_of(p)) for c, p in codebook.parents.items()
        }
    keys = {label_key(str(name)) for name in names}
    rows = []
    for name in map(str, names):
        parent = parents.get(key := label_key(name), "")
        above = {"parent": parent} if label_key(parent) in keys - {key} else {}
        rows += [
            {"class": name, "description": text} | above
            for text in dict.fromkeys(descriptions.get(key, [""]))
        ]
    return rows
