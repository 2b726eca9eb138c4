"""Tokenizing each word once. The library takes longer over a text than a model with no layers does."""

from collections.abc import Sequence
from itertools import chain

import tokenizers
from tokenizers import normalizers, pre_tokenizers

MOST_CHARACTERS = 1_000_000  # of the words that are kept, which take about 25 MB


class WordIds:
    """For a tokenizer whose ids for a text are those of its words, one after another."""

    def __init__(self, inner: tokenizers.Tokenizer) -> None:
        self._inner, self._characters = inner, 0
        self._known: dict[str, list[int]] = {}

    def __reduce__(self) -> tuple[type["WordIds"], tuple[tokenizers.Tokenizer]]:
        """A pickled model must not hold the words that it has read."""
        return WordIds, (self._inner,)

    @staticmethod
    def suits(inner: tokenizers.Tokenizer) -> bool:
        """BERT's never looks past a space. Others make the space a part of the next word."""
        return (
            isinstance(inner.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
            and isinstance(inner.normalizer, normalizers.BertNormalizer)
            and all(len(token.content.split()) == 1 for token in inner.get_added_tokens_decoder().values())
        )

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        if self._characters > MOST_CHARACTERS:
            self._known, self._characters = {}, 0  # not cleared, since another thread may be reading it
        known, split = self._known, [text.split(" ") for text in texts]
        new = list(set(chain.from_iterable(split)).difference(known))
        self._characters += sum(map(len, new))
        encodings = self._inner.encode_batch_fast(new, add_special_tokens=False)
        known.update(zip(new, (encoding.ids for encoding in encodings), strict=True))
        return [[token for word in words for token in known[word]] for words in split]
