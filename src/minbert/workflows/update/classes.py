"""What an update does to a task's classes: renames, merges, new ones, and those that are only mistyped."""

import difflib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from minbert.data.examples import Examples
from minbert.errors import MinbertError, quoted
from minbert.tables.cells import excerpt
from minbert.tasks import AnyKind
from minbert.tasks.classes import Classes, Label, label_key
from minbert.tasks.renames import Renames, names_in, renamed, with_names

LIKE_A_TYPO = 0.75  # of difflib's ratio: one wrong letter in four
MOST_QUESTIONS = 20  # in one message


@dataclass(frozen=True)
class ClassChanges:
    kind: AnyKind  # the old model's
    asked: Renames
    recalled: Renames  # names that an earlier update did away with, and that have turned up again

    @classmethod
    def of(
        cls,
        kind: AnyKind,
        names: Sequence[Label],
        asked: Renames,
        earlier: Sequence[Renames],
        confirmed: Sequence[Label],
    ) -> Self:
        own = set(map(label_key, kind.classes)) if isinstance(kind, Classes) else set()
        odd = set(map(label_key, names)) - own - set(asked) - set(map(label_key, confirmed))
        recalled = {key: now for key in sorted(odd) if label_key(now := renamed(key, *earlier)) in own}
        return cls(kind, asked, recalled)

    @property
    def old(self) -> list[Label]:
        return self.kind.classes if isinstance(self.kind, Classes) else []

    @property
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

    def applied_to(self, rows: Examples) -> Examples:
        return replace(rows, labels=[with_names(self.kind, label, self.name_of) for label in rows.labels])

    def added_by(self, *tables: Examples) -> dict[str, Label]:
        """The new classes, by key, of rows that have their new names."""
        names = {label_key(name): name for rows in tables for name in names_in(self.kind, rows.labels)}
        return {key: names[key] for key in sorted(names.keys() - self.kept.keys())}

    def lines(self, train: Examples) -> Iterator[str]:
        for old, new in self.recalled.items():
            yield f'"{old}" is read as "{new}", as an earlier update asked.'
        sources = Counter(label_key(self.name_of(name)) for name in self.old)
        for name in (name for name in self.old if label_key(name) in self.asked):
            new = self.name_of(name)
            yield f'"{name}" is {"merged into" if sources[label_key(new)] > 1 else "renamed"} "{new}".'
        if added := self.added_by(train):
            yield f"new classes: {quoted(added.values())}."
        present = set(map(label_key, names_in(self.kind, train.labels)))
        if train and (empty := [name for key, name in self.kept.items() if key not in present]):
            yield f"no training row has the class {quoted(empty)}."


def require_no_typos(
    changes: Mapping[str, ClassChanges], rows: Mapping[str, Sequence[Examples]], confirmed: Sequence[Label]
) -> None:
    """A new class that is spelled almost like another, or has one row, is added only if the user says so."""
    found = {label_key(name) for task, own in changes.items() for name in own.added_by(*rows[task]).values()}
    if unused := [name for name in confirmed if label_key(name) not in found]:
        raise MinbertError(f"--new-class names {quoted(unused)}, but no row has such a new class. Check it.")
    meant = {label_key(name) for own in changes.values() for name in (*confirmed, *own.asked.values())}
    questions = [line for task, own in changes.items() for line in _questions(own, rows[task], meant)]
    if questions:
        more = [f"And {len(questions) - MOST_QUESTIONS:,} more."] * (len(questions) > MOST_QUESTIONS)
        fix = "Fix the cell, or give --rename TYPED=MEANT. If a class is new, give --new-class NAME."
        raise MinbertError("\n".join([*questions[:MOST_QUESTIONS], *more, fix]))


def _questions(changes: ClassChanges, tables: Sequence[Examples], meant: set[str]) -> Iterator[str]:
    texts: dict[str, set[int]] = {}  # of each new class
    firsts: dict[str, tuple[str, Label]] = {}
    known = changes.kept
    for rows in map(changes.applied_to, tables):
        for row, label in enumerate(rows.labels):
            for name in names_in(changes.kind, [label]):
                if (key := label_key(name)) not in known:
                    texts.setdefault(key, set()).add(rows.keys.item(row))
                    firsts.setdefault(key, (rows.place(row), name))
    for key in sorted(texts, key=lambda own: -len(texts[own])):  # of two spellings, the rarer is the typo
        place, name = firsts[key]
        close = difflib.get_close_matches(key, known, n=1, cutoff=LIKE_A_TYPO)
        start = f'{place}: "{excerpt(name)}" is not one of the classes'
        if key in meant or not (close or len(texts[key]) == 1):
            known[key] = name
        elif close:
            yield f'{start}. Did you mean "{known[close[0]]}"?'
        else:
            yield f"{start}, and no other row has it."
