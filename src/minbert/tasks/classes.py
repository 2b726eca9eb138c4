"""A set of classes, and the many ways in which people spell one."""

import re
import unicodedata
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from minbert.config.schema import TaskConfig
from minbert.data.codebook import PATH_SEPARATOR, Codebook, class_path, codebook_of
from minbert.data.examples import Examples
from minbert.errors import MinbertError, quoted
from minbert.tables import Cell, cell_text
from minbert.tables.cells import excerpt
from minbert.tables.text import TextFile
from minbert.tasks.detail import Detail
from minbert.tasks.kind import Kind, Outputs

MAX_CLASSES = 10_000
Label = bool | int | str

# No leading zeros: "007" is an id. And "1.10" is not "1.1", which may be two sections of a list.
_WHOLE_NUMBER = re.compile(r"\+?(-?(?:0|[1-9][0-9]{0,14}))(?:\.0+|,00?)?")
_LIST_OF_ONE = re.compile(r'\["([^"\\]+)"\]')


def spelling(cell: Cell) -> Label:
    """Labelling tools write one class as a list of one."""
    if isinstance(cell, bool):
        return cell
    text = cell_text(cell).strip()
    return alone[1] if (alone := _LIST_OF_ONE.fullmatch(text)) else text


@lru_cache(maxsize=4 * MAX_CLASSES, typed=True)
def label_key(label: Label) -> str:
    """Equal for `1`, `1.0` and ` 1`, and for `Yes` and `yes`."""
    text = " ".join(unicodedata.normalize("NFKC", str(spelling(label))).casefold().split())
    number = _WHOLE_NUMBER.fullmatch(text)
    return str(int(number[1])) if number else text


