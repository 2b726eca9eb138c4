"""Which rows of a table are ones that the model has learned, where many rows may have one text."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from minbert.data.inputs import Texts
from minbert.data.repeats import repeat_keys
from minbert.workflows.labelled_rows import LabelledRow, identity
from minbert.workflows.worksheet.learned import Learned


class TableRow(NamedTuple):
    id: str
    texts: Texts
    has_label: bool


class Match(NamedTuple):
    row: LabelledRow | None  # only an updated model has its rows
    is_learned: bool
    is_repeat: bool  # whether it is a further row with a text that another row has


class Matcher:
    """A learned row is matched by its id, else to a labelled row with its text, else to an unlabelled one."""

    def __init__(self, learned: Learned, rows: Iterable[TableRow]) -> None:
        """`match` is then asked about the same rows, in the same order."""
        self.learned = learned
        self.ids: set[str] = set()  # of the learned rows that are in the table
        # By whether a row has a label. For those without, the counts start after all those with one.
        self._keys = {True: Counter[int](), False: Counter[int]()}
        self._texts = {True: Counter[Hashable](), False: Counter[Hashable]()}
        unique = {key for key, count in learned.counts.items() if count == 1}
        absent = set(unique)
        for row in rows:
            absent.discard(key := repeat_keys([row.texts]).item())
            if row.id in learned.by_id:
                self.ids.add(row.id)
            elif row.has_label:
                self._texts[False][identity(row.texts)] += 1
            if row.has_label or row.id in self.ids:
                self._keys[False][key] += 1
        self._is_another_table = 2 * len(absent) > len(unique)

    def match(self, row: TableRow) -> Match:
        key, has_label = repeat_keys([row.texts]).item(), row.has_label or row.id in self.ids
        count = self.learned.counts[key]
        is_asked_about = count > 1 and identity(row.texts) in self.learned.to_recheck
        if self._is_another_table and count > 1 and not (has_label or is_asked_about):
            # "No comment" has come again. A sample that passed over it would not stand for the table.
            return Match(None, is_learned=False, is_repeat=True)
        seen = self._keys[has_label]
        seen[key] += 1
        learned = self.learned.by_id[row.id] if row.id in self.ids else self._next_with_its_text(row)
        return Match(learned, seen[key] <= count, seen[key] > max(count, 1))

    def _next_with_its_text(self, row: TableRow) -> LabelledRow | None:
        if not (same := self.learned.by_text.get(text := identity(row.texts), [])):
            return None
        rows, seen = [other for other in same if other.id not in self.ids], self._texts[row.has_label]
        seen[text] += 1
        return rows[seen[text] - 1] if seen[text] <= len(rows) else None
