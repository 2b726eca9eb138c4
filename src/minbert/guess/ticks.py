"""Columns that are each named for a class, and hold ticks, counts or pasted excerpts."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from minbert.data.layouts.coded import is_name_of_a_mark
from minbert.data.layouts.marks import CROSSES, NO, is_mark
from minbert.guess.columns import SampledColumn, count_words, spread
from minbert.guess.kinds import Target
from minbert.guess.vocabulary import GENERIC_LABEL, METADATA, NOTES, SCALE, TALLIES
from minbert.tasks.classes import label_key

Form = Literal["empty", "ticks", "counts", "excerpts"]
_WORDS_OF_AN_EXCERPT = 3  # on average. Shorter ones are names and amounts, to be found as spans.
_MOST_MENTIONS = 30


def tick_target(columns: Sequence[SampledColumn], texts: Sequence[SampledColumn]) -> Target | None:
    """One task for the themes among these columns. Their neighbours say more of them than their names do."""
    columns = [column for column in columns if column.name and not is_name_of_a_mark(column.name)]
    forms = {column: form for column in columns if (form := _form(column, texts))}
    runs = [_themes(list(run), forms) for run in _runs(list(forms))]
    block = max(runs, key=len, default=[])
    themes = [column for run in runs for column in run if len(run) > 1 or _belongs(column, block, forms)]
    return _target(_fully_coded(themes, forms), forms, named=False)


def named_tick_target(columns: Sequence[SampledColumn], texts: Sequence[SampledColumn]) -> Target | None:
    """The same for columns that the user named, wherever they stand."""
    forms = {column: form for column in columns if (form := _form(column, texts))}
    return _target(_fully_coded(list(forms), forms), forms, named=True)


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


def _form(column: SampledColumn, texts: Sequence[SampledColumn]) -> Form | None:
    marks = column.marks
    if not marks:
        return None if column.structured or column.variety > 0.5 > column.length > 0 else "empty"
    if sum(count for mark, count in marks.items() if is_mark(mark)) >= 0.9 * marks.total() and _has_no_grades(
        marks
    ):
        has_noes = not (NO | CROSSES).isdisjoint(marks) or ("x" in marks and len(marks) > 1)
        return "ticks" if has_noes or marks.total() < len(column.cells) else None
    if all(mark.isdecimal() and len(mark) < 3 and int(mark) <= _MOST_MENTIONS for mark in marks):
        mentions = Counter({int(mark): count for mark, count in marks.items() if mark != "0"})
        is_rare = mentions.total() <= 0.75 * len(column.cells) and not column.named(SCALE | TALLIES)
        return "counts" if is_rare and 3 * mentions[1] >= mentions.total() else None
    if len(texts) == 1 and len(column.filled) < len(column.cells):
        rows = spread([row for row in zip(column.cells, texts[0].cells, strict=True) if row[0]], 100)
        quotes = [cell for cell, text in rows if _start_of(cell) in " ".join(text.casefold().split())]
        return "excerpts" if len(quotes) >= 0.7 * len(rows) else None
    return None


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
    cells = [cell for column in quoting for cell in spread(column.filled, 50)]
    if len(quoting) < 2 or sum(map(count_words, cells)) < _WORDS_OF_AN_EXCERPT * len(cells):
        run = [column for column in run if column not in quoting]
    filled = [column for column in run if forms[column] != "empty"]
    if len(filled) < 2 or (len(filled) < 3 and all(forms[column] == "counts" for column in filled)):
        return [column for column in filled if forms[column] == "ticks"]
    usual, count = Counter(_style(column) for column in filled).most_common(1)[0]

    def is_stranger(column: SampledColumn) -> bool:
        if forms[column] == "empty":
            return column.named(NOTES | SCALE) or (column.name or "").strip().endswith("?")
        if column.words[-1:] == ["verified"] or (_is_the_label(column) and not NO.isdisjoint(column.marks)):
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
    yes = min(ticks, key=lambda mark: mark in CROSSES or mark == "x", default="1")
    return "1" if yes.isdecimal() else yes, not NO.isdisjoint(column.marks)


def _is_sparse(column: SampledColumn, run: Sequence[SampledColumn]) -> bool:
    """A grade that was given with the ticks is in nearly every coded row, and a theme is not."""
    coded = sum(map(any, zip(*(other.cells for other in run), strict=True)))
    return column.marks.total() - column.marks["0"] <= 0.7 * coded


def _is_the_label(column: SampledColumn) -> bool:
    return bool(column.words) and column.words[-1] in GENERIC_LABEL | {"labels"}


def _belongs(column: SampledColumn, block: Sequence[SampledColumn], forms: dict[SampledColumn, Form]) -> bool:
    """For a column of ticks that stands alone."""
    if column.named(METADATA) or _is_the_label(column):
        return False
    return len(block) < 3 or _style(column) in {_style(other) for other in block if forms[other] != "empty"}


def _fully_coded(themes: list[SampledColumn], forms: dict[SampledColumn, Form]) -> list[SampledColumn]:
    """Columns of yes and no that were filled in for different rows are a task each. A late theme is not."""
    coded = sum(map(any, zip(*(column.cells for column in themes), strict=True)))
    partial = [c for c in themes if not NO.isdisjoint(c.marks) and len(c.filled) < 0.9 * coded]
    whole = [column for column in themes if column not in partial and forms[column] != "empty"]
    return themes if len(whole) >= 2 else [column for column in themes if column not in partial]
