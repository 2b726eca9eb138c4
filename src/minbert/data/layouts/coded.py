"""Whether a row with blank labels was coded and has no class, or has not been coded yet."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from minbert.config.schema import Column
from minbert.data.layouts.marks import NO, PADDING, mark_of
from minbert.runtime.console import counted
from minbert.tables import Table
from minbert.tables.cells import excerpt, is_blank
from minbert.tables.stretches import Mask, worked_stretches

ALL, LABELLED = "all", "labelled"  # the values of `coded` that are no column
_NAME_OF_A_MARK = re.compile(
    r"(is )?(checked|coded|reviewed|done|labell?ed|annotated)( by)?|coder( initials)?"
    r"|(checked )?no (theme|code|label|topic|category)s?( appl(y|ies))?"
)
_MOSTLY = 0.7


def is_name_of_a_mark(name: str) -> bool:
    """Whether a column of this name says that its row was coded."""
    return _NAME_OF_A_MARK.fullmatch(" ".join(re.findall(r"[a-z]+", name.lower()))) is not None


@dataclass(frozen=True)
class CodedRows:
    """Answers for one table, and tells `note(row, code, message)` what it assumed."""

    table: Table
    lines: Sequence[int]
    has_text: Mask
    used: Collection[int]  # the columns that the task reads
    stated: Column | None  # the config's `coded`
    note: Callable[[int, str, str], None]

    def __call__(self, labelled: Mask, says_none: bool) -> Mask:
        """The coded rows. `says_none`: the table has a way to write "no class", so a blank is not that."""
        if labelled.all() or not labelled.any() or self.stated == LABELLED:
            return labelled
        if self.stated == ALL:
            return labelled | self.has_text
        if self.stated is not None:
            return labelled | self._filled([self.table.column(self.stated)])[0]
        if says_none:
            return labelled
        coded, reason = self._by_evidence(labelled)
        blank = ~labelled & self.has_text
        if reason is None:
            message = (
                f"{counted(int(blank.sum()), 'row has', 'rows have')} no class, scattered among the "
                f"{int(labelled.sum()):,} that have one. They may have been coded, but were left out."
            )
            self.note(int(blank.argmax()), "unclear_blanks", message)
        elif (coded & blank).any():
            rows = counted(int((coded & blank).sum()), "blank row counts", "blank rows count")
            message = f"{rows} as coded with no class, going by {reason}."
            self.note(int((coded & blank).argmax()), "no_class", message)
        return labelled | (coded & blank)

    def _by_evidence(self, labelled: Mask) -> tuple[Mask, str | None]:
        """A mark decides, then the rows' place, then another column that was filled in with the labels."""
        others = [place for place in range(len(self.table.columns)) if place not in self.used]
        marks = [place for place in others if is_name_of_a_mark(self.table.columns[place])]
        for place, filled in zip(marks, self._filled(marks), strict=True):
            # A coder's name beside every row may only say whose turn it is.
            if (filled & ~labelled).any() and not (filled.all() and "coder" in self._name(place).lower()):
                return filled, f"the mark in {self._name(place)}"
        worked, is_clear = self._stretches(labelled, self.has_text)
        if is_clear and (worked != labelled).any():
            return worked, "their place among the coded rows"
        if np.count_nonzero(np.diff(labelled[self.has_text | labelled])) <= 2:  # one unbroken stretch
            return labelled, "their place"
        for place, filled in zip(others, self._filled(others), strict=True):
            if filled[labelled].mean() >= _MOSTLY and filled[~labelled].mean() < _MOSTLY:
                beside, _ = self._stretches(labelled, filled)
                if (beside != labelled).any():
                    return beside, f"their filled cell in {self._name(place)}"
        is_sample = labelled.sum() < 0.15 * self.has_text.sum()
        return labelled, "their place" if is_clear or is_sample else None

    @staticmethod
    def _stretches(labelled: Mask, among: Mask) -> tuple[Mask, bool]:
        worked, rows = labelled.copy(), among | labelled
        worked[rows], is_clear = worked_stretches(labelled[rows])
        return worked, is_clear

    def _name(self, place: int) -> str:
        return f'"{excerpt(self.table.columns[place])}"'

    def _filled(self, places: Sequence[int]) -> Mask:
        """[columns, rows]. An unticked box is not filled."""
        if not places:
            return np.empty((0, len(self.lines)), bool)
        nothing, lines = PADDING | NO, set(self.lines)
        rows = [
            [not is_blank(cells[i]) and mark_of(cells[i]) not in nothing for i in places]
            for line, cells in self.table.rows()
            if line in lines
        ]
        return np.array(rows, bool).T
