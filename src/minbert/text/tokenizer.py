"""Texts to token ids.

Texts are tokenized one by one and joined here, not by the library: it builds every overflowing
window of a cut pair, which is quadratic in their length, and it could not reuse a repeated text.
Of a long text only the start is tokenized, since the rest would be cut.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import tokenizers
from numpy.typing import NDArray

from minbert.errors import MinbertError
from minbert.text.published import read_published
from minbert.text.word_ids import WordIds, as_bytes

Texts = tuple[str, ...]  # one text, or a pair
CHARACTERS_A_TOKEN = 8  # a first guess at how much text fills a sequence; English takes 4 or 5


class Tokens(NamedTuple):
    ids: list[int]
    types: list[int]
    was_cut: bool
    margins: tuple[int, int] = (0, 0)  # of a window: tokens at each end that belong to its neighbours


class _Slot(NamedTuple):
    """A stretch of the template `[CLS] A [SEP] B [SEP]`: special tokens, or the place of a text."""

    text: int | None
    ids: list[int]
    type: int


class Tokenizer:
    def __init__(self, inner: tokenizers.Tokenizer, max_length: int, prefix: str = "") -> None:
        """`prefix` is put before the first text of every sequence, and counts towards its length."""
        inner.no_padding()  # some published tokenizers pad and cut by default
        inner.no_truncation()
        self.inner, self.max_length, self.prefix = inner, max_length, prefix
        self._templates = {1: _template(inner.encode("a")), 2: _template(inner.encode("a", "a"))}
        if self._templates[1][0].text is not None:
            raise ValueError("it starts a text with no token like [CLS]")
        self._framing = {
            parts: sum(len(slot.ids) for slot in slots if slot.text is None)
            for parts, slots in self._templates.items()
        }
        self._by_words = WordIds(inner) if WordIds.suits(inner) else None
        unknown = inner.token_to_id("[UNK]")
        self.unknown_id = inner.token_to_id("<unk>") if unknown is None else unknown
        added = inner.get_added_tokens_decoder().values()
        # Cutting a text can split a token like [SEP], or an ending like 'll, this far before the cut.
        self._margin = max((len(token.content) for token in added), default=0) + 8

    @classmethod
    def from_folder(cls, folder: Path, max_length: int, prefix: str = "") -> "Tokenizer":
        """Of a published encoder, with the options in the files beside its vocabulary."""
        return cls._of(lambda: read_published(folder), folder, max_length, prefix)

    @classmethod
    def from_file(cls, path: Path, max_length: int, prefix: str = "") -> "Tokenizer":
        """A tokenizer.json, just as it was saved."""
        return cls._of(lambda: tokenizers.Tokenizer.from_file(str(path)), path.parent, max_length, prefix)

    @classmethod
    def _of(
        cls, read: Callable[[], tokenizers.Tokenizer], folder: Path, max_length: int, prefix: str
    ) -> "Tokenizer":
        try:
            return cls(read(), max_length, prefix)
        except MinbertError:
            raise
        except Exception as error:  # the library raises nothing narrower
            raise MinbertError(f"The tokenizer in {folder} is missing or damaged: {error}") from error

    def encode(self, inputs: Sequence[Texts]) -> list[Tokens]:
        if self.prefix:
            inputs = [(self.prefix + first, *rest) for first, *rest in inputs]
        texts = list(dict.fromkeys(chain.from_iterable(inputs)))
        ids = self.starts(texts, self.max_length)
        if self.room(2) % 2:  # the odd token goes to the longer of a pair, which two starts cannot tell
            long = {text for text in texts if len(ids[text]) > self.max_length}
            pairs = (row for row in inputs if len(row) == 2 and len(long.intersection(row)) == 2)
            rivals = list(set(chain.from_iterable(pairs)))
            ids.update(zip(rivals, self.pieces(rivals), strict=True))
        return [self.join([ids[text] for text in texts]) for texts in inputs]

    def encode_end_to_end(self, inputs: Sequence[Texts]) -> tuple[NDArray[Any], ...]:
        """What `encode` gives, as arrays: all ids, their types, each sequence's length and `was_cut`."""
        texts, slots = list(chain.from_iterable(inputs)), self._templates[1]
        is_plain = [(slot.text, slot.type) for slot in slots] == [(None, 0), (0, 0), (None, 0)]
        if self._by_words is None or len(texts) > len(inputs) or self.prefix or not is_plain:
            found = self.encode(inputs)
            return (
                np.fromiter(chain.from_iterable(tokens.ids for tokens in found), np.int64),
                np.fromiter(chain.from_iterable(tokens.types for tokens in found), np.int64),
                np.array([len(tokens.ids) for tokens in found], np.int64),
                np.array([tokens.was_cut for tokens in found], bool),
            )
        longest, room = 2 * CHARACTERS_A_TOKEN * self.max_length, self.room(1)
        starts = self.starts([text for text in texts if len(text) > longest], self.max_length)
        bodies = self._by_words.of_texts([valid(text) if len(text) <= longest else "" for text in texts])
        if starts:
            bodies = [
                as_bytes(starts[t]) if t in starts else ids for t, ids in zip(texts, bodies, strict=True)
            ]
        before, after = as_bytes(slots[0].ids), as_bytes(slots[2].ids)
        ids = np.frombuffer(b"".join([before + body[: 4 * room] + after for body in bodies]), np.int32)
        lengths = np.fromiter(map(len, bodies), np.int64) // 4
        return ids, np.zeros_like(ids), lengths.clip(max=room) + self._framing[1], lengths > room

    def pieces(self, texts: Iterable[str]) -> list[list[int]]:
        """Each text's ids, uncut and without special tokens."""
        given = list(map(valid, texts))
        if self._by_words is not None:
            return [memoryview(ids).cast("i").tolist() for ids in self._by_words.of_texts(given)]
        return [encoding.ids for encoding in self.inner.encode_batch_fast(given, add_special_tokens=False)]

    def starts(self, texts: list[str], enough: int) -> dict[str, list[int]]:
        """Each text's ids: all of them, or the first ones if those are more than `enough`."""
        found: dict[str, list[int]] = {}
        size = CHARACTERS_A_TOKEN * enough + self._margin
        while long := [text for text in texts if len(text) > 2 * size and text not in found]:
            starts = [valid(text[:size]) for text in long]
            encodings = self.inner.encode_batch(starts, add_special_tokens=False)
            for text, start, encoding in zip(long, starts, encodings, strict=True):
                # Spaces count as unsettled too: a token like <mask> swallows all those before it.
                ids = _settled_ids(encoding, len(start[: -self._margin].rstrip()))
                if len(ids) > enough:
                    found[text] = ids
            size *= 8
        rest = [text for text in texts if text not in found]
        return found | dict(zip(rest, self.pieces(rest), strict=True))

    @cached_property
    def prefix_ids(self) -> list[int]:
        return self.pieces([self.prefix.rstrip()])[0]

    @property
    def frame(self) -> tuple[int, int]:
        """How many tokens stand before a single text in its sequence, and how many after it."""
        before = len(self._templates[1][0].ids)
        return before + len(self.prefix_ids), self.max_length - self.room(1) - before

    def room(self, parts: int) -> int:
        """How many tokens of text fit in a sequence of so many parts."""
        return self.max_length - self._framing[parts]

    def join(self, parts: list[list[int]]) -> Tokens:
        """One sequence of a text's ids or a pair's, cut to fit."""
        room = self.room(len(parts))
        was_cut = sum(map(len, parts)) > room
        if was_cut and len(parts) == 2:  # as in the library: the longer gives way, but keeps an odd token
            half = (room + (len(parts[0]) > len(parts[1]))) // 2
            first = min(len(parts[0]), max(room - len(parts[1]), half))
            parts = [parts[0][:first], parts[1][: room - first]]
        elif was_cut:
            parts = [parts[0][:room]]
        ids: list[int] = []
        types: list[int] = []
        for text, special, token_type in self._templates[len(parts)]:
            stretch = special if text is None else parts[text]
            ids += stretch
            types += [token_type] * len(stretch)
        return Tokens(ids, types, was_cut)


def valid(text: str) -> str:
    """JSON can carry half of a surrogate pair, which the library refuses."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _settled_ids(encoding: tokenizers.Encoding, end: int) -> list[int]:
    """The ids that no text after character `end` can change. The library tokenizes word by word.

    The word at `end` may go on, and accents in it may belong to the word before.
    """
    words = cast(list[int], encoding.word_ids[: bisect_left(encoding.offsets, (end, 0))])
    return encoding.ids[: bisect_left(words, words[-1] - 1)] if words else []


def _template(example: tokenizers.Encoding) -> list[_Slot]:
    slots, texts = [], iter((0, 1))
    tokens = zip(example.special_tokens_mask, example.type_ids, example.ids, strict=True)
    for (special, type_id), run in groupby(tokens, key=lambda token: token[:2]):
        slots.append(_Slot(None if special else next(texts), [token[2] for token in run], type_id))
    return slots
