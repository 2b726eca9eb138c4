"""Where each token lies in the user's own text, in characters."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.text.tokenizer import Tokenizer, valid
from minbert.text.words import is_inside_a_word


class Offsets(NamedTuple):
    """Of a text's tokens, each [T]. Spaces are in no token, so one that is only a space is empty."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    in_a_character: NDArray[np.bool_]  # it starts there, as the second byte of an emoji does
    in_a_word: NDArray[np.bool_]

    def first(self, count: int) -> "Offsets":
        return Offsets(*(values[:count] for values in self))  # type: ignore[arg-type]


def token_offsets(tokenizer: Tokenizer, texts: Sequence[str]) -> list[Offsets]:
    """Without special tokens, and without those of the encoder's prefix."""
    prefix, skipped = tokenizer.prefix, len(tokenizer.prefix_ids)
    encodings = tokenizer.inner.encode_batch(
        [valid(prefix + text) for text in texts], add_special_tokens=False
    )
    return [
        _offsets(
            text,
            [(max(start - len(prefix), 0), end - len(prefix)) for start, end in encoding.offsets[skipped:]],
        )
        for text, encoding in zip(texts, encodings, strict=True)
    ]


def _offsets(text: str, given: list[tuple[int, int]]) -> Offsets:
    starts, ends = np.array([_trimmed(text, *ends_given) for ends_given in given], np.int64).reshape(-1, 2).T
    is_filled = ends > starts
    reached = np.maximum.accumulate(np.append(0, np.where(is_filled, ends, 0)))[:-1]
    follows = (starts == reached) & is_filled
    in_a_word = [
        adjoins and is_inside_a_word(text, at) for adjoins, at in zip(follows, starts.tolist(), strict=True)
    ]
    return Offsets(starts, ends, (starts < reached) & is_filled, np.array(in_a_word, bool))


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Some tokenizers count the space before a word as part of it, and some drop the accents after it."""
    while start < end and text[start].isspace():
        start += 1
    while end > start and text[end - 1].isspace():
        end -= 1
    while start < end < len(text) and unicodedata.category(text[end])[0] == "M":
        end += 1
    return start, max(start, end)
