"""Which columns are labels, and so which tasks a table holds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from minbert.data.layouts.coded import is_name_of_a_mark
from minbert.data.layouts.marks import is_tick
from minbert.errors import MinbertError
from minbert.guess.columns import SampledColumn
from minbert.guess.kinds import Target, read_target
from minbert.guess.layouts.sibling_columns import columns_by_coder, pooled_columns, sibling_targets, stem
from minbert.guess.layouts.spans import words_to_find
from minbert.guess.layouts.ticks import are_long, quotes_the_text, tick_target
from minbert.guess.remarks import Remarks, listed
from minbert.guess.sample import Sample
from minbert.guess.vocabulary import (
    CLASS,
    CONTEXT,
    GENERIC_LABEL,
    ID,
    LABEL,
    METADATA,
    SPLITS,
    TALLIES,
    TEAM,
    word_set,
)
from minbert.tasks.classes import MAX_CLASSES, label_key

_MOST_UNNAMED = 3  # more unexplained columns than this are a database's export, not labels
_GUESSES = word_set("prediction predicted pred suggestion suggested probability")
_CODES = word_set("theme code coding node thema kode kodierung")
OWN_ANSWERS = (
    "minbert wrote it, and a model learns nothing from its own guesses. Have people check some rows with "
    "predict --worksheet, and give that file to update."
)


def named_targets(
    sample: Sample, columns: Sequence[SampledColumn], texts: Sequence[SampledColumn], id_count: int
) -> list[Target]:
    """The tasks of the columns that the user named."""
    if ours := [column for column in columns if column.is_output]:
        raise MinbertError(f"{sample}: {ours[0]} cannot be the label, since {OWN_ANSWERS}")
    targets = _of_several_columns(columns, texts, named=True)
    targets += words_to_find(_unused(columns, targets), texts)
    for column in _unused(columns, targets):
        target = read_target(column, sure=True, id_count=id_count)
        if target is None:
            raise MinbertError(f"{sample}: {column} cannot be the label, since {_fault(column)}")
        targets.append(target)
    return targets


def possible_targets(
    sample: Sample, texts: Sequence[SampledColumn], id_count: int, remarks: Remarks
) -> list[Target]:
    """Tasks that take several columns come first, since a theme may have any name, such as Date or Key."""
    rest = [c for c in sample.candidates if c not in texts and not _is_prodigys(sample, c)]
    plain = [c for c in rest if not c.is_nested and not c.stamps]
    found = _of_several_columns(plain, texts, named=False)
    rest = [column for column in _unused(rest, found) if column.counts and not _is_a_mark(column)]
    if ignored := [c for c in rest if _is_id(c) or c.stamps]:
        remarks.guess(f"{sample}: {listed(ignored)} cannot be labels (ids, row numbers, dates or links).")
    if splits := [column for column in rest if column.counts.keys() <= SPLITS.keys()]:
        remarks.choice(f"{sample}: {splits[0]} names splits. To keep them, save each as a file of its own.")
    rest = [column for column in rest if column not in ignored and column not in splits]
    found += words_to_find(rest, texts)
    for column in _unused(rest, found):
        if target := read_target(column, id_count=id_count):
            found.append(target)
        elif not column.is_nested and (column.named(LABEL) or _is_ticked(column)):
            remarks.choice(f"{sample}: {column} is not used as a label, since {_fault(column)}")
    return found


def _of_several_columns(
    columns: Sequence[SampledColumn], texts: Sequence[SampledColumn], *, named: bool
) -> list[Target]:
    """Each coder's set of columns first, then code columns and coders, and then themes with ticks."""
    found = []
    if sets := columns_by_coder(columns):
        pooled_texts = [replace(text, cells=[*text.cells] * len(sets)) for text in texts]
        for target in _of_several_columns(pooled_columns(sets), pooled_texts, named=True)[:1]:
            every = tuple(column for one_set in sets for column in one_set.values())
            why, layout = f"{target.why}, from {len(sets)} coders", (*target.layout, "column_per_coder")
            found.append(replace(target, columns=every, why=why, layout=layout))
    free = [column for column in _unused(columns, found) if named or not _is_id(column)]
    excerpts = [c for c in free if are_long([c]) and quotes_the_text(c, texts)]
    found += sibling_targets([column for column in free if column not in excerpts], named=named)
    return found + list(filter(None, [tick_target(_unused(columns, found), texts, named=named)]))


