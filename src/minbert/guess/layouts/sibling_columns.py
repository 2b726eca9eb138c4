"""Columns that draw on one list of classes: a row's first, second and third code, or one for each coder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations

from minbert.data.layouts.coders import coder_and_rest, is_settled
from minbert.data.layouts.marks import NO, is_mark, mark_of
from minbert.data.layouts.names import hold_names, padding_in
from minbert.guess.columns import SampledColumn
from minbert.guess.kinds import Target, read_target
from minbert.guess.order import is_scale
from minbert.guess.remarks import listed
from minbert.guess.vocabulary import CLASS, CODER, CONTEXT, GENERIC_LABEL, LABEL, METADATA, ORDINALS, SCALE
from minbert.tasks.classes import MAX_CLASSES, label_key

_FEWEST_SHARED_ROWS = 8


def sibling_targets(columns: Sequence[SampledColumn], *, named: bool = False) -> list[Target]:
    """Columns of levels, such as category and subcategory, share no class, and so are no siblings."""
    found: list[Target] = []
    free = [column for column in columns if len(column.counts) <= MAX_CLASSES]
    for family in chain([free] if named else [], _by_name(free), _by_values(free)):
        taken = {column for target in found for column in target.columns}
        filled = [column for column in family if column.marks]
        if len(filled) > 1 and taken.isdisjoint(family):
            target = _coders(filled) or _codes(family, filled, named=named)
            found += [target] if target else []
    return found


def columns_by_coder(columns: Sequence[SampledColumn]) -> list[dict[str, SampledColumn]]:
    """Each coder's columns by the rest of their names, if several coders have the same several."""
    sets: dict[str, dict[str, SampledColumn]] = {}
    for column in columns:
        if parts := coder_and_rest(column.name or ""):
            sets.setdefault(parts[0], {})[parts[1]] = column
    names = {frozenset(theirs) for theirs in sets.values()}
    return list(sets.values()) if len(sets) > 1 == len(names) < len(names.pop()) else []


def pooled_columns(sets: Sequence[dict[str, SampledColumn]]) -> list[SampledColumn]:
    """As if one coder had coded the rows of all."""
    return [
        replace(column, name=name, cells=[cell for theirs in sets for cell in theirs[name].cells])
        for name, column in sets[0].items()
    ]


def agreement_beyond_chance(pairs: Sequence[tuple[str, str]]) -> float:
    """Scott's pi, which is enough to tell two coders from two questions."""
    counts = Counter(chain.from_iterable(pairs))
    by_chance = sum(count * count for count in counts.values()) / counts.total() ** 2
    agreed = sum(first == second for first, second in pairs) / len(pairs)
    return (agreed - by_chance) / (1 - by_chance) if by_chance < 1 else 0


def stem(column: SampledColumn) -> tuple[str, ...]:
    """What is left of "Code 2", "second code" and "Coder B" without the count."""
    words = [word for word in column.words if not word.isdigit() and word not in ORDINALS]
    return tuple(words[:-1] if len(words) > 1 and len(words[-1]) == 1 else words)


def _by_name(columns: Sequence[SampledColumn]) -> Iterator[list[SampledColumn]]:
    yield [column for column in columns if column.named(CODER) or is_settled(column.name or "")]
    families: dict[tuple[str, ...], list[SampledColumn]] = {}
    for column in (column for column in columns if column.name):
        families.setdefault(stem(column), []).append(column)
    yield from families.values()


def _by_values(columns: Sequence[SampledColumn]) -> Iterator[list[SampledColumn]]:
    """Neighbours, each of which mostly repeats the values of those before it."""
    family: list[SampledColumn] = []
    for column in columns:
        is_next = bool(family) and column.position == family[-1].position + 1
        if is_next and column.marks and _shared(column, family) >= 0.5:
            family.append(column)
        else:
            yield family
            family = [column]
    yield family


def _shared(column: SampledColumn, others: Sequence[SampledColumn]) -> float:
    """The share of its cells whose value one of the others has too."""
    seen = (count for mark, count in column.marks.items() if any(mark in other.marks for other in others))
    return sum(seen) / column.marks.total()


