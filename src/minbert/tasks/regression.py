"""One number a row. The head works on a standard scale, and users see their own units."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import TaskConfig
from minbert.data.examples import Examples, LabelCells
from minbert.errors import MinbertError, quoted
from minbert.tables import NotANumber, parse_numbers
from minbert.tables.cells import excerpt, is_blank
from minbert.tasks.calibration import fit_margin
from minbert.tasks.detail import PLAIN, Answer, Detail
from minbert.tasks.kind import Kind, Outputs, Scorer
from minbert.tasks.round_numbers import round_range
from minbert.tasks.settings import COSINE, FOR_ROWS

LARGEST_LABEL = 1e100  # sums of squares must stay finite


class Regression(Kind):
    kind: Literal["regression"] = "regression"
    spread: float  # the standard deviation of the training labels
    shift: float = 0.0
    scale: float = 1.0
    bounds: tuple[float, float] | None = None  # of the training labels, which predictions stay within
    margin: float = 0.0  # on each side of a prediction
    form = "number"
    takes = FOR_ROWS | {COSINE}
    loss = "squared"
    metric = "pearson"

    @staticmethod
    def read_labels(cells: LabelCells, separator: str | None) -> list[float | None]:
        name, column = cells.only_column()
        rows = [row for row, cell in enumerate(column) if not is_blank(cell)]
        try:
            numbers = parse_numbers([column[row] for row in rows], lambda i: cells.where(rows[i]))
        except NotANumber as error:
            row = rows[error.index]
            raise MinbertError(
                f'{cells.where(row)}: the label "{excerpt(column[row])}" in column "{name}" is not a number. '
                'Fix the cell, or set kind = "classification".'
            ) from None
        labels: list[float | None] = [None] * len(column)
        for row, number in zip(rows, numbers, strict=True):
            if abs(number) > LARGEST_LABEL:
                raise MinbertError(
                    f'{cells.where(row)}: the label {number:g} in column "{name}" is past the limit of '
                    f"±{LARGEST_LABEL:g}. Fix the cell, or give the labels in a larger unit."
                )
            labels[row] = number
        return labels

    @classmethod
    def learn(cls, task: TaskConfig, train: Examples) -> Self:
        values = np.array(train.labels)
        low, high = float(values.min()), float(values.max())
        if low == high:
            raise MinbertError(
                f"{train.files[0].table.name}: every training row has the value {low:g} in column "
                f"{quoted(task.label)}, which leaves nothing to learn. Add others, or name another column."
            )
        spread = float(values.std())
        low, high = round_range(low, high)
        if not task.standardize:
            return cls(spread=spread)
        if task.head.output_range:
            least, most = task.head.output_range
            scale = (high - low) / (most - least)
            return cls(spread=spread, shift=low - least * scale, scale=scale, bounds=(low, high))
        return cls(spread=spread, shift=float(values.mean()), scale=spread, bounds=(low, high))

    @property
    def width(self) -> int:
        return 1

    def targets(self, labels: Sequence[float]) -> NDArray[np.float32]:
        return ((np.array(labels) - self.shift) / self.scale).astype(np.float32)

    def soft_targets(self, outputs: Outputs) -> NDArray[np.float32]:
        return self.targets(self._values(outputs).tolist())

    def _bounded(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values.clip(*self.bounds) if self.bounds else values

    def _values(self, outputs: Outputs) -> NDArray[np.float64]:
        return self._bounded(outputs[:, 0].astype(np.float64) * self.scale + self.shift)

    def predictions(self, outputs: Outputs, detail: Detail = PLAIN) -> list[Answer]:
        rows = self._bounded(self._values(outputs)[:, None] + [0, -self.margin, self.margin])
        return [dict(zip(self.columns(detail), row, strict=True)) for row in rows.tolist()]

    def columns(self, detail: Detail) -> list[str]:
        return ["prediction", "low", "high"]

    def support(self, outputs: Outputs, answer: Outputs) -> NDArray[np.float64]:
        """The prediction, counted in the direction in which the answer lies from the middle of the labels.

        It is taken before the labels' range bounds it, or no word would count for an answer at either end.
        """
        is_standardized = self.scale == self.spread  # the shift is then the labels' mean
        middle = np.mean(self.bounds) if self.bounds and not is_standardized else self.shift
        direction = 1 if answer.item() * self.scale + self.shift >= middle else -1
        return direction * self.scale * outputs[:, 0].astype(np.float64)

    def calibrated(self, outputs: Outputs, labels: Sequence[float]) -> Self:
        return self.model_copy(update={"margin": fit_margin(self._values(outputs) - labels)})

    def scorer(self, outputs: Outputs, labels: Sequence[float]) -> Scorer:
        truth, guesses = np.array(labels), self._values(outputs)
        return lambda rows: _correlation(truth[rows], guesses[rows])

    def metrics(self, outputs: Outputs, labels: Sequence[float]) -> dict[str, float]:
        from scipy.stats import rankdata  # slow to import, and predicting does without

        truth, guesses = np.array(labels), self._values(outputs)
        return {
            "pearson": _correlation(truth, guesses),
            "spearman": _correlation(rankdata(truth), rankdata(guesses)),
            "rmse": float(np.sqrt(np.mean((truth - guesses) ** 2))),
        }

    def constant_output(self, labels: Sequence[float]) -> Outputs:
        return self.targets(labels).mean(keepdims=True)

    def describe(self, labels: Sequence[float]) -> dict[str, Any]:
        return {"min": min(labels), "max": max(labels), "mean": float(np.mean(labels))}

    def disagree(self, labels: Sequence[float]) -> bool:
        return max(labels) - min(labels) > self.spread  # people's scores always differ a little

    def towards_overall(self, score: float) -> float:
        return (score + 1) / 2


def _correlation(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    varies = np.ptp(a) > 0 and np.ptp(b) > 0  # a constant correlates with nothing
    return float(np.corrcoef(a, b)[0, 1]) if varies else 0.0
