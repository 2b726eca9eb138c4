"""One number a row. The head works on a standard scale, and users see their own units."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import TaskConfig
from minbert.data.examples import Examples, LabelCells
from minbert.data.tables import NotANumber, parse_numbers
from minbert.data.tables.cells import excerpt, is_blank
from minbert.errors import MinbertError, quoted
from minbert.tasks.kind import Kind, Outputs


class Regression(Kind):
    kind: Literal["regression"] = "regression"
    spread: float  # the standard deviation of the training labels
    shift: float = 0.0
    scale: float = 1.0
    bounds: tuple[float, float] | None = None  # of the training labels, which predictions stay within
    metric = "pearson"
    fields = ("prediction",)

    @staticmethod
    def read_labels(cells: LabelCells, separator: str | None) -> list[float | None]:
        ((name, column),) = cells.columns.items()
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
        if not task.standardize:
            return cls(spread=spread)
        if task.head.type == "cosine":  # unrelated texts lie at a cosine of 0, and equal ones at 1
            return cls(spread=spread, shift=low, scale=(high - low) / task.head.scale, bounds=(low, high))
        return cls(spread=spread, shift=float(values.mean()), scale=spread, bounds=(low, high))

    @property
    def width(self) -> int:
        return 1

    def targets(self, labels: Sequence[float]) -> NDArray[np.float32]:
        return ((np.array(labels) - self.shift) / self.scale).astype(np.float32)

    def _values(self, outputs: Outputs) -> NDArray[np.float64]:
        values = outputs[:, 0].astype(np.float64) * self.scale + self.shift
        return values.clip(*self.bounds) if self.bounds else values

    def predictions(self, outputs: Outputs) -> list[dict[str, Any]]:
        return [{"prediction": value} for value in self._values(outputs).tolist()]

    def metrics(self, outputs: Outputs, labels: Sequence[float]) -> dict[str, float]:
        from scipy import stats  # slow to import, and predicting does without

        truth, guesses = np.array(labels), self._values(outputs)
        varies = np.ptp(truth) > 0 and np.ptp(guesses) > 0  # a constant correlates with nothing
        return {
            "pearson": float(stats.pearsonr(truth, guesses).statistic) if varies else 0.0,
            "spearman": float(stats.spearmanr(truth, guesses).statistic) if varies else 0.0,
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
