"""Tokens and pairs of neighbouring tokens as hashes. Stored heads depend on these numbers."""

from typing import Any

FEWEST_TEXTS = 3  # that have an n-gram, or its weight could give one of them away
BUCKETS_AN_NGRAM = 32  # so that about one unknown n-gram in thirty is taken for a known one
_FIRST, _SECOND, _PRIME = 1_103_515_245, 1_664_525_011, 2**31 - 1


def bucket_count(ngrams: int) -> int:
    return BUCKETS_AN_NGRAM * ngrams + 1


def hashed(first: Any, second: Any = -1) -> Any:
    """Of token ids, alone or each with the next. It takes int64 arrays of NumPy or of torch."""
    return (first * _FIRST + (second + 1) * _SECOND) % _PRIME
