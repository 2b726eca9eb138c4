"""Which columns are labels, and so which tasks a table holds."""

from collections.abc import Sequence

from minbert.errors import MinbertError
from minbert.guess.columns import SampledColumn
from minbert.guess.kinds import Target, flags_target, is_flag, read_target
from minbert.guess.remarks import Remarks, listed
from minbert.guess.sample import Sample
from minbert.guess.spans import words_to_find
from minbert.guess.vocabulary import CLASS, GENERIC_LABEL, ID, LABEL, METADATA, SPLITS, YES
from minbert.tasks.classes import MAX_CLASSES, label_key

_MOST_UNNAMED = 3  # more unexplained columns than this are a database's export, not labels


def named_targets(
    sample: Sample, columns: Sequence[SampledColumn], texts: Sequence[SampledColumn], id_count: int
) -> list[Target]:
    """The tasks of the columns that the user named."""
    spans = words_to_find(columns, texts)
    columns = [column for column in columns if not any(column in target.columns for target in spans)]
    flags = [column for column in columns if is_flag(column)]
    targets = [flags_target(flags)] if len(flags) > 1 else []
    for column in (column for column in columns if column not in flags or len(flags) == 1):
        target = read_target(column, sure=True, id_count=id_count)
        if target is None:
            raise MinbertError(f"{sample}: {column} cannot be the label, since {_fault(column)}")
        targets.append(target)
    return targets + spans


def possible_targets(
    sample: Sample, texts: Sequence[SampledColumn], id_count: int, remarks: Remarks
) -> list[Target]:
    rest = [column for column in sample.columns if column not in texts and column.counts]
    if ignored := [c for c in rest if _is_id(c) or (c.stamps and not c.named(CLASS))]:  # 1.2.10 may be a code
        remarks.guess(f"{sample}: ignored {listed(ignored)} (ids, row numbers, dates or links).")
    if splits := [column for column in rest if column.counts.keys() <= SPLITS.keys()]:
        remarks.choice(f"{sample}: {splits[0]} names splits. To keep them, save each as a file of its own.")
    rest = [column for column in rest if column not in ignored and column not in splits]
    rest = [column for column in rest if not _is_prodigys(sample, column)]
    found = words_to_find(rest, texts)
    rest = [column for column in rest if not any(column in target.columns for target in found)]
    flags = [c for c in rest if is_flag(c) and not c.named(METADATA) and not _is_the_label(c)]
    if sum(not YES.isdisjoint(column.counts) for column in flags) > 1:
        found.append(flags_target(flags))
        rest = [column for column in rest if column not in flags]
    for column in rest:
        if target := read_target(column, id_count=id_count):
            found.append(target)
        elif column.named(LABEL) or is_flag(column):
            remarks.choice(f"{sample}: {column} is not used as a label, since {_fault(column)}")
    return found


def possible_extras(sample: Sample, used: Sequence[SampledColumn]) -> list[SampledColumn]:
    """Further inputs. Never an id, a date, a code that no two rows share, or the label under another name."""

    def is_code(column: SampledColumn) -> bool:
        return column.variety > 0.9 and column.length < 1.5 and not column.numbers

    return [
        column
        for column in sample.columns
        if column not in used
        and len(column.counts) > 1
        and not (column.named(ID | GENERIC_LABEL) or _is_id(column) or is_code(column))
        and not _is_prodigys(sample, column)
        and not (column.stamps or column.structured or column.counts.keys() <= SPLITS.keys())
    ]


def choose_targets(sample: Sample, found: list[Target], remarks: Remarks) -> list[Target]:
    found = _without_repeats(sample, found, remarks)
    chosen = _likeliest(found)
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


def _is_the_label(column: SampledColumn) -> bool:
    """Named `label` or `gold_label`, but not `label_sports`, which is one of several."""
    return bool(column.words) and column.words[-1] in GENERIC_LABEL | {"labels"}


def _is_expected(target: Target) -> bool:
    first = target.columns[0]
    return (
        target.kind == "spans"
        or len(target.columns) > 2
        or (first.named(LABEL) and not first.named(METADATA - {"name"}))
    )


def _is_id(column: SampledColumn) -> bool:
    if column.named(ID):
        return not column.named(GENERIC_LABEL | CLASS) or column.variety == 1
    if column.named(LABEL) or column.variety < 0.98 or len(column.numbers) < len(column.counts):
        return False
    values = [column.numbers[label_key(cell)] for cell in column.filled]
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
    for target in sorted(targets, key=lambda t: (not _is_expected(t), bool(t.ids))):
        if twins := [other.columns[0] for other in kept if _say_the_same(target, other)]:
            remarks.guess(f"{sample}: ignored {target.columns[0]}, which says the same as {twins[0]}.")
        else:
            kept.append(target)
    return kept


def _say_the_same(one: Target, other: Target) -> bool:
    are_classes = one.kind == other.kind == "classification"
    if not (are_classes and len(one.labels) == len(other.labels) and (one.ids or other.ids)):
        return False
    cells = zip(one.columns[0].cells, other.columns[0].cells, strict=True)
    return len({(label_key(a), label_key(b)) for a, b in set(cells) if a or b}) == len(one.labels)


def _likeliest(found: list[Target]) -> list[Target]:
    expected = [target for target in found if _is_expected(target)]
    if any(_is_the_label(target.columns[0]) for target in expected):
        return expected
    plain = [target for target in found if target not in expected and not target.columns[0].named(METADATA)]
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