def _unused(columns: Sequence[SampledColumn], targets: Sequence[Target]) -> list[SampledColumn]:
    used = {column for target in targets for column in target.columns}
    return [column for column in columns if column not in used]


def _is_ticked(column: SampledColumn) -> bool:
    return len(column.filled) < len(column.cells) and all(map(is_tick, column.counts))


def _is_a_mark(column: SampledColumn) -> bool:
    """A column such as "Checked", which says only that its row was coded."""
    return (
        is_name_of_a_mark(column.name or "") and len(column.counts) <= 2 and not column.named(LABEL - CLASS)
    )


def possible_extras(sample: Sample, free: Sequence[SampledColumn]) -> list[SampledColumn]:
    """Further inputs. Never an id, a date, a code that no two rows share, or the label under another name."""

    def is_code(column: SampledColumn) -> bool:
        return column.variety > 0.9 and column.length < 1.5 and not column.numbers

    return [
        column
        for column in free
        if len(column.counts) > 1
        and not (column.named(ID | GENERIC_LABEL) or _is_id(column) or is_code(column))
        and not (_is_prodigys(sample, column) or _is_a_mark(column) or column.named(_GUESSES))
        and not (column.stamps or column.structured or column.counts.keys() <= SPLITS.keys())
    ]


def choose_targets(
    sample: Sample, found: list[Target], text: SampledColumn, remarks: Remarks
) -> list[Target]:
    found = _without_repeats(sample, found, remarks)
    chosen = _likeliest([target for target in found if not _stands_back(target, found, text)] or found)
    offer_the_rest(sample, found, chosen, remarks)
    if len(chosen) > 1 and not all(map(_is_expected, chosen)):
        remarks.choice(f"{sample}: several columns became tasks. Delete any that you do not want.")
    return sorted(chosen, key=lambda target: target.columns[0].position)


def offer_the_rest(sample: Sample, found: list[Target], chosen: list[Target], remarks: Remarks) -> None:
    used = {column for target in chosen for column in target.columns}
    if left := [column for target in found for column in target.columns if column not in used]:
        remarks.choice(f"{sample}: {listed(left)} could be predicted too. Name each to predict with --label.")


def _is_prodigys(sample: Sample, column: SampledColumn) -> bool:
    """Its verdict on a row, which the reader has acted on, or its own bookkeeping."""
    name = column.name or ""
    return sample.find("_task_hash") is not None and (name == "answer" or name.startswith("_"))


def _is_expected(target: Target) -> bool:
    first = target.columns[0]
    if target.kind == "spans" or (
        target.layout and (len(target.columns) > 2 or "ticks" not in target.layout)
    ):
        return not target.is_weak
    if (first.name or "").startswith("responses.") or (first.name or "").endswith(".responses"):  # Argilla's
        return True
    return first.named(LABEL) and not first.named(METADATA - {"name"} | _GUESSES)


def _stands_back(target: Target, found: Sequence[Target], text: SampledColumn) -> bool:
    """Whether a column is plainly not what was coded, given the others."""
    column, others = target.columns[0], [other for other in found if other is not target]
    if target.layout or target.kind == "spans":
        return False
    is_a_tally = bool(column.numbers) and (TALLIES & set(column.words[:1]) or column.words[-1:] == ["count"])
    is_short = len(column.filled) < len(column.cells)
    is_a_legend = target.kind == "classification" and column.variety == 1 and is_short
    if is_a_tally or is_a_legend or column.named(_GUESSES):
        return True
    if any(other.layout for other in others):  # "Sentiment 2" goes with "Code 2", and not with the text
        return any(stem(other.columns[0]) == stem(column) for other in others)
    # Codes are added to the right of a text. What stands to its left came with it.
    codes = [
        o.columns[0] for o in others if o.columns[0].named(_CODES) and o.columns[0].position > text.position
    ]
    return (
        bool(codes) and not _is_expected(target) and (column.position < text.position or column.named(TEAM))
    )


def is_context(target: Target) -> bool:
    return not _is_expected(target) and _is_context(target, [])


