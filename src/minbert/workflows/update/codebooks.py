"""The new model's codebook: the old model's, with what people have added and changed."""

from collections.abc import Sequence
from pathlib import Path

from minbert.config import TaskConfig
from minbert.data.codebook import Codebook, read_codebook
from minbert.tasks.classes import label_key
from minbert.workflows.update.classes import ClassChanges
from minbert.workflows.update.tables import TaskTables


def given_codebooks(task: TaskConfig, tables: TaskTables) -> list[Codebook]:
    """Oldest first. Of a worksheet's copy only the edits count, so that an untouched one undoes nothing."""
    is_there = task.codebook and (not isinstance(task.codebook, str) or Path(task.codebook).exists())
    return [*([read_codebook(task.codebook)] if is_there else []), *tables.edits, *tables.codebooks]


def unlisted_classes(tables: TaskTables, classes: ClassChanges) -> set[str]:
    """The keys of those that a new version of the codebook lacks. One of new classes alone is no version."""
    listed = {label_key(classes.name_of(name)) for book in tables.codebooks[-1:] for name in book.classes}
    return classes.kept.keys() - listed if listed & classes.kept.keys() else set()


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
        for name in codebook.classes if codebook.parents else ():
            parents.pop(label_key(classes.name_of(name)), None)
        parents |= {
            label_key(classes.name_of(c)): str(classes.name_of(p)) for c, p in codebook.parents.items()
        }
    keys = {label_key(str(name)) for name in names}
    rows = []
    for name in map(str, names):
        parent = parents.get(key := label_key(name), "")
        is_dropped = classes.kind.form == "classes" and label_key(parent) not in keys
        above = {} if is_dropped or label_key(parent) in ("", key) else {"parent": parent}
        rows += [
            {"class": name, "description": text} | above
            for text in dict.fromkeys(descriptions.get(key, [""]))
        ]
    return rows
