"""What every task kind can do. An instance holds what was learned about one task's labels."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import Settings, TaskConfig
from minbert.data.examples import Examples, LabelCells
from minbert.data.inputs import Texts
from minbert.tables import cell_text
from minbert.tasks.detail import PLAIN, Answer, Detail
from minbert.text.offsets import Offsets

Outputs = NDArray[np.float32]  # [rows, width], straight from a head. Of spans, [rows] of tuples.
Scorer = Callable[[NDArray[np.int64]], float]  # the metric on these rows


def largest_difference(one: Outputs, other: Outputs) -> float:
    """Relative to the outputs where those are large, as a regression's may be in its own units."""
    return float(abs(one - other).max() / max(1, abs(one).max() / 20))


class Kind(Settings):
    metric: ClassVar[str]  # the one that counts towards the overall score
    starts_at_prior: ClassVar[bool] = False  # whether an untrained head answers `constant_output`, not 0
    tunes: ClassVar[bool] = False  # whether `tuned` needs training rows kept back for it
    tags_tokens: ClassVar[bool] = False  # whether the head answers for each token, not for each row

    @staticmethod
    @abstractmethod
    def read_labels(cells: LabelCells, separator: str | None) -> Sequence[Any]:
        """Each row's label, or None where it has none."""

    @classmethod
    def classes_of(cls, label: Any) -> Iterable[Hashable]:
        """The classes that one label stands for, whatever their spelling."""
        return ()

    @classmethod
    @abstractmethod
    def learn(cls, task: TaskConfig, train: Examples) -> Self: ...

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers the head gives for a row, or for a token."""

    def no_outputs(self, rows: int) -> Outputs:
        """To be filled in."""
        return np.zeros((rows, self.width), np.float32)

    def decoded(self, values: Outputs, tokens: Sequence[Offsets]) -> Outputs:
        """A head's answers for a batch, one for each row."""
        return values

    def quoting(self, answers: list[Answer], rows: Sequence[Texts]) -> list[Answer]:
        """With whatever they cite of their texts."""
        return answers

    def as_label(self, prediction: Any) -> Any:
        return prediction

    def cells(self, prediction: Any) -> Iterator[Any]:
        """A prediction in a table."""
        yield prediction

    def difference(self, one: Outputs, other: Outputs) -> float:
        return largest_difference(one, other)

    def shifted(self, outputs: Outputs, before: Outputs, after: Outputs) -> Outputs:
        """`outputs`, changed as `before` was to give `after`."""
        return outputs + after - before

    @abstractmethod
    def targets(self, labels: Sequence[Any]) -> NDArray[Any]:
        """Training labels as the loss takes them."""

    @abstractmethod
    def soft_targets(self, outputs: Outputs) -> NDArray[np.float32]:
        """The targets that would train a model to give these outputs."""

    def as_soft(self, targets: NDArray[Any]) -> NDArray[np.float32]:
        """`targets` in the form of `soft_targets`, so that the two can be mixed."""
        return targets.astype(np.float32)

    def class_weights(self, task: TaskConfig, targets: NDArray[Any]) -> NDArray[np.float32] | None:
        return None

    @abstractmethod
    def predictions(self, outputs: Outputs, detail: Detail = PLAIN) -> list[Answer]: ...

    @abstractmethod
    def columns(self, detail: Detail) -> list[str]:
        """The names of a prediction's cells in a table."""

    @abstractmethod
    def calibrated(self, outputs: Outputs, labels: Sequence[Any]) -> Self:
        """A copy whose confidences or intervals are fitted to these rows. No prediction changes."""

    @abstractmethod
    def scorer(self, outputs: Outputs, labels: Sequence[Any]) -> Scorer:
        """Quick enough to score a thousand resamples."""

    @abstractmethod
    def metrics(self, outputs: Outputs, labels: Sequence[Any]) -> dict[str, float]: ...

    @abstractmethod
    def constant_output(self, labels: Sequence[Any]) -> Outputs:
        """[width]: the output of a model that ignores the text, for a baseline."""

    @abstractmethod
    def describe(self, labels: Sequence[Any]) -> dict[str, Any]:
        """How the labels are spread, as JSON."""

    @abstractmethod
    def disagree(self, labels: Sequence[Any]) -> bool:
        """Whether these labels, all given to one text, contradict each other."""

    def examples_in_words(self, task: TaskConfig) -> list[tuple[str, Any]]:
        """Texts with their labels, that the task gives besides its rows: class names and descriptions."""
        return []

    def has_words(self, task: TaskConfig) -> bool:
        return bool(self.examples_in_words(task))

    def restated(self, outputs: Outputs, fitted: Self) -> Outputs:
        """Outputs from which this answers as `fitted`, the same kind tuned on other rows, does from these."""
        return outputs

    def baseline(self, learned_from: Sequence[Any], labels: Sequence[Any]) -> float:
        """The score of a model that ignores the text."""
        constant = np.tile(self.constant_output(learned_from)[: self.width], (len(labels), 1))
        return self.scorer(constant, labels)(np.arange(len(labels)))

    def shown(self, label: Any) -> str:
        """A training label as a message gives it."""
        return cell_text(label)

    def unseen(self, labels: Sequence[Any]) -> list[int]:
        """The rows with a label that training never saw."""
        return []

    def tuned(self, outputs: Outputs, labels: Sequence[Any]) -> Self:
        """A copy whose decisions are fitted to rows that the model was not trained on."""
        return self

    def towards_overall(self, score: float) -> float:
        return score
