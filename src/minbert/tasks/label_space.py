"""The half of a kind that knows labels: how they are read, learned from a table and described."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, ClassVar, Literal, Self

from minbert.config.schema import Settings, TaskConfig
from minbert.data.examples import Examples, LabelCells
from minbert.tables import cell_text
from minbert.tasks.settings import COLUMNS

Form = Literal["class", "classes", "number", "spans"]


class LabelSpace(Settings):
    form: ClassVar[Form]  # the shape of one label, which pages and sheets go by
    takes: ClassVar[frozenset[str]]  # of the settings in `settings.py`

    @staticmethod
    @abstractmethod
    def read_labels(cells: LabelCells, separator: str | None) -> Sequence[Any]:
        """Each row's label, or None where it has none."""

    @classmethod
    @abstractmethod
    def learn(cls, task: TaskConfig, train: Examples) -> Self:
        """The kind with what these training rows show, such as their classes or their range."""

    @classmethod
    def classes_of(cls, label: Any) -> Iterable[Hashable]:
        """The classes that one label stands for, whatever their spelling."""
        return ()

    @abstractmethod
    def describe(self, labels: Sequence[Any]) -> dict[str, Any]:
        """How the labels are spread, as JSON."""

    @abstractmethod
    def disagree(self, labels: Sequence[Any]) -> bool:
        """Whether these labels, all given to one text, contradict each other."""

    @property
    def takes_several_columns(self) -> bool:
        return COLUMNS in self.takes

    def shown(self, label: Any) -> str:
        """A training label as a message gives it."""
        return cell_text(label)

    def unseen(self, labels: Sequence[Any]) -> list[int]:
        """The rows with a label that training never saw."""
        return []

    def names_in_words(self) -> list[str]:
        """Each class's name as a text, or "" where it says nothing."""
        return []

    def examples_in_words(self, task: TaskConfig) -> list[tuple[str, Any]]:
        """Texts with their labels, that the task gives besides its rows: class names and descriptions."""
        return []

    def has_words(self, task: TaskConfig) -> bool:
        return bool(self.examples_in_words(task))

    def as_label(self, prediction: Any) -> Any:
        """An answer's prediction in the form that `read_labels` gives."""
        return prediction
