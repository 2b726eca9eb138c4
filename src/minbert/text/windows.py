"""A long text as several sequences, whose vectors are averaged before a head reads them."""

from collections.abc import Sequence
from itertools import pairwise

from minbert.text.tokenizer import Texts, Tokenizer, Tokens

MOST_TOKENS = 32_768  # of a text, which is about fifty pages. The rest is cut.

Ids = list[int]


def encode_in_windows(tokenizer: Tokenizer, inputs: Sequence[Texts]) -> list[list[Tokens]]:
    """An input that fits one sequence gets just the tokens that it would get without windows."""
    inputs = [(tokenizer.prefix + first, *rest) for first, *rest in inputs]
    ids = tokenizer.starts(list(dict.fromkeys(text for texts in inputs for text in texts)), MOST_TOKENS)
    (prefix,) = tokenizer.pieces([tokenizer.prefix.rstrip()])
    found = []
    for texts in inputs:
        parts = [ids[text][:MOST_TOKENS] for text in texts]
        parts[0], start = parts[0][len(prefix) :], parts[0][: len(prefix)]
        room = max(tokenizer.room(len(parts)) - len(prefix), len(parts))
        was_cut = any(len(ids[text]) > MOST_TOKENS for text in texts)
        windows = ([start + first, *rest] for first, *rest in _windows(parts, room))
        found.append([tokenizer.join(own)._replace(was_cut=was_cut) for own in windows])
    return found


def _windows(parts: list[Ids], room: int) -> list[tuple[Ids, ...]]:
    """Of a pair, a short text goes whole with each stretch of the other. Two long ones are read in step."""
    if sum(map(len, parts)) <= room:
        return [tuple(parts)]
    if len(parts) == 1:
        return [(own,) for own in _stretches(parts[0], -(-len(parts[0]) // room))]
    shorter, longer = sorted(map(len, parts))
    if shorter <= room // 2:
        count = -(-longer // (room - shorter))
        both = [[own] * count if len(own) == shorter else _stretches(own, count) for own in parts]
    else:
        count = -(-(shorter + longer) // max(room - 1, 1))  # rounding can add a token
        both = [_stretches(own, count) for own in parts]
    return list(zip(*both, strict=True))


def _stretches(ids: Ids, count: int) -> list[Ids]:
    """Of equal length, so that no window is a scrap without context."""
    return [ids[start:end] for start, end in pairwise(len(ids) * i // count for i in range(count + 1))]