def _overlap(columns: Sequence[SampledColumn]) -> float:
    shares = (_shared(column, [other for other in columns if other is not column]) for column in columns[1:])
    weights = [column.marks.total() for column in columns[1:]]
    return sum(share * weight for share, weight in zip(shares, weights, strict=True)) / sum(weights)


def _pairs(columns: Sequence[SampledColumn]) -> list[tuple[str, str]]:
    """What two columns say of a row, wherever both say something."""
    marks = [column.cell_marks for column in columns[:8]]
    return [
        (a, b) for one, other in combinations(marks, 2) for a, b in zip(one, other, strict=True) if a and b
    ]


def _coders(columns: list[SampledColumn]) -> Target | None:
    are_named = all(column.named(CODER) or is_settled(column.name or "") for column in columns)
    are_ticks = all(is_mark(mark) for column in columns for mark in column.marks)
    if (are_ticks and not are_named) or _overlap(columns) < 0.5:
        return None
    pooled = replace(columns[0], name="label", cells=[cell for column in columns for cell in column.cells])
    if (target := read_target(pooled)) is None:
        return None
    pairs = _pairs(columns)
    agreement = agreement_beyond_chance(pairs) if len(pairs) >= _FEWEST_SHARED_ROWS else None
    doubt = None
    if not are_named:
        # Ratings of two things go together too, so on a scale it takes more, and names that do not say what.
        is_graded = is_scale(pooled) or bool(pooled.numbers)
        says_what = len(set(map(stem, columns))) > 1 and any(c.named(SCALE | METADATA) for c in columns)
        agree = agreement is not None and agreement >= (0.65 if is_graded else 0.4)
        take_turns = not is_graded and 5 * len(pairs) < min(column.marks.total() for column in columns)
        if not (agree or take_turns) or (is_graded and says_what):
            return None
        doubt = (
            f"{listed(columns)} share their classes, so they were taken as coders of one task. If they "
            "answer different questions, write a task for each, with no layout."
        )
    elif (
        agreement is not None and agreement < 0 and all(c.named(CLASS) for c in columns)
    ):  # one coder's codes
        return None
    why = f"{target.why}, from {len(columns)} coders"
    return replace(target, columns=tuple(columns), why=why, doubt=doubt, layout=("column_per_coder",))


def _codes(family: list[SampledColumn], filled: list[SampledColumn], *, named: bool) -> Target | None:
    marks = [column.cell_marks for column in family]
    if not hold_names(marks):
        return None
    nothing = padding_in(marks) | NO
    rows = [[mark for mark in row if mark not in nothing] for row in zip(*marks, strict=True)]
    several = [row for row in rows if len(row) > 1]
    counts = Counter(chain.from_iterable(rows))
    if not several or sum(len(set(row)) < len(row) for row in several) > 0.15 * len(several):
        return None
    is_one_name = len(set(map(stem, family))) == 1
    says_so = all(column.named(CLASS | GENERIC_LABEL) for column in family)
    is_padded = any(0 < len(row) < len(filled) for row in rows)
    if all(mark.lstrip("-").replace(".", "").isdecimal() for mark in counts):
        is_likely = (says_so or is_one_name) and is_padded and _overlap(filled) >= 0.3
    elif all(
        len(column.marks) == 1 for column in filled
    ):  # survey tools repeat each option in its own column
        is_likely = len(counts) == len(filled)
    else:
        are_namesakes = len({column.name for column in family}) == 1
        is_likely = (says_so or is_one_name or is_padded) and (_overlap(filled) >= 0.3 or are_namesakes)
    is_about_the_row = not named and all(c.named(METADATA | CONTEXT) and not c.named(LABEL) for c in family)
    recur = len(counts) < counts.total() and max(column.length for column in filled) <= 12
    if not is_likely or is_about_the_row or not recur:
        return None
    typed = {cell for column in filled for cell in column.filled}
    labels = frozenset(label_key(cell) for cell in typed if mark_of(cell) not in nothing)
    why = f"{len(labels):,} classes, named in {len(family)} columns"
    doubt = (
        "its columns were taken as a row's several codes. If each asks something else, write a task for each."
    )
    is_sure = is_padded and (says_so or is_one_name)
    return Target(
        tuple(family), "multilabel", why, labels, doubt=None if is_sure else doubt, layout=("names",)
    )
