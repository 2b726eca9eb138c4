"""Labels from one set of classes in another's terms."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from minbert.errors import MinbertError, quoted
from minbert.tasks.classes import Classes, Label, label_key
from minbert.tasks.kind import Kind
from minbert.tasks.label_sets import label_set, unknown_in
from minbert.tasks.multilabel import Multilabel

Renames = Mapping[str, Label]  # from the `label_key` of an old name. All apply at once, so two can swap.


def classes_in(kind: Kind) -> list[Label]:
    return kind.classes if isinstance(kind, Classes) else []


def names_in(kind: Kind, labels: Iterable[Any]) -> list[Label]:
    return [name for label in labels for name in kind.names_in(label)] if isinstance(kind, Classes) else []


def with_names(kind: Kind, label: Any, change: Callable[[Label], Label]) -> Any:
    """The label with each of its classes changed. A regression's stays as it is."""
    if not isinstance(kind, Classes):
        return label
    names = {label_key(name): name for name in map(change, kind.names_in(label))}
    if not isinstance(kind, Multilabel):
        return next(iter(names.values()))
    return label_set(names.values(), (n for n in map(change, unknown_in(label)) if label_key(n) not in names))


def renamed(name: Label, *rounds: Renames) -> Label:
    for renames in rounds:
        name = renames.get(label_key(name), name)
    return name


def in_own_words(kind: Kind, label: Any, *, by_position: bool = True) -> Any:
    """As the model spells its classes. Without `by_position`, a number is first taken for a name."""
    if not isinstance(kind, Classes):
        return label

    def spelled(name: Label) -> Label:
        key = label_key(name)
        if kind.numbered and not by_position and key in map(label_key, kind.classes):
            return next(name for name in kind.classes if label_key(name) == key)
        return kind.classes[kind.index[key]] if key in kind.index else name

    return with_names(kind, label, spelled)


def by_task(asked: Mapping[Any, Label], names: Mapping[str, Iterable[Label]]) -> dict[str, Renames]:
    """`names` has each task's classes. An old name is for every task that has it, unless it is TASK:NAME."""
    known = {task: {label_key(name): name for name in of_task} for task, of_task in names.items()}
    found: dict[str, dict[str, Label]] = {task: {} for task in names}
    for old, new in asked.items():
        task, _, name = str(old).partition(":")
        places = [(task, label_key(old)) for task in known if label_key(old) in known[task]]
        if not places and label_key(name) in known.get(task, ()):
            places = [(task, label_key(name))]
        if not places:
            classes = quoted(dict.fromkeys(name for of_task in known.values() for name in of_task.values()))
            there = f"The classes are {classes}." if classes else "A regression has none."
            raise MinbertError(f'--rename names "{old}", but there is no such class. {there}')
        if not str(new).strip():
            raise MinbertError(f'--rename gives "{old}" an empty name. Write it as OLD=NEW.')
        for task, key in places:
            # A merge takes the spelling that the class has. A class's own spelling may be changed.
            is_merge = label_key(new) != key and label_key(new) in known[task]
            found[task][key] = known[task][label_key(new)] if is_merge else new
    return dict(found)
