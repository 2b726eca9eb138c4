"""Texts of any number of tasks to packed batches. Training and prediction share this path.

A batch holds each distinct sequence once, end to end with no padding, and each task's indices into them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from minbert.text.tokenizer import Texts, Tokenizer, Tokens

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Packed:
    """Sequences end to end. T is the number of tokens, S of sequences."""

    ids: Indices  # [T]
    types: Indices  # [T]
    lengths: Indices  # [S]

    @classmethod
    def of(cls, sequences: Sequence[Tokens]) -> "Packed":
        return cls(
            ids=np.fromiter(chain.from_iterable(s.ids for s in sequences), np.int64),
            types=np.fromiter(chain.from_iterable(s.types for s in sequences), np.int64),
            lengths=np.array([len(s.ids) for s in sequences], np.int64),
        )

    def keys(self) -> list[bytes]:
        """One for each sequence, equal for equal tokens."""
        both = (self.ids << 8 | self.types).astype(np.int64)
        return [own.tobytes() for own in np.split(both, np.cumsum(self.lengths)[:-1])]

    def take(self, sequences: Sequence[int]) -> "Packed":
        """These sequences, given in rising order."""
        is_taken = np.isin(np.arange(len(self.lengths)), sequences)
        tokens = np.repeat(is_taken, self.lengths)
        return Packed(self.ids[tokens], self.types[tokens], self.lengths[is_taken])


@dataclass(frozen=True)
class Batch:
    tokens: Packed
    sequences: dict[str, Indices]  # task -> [rows, 1], or [rows, 2] for a pair read apart
    rows: dict[str, Indices]  # task -> [rows]: which of the task's inputs these are
    cut: int  # texts that lost their end, counted once a row however many tasks read them


def make_batches(
    tokenizer: Tokenizer,
    inputs: Mapping[str, Sequence[Texts]],
    *,
    apart: Collection[str],
    max_tokens: int,
    share: tuple[int, int] = (0, 1),
    turns: Mapping[str, int] = {},
) -> Iterator[Batch]:
    """Cover `inputs` with batches of about `max_tokens` at most, like lengths together.

    `apart` names the tasks that read a pair as two sequences. With `share = (i, n)`, only process i's
    part of the inputs is covered: every n-th by length, so that all get about as many tokens.
    Tasks with a later turn than 0 join the batches that earlier ones make, where those have their texts,
    and never change them: batch-mates change rounding.
    """

    def turn(task: str) -> int:
        return turns.get(task, 0)

    askers: dict[tuple[Texts, ...], list[tuple[str, int]]] = defaultdict(list)
    for task in sorted(inputs, key=turn):
        for row, texts in enumerate(inputs[task]):
            askers[tuple((text,) for text in texts) if task in apart else (texts,)].append((task, row))
    distinct = list(dict.fromkeys(chain.from_iterable(askers)))
    encoded = dict(zip(distinct, tokenizer.encode(distinct), strict=True))

    def length(sequence: Texts) -> int:
        return len(encoded[sequence].ids)

    sizes = {item: sum(map(length, item)) for item in askers}
    chunks = []
    for _, group in groupby(askers, key=lambda item: turn(askers[item][0][0])):
        items = sorted(group, key=sizes.__getitem__)[share[0] :: share[1]]
        chunks += [items[part] for part in _even_chunks([sizes[item] for item in items], max_tokens)]
    for chunk in chunks:
        ordered = sorted(dict.fromkeys(chain.from_iterable(chunk)), key=length)
        index = {sequence: i for i, sequence in enumerate(ordered)}
        sequences, picked = defaultdict(list), defaultdict(list)
        for item in chunk:
            for task, row in askers[item]:
                sequences[task].append([index[sequence] for sequence in item])
                picked[task].append(row)
        yield Batch(
            tokens=Packed.of([encoded[sequence] for sequence in ordered]),
            sequences={task: np.array(values, np.int64) for task, values in sequences.items()},
            rows={task: np.array(values, np.int64) for task, values in picked.items()},
            cut=sum(
                encoded[sequence].was_cut and len({row for _, row in askers[item]})
                for item in chunk
                for sequence in item
            ),
        )


def _even_chunks(sizes: list[int], limit: int) -> list[slice]:
    """Equal parts rather than full ones and a remainder: a small batch runs far below the best rate."""
    if not sizes:
        return []
    ends = np.cumsum(sizes)
    parts = -(-ends[-1] // limit)
    cuts = np.searchsorted(ends, ends[-1] * np.arange(parts + 1) / parts, side="right")
    return [slice(start, stop) for start, stop in pairwise(cuts) if stop > start]
