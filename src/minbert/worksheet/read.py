"""Reading a worksheet that people have worked in. Either all their labels are found, or it is refused.

What stands in a row's label columns is its label. If they are empty, a mark in TASK_ok takes the model's
guess. Nothing else is ever read as a label.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from minbert.errors import MinbertError, quoted
from minbert.runtime.console import counted
from minbert.tables import Row, Table, cell_text
from minbert.tables.cells import excerpt, is_blank
from minbert.tasks.classes import label_key
from minbert.worksheet import release_1
from minbert.worksheet.cells import MARK, LabelColumns, read_guess, read_mark
from minbert.worksheet.columns import Names, is_release_1, place_of, stamp_place
from minbert.worksheet.entries import Entry, Wanted
from minbert.worksheet.label_columns import find_label_columns
from minbert.worksheet.stamp import Layout, Sheet, Stamp, Typed, names_digest, row_id, text_digest

MOST_EDITED_TEXTS = 0.2  # of the rows. People mend a few texts, and a partial sort changes nearly all.
FEWEST_COPIED = 10  # so many guesses in a column, with not one exception, were not typed
_PARTIAL_SORT = (
    "That happens when only some of the columns are sorted or pasted. Undo it, or go back to an earlier copy."
)


def read_entries(table: Table, wanted: Wanted, layout: Layout) -> list[Entry]:
    """`layout` is for a sheet whose stamps do not say."""
    if is_release_1(table, wanted.task):
        return release_1.read_entries(table, wanted, layout)
    return Worksheet(table, wanted, layout).entries()


@dataclass
class Worksheet:
    table: Table
    wanted: Wanted
    usual_layout: Layout

    def __post_init__(self) -> None:
        self.names = Names.of(self.wanted.task)
        self.guess, self.ok = place_of(self.table, self.names.prediction), place_of(self.table, self.names.ok)
        self.stamp = stamp_place(self.table, self.wanted.task)

    @cached_property
    def sheet(self) -> Sheet | None:
        """Rows may have been pasted in from another worksheet, so this is of the one with most columns."""
        sheets = {stamp.sheet for _, stamp in self._stamped_rows() if stamp}
        return max(sheets, key=lambda sheet: (sheet.column_count, sheet), default=None)

    @cached_property
    def groups(self) -> list[LabelColumns]:
        layout = self.sheet.layout if self.sheet else self.usual_layout
        return find_label_columns(self.table, self.wanted, layout, self.sheet)

    def entries(self) -> list[Entry]:
        if next(self.table.rows(), None) is None:
            return []
        self._require_columns()
        self._require_whole_rows()
        for group in self.groups:
            self._refuse_copied_guesses(group)
        return [entry for row, stamp in self._stamped_rows() if (entry := self._entry(row, stamp))]

    def _stamped_rows(self) -> Iterator[tuple[Row, Stamp | None]]:
        """A row that a person added has no stamp."""
        for row in self.table.rows():
            yield row, None if self.stamp is None else Stamp.parse(row.cells[self.stamp])

    def _require_columns(self) -> None:
        table, names = self.table, self.names
        if self.guess in self.wanted.named:
            raise MinbertError(
                f'{table.name}: "{names.prediction}" holds the model\'s guesses, which are no labels. To '
                f'accept a guess, type {MARK} beside it in "{names.ok}".'
            )
        if self.ok is None:
            raise MinbertError(
                f'{table.name} has lost its column "{names.ok}", which shows the guesses that a person '
                "accepted. Give the column that name again, or add an empty one if no guess was accepted."
            )
        if not (self.sheet or self.wanted.named):
            raise MinbertError(
                f'{table.name} has lost its column "{names.stamp}", which shows whether each label is still '
                "beside its text. Go back to a copy that has it. If you are sure that no columns were sorted "
                "apart, give update each label column with --label."
            )

    def _require_whole_rows(self) -> None:
        priority = place_of(self.table, self.names.priority)
        count, strange, left = 0, [], set()
        for row, stamp in self._stamped_rows():
            if not stamp:
                continue
            count += 1
            if (text := text_digest(row.cells[i] for i in self.wanted.texts)) != stamp.text:
                strange.append((row.line, text))
                left.add(stamp.text)
            shown = "" if priority is None else label_key(cell_text(row.cells[priority]))
            if shown.isdecimal() and shown != str(stamp.priority):
                raise self._torn(row.line, f'"{self.names.priority}"')
        moved = [line for line, text in strange if text in left]
        if moved or len(strange) > MOST_EDITED_TEXTS * count:
            raise self._torn(moved[0] if moved else strange[0][0], "the text", len(strange))

    def _torn(self, line: int, what: str, count: int = 1) -> MinbertError:
        more = f", nor is it in {counted(count - 1, 'other row')}" * (count > 1)
        return MinbertError(
            f"{self.table.place(line)}: {what} is not what the row was written with{more}. {_PARTIAL_SORT} "
            f'If every label is still beside its text, delete the column "{self.names.stamp}".'
        )

    def _refuse_copied_guesses(self, group: LabelColumns) -> None:
        """A column of guesses under another name. If the guesses' own column is gone, a few may be mended."""
        same = differing = 0
        for row, stamp in self._stamped_rows():
            if stamp and stamp.guess != names_digest(None) and not read_mark(self.table, row, self.ok):
                if (typed := group.read(row)) is None and self._came_blank(stamp, group):
                    return
                if self._is_changed(typed, stamp, group):
                    same += names_digest(typed) == stamp.guess
                    differing += names_digest(typed) != stamp.guess
        if same >= FEWEST_COPIED and differing <= (same if self.guess is None else 0):
            columns = quoted((self.table.columns[place] for place in group.places), 3)
            raise MinbertError(
                f"{self.table.name}: {columns} is filled from top to bottom with the model's guesses, which "
                f'are no labels. Clear it, or mark the rows that a person has checked in "{self.names.ok}".'
            )

    def _written(self, stamp: Stamp | None, group: LabelColumns) -> str:
        number = next(i for i, other in enumerate(self.groups) if other is group)
        return stamp.labels[number] if stamp and number < len(stamp.labels) else names_digest(None)

    def _came_blank(self, stamp: Stamp | None, group: LabelColumns) -> bool:
        return self._written(stamp, group) == names_digest(None)

    def _is_changed(self, typed: Typed, stamp: Stamp | None, group: LabelColumns) -> bool:
        return names_digest(typed) != self._written(stamp, group)

    def _entry(self, row: Row, stamp: Stamp | None) -> Entry | None:
        is_marked = bool(read_mark(self.table, row, self.ok))
        filled = [(typed, group) for group in self.groups if (typed := group.read(row)) is not None]
        changed = [(typed, group) for typed, group in filled if self._is_changed(typed, stamp, group)]
        typed, group = next(iter(changed or filled), (None, self.groups[0]))
        self._require_one_label(row, stamp, changed)
        guess = self._guess(row, stamp, typed, is_needed=is_marked and typed is None)
        if typed is None and not is_marked:
            if group.layout is not Layout.ONE and not self._came_blank(stamp, group):
                raise MinbertError(
                    f"{self.table.place(row.line)}: the row's labels were cleared. If it has none, type "
                    f'{MARK} in "{self.names.none}". To leave it as the model has it, delete the row.'
                )
            return None
        names = guess if typed is None else typed
        if names is None:  # a mark that was dragged past a row with no text
            return None
        texts = [row.cells[place] for place in self.wanted.texts]
        is_native = typed is not None and group.native is not None
        identity = row_id(stamp.number, texts) if stamp else ""
        left_out = (
            _keys(guess) - _keys(names) if is_marked and changed and self._came_blank(stamp, group) else ()
        )
        is_new = is_marked or bool(changed)
        return Entry(self.table, row, texts, names, is_new, is_native, stamp, identity, bool(left_out))

    def _require_one_label(
        self, row: Row, stamp: Stamp | None, changed: Sequence[tuple[Typed, LabelColumns]]
    ) -> None:
        place, group = self.table.place(row.line), self.groups[0]
        names = [name for typed, _ in changed for name in typed or ()]
        if group.layout is Layout.ONE and len({names_digest([name]) for name in names}) > 1:
            raise MinbertError(f"{place}: the row has the labels {quoted(map(excerpt, names))}. Leave one.")
        if group.says_none(row) and group.read(row) and self._written(stamp, group) != names_digest(()):
            raise MinbertError(
                f'{place}: the row has labels, and also a mark in "{self.names.none}". Clear one.'
            )

    def _guess(self, row: Row, stamp: Stamp | None, typed: Typed, *, is_needed: bool) -> Typed:
        """People type over a guess, too. That must be neither lost nor taken for the model's."""
        names = self.names
        if self.guess is None:
            if is_needed:
                raise MinbertError(
                    f'{self.table.place(row.line)}: "{names.ok}" accepts a guess, but the column '
                    f'"{names.prediction}" is gone. Give the column that name again, or type the label.'
                )
            return None
        cell = row.cells[self.guess]
        guess = read_guess(cell, self.groups[0].layout)
        is_harmless = not is_needed if is_blank(cell) else names_digest(guess) == names_digest(typed)
        if names_digest(guess) != (stamp.guess if stamp else names_digest(guess)) and not is_harmless:
            columns = quoted((self.table.columns[place] for place in self.groups[0].places), 1)
            raise MinbertError(
                f'{self.table.place(row.line)}: "{excerpt(cell)}" in "{names.prediction}" is not the guess '
                f"that the row was written with. If it is your label, put it in {columns} too. If that "
                "column was sorted or pasted alone, undo that."
            )
        return guess


def _keys(names: Typed) -> set[str]:
    return {label_key(cell_text(name)) for name in names or ()}
