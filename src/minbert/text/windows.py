"""A long text as several sequences, whose vectors are averaged before a head reads them."""

from collections.abc import Sequence
from itertools import pairwise

from minbert.text.tokenizer import Texts, Tokenizer, Tokens

MOST_TOKENS = 32_768  # of a text, which is about fifty pages. The rest is cut.

Ids = list[int]


def encode_in_windows(tokenizer: Tokenizer, inputs: Sequence[Texts], margin: int = 0) -> list[list[Tokens]]:
    """An input that fits one sequence gets just the tokens that it would get without windows.

    Each window of a single text also has `margin` tokens of both its neighbours, for context.
    """
    inputs = [(tokenizer.prefix + first, *rest) for first, *rest in inputs]
    ids = tokenizer.starts(list(dict.fromkeys(text for texts in inputs for text in texts)), MOST_TOKENS)
    prefix, found = tokenizer.prefix_ids, []
    for texts in inputs:
        parts = [ids[text][:MOST_TOKENS] for text in texts]
        parts[0], start = parts[0][len(prefix) :], parts[0][: len(prefix)]
        room = max(tokenizer.room(len(parts)) - len(prefix), len(parts))
        was_cut = any(len(ids[text]) > MOST_TOKENS for text in texts)
        found.append(
            [
                tokenizer.join([start + first, *rest])._replace(was_cut=was_cut, margins=margins)
                for (first, *rest), margins in _windows(parts, room, min(margin, room // 4))
            ]
        )
    return found


def _windows(parts: list[Ids], room: int, margin: int) -> list[tuple[Sequence[Ids], tuple[int, int]]]:
    if sum(map(len, parts)) <= room:
        return [(parts, (0, 0))]
    if len(parts) == 2:
        return [(window, (0, 0)) for window in _of_a_pair(parts, room)]
    (ids,) = parts
    found: list[tuple[Sequence[Ids], tuple[int, int]]] = []
    for start, end in _even_ends(len(ids), -(-len(ids) // (room - 2 * margin))):
        before, after = min(margin, start), min(margin, len(ids) - end)
        found.append(([ids[start - before : end + after]], (before, after)))
    return found


def _of_a_pair(parts: list[Ids], room: int) -> list[tuple[Ids, ...]]:
    """A short text goes whole with each stretch of the other. Two long ones are read in step."""
    shorter, longer = sorted(map(len, parts))
    if shorter <= room // 2:
        count = -(-longer // (room - shorter))
        both = [[ids] * count if len(ids) == shorter else _stretches(ids, count) for ids in parts]
    else:
        count = -(-(shorter + longer) // max(room - 1, 1))  # rounding can add a token
        both = [_stretches(ids, count) for ids in parts]
    return list(zip(*both, strict=True))


def _stretches(ids: Ids, count: int) -> list[Ids]:
    return [ids[start:end] for start, end in _even_ends(len(ids), count)]


def _even_ends(length: int, count: int) -> list[tuple[int, int]]:
    """Stretches of equal length, so that no window is a scrap without context."""
    return list(pairwise(length * i // count for i in range(count + 1)))
