"""Texts of any number of tasks to packed batches. Training and prediction share this path.

A batch holds each distinct sequence once, end to end with no padding, and each task's indices into them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.text.offsets import Offsets
from minbert.text.tokenizer import Texts, Tokenizer, Tokens
from minbert.text.windows import encode_in_windows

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
        return [sequence.tobytes() for sequence in np.split(both, np.cumsum(self.lengths)[:-1])]

    def parts(self, max_tokens: int) -> list[range]:
        """Runs of sequences that have at most so many tokens."""
        return [range(chunk.start, chunk.stop) for chunk in _full_chunks(self.lengths.tolist(), max_tokens)]

    def take(self, sequences: Sequence[int]) -> "Packed":
        """These sequences, given in rising order."""
        is_taken = np.isin(np.arange(len(self.lengths)), sequences)
        tokens = np.repeat(is_taken, self.lengths)
        return Packed(self.ids[tokens], self.types[tokens], self.lengths[is_taken])


class Windows(NamedTuple):
    """Which text each packed sequence is a stretch of."""

    owners: Indices  # [S]
    numbers: Indices  # [S]: its place among its owner's windows
    margins: Indices  # [S, 2]
    max_tokens: int  # to be encoded at a time, since one text may have more


class Tagged(NamedTuple):
    """The tokens that a task labels one by one: each of its rows' own, once, and in order."""

    places: Indices  # among the tokens of the sequences that the task reads
    offsets: list[Offsets]  # for each row


@dataclass(frozen=True)
class Batch:
    tokens: Packed
    # task -> [rows, 1], or [rows, 2] for a pair read apart. With `windows` these number the owners.
    sequences: dict[str, Indices]
    rows: dict[str, Indices]  # task -> [rows]: which of the task's inputs these are
    cut: int  # texts that lost their end, counted once a row however many tasks read them
    is_cut: dict[str, NDArray[np.bool_]]  # task -> [rows]
    windows: Windows | None = None  # None: every text is one sequence
    extras: dict[str, NDArray[np.float32]] = field(default_factory=dict)  # task -> [rows, E]
    tagged: dict[str, Tagged] = field(default_factory=dict)

    def read_by(self, task: str) -> tuple[Indices, NDArray[np.float32] | None]:
        """The packed sequences that a task reads. With windows, also their shares in each of its texts."""
        texts = self.sequences[task].ravel()
        if self.windows is None:
            return texts, None
        sequences = np.flatnonzero(np.isin(self.windows.owners, texts))
        tokens = (texts[:, None] == self.windows.owners[sequences]) * self.tokens.lengths[sequences]
        return sequences, (tokens / tokens.sum(1, keepdims=True)).astype(np.float32)

    def only_windows(self, task: str) -> Indices:
        """The packed sequence of each text, for a task that reads no text in windows."""
        if self.windows is None:
            return self.sequences[task]
        return np.unique(self.windows.owners, return_index=True)[1][self.sequences[task]]

    def offsets(self, task: str) -> list[Offsets]:
        return self.tagged[task].offsets if task in self.tagged else []

    def own_tokens(self, task: str, frame: tuple[int, int]) -> list[Indices]:
        """For each row, where its text's tokens lie among those of the sequences that the task reads."""
        sequences = self.read_by(task)[0]
        ends = np.cumsum(self.tokens.lengths[sequences])
        starts, ends = ends - self.tokens.lengths[sequences] + frame[0], ends - frame[1]
        if self.windows is None:
            return list(map(np.arange, starts, ends))
        owners, numbers, margins = (values[sequences] for values in self.windows[:3])
        stretches = list(map(np.arange, starts + margins[:, 0], ends - margins[:, 1]))
        windows = (np.flatnonzero(owners == text) for text in self.sequences[task].ravel())
        return [np.concatenate([stretches[i] for i in at[np.argsort(numbers[at])]]) for at in windows]


class _Reading(NamedTuple):
    """A text or a joint pair. A long one has two readings: cut, and whole in windows."""

    texts: Texts
    is_whole: bool


Item = tuple[_Reading, ...]  # the sequences of one row