def in_words(name: Label) -> str:
    """A class's name as a text: `card_arrival` and `cardArrival` are "card arrival". Numbers say nothing."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name) if isinstance(name, str) else ""
    words = [word for word in spaced.split() if not any(map(str.isdigit, word))]
    has_a_word = any(len(word) > 2 or not word.isascii() for word in words)
    return " ".join(spaced.lower().split()) if has_a_word else ""


def spellings_by_class(labels: Iterable[Label]) -> dict[str, Counter[Label]]:
    classes: dict[str, Counter[Label]] = {}
    for label, count in Counter(labels).items():
        classes.setdefault(label_key(label), Counter())[label] = count
    return classes


class Classes(Kind):
    """What classification and multilabel share."""

    parents_are_classes: ClassVar[bool] = False  # even where no row has the parent alone
    classes: list[Label]
    numbered: bool = False  # whether a file may give a class by its position, from 0
    temperature: PositiveFloat = 1.0  # divides the outputs for probabilities; decisions do without
    parents: dict[str, str] = Field(default_factory=dict)  # of the classes, and the parents, that have one
    descriptions: dict[str, list[str]] = Field(default_factory=dict)  # from a codebook

    @property
    def width(self) -> int:
        return len(self.classes)

    @cached_property
    def index(self) -> dict[str, int]:
        """By `label_key`. A class with a parent is also found as `Child` or `Parent > Child`."""
        numbers = {str(i): i for i in range(self.width) if self.numbered}
        names = {label_key(label): i for i, label in enumerate(self.classes)}
        return self._by_path() | names | numbers

    def _by_path(self) -> dict[str, int]:
        places = {str(name): i for i, name in enumerate(self.classes)}
        book = Codebook(list(places), {}, self.parents)
        paths = [book.path(name) for name in places if name in self.parents]
        spellings = (
            separator.join(path[start:])
            for path in paths
            for start in range(len(path))
            for separator in (PATH_SEPARATOR, PATH_SEPARATOR.strip())
        )
        return {label_key(text): places[name] for text in spellings if (name := book.find(text)) is not None}

    def ancestors(self, name: Label) -> list[str]:
        """The nearest first."""
        parent = self.parents.get(str(name))
        return [] if parent is None else [parent, *self.ancestors(parent)]

    @abstractmethod
    def probabilities(self, outputs: Outputs) -> NDArray[np.float64]:
        """[rows, classes], calibrated."""

    @staticmethod
    @abstractmethod
    def names_in(label: Any) -> Sequence[Label]:
        """The classes of one row's label, as they were typed."""

    @abstractmethod
    def indicators(self, outputs: Outputs, labels: Sequence[Any]) -> tuple[NDArray[np.bool_], ...]:
        """Which classes each row has, and which are predicted. Unseen ones come after the model's own."""

    @staticmethod
    @abstractmethod
    def label_of(name: Label) -> Any:
        """The label of a row that has this one class."""

    def names_in_words(self) -> list[str]:
        names = list(map(in_words, self.classes))
        stems = [re.sub(r"[\d ]", "", text) for text in names]  # "LABEL_0" and "LABEL_1" differ in no word
        counts = Counter(stems)
        return [text if counts[stem] == 1 else "" for text, stem in zip(names, stems, strict=True)]

    def examples_in_words(self, task: TaskConfig) -> list[tuple[str, Any]]:
        if len(task.text) > 1:
            return []
        named = [(text, name) for text, name in zip(self.names_in_words(), self.classes, strict=True) if text]
        descriptions = chain(task.descriptions.items(), self.descriptions.items())
        described = [(text, name) for name, texts in descriptions for text in texts]
        return [(text, self.label_of(name)) for text, name in [*named, *described]]

    def columns(self, detail: Detail) -> list[str]:
        return ["prediction", "confidence", *detail.columns(self.classes)]

    @classmethod
    def classes_of(cls, label: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(label_key, cls.names_in(label))))

    def counts(self, labels: Sequence[Any]) -> list[int]:
        """The rows of each class."""
        counts: Counter[int | None] = Counter()
        for label, rows in Counter(labels).items():
            counts.update(dict.fromkeys(map(self.index.get, self.classes_of(label)), rows))
        return [counts[i] for i in range(self.width)]

    def describe(self, labels: Sequence[Any]) -> dict[str, Any]:
        return {"classes": dict(zip(map(str, self.classes), self.counts(labels), strict=True))}

    def uncalibrated(self) -> Self:
        return self.model_copy(update={"temperature": 1.0})

    def shown(self, label: Any) -> str:
        return ", ".join(str(self.classes[self.index[key]]) for key in self.classes_of(label))

    def disagree(self, labels: Sequence[Any]) -> bool:
        return len({frozenset(map(self.index.get, self.classes_of(label))) for label in set(labels)}) > 1

    def unseen(self, labels: Sequence[Any]) -> list[int]:
        odd = {label for label in set(labels) if any(c not in self.index for c in self.classes_of(label))}
        return [row for row, label in enumerate(labels) if label in odd]

    @classmethod
    def _find_classes(cls, task: TaskConfig, train: Examples, labels: Iterable[Label]) -> dict[str, Any]:
        """Sorted, so that a model does not depend on the order of its rows."""
        found = spellings_by_class(chain(labels, task.descriptions, train.declared_classes))
        if len(found) > MAX_CLASSES:
            name = train.files[0].table.name if train.files else "descriptions"
            raise MinbertError(
                f"{name}: column {quoted(task.label)} has {len(found):,} different labels, over the limit of "
                f'{MAX_CLASSES:,} classes. Check that it is the label column, or set kind = "regression".'
            )
        if task.label_names is not None:
            return {"classes": _read_names(task.label_names), "numbered": True}
        typed = [found[key].most_common(1)[0][0] for key in sorted(found)]
        if task.codebook or any(len(class_path(key)) > 1 for key in found):
            return cls._from_codebook(task, typed)
        return {"classes": sorted(map(int, found)) if all(map(_WHOLE_NUMBER.fullmatch, found)) else typed}

    @classmethod
    def _from_codebook(cls, task: TaskConfig, typed: Sequence[Label]) -> dict[str, Any]:
        """The codebook's classes in its order and spelling, and then any others as they were typed."""
        listed, book = (
            set(codebook_of(task.codebook, ()).classes),
            codebook_of(task.codebook, map(str, typed)),
        )
        used = {book.find(str(label)): label for label in reversed(typed)}
        names = {name: name if name in listed else used.get(name, name) for name in book.classes}
        only_parents = set() if cls.parents_are_classes else set(book.parents.values()) - used.keys()
        classes = [label for name, label in names.items() if name not in only_parents]
        are_numbers = all(_WHOLE_NUMBER.fullmatch(label_key(label)) for label in classes)
        return {
            "classes": [int(label_key(label)) for label in classes] if are_numbers else classes,
            "parents": {str(names[name]): str(names[parent]) for name, parent in book.parents.items()},
            "descriptions": {
                name: texts for name, texts in book.descriptions.items() if name not in only_parents
            },
        }

    def _check_known(self, task: TaskConfig, train: Examples) -> None:
        if unknown := [name for name in task.descriptions if label_key(name) not in self.index]:
            raise MinbertError(
                f"descriptions has {quoted(unknown)}, but label_names has {quoted(self.classes)}."
            )
        if unseen := self.unseen(train.labels):
            row = unseen[0]
            raise MinbertError(
                f'{train.place(row)}: the label "{excerpt(train.labels[row])}" is neither one of label_names '
                f"nor a position in it (0 to {self.width - 1}). Fix the cell, or add the name."
            )

    def _given_weights(self, given: dict[str, float]) -> NDArray[np.float32]:
        weights = np.ones(self.width, np.float32)
        for label, weight in given.items():
            if label_key(label) not in self.index:
                raise MinbertError(
                    f'class_weights names "{label}", but the classes are {quoted(self.classes)}.'
                )
            weights[self.index[label_key(label)]] = weight
        return weights


def _read_names(source: list[str] | str) -> list[str]:
    try:
        names = (
            source
            if isinstance(source, list)
            else TextFile(Path(source), source).whole().rstrip().splitlines()
        )
    except OSError as error:
        raise MinbertError(f"label_names: cannot read {source}: {error.strerror}.") from error
    names = [name.strip() for name in names]
    if not all(names) or not 0 < len({label_key(name) for name in names}) == len(names) <= MAX_CLASSES:
        raise MinbertError(
            f"label_names must hold one name a class, at most {MAX_CLASSES:,}, with none blank or repeated."
        )
    return names
