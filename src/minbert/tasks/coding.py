"""The half of a kind that knows a head: labels to the targets of a loss, and outputs to answers."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import Settings, TaskConfig
from minbert.data.inputs import Texts
from minbert.tasks.detail import PLAIN, Answer, Detail
from minbert.text.offsets import Offsets

Outputs = NDArray[np.float32]  # [rows, width], straight from a head. Of spans, [rows] of tuples.
Loss = Literal["softmax", "sigmoid", "squared", "path"]


def largest_difference(one: Outputs, other: Outputs) -> float:
    """Relative to the outputs where those are large, as a regression's may be in its own units."""
    return float(abs(one - other).max() / max(1, abs(one).max() / 20))


class Coding(Settings):
    loss: ClassVar[Loss]  # it also decides how a head is fitted on kept features
    starts_at_prior: ClassVar[bool] = False  # whether an untrained head answers `constant_output`, not 0
    tunes: ClassVar[bool] = False  # whether `tuned` needs training rows kept back for it
    tags_tokens: ClassVar[bool] = False  # whether the head answers for each token, not for each row

    @property
    @abstractmethod
    def width(self) -> int:
        """How many numbers the head gives for a row, or for a token."""

    @abstractmethod
    def targets(self, labels: Sequence[Any]) -> NDArray[Any]:
        """Training labels as the loss takes them."""

    def training_targets(self, labels: Sequence[Any]) -> NDArray[Any]:
        """`targets`, with NaN for what nobody has judged."""
        return self.targets(labels)

    @abstractmethod
    def soft_targets(self, outputs: Outputs) -> NDArray[np.float32]:
        """The targets that would train a model to give these outputs."""

    def as_soft(self, targets: NDArray[Any]) -> NDArray[np.float32]:
        """`targets` in the form of `soft_targets`, so that the two can be mixed."""
        return targets.astype(np.float32)

    def class_weights(self, task: TaskConfig, targets: NDArray[Any]) -> NDArray[np.float32] | None:
        return None

    @abstractmethod
    def constant_output(self, labels: Sequence[Any]) -> Outputs:
        """[width]: the output of a model that ignores the text."""

    def no_outputs(self, rows: int) -> Outputs:
        """Room for the outputs of so many rows."""
        return np.zeros((rows, self.width), np.float32)

    def decoded(self, values: Outputs, tokens: Sequence[Offsets]) -> Outputs:
        """A head's answers for a batch, one for each row."""
        return values

    @abstractmethod
    def predictions(self, outputs: Outputs, detail: Detail = PLAIN) -> list[Answer]: ...

    def quoting(self, answers: list[Answer], rows: Sequence[Texts]) -> list[Answer]:
        """The answers with whatever they cite of their texts."""
        return answers

    @abstractmethod
    def columns(self, detail: Detail) -> list[str]:
        """The names of a prediction's cells in a table."""

    def cells(self, prediction: Any) -> Iterator[Any]:
        """A prediction in a table."""
        yield prediction

    def support(self, outputs: Outputs, answer: Outputs) -> NDArray[np.float64]:
        """How strongly each row of `outputs` backs the answer given for one row. Explanations rest on it."""
        return (outputs @ answer).astype(np.float64)

    @abstractmethod
    def calibrated(self, outputs: Outputs, labels: Sequence[Any]) -> Self:
        """A copy whose confidences or intervals are fitted to these rows. No prediction changes."""

    def balanced(self, labels: Sequence[Any]) -> Self:
        """A copy whose decisions allow for how unevenly these training labels are spread."""
        return self

    def tuned(self, outputs: Outputs, labels: Sequence[Any]) -> Self:
        """A copy whose decisions are fitted to rows that the model was not trained on."""
        return self

    def restated(self, outputs: Outputs, fitted: Self) -> Outputs:
        """Outputs from which this answers as `fitted`, the same kind tuned on other rows, does from these."""
        return outputs

    def difference(self, one: Outputs, other: Outputs) -> float:
        return largest_difference(one, other)

    def shifted(self, outputs: Outputs, before: Outputs, after: Outputs) -> Outputs:
        """`outputs`, changed as `before` was to give `after`."""
        return outputs + after - before