def _is_context(target: Target, likelier: Sequence[Target]) -> bool:
    """Whether it says where a row came from: by its name, or by coming in blocks, unlike a likelier one."""
    column = target.columns[0]
    if len(target.columns) > 1:
        return target.is_weak
    if column.named(METADATA | CONTEXT) or column.is_nested:
        return True
    return _is_in_blocks(target) and any(not _is_in_blocks(other) for other in likelier)


def _is_in_blocks(target: Target) -> bool:
    cells = target.columns[0].filled
    changes = sum(one != other for one, other in pairwise(cells))
    return (
        not target.layout
        and len(cells) >= 20
        and changes < 1.5 * len(target.columns[0].counts) < len(cells) / 3
    )


def _is_id(column: SampledColumn) -> bool:
    if column.named(ID):
        return not column.named(GENERIC_LABEL | CLASS) or column.variety == 1
    if column.named(LABEL) or len(column.numbers) < len(column.counts):
        return False
    values = [column.numbers[label_key(cell)] for cell in column.filled]
    if column.variety < 0.98:  # several tables, each numbered from 1
        counts_up = sum(after == before + 1 for before, after in pairwise(values)) >= 0.9 * len(values)
        return counts_up and bool(column.name)
    if len(values) < 3 or not all(value.is_integer() for value in values):
        return False
    return not column.words or values == sorted(values) or max(values) - min(values) < len(values)


def _fault(column: SampledColumn) -> str:
    if not column.counts:
        return "it is empty. Fill it in, or name another column with --label."
    if len(column.counts) == 1:
        return "it has one value. Add rows with another; a blank cell means not labelled, so write 0 for no."
    if column.structured:
        return "its cells are not sets of labels. List each row's labels, or use one 0/1 column a label."
    if len(column.counts) > MAX_CLASSES:
        return f"it has over {MAX_CLASSES:,} distinct values. Name another column with --label."
    return "its values hardly repeat. If it is the label all the same, name it with --label."


def _without_repeats(sample: Sample, targets: list[Target], remarks: Remarks) -> list[Target]:
    """`label` and `label_text` are one task, and the names read better than the ids."""
    kept: list[Target] = []
    for target in sorted(targets, key=_readability):
        if twins := [other.columns[0] for other in kept if _say_the_same(target, other)]:
            remarks.guess(f"{sample}: ignored {target.columns[0]}, which says the same as {twins[0]}.")
        else:
            kept.append(target)
    return kept


def _readability(target: Target) -> tuple[float, ...]:
    length = target.columns[0].length
    return not _is_expected(target), length > 4, is_context(target), not _is_in_words(target), length


def _say_the_same(one: Target, other: Target) -> bool:
    """Whether each value of one goes with one value of the other, as a bot's replies do with its intents."""
    first, second = one.columns[0], other.columns[0]
    if one.layout or other.layout or other.kind != "classification" or one.kind in ("regression", "spans"):
        return False
    if len(first.counts) != len(second.counts) or (len(first.counts) == 2 and not (one.ids or other.ids)):
        return False
    cells = zip(first.cells, second.cells, strict=True)
    return len({(label_key(a), label_key(b)) for a, b in set(cells) if a or b}) == len(first.counts)


def _likeliest(found: list[Target]) -> list[Target]:
    expected = [target for target in found if _is_expected(target)]
    # Whoever coded several columns, or called one "label", has said what they want.
    if any(target.layout or target.columns[0].is_the_label for target in expected):
        return expected
    plain = [target for target in found if target not in expected and not _is_context(target, expected)]
    weak = [target for target in found if target.is_weak]
    if weak and not expected and not any(map(_is_in_words, plain)):
        return weak
    if any(map(_is_in_words, expected + plain)):  # beside those, numbers with no telling name are counts
        plain = [target for target in plain if _is_in_words(target) or len(target.labels) == 2]
    classes = [target for target in plain if target.kind != "regression"]
    if expected:
        return expected + (classes if len(classes) <= _MOST_UNNAMED else [])
    if 0 < len(plain) <= _MOST_UNNAMED:
        return plain
    # Labels tend to be words, or yes and no, and to be added at the right.
    ranked = sorted(plain or found, key=lambda target: target.columns[0].position)
    return sorted(ranked, key=lambda t: (_is_in_words(t), len(t.labels) == 2, t.kind != "regression"))[-1:]


def _is_in_words(target: Target) -> bool:
    return bool(target.labels) and not target.columns[0].numbers
