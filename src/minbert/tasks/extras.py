"""A task's extra columns: what training learned about each, and what the model is given for a row.

A text is written before the row's own text. A category or a number reaches the head as numbers, which is
exact where words would not be. docs/rows.md has the evidence.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from hashlib import blake2b
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from minbert.config.schema import Column, ExtraType, Settings, TaskConfig
from minbert.data.examples import Examples
from minbert.data.inputs import Texts, extras_of
from minbert.errors import MinbertError
from minbert.tables import parse_number
from minbert.tables.cells import excerpt
from minbert.tables.numbers import NotANumber, parse_numbers, proven_decimal_mark
from minbert.tasks.classes import label_key
from minbert.tasks.round_numbers import round_knots

Features = NDArray[np.float32]
Place = Callable[[int], str]  # a row's file and line

MOST_CATEGORIES, FEWEST_ROWS = 200, 2  # that get weights of their own, and of such a category
STRETCHES = 16  # of a number's range, each with as many training rows
MOST_FACTORS = 4  # the first numbers, which may also change what a text means
MOSTLY = 0.9  # the share of numbers that makes a column one of numbers
_NO_NUMBER = {"", "-", "?", "n/a", "#n/a", "na", "nan", "none", "null"}


class ExtraColumn(Settings):
    column: Column
    type: ExtraType
    categories: tuple[str, ...] = ()  # hashes, since cells may be private. Any other sets none of them.
    salt: str = ""  # so that two models' hashes do not show which values they share
    knots: tuple[float, ...] = ()  # the ends of a number's stretches
    decimal_mark: Literal[".", ","] | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_hashes(cls, fields: Any) -> Any:
        """Without a salt the categories are still keys, as formats 1 and 2 stored them."""
        if not isinstance(fields, dict) or fields.get("salt") or not fields.get("categories"):
            return fields
        salt = _hashed("\0".join(fields["categories"]), "")
        return fields | {"categories": [_hashed(key, salt) for key in fields["categories"]], "salt": salt}

    @classmethod
    def learn(cls, column: Column, given: ExtraType | None, cells: Sequence[str], place: Place) -> Self:
        kind = given or _type_of(cells)
        if kind == "category":
            counts = Counter(label_key(cell) for cell in cells if cell)
            ranked = sorted(counts, key=lambda key: (-counts[key], key))[:MOST_CATEGORIES]
            return cls(
                column=column, type=kind, categories=tuple(k for k in ranked if counts[k] >= FEWEST_ROWS)
            )
        if kind == "text":
            return cls(column=column, type=kind)
        learned = cls(column=column, type=kind, decimal_mark=proven_decimal_mark(cells))
        numbers = learned.numbers(cells, place)
        known = numbers[~np.isnan(numbers)]
        ends = np.quantile(known, np.linspace(0, 1, STRETCHES + 1), method="nearest") if len(known) else known
        return learned.model_copy(update={"knots": round_knots(np.unique(ends).tolist())})

    @property
    def width(self) -> int:
        """A number has one for each stretch, and one that says it is blank."""
        return len(self.categories) + len(self.knots)

    def numbers(self, cells: Sequence[str], place: Place) -> NDArray[np.float64]:
        """NaN for a blank. A cell is read as training's were, whatever the cells beside it."""
        found: dict[str, float] = {}
        for row, cell in enumerate(cells):
            if cell not in found and cell.lower() not in _NO_NUMBER:
                found[cell] = self._number(cell, partial(place, row))
        return np.array([found.get(cell, np.nan) for cell in cells])

    def _number(self, cell: str, where: Callable[[], str]) -> float:
        as_in_training = [f"0{self.decimal_mark}5"] if self.decimal_mark else []
        try:
            return parse_numbers([cell, *as_in_training], lambda _: where())[0]
        except NotANumber:
            raise MinbertError(
                f'{where()}: "{excerpt(cell)}" in column "{self.column}" is not a number. Fix or empty the '
                "cell. To train on such values, name the column's type in extra_types."
            ) from None

    def features(self, cells: Sequence[str]) -> Features:
        """[rows, width]. A number fills its stretches from the left (Gorishniy et al. 2022)."""
        if self.type == "category":
            found = {cell: self._places.get(_hashed(label_key(cell), self.salt), -1) for cell in set(cells)}
            places = np.array([found[cell] for cell in cells], np.int64)
            return (places[:, None] == np.arange(self.width)).astype(np.float32)
        numbers, knots = self.numbers(cells, lambda row: "An input")[:, None], np.array(self.knots)
        filled = ((numbers - knots[:-1]) / np.diff(knots)).clip(0, 1)
        centred = np.nan_to_num(2 * filled - 1) / np.sqrt(max(len(knots) - 1, 1))
        return np.hstack([centred, np.isnan(numbers)]).astype(np.float32)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: place for place, key in enumerate(self.categories)}


