"""More of a prediction than its best answer: the top classes, every class's probability, or its reasons."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minbert.errors import MinbertError

Answer = dict[str, Any]


@dataclass(frozen=True)
class Detail:
    top_k: int | None = None
    probabilities: bool = False
    explain: bool = False
    mark_cut: bool = False  # give every answer `cut`, as a column needs. Otherwise only a cut text's has it.

    def __post_init__(self) -> None:
        if self.top_k is not None and (not isinstance(self.top_k, int) or self.top_k < 1):
            raise MinbertError(f"top_k must be a whole number from 1 up, not {self.top_k!r}.")

    def of(self, classes: Sequence[Any], probabilities: NDArray[np.float64]) -> Answer:
        """One row's extra fields."""
        extra: Answer = {}
        if self.top_k:
            best = np.argsort(-probabilities, kind="stable")[: self.top_k]
            extra["top"] = [
                {"label": classes[i], "probability": round(probabilities.item(i), 6)} for i in best
            ]
        if self.probabilities:
            extra["probabilities"] = dict(
                zip(map(str, classes), probabilities.round(6).tolist(), strict=True)
            )
        return extra

    def columns(self, classes: Sequence[Any]) -> list[str]:
        ranks = range(1, min(self.top_k or 0, len(classes)) + 1)
        top = [f"top{rank}{suffix}" for rank in ranks for suffix in ("", "_probability")]
        return top + [f"probability_{label}" for label in classes if self.probabilities]


PLAIN = Detail()


def cells(answer: Answer, detail: Detail, of_prediction: Callable[[Any], Iterable[Any]]) -> Iterator[Any]:
    """An answer laid flat, in the order of `Kind.columns`."""
    for field, value in answer.items():
        if field == "prediction":
            yield from of_prediction(value)
        elif field == "top":
            yield from (cell for rank in value for cell in rank.values())
        elif field == "probabilities":
            yield from value.values()
        elif field == "explanation":
            yield ", ".join(word["text"] for word in value)
        elif field != "cut" or detail.mark_cut:
            yield value
