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

from minbert.config.schema import DEFAULT_ENCODER, Column, TrainConfig
from minbert.data.markup import stripped
from minbert.embed.vectors import TextColumn
from minbert.errors import MinbertError, quoted
from minbert.guess.columns import SampledColumn
from minbert.guess.discover import Location
from minbert.guess.encoder import MULTILINGUAL, choose_encoder
from minbert.guess.remarks import Remarks, listed
from minbert.guess.sample import Sample, read_sample
from minbert.guess.table_guess import TableGuess
from minbert.guess.texts import possible_texts
from minbert.guess.vocabulary import METADATA
from minbert.runtime.console import say
from minbert.tables import open_table
from minbert.tables.cells import excerpt
from minbert.tables.nested import with_nested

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
        if chosen := choose_encoder([table], remarks):
            say(remarks.guesses[0])
        elif remarks.choices:
            say(f"The texts are read as English. If they are not, add --encoder {MULTILINGUAL}")
        return chosen or DEFAULT_ENCODER


def read_source(
    data: object,
    column: Column | None,
    *,
    likely: Sequence[Column] = (),
    strip: Sequence[str] = TrainConfig().strip,
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Source:
    """Without `column`, the first of the `likely` names that the table has, or else a guess."""
    names = [name for name in (likely if column is None else [column]) if isinstance(name, str)]
    table = open_table(data, columns=names if column else (), sheet=sheet, encoding=encoding)
    path = Path(data if isinstance(data, str | os.PathLike) else table.name)
    sample = read_sample(Location(path, frame=table))
    chosen = _guess_column(sample, names) if column is None else sample.columns[sample.table.column(column)]
    table = with_nested(table, [chosen.ref])
    texts = TextColumn(table, table.column(chosen.ref))

    spellings: dict[bytes, str] = {}
    keys: list[bytes | None] = []
    for row in table.rows():
        text = stripped(texts.text(row), strip).strip()
        keys.append(key := _key(text, seed) if text else None)
        if key:
            spellings[key] = min(text, spellings.get(key, text), key=lambda one: (one.isupper(), one))
    for note in table.notes:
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
