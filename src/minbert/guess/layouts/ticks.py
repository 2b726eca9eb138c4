"""Columns that are each named for a class, and hold ticks, counts or pasted excerpts."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from minbert.data.layouts.coded import is_name_of_a_mark
from minbert.data.layouts.marks import CROSSES, NO, RINGS, is_mark
from minbert.guess.columns import SampledColumn, count_words, spread
from minbert.guess.kinds import Target
from minbert.guess.vocabulary import METADATA, NOTES, SCALE, TALLIES
from minbert.tasks.classes import label_key

Form = Literal["empty", "ticks", "counts", "excerpts"]
_WORDS_OF_AN_EXCERPT = 3  # on average
_MOST_MENTIONS = 30
_YES_OR_NO = CROSSES | RINGS | {"x"}  # which one depends on the other marks


def tick_target(
    columns: Sequence[SampledColumn], texts: Sequence[SampledColumn], *, named: bool
) -> Target | None:
    """One task for the themes among these columns. Their neighbours say more of them than their names do."""
    forms = _forms([c for c in columns if named or (c.name and not is_name_of_a_mark(c.name))], texts)
    themes = list(forms)
    if not named:
        runs = [_themes(run, forms) for run in _runs(themes)]
        block = max(runs, key=len, default=[])
        themes = [column for run in runs for column in run if len(run) > 1 or _belongs(column, block, forms)]
    return _target(_fully_coded(themes, forms), forms, named=named)


def _target(themes: list[SampledColumn], forms: dict[SampledColumn, Form], *, named: bool) -> Target | None:
    used = Counter(forms[column] for column in themes if column.marks.keys() - NO)
    if used.total() < (1 if named and len(themes) > 1 else 2):
        return None
    what = " and ".join(form for form, _ in used.most_common())
    why = f"{len(themes)} columns of {what}"
    if unused := len(themes) - used.total():
        why += f", of which {unused} {'has' if unused == 1 else 'have'} no row yet"
    doubt = None
    if used["counts"]:
        doubt = (
            "its numbers were taken as mentions, so any above 0 is a yes. If they are grades, write a task "
            'of kind = "classification" for each column.'
        )
    elif len(themes) < 3:
        doubt = (
            "its columns were taken as the labels of one task. If they are unrelated, write a task for each."
        )
    labels = frozenset(label_key(column.name or "") for column in themes)
    is_weak = not named and not used["ticks"] and not used["excerpts"]
    return Target(tuple(themes), "multilabel", why, labels, doubt=doubt, layout=("ticks",), is_weak=is_weak)


def _forms(columns: Sequence[SampledColumn], texts: Sequence[SampledColumn]) -> dict[SampledColumn, Form]:
    """Any word is a tick if it is all that several columns hold, such as Wingdings' "ü"."""
    alone = Counter(next(iter(column.marks)) for column in columns if len(column.marks) == 1)
    shared = {mark for mark, count in alone.items() if count > 1 and not mark.isdecimal()}
    return {column: form for column in columns if (form := _form(column, texts, shared))}


def _form(column: SampledColumn, texts: Sequence[SampledColumn], shared: set[str]) -> Form | None:
    marks = column.marks
    if not marks:
        return None if column.structured or column.variety > 0.5 > column.length > 0 else "empty"
    ticks = sum(count for mark, count in marks.items() if is_mark(mark) or mark in shared)
    if ticks >= 0.9 * marks.total() and _has_no_grades(marks):
        has_noes = not NO.isdisjoint(marks) or (len(marks) > 1 and not _YES_OR_NO.isdisjoint(marks))
        has_noes |= marks.keys() <= CROSSES  # a theme with no row yet
        return "ticks" if has_noes or marks.total() < len(column.cells) else None
    if all(mark.isdecimal() and len(mark) < 3 and int(mark) <= _MOST_MENTIONS for mark in marks):
        mentions = marks.total() - marks["0"]
        is_rare = mentions <= 0.75 * len(column.cells) and not column.named(SCALE | TALLIES)
        is_low = 3 * marks["1"] >= mentions or marks["0"] >= 0.4 * marks.total()  # unlike grades
        return "counts" if is_rare and is_low else None
    return "excerpts" if quotes_the_text(column, texts) else None


def quotes_the_text(column: SampledColumn, texts: Sequence[SampledColumn]) -> bool:
    if len(texts) != 1 or column.marks.total() in (0, len(column.cells)):
        return False
    rows = spread([row for row, mark in enumerate(column.cell_marks) if mark], 100)
    wholes = (" ".join(texts[0].cells[row].casefold().split()) for row in rows)
    quotes = sum(_start_of(column.cells[row]) in whole for row, whole in zip(rows, wholes, strict=True))
    return quotes >= 0.7 * len(rows)


