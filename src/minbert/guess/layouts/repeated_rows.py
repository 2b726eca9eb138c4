"""Texts that come several times: once for each of their labels, or for each of their coders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from minbert.data.layouts.reshape import continues
from minbert.guess.columns import SampledColumn, count_words
from minbert.guess.kinds import Target
from minbert.guess.layouts.sibling_columns import agreement_beyond_chance
from minbert.guess.order import is_scale
from minbert.guess.sample import Sample
from minbert.guess.vocabulary import CODER

# Shares of the texts that come with different labels.
_PLAINLY_SEVERAL, _FEW = 0.15, 0.03
_FEWEST_TEXTS = 3


def with_repeats_read(target: Target, sample: Sample) -> Target:
    if target.layout and target.layout != ("ticks",) and target.layout != ("names",):
        return target
    texts: list[tuple[str, ...]] = list(zip(*(column.cells for column in target.texts), strict=True))
    if coder := _coder_column(sample, target, texts):
        target = replace(target, coder=coder, why=f"{target.why}, from {len(coder.counts):,} coders")
        texts = [(*text, name) for text, name in zip(texts, coder.cells, strict=True)]
    if target.kind != "classification" or len(target.labels) < 3 or is_scale(target.columns[0]):
        return target
    rows_of: dict[tuple[str, ...], list[int]] = {}
    labels = target.columns[0].cell_marks
    for row, text in enumerate(_filled_down(texts, target, sample)):
        if text[0] and labels[row]:
            rows_of.setdefault(text, []).append(row)
    repeated = [rows for rows in rows_of.values() if len(rows) > 1]
    several = [rows for rows in repeated if len({labels[row] for row in rows}) == len(rows)]
    share = len(several) / max(len(rows_of), 1)
    # Conflicts are the odd ones among repeats that agree, and lie anywhere in the table.
    if len(several) < max(_FEWEST_TEXTS, 0.7 * len(repeated)) or share < _FEW:
        return target
    are_neighbours = sum(rows[-1] - rows[0] < len(rows) for rows in several) >= 0.9 * len(several)
    found = f"{len(several):,} of {len(rows_of):,} texts come again with another label"
    if share < _PLAINLY_SEVERAL and not (are_neighbours and len(several) >= 3 * _FEWEST_TEXTS):
        doubt = (
            f"{found}, which were taken as conflicts. If a text may have several labels, set "
            'kind = "multilabel" and layout = "row_per_label".'
        )
        return replace(target, doubt=doubt)
    doubt = (
        f"{found}, so each text was given them all. If those are conflicts, set "
        'kind = "classification" and delete layout.'
    )
    return replace(
        target,
        kind="multilabel",
        why=f"{len(target.labels):,} labels, a row each",
        layout=("row_per_label",),
        doubt=None if share >= 2 * _PLAINLY_SEVERAL else doubt,
    )


def _filled_down(texts: list[tuple[str, ...]], target: Target, sample: Sample) -> list[tuple[str, ...]]:
    """A text may be written only beside its first label. Rows that just lack a text share a label or two."""
    label, filled, first = target.columns[0], list(texts), 0
    if len({mark for mark, text in zip(label.cell_marks, texts, strict=True) if mark and not text[0]}) < 3:
        return texts
    rows = list(zip(*(column.cells for column in sample.columns), strict=True))
    for row, cells in enumerate(rows):
        if not continues(cells, rows[first], target.texts[0].position - 1, label.position - 1):
            first = row
        filled[row] = texts[first]
    return filled


def _coder_column(sample: Sample, target: Target, texts: Sequence[tuple[str, ...]]) -> SampledColumn | None:
    for column in sample.columns:
        if column.named(CODER) and column not in target.columns and len(column.counts) > 1:
            coders = Counter(text for text, _ in set(zip(texts, column.cells, strict=True)) if _is_long(text))
            if sum(count > 1 for count in coders.values()) >= max(_FEWEST_TEXTS, _FEW * len(coders)):
                return column
    return None


def _is_long(text: tuple[str, ...]) -> bool:
    """Many people write "Nothing", so only a longer text is known by its words."""
    return count_words(text[0][:200]) >= 3


def are_coders(samples: Sequence[Sample], target: Target) -> bool:
    """Whether tables label the same texts, and as much alike as people do who have the same task."""
    tables = []
    for sample in samples:
        texts = [column.cells for ref in target.texts for column in sample.find_all(ref.ref)]
        labels = [column.cell_marks for ref in target.refs for column in sample.find_all(ref)]
        if texts and labels:
            rows = zip(zip(*texts, strict=True), zip(*labels, strict=True), strict=True)
            tables.append({text: label for text, label in rows if _is_long(text)})
    for one, other in combinations(tables, 2):
        shared = one.keys() & other.keys()
        if len(shared) < max(_FEWEST_TEXTS, min(10, 0.3 * min(len(one), len(other)))):
            continue
        both = [(one[text], other[text]) for text in shared if any(one[text]) and any(other[text])]
        if len(both) < 5 or target.kind != "classification":
            return True
        if agreement_beyond_chance([(first[0], second[0]) for first, second in both]) >= 0.2:
            return True
    return False


def with_a_file_per_coder(target: Target, files: int) -> Target:
    """Labelling tools write an empty list for the rows that were another coder's."""
    kind = "classification" if target.has_one_at_most else target.kind
    return replace(
        target,
        kind=kind,
        doubt=target.doubt if kind == target.kind else None,
        why=f"{target.why}, from {files} coders",
        layout=(*target.layout, "file_per_coder"),
    )
