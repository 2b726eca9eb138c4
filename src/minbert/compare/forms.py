"""What comparing needs to know about each form of label. A new kind of a known form needs nothing here."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from minbert.tasks import Classification, Kind, Multilabel, Regression, Spans
from minbert.tasks.classes import Classes, Label, label_key
from minbert.tasks.f1 import micro_f1
from minbert.tasks.kind import Outputs, Scorer
from minbert.tasks.label_sets import LabelSet, label_set, unknown_in
from minbert.tasks.label_space import Form
from minbert.tasks.span_labels import SpanSet

NO_ANSWER = ""  # no class has this name
CHANGE_OF_A_NUMBER = 0.25  # of the labels' standard deviation. Any two models differ by a little.


class LabelForm(ABC):
    """Scores answers that are given as labels, whichever model or column they came from."""

    blank: ClassVar[Any] = ()  # what an empty cell among outside predictions means. None: it is refused.
    parts: ClassVar[str] = ""  # the word for what an answer is a set of, if it is one
    kind: Kind  # it has every class, and reads `outputs` as the answers that they were made from

    @abstractmethod
    def __init__(self, every_label: Iterable[Any]) -> None: ...

    @abstractmethod
    def outputs(self, answers: Sequence[Any]) -> Outputs: ...

    def scorers(self, answers: Sequence[Any], labels: Sequence[Any]) -> dict[str, Scorer]:
        """By metric, the main one first."""
        return {self.kind.metric: self.kind.scorer(self.outputs(answers), labels)}

    def without(self, label: Any, classes: Collection[str]) -> Any:
        """What is left of a label once these classes are set aside. None: the row cannot be scored."""
        return label

    def items(self, label: Any, text: str) -> Mapping[Hashable, Any]:
        """The parts of a label as people read them, by a key that is equal for equal parts."""
        return {}

    def shown(self, label: Any, text: str) -> Any:
        return list(self.items(label, text).values()) if self.parts else label

    def distance(self, one: Any, other: Any) -> float:
        """Parts that either leaves unknown do not count."""
        unknown = set(map(label_key, unknown_in(one) + unknown_in(other)))
        return len((self.items(one, "").keys() ^ self.items(other, "").keys()) - unknown)

    def least_change(self, labels: Sequence[Any]) -> float:
        """The distance up to which two answers count as the same."""
        return 0

    def class_flags(self, answers: Sequence[Any], labels: Sequence[Any]) -> tuple[list[Label], Any, Any]:
        """The classes, and two [rows, classes] arrays: which each row has, and which it was given."""
        none = np.zeros((len(labels), 0), bool)
        return [], none, none


class _OfClasses(LabelForm):
    kind: Classes

    def outputs(self, answers: Sequence[Any]) -> Outputs:
        outputs = np.full((len(answers), self.kind.width), -1, np.float32)
        for row, answer in enumerate(answers):
            outputs[row, [self.kind.index[key] for key in self.kind.classes_of(answer)]] = 1
        return outputs

    def items(self, label: Any, text: str) -> Mapping[Hashable, Any]:
        return {label_key(name): name for name in self.kind.names_in(label)}

    def class_flags(self, answers: Sequence[Any], labels: Sequence[Any]) -> tuple[list[Label], Any, Any]:
        truth, given = self.kind.indicators(self.outputs(answers), labels)
        return self.kind.classes, truth, given


class OneClass(_OfClasses):
    blank = NO_ANSWER

    def __init__(self, every_label: Iterable[Label]) -> None:
        self.kind = Classification(classes=_distinct(every_label))

    def without(self, label: Label, classes: Collection[str]) -> Label | None:
        return None if label_key(label) in classes else label


class SeveralClasses(_OfClasses):
    parts = "label"

    def __init__(self, every_label: Iterable[LabelSet]) -> None:
        classes = _distinct(name for label in every_label for name in label) or [NO_ANSWER]
        self.kind = Multilabel(classes=classes, thresholds=[0.5] * len(classes), at_least_one=False)

    def scorers(self, answers: Sequence[LabelSet], labels: Sequence[LabelSet]) -> dict[str, Scorer]:
        _, truth, given = self.class_flags(answers, labels)
        micro: dict[str, Scorer] = {"micro_f1": lambda rows: micro_f1(truth[rows], given[rows])}
        return super().scorers(answers, labels) | micro

    def without(self, label: LabelSet, classes: Collection[str]) -> LabelSet:
        return label_set((name for name in label if label_key(name) not in classes), unknown_in(label))


class Number(LabelForm):
    blank = None

    def __init__(self, every_label: Iterable[float]) -> None:
        self.kind = Regression(spread=1)

    def outputs(self, answers: Sequence[float]) -> Outputs:
        return np.array(answers)[:, None]

    def distance(self, one: float, other: float) -> float:
        return abs(one - other)

    def least_change(self, labels: Sequence[float]) -> float:
        return CHANGE_OF_A_NUMBER * float(np.std(labels))


class SpanSets(LabelForm):
    parts = "span"

    def __init__(self, every_label: Iterable[SpanSet]) -> None:
        self.kind = Spans(types=_distinct(span.type for label in every_label for span in label))

    def outputs(self, answers: Sequence[SpanSet]) -> Outputs:
        return self.kind.targets(answers)

    def items(self, label: SpanSet, text: str) -> Mapping[Hashable, Any]:
        return {(start, end, label_key(name)): f"{text[start:end]} ({name})" for start, end, name in label}


FORMS: dict[Form, type[LabelForm]] = {
    "class": OneClass,
    "classes": SeveralClasses,
    "number": Number,
    "spans": SpanSets,
}


def _distinct(names: Iterable[Any]) -> list[Any]:
    return list({label_key(name): name for name in names}.values())
