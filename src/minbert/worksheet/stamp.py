"""A row's stamp: what the row was like when its worksheet was written.

It is the row's last cell and the text is its first, so sorting only some columns parts the two. It also shows
which labels a person has changed, and why the row was asked for. Users keep worksheets, so its form and its
digests must stay readable.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple, Self

from minbert.tables import Cell, cell_text
from minbert.tasks.classes import label_key

# A label as it is typed: a class or a number, or any number of classes. None is for no label.
Typed = tuple[Cell, ...] | None

_FORM = re.compile(
    r"r(\d{7,})-(\w{8})-(\w{4})-([\w.]*)-"  # the row
    r"([a-z])(\d+)\.(\d+)(\+?)-"  # why it is asked for
    r"([a-z])(\d+)\.(\w{4})-(\w{8})\.(\w{4})\.(\w{4})"  # the sheet
)


class Layout(StrEnum):
    ONE = "o"  # one label a row
    CODES = "c"  # columns of class names
    TICKS = "t"  # a column for each class


class Reason(StrEnum):
    """Why a row is asked for."""

    NONE = "n"
    HARD = "h"
    RANDOM = "r"
    NEW_CLASS = "c"  # it was labelled before one of the classes existed
    FAIR = "f"  # it was labelled in an earlier worksheet's random sample


class Sheet(NamedTuple):
    """What all the stamps of one task in one worksheet share. The strings are digests."""

    layout: Layout
    column_count: int  # of the columns for people's labels
    columns: str
    model: str
    classes: str
    task: str


class Stamp(NamedTuple):
    number: int  # of the row in the table that was answered, from 1
    text: str
    guess: str
    labels: Sequence[str]  # one digest for each group of label columns
    reason: Reason
    priority: int  # 0 for none
    draw: int  # its place in a random order of the unlabelled rows, from 1, or 0 if that is far down
    is_repeat: bool  # whether it is a further row with a text that another row has
    sheet: Sheet

    def __str__(self) -> str:
        sheet = self.sheet
        asked = f"{self.reason}{self.priority}.{self.draw}{'+' * self.is_repeat}"
        return (
            f"r{self.number:07}-{self.text}-{self.guess}-{'.'.join(self.labels)}-{asked}-"
            f"{sheet.layout}{sheet.column_count}.{sheet.columns}-{sheet.model}.{sheet.classes}.{sheet.task}"
        )

    @classmethod
    def parse(cls, cell: Cell) -> Self | None:
        if not (found := _FORM.fullmatch(cell.strip()) if isinstance(cell, str) else None):
            return None
        number, text, guess, labels, reason, priority, draw, repeat, layout, count, *digests = found.groups()
        try:
            sheet, why = Sheet(Layout(layout), int(count), *digests), Reason(reason)
        except ValueError:
            return None
        return cls(
            int(number), text, guess, labels.split("."), why, int(priority), int(draw), bool(repeat), sheet
        )


def digest(parts: Iterable[str], length: int) -> str:
    return blake2b("\0".join(parts).encode(errors="replace"), digest_size=length // 2).hexdigest()


def plain_text(text: str) -> str:
    """Without the differences of letter case and spacing. Punctuation counts: ":(" is not ":)"."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def text_digest(texts: Iterable[Cell]) -> str:
    return digest((plain_text(cell_text(text)) for text in texts), 8)


def names_digest(names: Iterable[Cell] | None) -> str:
    """The same in any order, and however a spreadsheet spells a number."""
    if names is None:
        return "0000"
    return digest(sorted({re.sub("[.,]", "", label_key(cell_text(name))) for name in names}), 4)


def row_id(number: int, texts: Iterable[Cell]) -> str:
    """The same for a table's row in every worksheet that is made of that table."""
    return f"r{number}-{text_digest(texts)}"