class Extras(Settings):
    columns: tuple[ExtraColumn, ...] = ()

    @classmethod
    def learn(cls, task: TaskConfig, train: Examples) -> Self:
        by_column = zip(task.extra_columns, zip(*map(extras_of, train.texts), strict=True), strict=False)
        return cls(
            columns=tuple(
                ExtraColumn.learn(column, task.extra_types.get(str(column)), cells, train.place)
                for column, cells in by_column
            )
        )

    @property
    def names(self) -> list[Column]:
        return [extra.column for extra in self.columns]

    @property
    def types(self) -> dict[str, ExtraType]:
        return {str(extra.column): extra.type for extra in self.columns}

    @property
    def factors(self) -> int:
        return min(sum(len(extra.knots) > 1 for extra in self.columns), MOST_FACTORS)

    @property
    def width(self) -> int:
        return self.factors + sum(extra.width for extra in self.columns)

    def require_numbers(self, rows: Sequence[Texts], place: Place) -> None:
        for extra, cells in self.by_column(rows):
            if extra.type == "number":
                extra.numbers(cells, place)

    def written(self, rows: Sequence[Texts]) -> Sequence[Texts]:
        """What the encoder reads. The further texts come first, since it is a text's end that is cut."""
        if not self.columns:
            return rows
        starts = [""] * len(rows)
        for extra, cells in self.by_column(rows):
            if extra.type == "text":
                title = "" if str(extra.column).isdigit() else f"{extra.column}: "
                starts = [f"{s}{title}{cell}. " if cell else s for s, cell in zip(starts, cells, strict=True)]
        return [(start + first, *rest) for start, (first, *rest) in zip(starts, rows, strict=True)]

    def features(self, rows: Sequence[Texts]) -> Features:
        """[rows, width]. The factors come first: each is a number's rank, from -1 to 1."""
        parts = [(extra, extra.features(cells)) for extra, cells in self.by_column(rows) if extra.width]
        stretches = [found[:, :-1] for extra, found in parts if len(extra.knots) > 1][:MOST_FACTORS]
        ranks = [found.sum(1, keepdims=True) / np.sqrt(found.shape[1]) for found in stretches]
        return np.hstack([np.empty((len(rows), 0)), *ranks, *(found for _, found in parts)]).astype(
            np.float32
        )

    def by_column(self, rows: Sequence[Texts]) -> list[tuple[ExtraColumn, list[str]]]:
        """A row without extras, such as a class's name, counts as blank in all."""
        blank = ("",) * len(self.columns)
        return [
            (extra, [(extras_of(row) or blank)[i] for row in rows]) for i, extra in enumerate(self.columns)
        ]


NO_EXTRAS = Extras()


def _hashed(key: str, salt: str) -> str:
    return blake2b((salt + key).encode(errors="replace"), digest_size=8).hexdigest()


def _type_of(cells: Sequence[str]) -> ExtraType:
    filled = [cell for cell in cells if cell.lower() not in _NO_NUMBER]
    counts = Counter(filled)
    if filled and sum(n for cell, n in counts.items() if parse_number(cell) is not None) >= MOSTLY * len(
        filled
    ):
        return "number"
    are_phrases = sum(count for cell, count in counts.items() if " " in cell) > len(filled) / 2
    in_categories = sum(count for _, count in counts.most_common(MOST_CATEGORIES) if count >= FEWEST_ROWS)
    return "category" if in_categories >= (MOSTLY if are_phrases else 0.5) * len(filled) else "text"
