"""What an update does to a task's classes: renames, merges, new ones, and those that are only mistyped."""

import difflib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from minbert.errors import MinbertError, quoted
from minbert.runtime.console import counted
from minbert.tables.cells import excerpt
from minbert.tasks import AnyKind
from minbert.tasks.classes import Classes, Label, label_key
from minbert.tasks.label_sets import label_set, unknown_in
from minbert.tasks.renames import Renames, names_in, renamed, with_names
from minbert.workflows.labelled_rows import LabelledRow, identity

LIKE_A_TYPO = 0.75  # of difflib's ratio: one wrong letter in four
MOST_QUESTIONS = 20  # in one message


@dataclass(frozen=True)
class ClassChanges:
    kind: AnyKind  # the old model's
    asked: Renames
    recalled: Renames  # names that an earlier update did away with, and that have turned up again
    listed: Sequence[Label] = ()  # in a codebook

    @classmethod
    def of(
        cls,
        kind: AnyKind,
        names: Sequence[Label],
        asked: Renames,
        earlier: Sequence[Renames],
        confirmed: Sequence[Label],
        listed: Sequence[Label],
    ) -> Self:
        current = set(map(label_key, kind.classes)) if isinstance(kind, Classes) else set()
        odd = set(map(label_key, names)) - current - set(asked) - set(map(label_key, confirmed))
        recalled = {key: now for key in sorted(odd) if label_key(now := renamed(key, *earlier)) in current}
        return cls(kind, asked, recalled, listed)

    @property
    def old(self) -> list[Label]:
        return self.kind.classes if isinstance(self.kind, Classes) else []

    @cached_property
    def in_codebook(self) -> dict[str, Label]:
        return {label_key(name): name for name in map(self.name_of, self.listed)}

    @cached_property
    def kept(self) -> dict[str, Label]:
        """The old classes under their new names, by key and in their order."""
        return {label_key(name): name for name in map(self.name_of, self.old)}

    @property
    def keeps_positions(self) -> bool:
        """Whether files can go on giving a class by its number. A merge would shift those."""
        return isinstance(self.kind, Classes) and self.kind.numbered and len(self.kept) == len(self.old)

    @property
    def to_remember(self) -> dict[str, Label]:
        """For comparing, and for tables that still have the old names or positions."""
        lost = isinstance(self.kind, Classes) and self.kind.numbered and not self.keeps_positions
        numbers = {str(i): self.name_of(name) for i, name in enumerate(self.old) if lost}
        names = set(map(label_key, self.old))
        return {key: name for key, name in numbers.items() if key not in names} | dict(self.asked)

    def name_of(self, name: Label) -> Label:
        return renamed(name, self.recalled, self.asked)

    def applied_to(self, row: LabelledRow) -> LabelledRow:
        return replace(row, label=with_names(self.kind, row.label, self.name_of))

    def added_by(self, rows: Iterable[LabelledRow]) -> dict[str, Label]:
        """The new classes, by key, of rows that have their new names."""
        names = {label_key(name): name for name in names_in(self.kind, (row.label for row in rows))}
        return {key: names[key] for key in sorted(names.keys() - self.kept.keys())}

    def with_unknown(
        self, rows: Sequence[LabelledRow], offered: Iterable[Label], every: Mapping[str, Label]
    ) -> list[LabelledRow]:
        """A class that a table neither offered nor uses was not judged there, so it is not absent.

        `rows` have their new names, and `every` has all the new model's classes by key.
        """
        if self.kind.form != "classes":
            return list(rows)
        used = names_in(self.kind, (row.label for row in rows))
        said = [*map(self.name_of, offered), *used, *(name for row in rows for name in unknown_in(row.label))]
        unknown = [every[key] for key in every.keys() - set(map(label_key, said))]
        return [replace(row, label=label_set(row.label, [*unknown_in(row.label), *unknown])) for row in rows]

    def lines(self, every: Mapping[str, Label], train: Sequence[LabelledRow]) -> Iterator[str]:
        for old, new in self.recalled.items():
            yield f'"{old}" is read as "{new}", as an earlier update asked.'
        sources = Counter(label_key(self.name_of(name)) for name in self.old)
        for name in (name for name in self.old if label_key(name) in self.asked):
            new = self.name_of(name)
            yield f'"{name}" is {"merged into" if sources[label_key(new)] > 1 else "renamed"} "{new}".'
        if added := [name for key, name in every.items() if key not in self.kept]:
            yield f"new classes: {quoted(added)}."
        if dropped := [name for key, name in self.kept.items() if key not in every]:
            yield f"dropped {quoted(dropped)}, which the codebook no longer has, and no row has."
        if unknown := [row for row in train if unknown_in(row.label)]:
            names = quoted(dict.fromkeys(name for row in unknown for name in unknown_in(row.label)))
            yield (
                f"{counted(len(unknown), 'row was', 'rows were')} not checked for {names}, which counts as "
                "unknown there. The next worksheet asks about the likeliest."
            )


def require_no_typos(
    changes: Mapping[str, ClassChanges], rows: Mapping[str, Sequence[LabelledRow]], confirmed: Sequence[Label]
) -> None:
    """A new class that is spelled almost like another, or has one row, is added only if the user says so.

    `rows` have their new names.
    """
    found = {key for task, change in changes.items() for key in change.added_by(rows[task])}
    if unused := [name for name in confirmed if label_key(name) not in found]:
        raise MinbertError(f"--new-class names {quoted(unused)}, but no row has such a new class. Check it.")
    meant = {label_key(name) for change in changes.values() for name in (*confirmed, *change.asked.values())}
    questions = [line for task, change in changes.items() for line in _questions(change, rows[task], meant)]
    if questions:
        more = [f"And {len(questions) - MOST_QUESTIONS:,} more."] * (len(questions) > MOST_QUESTIONS)
        fix = "Fix the cell, or give --rename TYPED=MEANT. If a class is new, give --new-class NAME."
        raise MinbertError("\n".join([*questions[:MOST_QUESTIONS], *more, fix]))


def _questions(changes: ClassChanges, rows: Sequence[LabelledRow], meant: set[str]) -> Iterator[str]:
    texts: dict[str, set[Hashable]] = {}  # of each new class
    firsts: dict[str, tuple[str, Label]] = {}
    known = changes.kept | changes.in_codebook
    for row in rows:
        for name in names_in(changes.kind, [row.label]):
            if (key := label_key(name)) not in known:
                texts.setdefault(key, set()).add(identity(row.texts))
                firsts.setdefault(key, (row.place, name))
    for key in sorted(texts, key=lambda key: -len(texts[key])):  # of two spellings, the rarer is the typo
        place, name = firsts[key]
        close = difflib.get_close_matches(key, known, n=1, cutoff=LIKE_A_TYPO)
        start = f'{place}: "{excerpt(name)}" is not one of the classes'
        if key in meant or not (close or len(texts[key]) == 1):
            known[key] = name
        elif close:
            yield f'{start}. Did you mean "{known[close[0]]}"?'
        else:
            yield f"{start}, and no other row has it."
