"""Spans as a tag for each token, and back. 0 is outside, 2k + 1 begins type k, and 2k + 2 goes on with it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.tasks.tag_paths import OUTSIDE, Rules, paths_of
from minbert.text.offsets import Offsets

# Taken off each token's logit of being outside. A model is too sure that words it has not met are in no span.
LEAN = 1.5
# A span is given if each of its tags is this likely. A floor under their product would lose long spans.
FLOOR = 0.6

Tags = NDArray[np.int64]
Logs = NDArray[np.float64]  # [tokens, tags] of log probabilities


class Found(NamedTuple):
    start: int
    end: int
    type: int
    chance: float  # before calibration


def tags_of(spans: Iterable[Found], tokens: Offsets) -> Tags:
    """A span that splits a token takes all of it."""
    tags = np.zeros(len(tokens.starts), np.int64)
    for start, end, number, _ in spans:
        inside = np.flatnonzero((tokens.starts < end) & (tokens.ends > np.maximum(start, tokens.starts)))
        if len(inside):
            tags[inside[0] : inside[-1] + 1] = 2 * number + 2
            tags[inside[0]] -= 1
    return tags


def spans_of(
    logits: NDArray[np.float32], texts: Sequence[Offsets], *, whole_words: bool
) -> Iterator[tuple[Found, ...]]:
    """Of each text, whose logits lie end to end. No span splits a character or, if so asked, a word."""
    rules = Rules.of(texts, whole_words=whole_words)
    leaning = logits.copy()
    leaning[:, OUTSIDE] -= LEAN
    with np.errstate(divide="ignore"):
        logs = np.log(paths_of(leaning, rules).chances)
    ends = np.cumsum(rules.lengths)[:-1]
    return map(_spans, np.split(logs, ends), np.split(rules.is_joined, ends), texts)


def _spans(logs: Logs, is_joined: NDArray[np.bool_], tokens: Offsets) -> tuple[Found, ...]:
    """Each token's likeliest tag, as far as these are well formed together."""
    if not len(logs):
        return ()
    is_filled, tags = tokens.ends > tokens.starts, logs.argmax(1)
    if not _is_well_formed(tags, is_joined):
        tags = _best_path(logs, is_joined)
    chances, spans = np.exp(logs[np.arange(len(tags)), tags]), []
    for first in np.flatnonzero(tags % 2).tolist():
        after = first + 1
        while after < len(tags) and tags[after] == tags[first] + 1:
            after += 1
        parts = chances[first:after][~is_joined[first:after]].tolist()
        if after < len(tags):  # and that it goes no further
            parts.append(1 - math.exp(logs[after, tags[first] + 1]))
        if min(parts) >= FLOOR:
            end = tokens.ends[first:after][is_filled[first:after]].max()
            spans.append(Found(tokens.starts.item(first), int(end), tags.item(first) // 2, math.prod(parts)))
    return tuple(spans)


def _is_well_formed(tags: Tags, is_joined: NDArray[np.bool_]) -> bool:
    types = (tags + 1) // 2
    must_follow = is_joined | ((tags > 0) & (tags % 2 == 0))
    return bool((types == np.append(0, types[:-1]))[must_follow].all())


def _best_path(logs: Logs, is_joined: NDArray[np.bool_]) -> Tags:
    """Viterbi's search. A tag that goes on with a span has only two that can come before it."""
    best, sources = np.full(logs.shape[1], -np.inf), np.zeros(logs.shape, np.int64)
    best[0], going_on = 0, np.arange(2, logs.shape[1], 2)
    for token, of_token in enumerate(logs):
        sources[token] = 0 if is_joined[token] else best.argmax()
        sources[token, going_on] = going_on - (best[going_on - 1] > best[going_on])
        best = best[sources[token]] + of_token
    tags = np.full(len(logs), best.argmax())
    for token in range(len(logs) - 1, 0, -1):
        tags[token - 1] = sources[token, tags[token]]
    return tags