def make_batches(
    tokenizer: Tokenizer,
    inputs: Mapping[str, Sequence[Texts]],
    *,
    apart: Collection[str],
    max_tokens: int,
    share: tuple[int, int] = (0, 1),
    turns: Mapping[str, int] = {},
    in_windows: Collection[str] = (),
    window_margin: int = 0,
) -> Iterator[Batch]:
    """Cover `inputs` with batches of about `max_tokens` at most, like lengths together.

    `apart` names the tasks that read a pair as two sequences. With `share = (i, n)`, only process i's
    part of the inputs is covered: every n-th by length, so that all get about as many tokens.
    A task with a later turn than 0 joins the batches of earlier ones where those have its texts. It adds no
    text to them, since batch-mates change rounding. The tasks `in_windows` read long texts whole.
    """

    def turn(task: str) -> int:
        return turns.get(task, 0)

    def parts(task: str, texts: Texts) -> list[Texts]:
        return [(text,) for text in texts] if task in apart else [texts]

    whole = list(dict.fromkeys(part for t in in_windows for texts in inputs[t] for part in parts(t, texts)))
    encoded = {
        _Reading(texts, len(windows) > 1): windows
        for texts, windows in zip(whole, encode_in_windows(tokenizer, whole, window_margin), strict=True)
    }
    long = {reading.texts for reading in encoded if reading.is_whole}
    askers: dict[Item, list[tuple[str, int]]] = defaultdict(list)
    for task in sorted(inputs, key=turn):
        read_whole = long if task in in_windows else ()
        for row, texts in enumerate(inputs[task]):
            askers[tuple(_Reading(part, part in read_whole) for part in parts(task, texts))].append(
                (task, row)
            )
    rest = [reading for reading in dict.fromkeys(chain.from_iterable(askers)) if reading not in encoded]
    found = tokenizer.encode([reading.texts for reading in rest])
    encoded |= {reading: [tokens] for reading, tokens in zip(rest, found, strict=True)}
    sizes = {item: sum(len(tokens.ids) for reading in item for tokens in encoded[reading]) for item in askers}
    chunked = _full_chunks if long else _even_chunks
    for _, group in groupby(askers, key=lambda item: turn(askers[item][0][0])):
        items = sorted(group, key=sizes.__getitem__)[share[0] :: share[1]]
        for part in chunked([sizes[item] for item in items], max_tokens):
            yield _batch({item: askers[item] for item in items[part]}, encoded, max_tokens)


def _batch(
    askers: Mapping[Item, list[tuple[str, int]]], encoded: Mapping[_Reading, list[Tokens]], max_tokens: int
) -> Batch:
    ordered = sorted(
        dict.fromkeys(chain.from_iterable(askers)), key=lambda reading: len(encoded[reading][0].ids)
    )
    index = {reading: i for i, reading in enumerate(ordered)}
    owned = [(tokens, i, n) for i, reading in enumerate(ordered) for n, tokens in enumerate(encoded[reading])]
    packed, owners, numbers = zip(*sorted(owned, key=lambda found: len(found[0].ids)), strict=True)
    windows = None
    if len(packed) > len(ordered):
        windows = Windows(
            np.array(owners), np.array(numbers), np.array([tokens.margins for tokens in packed]), max_tokens
        )
    was_cut = np.array([encoded[reading][0].was_cut for reading in ordered])
    sequences, picked, cut = defaultdict(list), defaultdict(list), 0
    for item, rows in askers.items():
        for task, row in rows:
            sequences[task].append([index[reading] for reading in item])
            picked[task].append(row)
        cut += sum(encoded[reading][0].was_cut for reading in item) * len({row for _, row in rows})
    return Batch(
        tokens=Packed.of(packed),
        sequences={task: np.array(values, np.int64) for task, values in sequences.items()},
        rows={task: np.array(values, np.int64) for task, values in picked.items()},
        cut=cut,
        is_cut={task: np.any(was_cut[values], axis=1) for task, values in sequences.items()},
        windows=windows,
    )


def _full_chunks(sizes: list[int], limit: int) -> list[slice]:
    """None is over the limit, unless one item is."""
    cuts, filled = [0], 0
    for i, size in enumerate(sizes):
        if filled and filled + size > limit:
            cuts.append(i)
            filled = 0
        filled += size
    return [slice(start, stop) for start, stop in pairwise([*cuts, len(sizes)]) if stop > start]


def _even_chunks(sizes: list[int], limit: int) -> list[slice]:
    """Equal parts rather than full ones and a remainder: a small batch runs far below the best rate."""
    if not sizes:
        return []
    ends = np.cumsum(sizes)
    parts = -(-ends[-1] // limit)
    cuts = np.searchsorted(ends, ends[-1] * np.arange(parts + 1) / parts, side="right")
    return [slice(start, stop) for start, stop in pairwise(cuts) if stop > start]
