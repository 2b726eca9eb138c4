"""The one path from texts to a head's outputs, whatever computes them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from minbert.errors import MinbertError
from minbert.predict.batches import batches_of
from minbert.review.novelty import novelty
from minbert.runtime.console import counted, say
from minbert.store.model import EMBEDDING, FEATURES, ModelSpec
from minbert.tasks.kind import Outputs
from minbert.text.packing import Batch
from minbert.text.tokenizer import Texts, Tokenizer

WINDOW_ROWS = 4096  # tokenized and sorted by length at a time, which bounds memory


class Backend(Protocol):
    @property
    def batch_tokens(self) -> int: ...

    def outputs(self, batch: Batch) -> dict[str, Outputs]: ...


class Result(NamedTuple):
    outputs: dict[str, Outputs]
    cut: int  # texts that lost their end
    is_cut: Mapping[str, NDArray[np.bool_]]  # for each row
    novelty: Mapping[str, NDArray[np.float64]] = {}  # of the tasks that have a target precision

    def of(self, task: str, rows: slice) -> "Result":
        """Only these rows of one task."""
        novelties = {task: self.novelty[task][rows]} if task in self.novelty else {}
        return Result({task: self.outputs[task][rows]}, 0, {task: self.is_cut[task][rows]}, novelties)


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
        with_novelty: bool = False,
    ) -> Result:
        """The keys of `inputs` are tasks, or `EMBEDDING`.

        Rows outside `share` (see `make_batches`) stay zero. `advance` hears of rows done.
        """
        if EMBEDDING in inputs:
            self.spec.require_embedding()
        outputs = {task: self._no_outputs(task, len(rows)) for task, rows in inputs.items()}
        reviews = {
            task: review for task, review in self.spec.reviews.items() if with_novelty and task in inputs
        }
        novelties = {task: np.zeros(len(inputs[task])) for task in reviews}
        is_cut = {task: np.zeros(len(rows), bool) for task, rows in inputs.items()}
        cut, limit = 0, self.backend.batch_tokens
        for start in range(0, max(map(len, inputs.values()), default=0), WINDOW_ROWS):
            window = {task: rows[start : start + WINDOW_ROWS] for task, rows in inputs.items()}
            for batch in batches_of(self.spec, self.tokenizer, window, limit, share, self.spec.turns):
                found, vectors = self._pass(batch, [task for task in reviews if task in batch.rows])
                for task, values in found.items():
                    _require_finite(values)
                    if task in batch.tagged:
                        values = self.spec.kinds[task].decoded(values, batch.offsets(task))
                    outputs[task][start + batch.rows[task]] = values
                    is_cut[task][start + batch.rows[task]] = batch.is_cut[task]
                for task, values in vectors.items():
                    _require_finite(values)
                    novelties[task][start + batch.rows[task]] = novelty(reviews[task], values)
                cut += batch.cut
                if advance:
                    advance(sum(map(len, batch.rows.values())) * share[1])
        return Result(outputs, cut, is_cut, novelties)

    def _no_outputs(self, task: str, rows: int) -> Outputs:
        if task == EMBEDDING:
            return np.zeros((rows, self.spec.width(task)), np.float32)
        if task == FEATURES:
            return np.zeros((rows, self.spec.shape.hidden + self.spec.shape.pools_width), np.float32)
        return self.spec.task(task).labels.no_outputs(rows)

    def _pass(self, batch: Batch, embedded: Collection[str]) -> tuple[dict[str, Outputs], dict[str, Outputs]]:
        """The batch's outputs, and from the same pass the vectors of some tasks: [rows, texts, hidden]."""
        if not embedded:
            return self.backend.outputs(batch), {}
        wanted = {task: at for task, at in batch.sequences.items() if task in (*embedded, EMBEDDING)}
        sequences = np.unique(np.concatenate([at.ravel() for at in wanted.values()]))
        asked = batch.sequences | {EMBEDDING: sequences[:, None]}
        outputs = self.backend.outputs(replace(batch, sequences=asked))
        every = outputs.pop(EMBEDDING)
        vectors = {task: every[np.searchsorted(sequences, at)] for task, at in wanted.items()}
        if EMBEDDING in vectors:
            outputs[EMBEDDING] = vectors.pop(EMBEDDING)[:, 0]
        return outputs, vectors


def _require_finite(outputs: Outputs) -> None:
    if not np.isfinite(outputs).all():
        raise MinbertError(
            "The model's outputs are not finite numbers. Either its weights are damaged, or its training "
            "diverged. Copy the model folder again, or train with a lower train.learning_rate."
        )


def say_cut(count: int, spec: ModelSpec, more: str = "") -> None:
    if count:
        limit = min(map(spec.most_tokens, spec.tasks or [EMBEDDING]))  # a published encoder has no task
        cut = f"{counted(count, 'text was', 'texts were')} cut to the model's {limit:,} tokens."
        say(f"{cut} {more}".strip())
