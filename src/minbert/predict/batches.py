"""Rows to batches, as a model reads them. Training and prediction share this path."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from minbert.store.model import ModelSpec
from minbert.text.offsets import token_offsets
from minbert.text.packing import Batch, Tagged, make_batches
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
    texts = {task: spec.written(task, rows) for task, rows in inputs.items()}
    extras = {
        task: spec.extras(task).features(rows) for task, rows in inputs.items() if spec.extras(task).width
    }
    for batch in make_batches(
        tokenizer,
        texts,
        apart=spec.apart,
        max_tokens=max_tokens,
        share=share,
        turns=turns,
        in_windows=list(filter(spec.in_windows, inputs)),
        window_margin=spec.window_margin,
    ):
        tagged = {
            task: _tagged(tokenizer, batch, task, [texts[task][row][0] for row in rows.tolist()])
            for task, rows in batch.rows.items()
            if task in spec.tagging
        }
        features = {task: extras[task][rows] for task, rows in batch.rows.items() if task in extras}
        yield replace(batch, extras=features, tagged=tagged)


def _tagged(tokenizer: Tokenizer, batch: Batch, task: str, texts: list[str]) -> Tagged:
    places, offsets = batch.own_tokens(task, tokenizer.frame), token_offsets(tokenizer, texts)
    read = [of_text.first(len(at)) for of_text, at in zip(offsets, places, strict=True)]
    return Tagged(np.concatenate(places), read)


def tokens_read(spec: ModelSpec, tokenizer: Tokenizer, task: str, sequences: Sequence[Texts]) -> list[int]:
    if spec.in_windows(task):
        return [
            sum(len(window.ids) for window in windows)
            for windows in encode_in_windows(tokenizer, sequences, spec.window_margin)
        ]
    return [len(tokens.ids) for tokens in tokenizer.encode(sequences)]
