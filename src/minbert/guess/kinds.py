"""Which kind of task a column's values make, if any."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from minbert.data.label_cells import LabelCells
from minbert.errors import MinbertError
from minbert.guess.columns import SampledColumn, count_words, spread
from minbert.guess.vocabulary import CLASS, GENERIC_LABEL, LABEL, QUANTITY
from minbert.tasks.classes import MAX_CLASSES, label_key
from minbert.tasks.label_sets import class_scores, read_label_sets

_FEW_NUMBERS = 20
_SELDOM_IN_A_NAME = set("#\n+~^")
_TYPE_OF_A_SPAN = re.compile(
    r"""[\[(]\d+, ?\d+, ?["']([^"']+)["'][\])]|["'](?:labels?|type)["']: ?\[?["']([^"']+)["']"""
)
_AS_REGRESSION = 'set kind = "regression"'
_AS_CLASSES = 'set kind = "classification"'


@dataclass(frozen=True)
class Target:
    """One task's labels."""

    columns: tuple[SampledColumn, ...]
    kind: Literal["classification", "multilabel", "regression", "spans"]
    why: str
    labels: frozenset[str] = frozenset()
    separator: str | None = None  # only where the default would split wrongly
    doubt: str | None = None  # how it was read, and how to have the other reading
    texts: tuple[SampledColumn, ...] = ()  # what the labels are predicted from, once that is settled
    layout: tuple[str, ...] = ()
    coder: SampledColumn | None = None
    is_weak: bool = False  # to be taken only for want of anything likelier
    has_one_at_most: bool = False  # lists of labels, of which none has two

    @property
    def refs(self) -> list[str | int]:
        """How a config names its columns. One name stands for all that share it."""
        names = {(column.name or "").strip() for column in self.columns}
        is_shared = len(self.columns) > 1 and len(names) == 1 and all(names)
        return [names.pop()] if is_shared else [column.ref for column in self.columns]

    @property
    def ids(self) -> list[int]:
        """The labels, if they are all ids that a list of names could stand for."""
        numbered = all(re.fullmatch("0|[1-9][0-9]{0,8}", key) for key in self.labels)
        return sorted(map(int, self.labels)) if numbered and len(self.columns) == 1 else []


def read_target(column: SampledColumn, *, sure: bool = False, id_count: int = 0) -> Target | None:
    """`sure`: it is known to hold labels. `id_count`: how many label names the user gave."""
    if not column.counts:
        return None
    if column.structured:
        return _from_structures(column, sure)
    numeric = len(column.numbers) == len(column.counts)
    if numeric and _are_joined_ids(column):
        doubt = f"its commas were taken to join ids. If they are decimal commas, {_AS_REGRESSION}."
        joined = _multilabel(column, _split(column.counts, ","), "ids joined by commas")
        return joined if id_count else replace(joined, doubt=doubt)
    if numeric:
        return _from_numbers(column, id_count) or _from_classes(column, sure)
    return _from_oddly_joined(column) or _from_joined(column, sure) or _from_classes(column, sure)


def same_labels(one: Target, other: Target) -> bool:
    if "regression" in (one.kind, other.kind):  # a month of ratings may happen to be whole numbers
        scales = [target.columns[0].numbers.values() for target in (one, other)]
        tops = sorted(max(map(abs, scale), default=0) for scale in scales)
        return min(map(len, scales)) > 2 and tops[1] <= 1.5 * tops[0]
    shared = len(one.labels & other.labels) >= 0.7 * len(one.labels | other.labels)
    return shared and one.kind == other.kind


def as_grades(target: Target) -> Target:
    """For a pair: whole numbers on a scale of five or more say how alike its texts are."""
    column = target.columns[0]
    grades = set(column.numbers.values())
    is_scale = target.kind == "classification" and len(target.labels) == len(grades) >= 5
    if not (is_scale and grades <= set(range(11))) or (column.words and not column.named(QUANTITY)):
        return target
    doubt = f"its whole numbers were taken as grades. If they have no order, {_AS_CLASSES}."
    return Target(
        target.columns, "regression", f"grades from {min(grades):g} to {max(grades):g}", doubt=doubt
    )


def _multilabel(column: SampledColumn, cells: Iterable[list[str]], form: str) -> Target:
    labels = frozenset(label for cell in cells for label in cell)
    return Target((column,), "multilabel", f"{len(labels):,} labels, as {form}", labels)


def _from_structures(column: SampledColumn, sure: bool) -> Target | None:
    if types := _types_of_spans(column):
        return Target((column,), "spans", "offsets into the text", types)
    scores = [class_scores(cell) for cell in spread(column.filled)]
    are_scores = all(row is not None and all(0 <= score <= 1 for score in row.values()) for row in scores)
    if not are_scores and any("{" in cell or "[" in cell[1:] for cell in spread(column.filled)):
        return None  # nested values are no labels
    try:
        sets = read_label_sets(LabelCells({"": list(column.filled)}, str), None)
    except MinbertError:
        return None
    cells = [[label_key(label) for label in labels or ()] for labels in sets]
    target = _multilabel(column, cells, "a score a class" if are_scores else "lists")
    if are_scores and max(map(len, cells)) <= 1:
        return replace(target, kind="classification") if any(scores) else None
    if max(map(len, cells)) == 1 and all(cell.startswith(('["', "[]")) for cell in column.filled):
        why = f"{len(target.labels):,} classes, each in a list of one"  # as labelling tools write them
        doubt = (
            f"its empty lists were taken as texts with no class. If nobody has labelled them, {_AS_CLASSES}."
        )
        if all(cells):
            target = replace(target, kind="classification", why=why)
        else:
            target = replace(target, why=why, doubt=doubt, has_one_at_most=True)
    # Vectors and lists of tokens repeat items, or have too many.
    repeating = sum(len(set(cell)) < len(cell) for cell in cells) > 0.2 * len(cells)
    recur = len(target.labels) <= sum(map(len, cells)) / 2 or sure or column.named(LABEL)
    return target if recur and not repeating and 2 <= len(target.labels) <= MAX_CLASSES else None


def _types_of_spans(column: SampledColumn) -> frozenset[str]:
    """By pattern, since a sampled cell may have lost its end."""
    with_offsets = (cell for cell in column.filled if re.search(r"start|[\[(]\s*\d", cell[:200]))
    found = (match for cell in with_offsets for match in _TYPE_OF_A_SPAN.findall(cell))
    return frozenset(label_key(first or second) for first, second in found)


def _split(values: Iterable[str], marks: Iterable[str]) -> list[list[str]]:
    split = re.compile("|".join(map(re.escape, marks))).split
    return [[label_key(part) for part in split(value) if part.strip()] for value in values]


def _are_joined_ids(column: SampledColumn) -> bool:
    """`4,27` is two ids if what follows a comma is also seen before one or alone, and never twice a cell."""
    if not all(re.fullmatch(r"\d+(,(0|[1-9]\d*))?", key) for key in column.counts):
        return False
    cells = _split(column.counts, ",")
    pairs = [cell for cell in cells if len(cell) == 2]
    before, after = {cell[0] for cell in cells}, {second for _, second in pairs}
    if column.named(QUANTITY) or not pairs or any(first == second for first, second in pairs):
        return False
    if after <= {"0", "5"} and not column.named(CLASS):  # halves
        return False
    return len(after & before) >= 0.8 * len(after)


def _from_joined(column: SampledColumn, sure: bool) -> Target | None:
    """Joined labels come again in other company, unlike the parts of the one class `Food, drink`."""
    marks = [mark for mark in "|;," if any(mark in key for key in column.counts)]
    if not marks or column.length > 30:
        return None
    cells, separator = _split(column.counts, "".join(marks)), None
    if len(marks) > 1:
        outer = _split(column.counts, marks[0])
        whole = {label for cell in outer for label in cell}
        inner = [parts for parts in _split(whole, "".join(marks)) if len(parts) > 1]
        if not any(whole.intersection(parts) for parts in inner):
            cells, separator = outer, marks[0]
    seen = Counter(label for cell in cells for label in set(cell))
    joined = [label for cell in cells if len(cell) > 1 for label in cell]
    alone = {cell[0] for cell in cells if len(cell) == 1}
    expected = sure or column.named(LABEL)
    are_phrases = not expected and sum(map(count_words, joined)) > 3 * len(joined)
    if not joined or len(seen) > MAX_CLASSES or are_phrases:
        return None
    recurring = sum(seen[label] > 1 for label in joined) / len(joined)
    # The levels of `billing|refund` recur too, but neither stand alone nor mix freely.
    mixed = len(seen) < len(cells) or not alone.isdisjoint(joined)
    if recurring < (0.6 if expected else 0.8) or not mixed:
        return None
    form = "cells joined by " + " or ".join(f'"{mark}"' for mark in separator or marks)
    return replace(_multilabel(column, cells, form), separator=separator)


def _from_oddly_joined(column: SampledColumn) -> Target | None:
    """Other marks than `,;|` are often part of one name, so nearly every part must also be a whole cell."""
    if column.variety > 0.8 or column.length > 30:
        return None
    values = list(dict.fromkeys(column.filled))
    found = Counter(mark for value in spread(values) for mark in re.findall(r"[^\w\s]+|[_\n]", value))
    for mark in [*(mark for mark, _ in found.most_common(4) if mark.strip(",;|")), " "]:
        cells = _split(values, [mark])
        alone = {cell[0] for cell in cells if len(cell) == 1}
        joined = [label for cell in cells if len(cell) > 1 for label in cell]
        is_plain = not _SELDOM_IN_A_NAME.isdisjoint(mark)
        known = alone | {label for label, count in Counter(joined).items() if count > 1 and is_plain}
        is_mixed = len(alone.intersection(joined)) > (1 if is_plain else 2)
        if is_mixed and sum(map(known.__contains__, joined)) >= 0.85 * len(joined):
            return replace(_multilabel(column, cells, f"cells joined by {mark!r}"), separator=mark)
    return None


def _from_numbers(column: SampledColumn, id_count: int) -> Target | None:
    values = set(column.numbers.values())
    low, high, count = min(values), max(values), len(values)
    span = f"from {low:g} to {high:g}"
    classes, is_quantity = _from_classes(column, sure=True), column.named(QUANTITY)
    if count <= 2 or any(re.fullmatch(r"0\d+", key) for key in column.numbers):  # 007 is a code
        return None
    whole = all(value.is_integer() for value in values)
    few = count <= _FEW_NUMBERS and column.variety <= 0.5
    if whole and (few or count <= 10):
        doubt = f"its values {span} were taken as classes. If a near miss should count, {_AS_REGRESSION}."
        return replace(classes, doubt=doubt) if classes and is_quantity else classes
    if whole and not is_quantity and (column.named(CLASS) or (low >= 0 and high < id_count)):
        return classes
    # Ids start at 0 or 1 and leave few gaps. So do percentages, but those end at 100.
    unnamed = not column.words or column.named(GENERIC_LABEL)
    are_ids = whole and unnamed and low in (0, 1) and count >= 0.9 * high and high != 100
    # Amounts are all padded with zeros or none is, so 2.10 beside 3.1 is a code.
    endings = {key.partition(".")[2] for key in column.numbers}
    unevenly_padded = any(end.endswith("0") for end in endings) and any(len(end) == 1 for end in endings)
    are_codes = not whole and (column.named(CLASS) or unevenly_padded)
    if classes and not is_quantity and (column.variety <= 0.5 or count <= 10) and (are_ids or are_codes):
        doubt = f"its numbers {span} were taken as class codes. If they are amounts, {_AS_REGRESSION}."
        return replace(classes, doubt=doubt)
    target = Target((column,), "regression", f"{'many whole' if whole else 'fractional'} numbers {span}")
    doubt = f"its numbers were taken as amounts. If they are class codes, {_AS_CLASSES}."
    return replace(target, doubt=doubt) if (whole or few) and not is_quantity else target


def _from_classes(column: SampledColumn, sure: bool) -> Target | None:
    count = len(column.counts)
    lenient = column.named(LABEL) or len(column.filled) < 20
    repeats = column.variety < 1 if lenient else column.variety <= 0.5
    if not 2 <= count <= MAX_CLASSES or not (sure or repeats):
        return None
    return Target((column,), "classification", f"{count:,} distinct values", frozenset(column.counts))
