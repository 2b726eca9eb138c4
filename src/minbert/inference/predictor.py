"""The one path from texts to a head's outputs, whatever computes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from minbert.errors import MinbertError
from minbert.runtime.console import counted, say
from minbert.spec.model import EMBEDDING, ModelSpec
from minbert.tasks.kind import Outputs
from minbert.text.packing import Batch, make_batches
from minbert.text.tokenizer import Texts, Tokenizer

WINDOW_ROWS = 4096  # tokenized and sorted by length at a time, which bounds memory


class Backend(Protocol):
    @property
    def batch_tokens(self) -> int: ...

    def outputs(self, batch: Batch) -> dict[str, Outputs]: ...


class Result(NamedTuple):
    outputs: dict[str, Outputs]
    cut: int  # texts that lost their end


@dataclass(frozen=True)
class Predictor:
    spec: ModelSpec
    tokenizer: Tokenizer
    backend: Backend

    def run(
        self,
        inputs: Mapping[str, Sequence[Texts]],
        *,
        share: tuple[int, int] = (0, 1),
        advance: Callable[[int], None] | None = None,
    ) -> Result:
        """The keys of `inputs` are tasks, or `EMBEDDING`.

        Rows outside `share` (see `make_batches`) stay zero. `advance` hears of rows done.
        """
        if EMBEDDING in inputs:
            self.spec.require_embedding()
        widths = {task: self.spec.width(task) for task in inputs}
        outputs = {task: np.zeros((len(rows), widths[task]), np.float32) for task, rows in inputs.items()}
        cut, limit = 0, self.backend.batch_tokens
        for start in range(0, max(map(len, inputs.values()), default=0), WINDOW_ROWS):
            window = {task: rows[start : start + WINDOW_ROWS] for task, rows in inputs.items()}
            for batch in make_batches(
                self.tokenizer,
                window,
                apart=self.spec.apart,
                max_tokens=limit,
                share=share,
                turns=self.spec.turns,
            ):
                for task, values in self.backend.outputs(batch).items():
                    _require_finite(values)
                    outputs[task][start + batch.rows[task]] = values
                cut += batch.cut
                if advance:
                    advance(sum(map(len, batch.rows.values())) * share[1])
        return Result(outputs, cut)


def _require_finite(outputs: Outputs) -> None:
    if not np.isfinite(outputs).all():
        raise MinbertError(
            "The model's outputs are not finite numbers. Either its weights are damaged, or its training "
            "diverged. Copy the model folder again, or train with a lower train.learning_rate."
        )


def say_cut(count: int, max_length: int) -> None:
    if count:
        say(f"{counted(count, 'text was', 'texts were')} cut to the model's {max_length} tokens.")
