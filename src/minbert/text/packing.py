"""Texts of any number of tasks to packed batches. Training and prediction share this path.

A batch holds each distinct sequence once, end to end with no padding, and each task's indices into them.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, filterfalse, pairwise
from typing import Any, NamedTuple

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

    def take(self, sequences: Sequence[int] | Indices) -> "Packed":
        lengths = self.lengths[sequences]
        tokens = _ranges(np.cumsum(self.lengths)[sequences] - lengths, lengths)
        return Packed(self.ids[tokens], self.types[tokens], lengths)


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


class _Readings(NamedTuple):
    """R distinct texts or joint pairs, in W windows. A long one may be there twice: cut, and whole."""

    tokens: Packed
    counts: Indices  # [R], of windows
    was_cut: NDArray[np.bool_]  # [R]
    margins: Indices  # [W, 2]

    @classmethod
    def of(cls, tokenizer: Tokenizer, short: Sequence[Texts], long: Collection[list[Tokens]]) -> "_Readings":
        *arrays, was_cut = tokenizer.encode_end_to_end(short)
        windows = list(chain.from_iterable(long))
        more = Packed.of(windows)
        return cls(
            Packed(*map(np.append, arrays, (more.ids, more.types, more.lengths))),
            np.append(np.ones(len(short), np.int64), np.fromiter(map(len, long), np.int64)),
            np.append(was_cut, np.array([found[0].was_cut for found in long], bool)),
            np.vstack([np.zeros((len(short), 2), np.int64), *(window.margins for window in windows)]),
        )

    @property
    def first_windows(self) -> Indices:
        return np.cumsum(self.counts) - self.counts


class _Requests(NamedTuple):
    """N rows, of any tasks. Those with the same readings are one item, and stay in one batch."""

    tasks: Indices  # [N]
    rows: Indices  # [N]
    readings: Indices  # [N, 2]: the second is -1 unless the row is a pair that is read apart
    items: Indices  # [N]

    @classmethod
    def of(cls, by_task: Sequence[Indices]) -> "_Requests":
        """Each task's readings are [rows, 1] or [rows, 2]."""
        counts = np.array([len(readings) for readings in by_task])
        pairs = np.vstack([np.hstack([found, np.full_like(found, -1)])[:, :2] for found in by_task])
        items = np.unique(pairs[:, 0] << 32 | pairs[:, 1] + 1, return_inverse=True)[1]
        return cls(np.repeat(np.arange(len(counts)), counts), _ranges(0 * counts, counts), pairs, items)

    def total(self, values: NDArray[Any]) -> Indices:
        """[N]: of a value that each reading has."""
        return np.append(values, 0)[self.readings].sum(1)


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
    tasks = sorted((task for task in inputs if len(inputs[task])), key=lambda task: turns.get(task, 0))
    if not tasks:
        return
    parts = {t: [(text,) for row in inputs[t] for text in row] if t in apart else inputs[t] for t in tasks}
    readings, numbers = _numbered(tokenizer, parts, in_windows, window_margin)
    requests = _Requests.of([numbers[task].reshape(len(inputs[task]), -1) for task in tasks])
    by_item, counts = np.argsort(requests.items, kind="stable"), np.bincount(requests.items)
    starts = np.cumsum(counts) - counts
    firsts = by_item[starts]  # each item's first request
    sizes = requests.total(np.add.reduceat(readings.tokens.lengths, readings.first_windows))[firsts]
    item_turns = np.array([turns.get(task, 0) for task in tasks])[requests.tasks[firsts]]
    in_order = np.lexsort((firsts, sizes))
    chunked = _full_chunks if readings.counts.max() > 1 else _even_chunks
    for turn in np.unique(item_turns):
        items = in_order[item_turns[in_order] == turn][share[0] :: share[1]]
        for part in chunked(sizes[items].tolist(), max_tokens):
            chosen = by_item[_ranges(starts[items[part]], counts[items[part]])]
            yield _batch(tasks, _Requests(*(values[chosen] for values in requests)), readings, max_tokens)


def _numbered(
    tokenizer: Tokenizer, parts: Mapping[str, Sequence[Texts]], in_windows: Collection[str], margin: int
) -> tuple[_Readings, dict[str, Indices]]:
    """All the tasks' readings, and for each task which of them its parts are."""
    whole = list(dict.fromkeys(chain.from_iterable(parts.get(task, ()) for task in in_windows)))
    encoded = zip(whole, encode_in_windows(tokenizer, whole, margin), strict=True)
    long = {texts: windows for texts, windows in encoded if len(windows) > 1}
    unwindowed = (filterfalse(long.get, parts[t]) if t in in_windows else parts[t] for t in parts)
    short = list(dict.fromkeys(chain.from_iterable(unwindowed)))
    when_cut = dict(zip(short, count()))
    when_whole = when_cut | dict(zip(long, count(len(short)))) if long else when_cut
    numbers = {
        task: np.fromiter(map((when_whole if task in in_windows else when_cut).get, texts), np.int64)
        for task, texts in parts.items()
    }
    return _Readings.of(tokenizer, short, long.values()), numbers


def _batch(tasks: Sequence[str], requests: _Requests, readings: _Readings, max_tokens: int) -> Batch:
    lengths, first_windows = readings.tokens.lengths, readings.first_windows
    distinct, firsts = np.unique(requests.readings[requests.readings >= 0], return_index=True)
    ordered = distinct[np.lexsort((firsts, lengths[first_windows[distinct]]))]
    every = _ranges(first_windows[ordered], readings.counts[ordered])
    by_length, windows = np.argsort(lengths[every], kind="stable"), None
    if len(every) > len(ordered):
        owners = np.repeat(np.arange(len(ordered)), readings.counts[ordered])[by_length]
        numbers = every[by_length] - first_windows[ordered][owners]
        windows = Windows(owners, numbers, readings.margins[every[by_length]], max_tokens)
    places = np.empty(len(readings.counts), np.int64)
    places[ordered] = np.arange(len(ordered))
    cuts, sequences, rows, is_cut = requests.total(readings.was_cut), {}, {}, {}
    for number in dict.fromkeys(requests.tasks.tolist()):
        task, is_its = tasks[number], requests.tasks == number
        read = requests.readings[is_its]
        sequences[task] = places[read if read[0, 1] >= 0 else read[:, :1]]
        rows[task], is_cut[task] = requests.rows[is_its], cuts[is_its] > 0
    once_a_row = np.unique(requests.items << 32 | requests.rows, return_index=True)[1]
    tokens = readings.tokens.take(every[by_length])
    return Batch(tokens, sequences, rows, int(cuts[once_a_row].sum()), is_cut, windows)


def _ranges(starts: Indices, lengths: Indices) -> Indices:
    """Those ranges of whole numbers, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)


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
