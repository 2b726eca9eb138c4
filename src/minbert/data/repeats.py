"""A row's identity: a hash of what its texts say. Splits, the leak guard and a model's record rest on it.

The label is no part of it, so a row that is corrected stays the same row.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from minbert.data.inputs import extras_of
from minbert.tables import parse_number

Keys = NDArray[np.int64]
NO_KEYS: Keys = np.empty(0, np.int64)


class _WithoutPunctuation(dict[int, int | None]):
    """A table for `str.translate`. Symbols stay, since "C++" is not "C" and an emoji can be a whole text."""

    def __missing__(self, code: int) -> int | None:
        character = chr(code)
        dropped = unicodedata.category(character)[0] in "PZC" or character == "`"  # `` is a quote in SST
        self[code] = None if dropped else code
        return self[code]


_BARE = _WithoutPunctuation()


def _bare(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(_BARE) or "".join(text.split())


def _bare_extra(cell: str) -> str:
    """In a number, punctuation matters."""
    number = parse_number(cell)
    return _bare(cell) if number is None else repr(number)


def repeat_keys(rows: Iterable[Sequence[str]], *, ordered: bool = False) -> Keys:
    """Equal for rows that differ only in case, spacing, punctuation or, unless `ordered`, a pair's order.

    A task's extra columns count too. Models store these, so how they are computed must never change.
    """
    arrange = list if ordered else sorted
    parts = (arrange(map(_bare, row)) + list(map(_bare_extra, extras_of(row))) for row in rows)
    contents = ("\0".join(cells).encode(errors="replace") for cells in parts)
    digests = b"".join(blake2b(content, digest_size=8).digest() for content in contents)
    return np.frombuffer(digests, "<i8").astype(np.int64)
