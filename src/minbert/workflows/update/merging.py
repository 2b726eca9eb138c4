"""One task's old and new rows together: a label replaces the one that it corrects, wherever that row is."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from minbert.runtime.console import counted
from minbert.tasks.classes import label_key
from minbert.tasks.kind import Kind
from minbert.tasks.label_sets import label_set, unknown_in
from minbert.workflows.labelled_rows import LabelledRow, identity, meaning
from minbert.workflows.update.new_rows import NewRow
from minbert.workflows.update.old_rows import RowsBySplit

MOST_LISTED = 20


class Merger:
    def __init__(self, kind: Kind, old: RowsBySplit, *, is_symmetric: bool) -> None:
        self.kind, self.is_symmetric = kind, is_symmetric
        self._old = [row for rows in old.values() for row in rows]
        self._rows, self._splits = list(self._old), [split for split, rows in old.items() for _ in rows]
        self._by_id = {row.id: number for number, row in enumerate(self._rows) if row.id}
        self._by_text: dict[Hashable, list[int]] = {}
        for number, row in enumerate(self._rows):
            self._by_text.setdefault(self._text(row), []).append(number)
        self._labelled_now: set[int] = set()
        self._outdated: dict[int, LabelledRow] = {}
        self._overruled: list[tuple[LabelledRow, LabelledRow]] = []

    def take(self, batch: Sequence[NewRow]) -> None:
        """Rows of one batch do not correct each other."""
        by_text: dict[Hashable, list[NewRow]] = {}
        for new in batch:
            if new.row.id in self._by_id:
                self._take_again(self._by_id[new.row.id], new)
            else:
                by_text.setdefault(self._text(new.row), []).append(new)
        for text, rows in by_text.items():
            known = list(self._by_text.get(text, ()))
            self._correct(known, [new.row for new in rows if new.corrects and not new.is_repeat])
            for new in rows:
                is_there = any(self._says_the_same(self._rows[number], new.row) for number in known)
                if not known or (new.corrects and (new.is_repeat or not is_there)):
                    self._add(new.row)
                elif not is_there:
                    self._outdated[known[0]] = new.row

    def _take_again(self, number: int, new: NewRow) -> None:
        """If the file that changed a label no longer has the change, it has been changed back."""
        old = self._rows[number]
        if self._says_the_same(old, new.row) and not new.corrects:
            return
        if new.corrects or (old.file and old.file == new.row.file):
            self._relabel(number, new.row)
        else:
            self._outdated[number] = new.row

    def _correct(self, known: Sequence[int], rows: Sequence[LabelledRow]) -> None:
        counts = Counter(meaning(self.kind, row.label) for row in rows)
        rows = sorted(rows, key=lambda row: -counts[meaning(self.kind, row.label)])
        for number in known if rows else ():
            new = next((row for row in rows if self._says_the_same(self._rows[number], row)), rows[0])
            self._relabel(number, new if len(known) == 1 else replace(new, id="", file=""))

    def _relabel(self, number: int, new: LabelledRow) -> None:
        """A row of a fair sample stays one, whatever it is corrected for."""
        old = self._rows[number]
        if number in self._labelled_now and not self._says_the_same(old, new):
            self._overruled.append((old, new))
        context = {**new.context, **old.context}
        if old.is_fair or (new.is_fair and new.id):
            context.pop("chosen", None)
        origin = new if new.id else old
        self._rows[number] = LabelledRow(
            old.texts, _updated(old.label, new.label), new.place, context, origin.id, origin.file
        )
        self._labelled_now.add(number)
        if origin.id:
            self._by_id[origin.id] = number

    def _add(self, row: LabelledRow) -> None:
        number = len(self._rows)
        self._rows.append(row)
        self._splits.append("train")
        self._by_text.setdefault(self._text(row), []).append(number)
        self._labelled_now.add(number)
        if row.id:
            self._by_id[row.id] = number

    def _text(self, row: LabelledRow) -> Hashable:
        return identity(row.texts, is_symmetric=self.is_symmetric)

    def _says_the_same(self, old: LabelledRow, new: LabelledRow) -> bool:
        return meaning(self.kind, old.label) == meaning(self.kind, _updated(old.label, new.label))

    @property
    def rows(self) -> RowsBySplit:
        pairs = list(zip(self._splits, self._rows, strict=True))
        return {split: [row for its, row in pairs if its == split] for split in ("train", "dev", "test")}

    @property
    def added(self) -> list[LabelledRow]:
        return self._rows[len(self._old) :]

    @property
    def corrected(self) -> int:
        return sum(not self._says_the_same(old, now) for old, now in zip(self._old, self._rows, strict=False))

    @property
    def has_news(self) -> bool:
        return bool(self._labelled_now)

    def outdated_lines(self) -> Iterator[str]:
        """On labels that a worksheet came with, and that the model has otherwise."""
        pairs = [(self._rows[n], row) for n, row in self._outdated.items() if n not in self._labelled_now]
        if pairs:
            yield (
                f"the model's label stays for {counted(len(pairs), 'row')} where a worksheet still has the "
                "label that it was written with. Where that one is right, mark the row in its _ok column."
            )
        yield from _listed(
            [f'{new.place} has "{_shown(new)}", and the model "{_shown(old)}".' for old, new in pairs]
        )

    def overruled_lines(self) -> Iterator[str]:
        if self._overruled:
            yield f"the files disagree on {counted(len(self._overruled), 'row')}, and the later one counts."
        for old, new in self._overruled:
            yield f'  {old.place} has "{_shown(old)}", and {new.place} has "{_shown(new)}".'


def _updated(old: Any, new: Any) -> Any:
    """A class that the new label leaves unknown stays as it was."""
    if not (unknown := set(map(label_key, unknown_in(new)))):
        return new
    kept = [name for name in old if label_key(name) in unknown]
    return label_set([*new, *kept], [name for name in unknown_in(old) if label_key(name) in unknown])


def _shown(row: LabelledRow) -> str:
    return "; ".join(map(str, row.label)) or "none" if isinstance(row.label, tuple) else str(row.label)


def _listed(lines: Sequence[str]) -> list[str]:
    more = [f"And {len(lines) - MOST_LISTED:,} more."] * (len(lines) > MOST_LISTED)
    return [f"  {line}" for line in (*lines[:MOST_LISTED], *more)]
