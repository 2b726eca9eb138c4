"""Tokenizing each word once. The library takes longer over a text than a model with no layers does."""

import re
from array import array
from collections.abc import Sequence

import tokenizers
from tokenizers import models, normalizers, pre_tokenizers

MOST_CHARACTERS = 2_000_000  # of the words that are kept, which take about 50 MB
_PUNCTUATED = re.compile(r"[!-;=-Z\\-~]{2,}")  # visible ASCII, but for the [ and < that start special tokens
_PARTS = re.compile(r"[A-Za-z0-9]+|.")


def as_bytes(ids: Sequence[int]) -> bytes:
    """As int32. Bytes are far quicker to join than lists."""
    return array("i", ids).tobytes()


class WordIds(dict[str, bytes]):
    """For a tokenizer whose ids for a text are those of its words, one after another."""

    def __init__(self, inner: tokenizers.Tokenizer) -> None:
        self._inner, self._characters = inner, 0
        self._word_pieces = inner.model.tokenize
        self._folded = str.lower if getattr(inner.normalizer, "lowercase", False) else str

    def __reduce__(self) -> tuple[type["WordIds"], tuple[tokenizers.Tokenizer]]:
        """A pickled model must not hold the words that it has read."""
        return WordIds, (self._inner,)

    @staticmethod
    def suits(inner: tokenizers.Tokenizer) -> bool:
        """BERT's never looks past a space or punctuation. Others make the space a part of the next word."""
        added = [token.content for token in inner.get_added_tokens_decoder().values()]
        return (
            isinstance(inner.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
            and isinstance(inner.normalizer, normalizers.BertNormalizer)
            and isinstance(inner.model, models.WordPiece)
            and all(re.fullmatch(r"\[\w+\]|</?\w+>", token) for token in added)
        )

    def __missing__(self, word: str) -> bytes:
        if self._characters > MOST_CHARACTERS:
            self.clear()
            self._characters = 0
        if word.isascii() and word.isalnum():  # in a fifth of the time of the library's whole pipeline
            ids = as_bytes([token.id for token in self._word_pieces(self._folded(word))])
        elif _PUNCTUATED.fullmatch(word):
            ids = b"".join(map(self.__getitem__, _PARTS.findall(word)))
        else:
            ids = as_bytes(self._inner.encode(word, add_special_tokens=False).ids)
        self[word] = ids
        self._characters += len(word)
        return ids

    def of_texts(self, texts: Sequence[str]) -> list[bytes]:
        join, ids_of = b"".join, self.__getitem__
        return [join(map(ids_of, text.split(" "))) for text in texts]
