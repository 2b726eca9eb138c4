"""A table's texts: which column holds them, and each different one once."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import DEFAULT_ENCODER, Column
from minbert.embed.vectors import TextColumn
from minbert.errors import MinbertError, quoted
from minbert.guess.columns import SampledColumn
from minbert.guess.discover import Location
from minbert.guess.encoder import choose_encoder
from minbert.guess.remarks import Remarks, listed
from minbert.guess.sample import Sample, read_sample
from minbert.guess.table_guess import TableGuess
from minbert.guess.texts import possible_texts
from minbert.guess.vocabulary import METADATA
from minbert.runtime.console import say
from minbert.tables.cells import excerpt

BLANK = -1
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Source:
    sample: Sample
    column: TextColumn
    reference: Column  # how a config names the column
    texts: list[str]  # shuffled by content, so that the first are a fair sample whatever the rows' order
    of_row: NDArray[np.int64]  # each row's place in `texts`, or BLANK

    @property
    def repeats(self) -> NDArray[np.int64]:
        """The rows that have each text."""
        return np.bincount(self.of_row[self.of_row != BLANK], minlength=len(self.texts))

    def encoder(self) -> str:
        """The one that `init` would choose."""
        remarks = Remarks()
        table = TableGuess(self.sample, [SampledColumn(0, None, self.texts, 0)], [], remarks)
        chosen = choose_encoder([table], remarks)
        if chosen:
            say(remarks.guesses[0])
        return chosen or DEFAULT_ENCODER


def read_source(
    data: object,
    column: Column | None,
    *,
    likely: Sequence[Column] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Source:
    """Without `column`, the first of the `likely` names that the table has, or else a guess."""
    is_file = isinstance(data, str | os.PathLike)
    path = Path(data) if isinstance(data, str | os.PathLike) else Path("the data")
    location = Location(path, sheet, encoding=encoding, frame=None if is_file else data)
    names = [name for name in (likely if column is None else [column]) if isinstance(name, str)]
    sample = read_sample(location, names if is_file else ())
    chosen = _guess_column(sample, names) if column is None else sample.columns[sample.table.column(column)]
    texts = TextColumn(sample.table, chosen.position - 1)

    spellings: dict[bytes, str] = {}
    keys: list[bytes | None] = []
    for row in sample.table.rows():
        text = texts.text(row).strip()
        keys.append(key := _key(text, seed) if text else None)
        if key:
            spellings[key] = min(text, spellings.get(key, text), key=lambda one: (one.isupper(), one))
    for note in sample.table.notes:
        say(note)
    places = {key: place for place, key in enumerate(sorted(spellings))}
    of_row = np.array([places[key] if key else BLANK for key in keys], np.int64)
    return Source(sample, texts, chosen.ref, [spellings[key] for key in places], of_row)


def _guess_column(sample: Sample, names: Sequence[str]) -> SampledColumn:
    for name in names:
        with suppress(MinbertError):
            return sample.columns[sample.table.column(name)]
    found = sample.columns if len(sample.columns) == 1 else possible_texts(sample, [])
    if not found:
        raise MinbertError(
            f"{sample.table.name}: none of the columns {quoted(map(excerpt, sample.table.columns))} looks "
            "like varied texts. Name the one to read with --column."
        )
    others = [column for column in found[1:] if not column.named(METADATA)]
    hint = f" For {listed(others)}, run it again with --column." if others else ""
    say(f"The texts are in {found[0]}.{hint}")
    return found[0]


def _key(text: str, seed: int) -> bytes:
    """The same for texts that differ only in case, spacing, numbers or a last full stop."""
    plain = " ".join(_DIGITS.sub("0", unicodedata.normalize("NFKC", text)).casefold().split()).rstrip(" .!。")
    return hashlib.blake2b(f"{seed} {plain}".encode(errors="replace"), digest_size=12).digest()