def are_long(columns: Sequence[SampledColumn]) -> bool:
    """Whether their quotes are excerpts. Shorter ones are names and amounts, to be found as spans."""
    cells = [mark for column in columns for mark in spread(list(filter(None, column.cell_marks)), 50)]
    return sum(map(count_words, cells)) >= _WORDS_OF_AN_EXCERPT * len(cells)


def _has_no_grades(marks: Counter[str]) -> bool:
    return not any(mark.lstrip("-").replace(".", "").isdecimal() and not is_mark(mark) for mark in marks)


def _start_of(excerpt: str) -> str:
    """People put quotation marks and dots around an excerpt, and join several."""
    return " ".join(excerpt.casefold().split()[:3]).strip("\"'“”‘’„«».…,;[] ")


def _runs(columns: list[SampledColumn]) -> list[list[SampledColumn]]:
    """Columns that stand side by side."""
    numbered = groupby(enumerate(columns), lambda item: item[1].position - item[0])
    return [[column for _, column in run] for _, run in numbered]


def _themes(run: list[SampledColumn], forms: dict[SampledColumn, Form]) -> list[SampledColumn]:
    """A run, less the columns at its ends that only happen to stand there."""
    quoting = [column for column in run if forms[column] == "excerpts"]
    if len(quoting) < 2 or not are_long(quoting):
        run = [column for column in run if column not in quoting]
    filled = [column for column in run if forms[column] != "empty"]
    if len(filled) < 2 or (len(filled) < 3 and all(forms[column] == "counts" for column in filled)):
        return [column for column in filled if forms[column] == "ticks"]
    usual, count = Counter(_style(column) for column in filled).most_common(1)[0]

    def is_stranger(column: SampledColumn) -> bool:
        if forms[column] == "empty":
            return column.named(NOTES | SCALE) or (column.name or "").strip().endswith("?")
        if column.words[-1:] == ["verified"] or (column.is_the_label and not NO.isdisjoint(column.marks)):
            return True
        if forms[column] == "counts":
            return _style(column)[1] != usual[1] or not _is_sparse(column, filled)
        return (
            forms[column] == "ticks" and count >= max(3, 0.75 * len(filled)) and _style(column)[0] != usual[0]
        )

    inside = [i for i, column in enumerate(run) if forms[column] != "empty" and not is_stranger(column)]
    if not inside:
        return []
    start, end = inside[0], inside[-1] + 1
    while start and not is_stranger(run[start - 1]):
        start -= 1
    while end < len(run) and not is_stranger(run[end]):
        end += 1
    return run[start:end]


def _style(column: SampledColumn) -> tuple[str, bool]:
    """Its commonest way to say yes, which is a cross only for want of another, and whether it says no."""
    ticks = [mark for mark, _ in column.marks.most_common() if mark not in NO]
    yes = min(ticks, key=lambda mark: (mark in _YES_OR_NO, mark not in RINGS), default="1")
    return "1" if yes.isdecimal() else yes, not NO.isdisjoint(column.marks)


def _is_sparse(column: SampledColumn, run: Sequence[SampledColumn]) -> bool:
    """A grade that was given with the ticks is in nearly every coded row, and a theme is not."""
    coded = sum(map(any, zip(*(other.cells for other in run), strict=True)))
    return column.marks.total() - column.marks["0"] <= 0.7 * coded


def _belongs(column: SampledColumn, block: Sequence[SampledColumn], forms: dict[SampledColumn, Form]) -> bool:
    """For a column of ticks that stands alone."""
    if column.named(METADATA) or column.is_the_label:
        return False
    return len(block) < 3 or _style(column) in {_style(other) for other in block if forms[other] != "empty"}


def _fully_coded(themes: list[SampledColumn], forms: dict[SampledColumn, Form]) -> list[SampledColumn]:
    """Columns of yes and no that were filled in for different rows are a task each. A late theme is not."""
    coded = sum(map(any, zip(*(column.cells for column in themes), strict=True)))
    partial = [c for c in themes if not NO.isdisjoint(c.marks) and len(c.filled) < 0.9 * coded]
    whole = [column for column in themes if column not in partial and forms[column] != "empty"]
    return themes if len(whole) >= 2 else [column for column in themes if column not in partial]
