"""Rows to batches, as a model reads them. Training and prediction share this path."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from minbert.spec.model import ModelSpec
from minbert.text.packing import Batch, make_batches
from minbert.text.tokenizer import Texts, Tokenizer
from minbert.text.windows import encode_in_windows


def batches_of(
    spec: ModelSpec,
    tokenizer: Tokenizer,
    inputs: Mapping[str, Sequence[Texts]],
    max_tokens: int,
    share: tuple[int, int] = (0, 1),
    turns: Mapping[str, int] = {},
) -> Iterator[Batch]:
    texts = {task: spec.extras(task).written(rows) for task, rows in inputs.items()}
    extras = {
        task: spec.extras(task).features(own) for task, own in inputs.items() if spec.extras(task).width
    }
    for batch in make_batches(
        tokenizer,
        texts,
        apart=spec.apart,
        max_tokens=max_tokens,
        share=share,
        turns=turns,
        in_windows=spec.in_windows,
    ):
        yield replace(batch, extras={t: extras[t][rows] for t, rows in batch.rows.items() if t in extras})


def tokens_read(spec: ModelSpec, tokenizer: Tokenizer, sequences: Sequence[Texts]) -> list[int]:
    if spec.in_windows:
        return [sum(len(own.ids) for own in windows) for windows in encode_in_windows(tokenizer, sequences)]
    return [len(own.ids) for own in tokenizer.encode(sequences)]
