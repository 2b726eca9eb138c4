"""Tables with no column of labels, whose classes are the names of their columns, sheets or files."""

from collections.abc import Sequence
from dataclasses import replace

from minbert.data.layouts.reshape import from_file_per_class
from minbert.guess.columns import SampledColumn
from minbert.guess.kinds import Target
from minbert.guess.layouts.sibling_columns import stem
from minbert.guess.remarks import listed
from minbert.guess.sample import Sample
from minbert.guess.texts import possible_texts
from minbert.guess.vocabulary import CODER, ID, NOTES, PARTS, TEXT
from minbert.tasks.classes import label_key

TEXT_NAME, LABEL_NAME = "text", "label"  # of the columns that these layouts make


def column_per_class(sample: Sample) -> Target | None:
    """Lists of texts side by side, each under a short name that says nothing of texts."""
    prose = possible_texts(sample, [])
    columns = [column for column in sample.candidates if column.filled and not column.named(ID)]
    if len(columns) < 2 or not sample.has_header or not all(_is_a_list(c) and c in prose for c in columns):
        return None
    if len(set(map(stem, columns))) < len(columns) or 2 * sum(c.named(TEXT | NOTES) for c in columns) >= len(
        columns
    ):
        return None
    text = SampledColumn(0, TEXT_NAME, [cell for column in columns for cell in column.filled], TEXT_NAME)
    doubt = (
        f"{listed(columns)} were taken as classes, each above its texts. If a row's cells belong together "
        "instead, add a column of labels."
    )
    return Target(
        tuple(columns),
        "classification",
        f"{len(columns)} classes, a column of texts each",
        frozenset(label_key(column.name or "") for column in columns),
        doubt=doubt if len({len(column.filled) for column in columns}) == 1 else None,
        texts=(text,),
        layout=("column_per_class",),
    )


def _is_a_list(column: SampledColumn) -> bool:
    is_a_question = (column.name or "").strip().endswith("?") or len(column.words) > 6
    return (
        bool(column.words)
        and not is_a_question
        and sum(map(bool, column.cells[: len(column.filled)])) >= 0.8 * len(column.filled)
    )


def file_per_class(samples: Sequence[Sample]) -> list[Sample]:
    """The tables with their names as a column of labels. Nothing if the names cannot be classes."""
    training = [sample.location for sample in samples if sample.location.split in (None, "train")]
    subjects = {location.class_name for location in training}
    words = [
        [w for w in location.subject if not w.isdigit() and w not in PARTS | CODER] for location in training
    ]
    are_alike = len({s.shape if len(s.columns) > 1 else () for s in samples}) == 1
    if len(subjects) < 2 or not are_alike or len(set(map(tuple, words))) < len(subjects):
        return []
    return [] if any(sample.find(LABEL_NAME) for sample in samples) else list(map(_with_its_name, samples))


def _with_its_name(sample: Sample) -> Sample:
    name, columns = sample.location.class_name, sample.columns
    table = from_file_per_class(sample.table, TEXT_NAME, LABEL_NAME, name)
    if len(columns) == 1:
        table, columns = replace(table, has_header=True), [replace(columns[0], name=TEXT_NAME, ref=TEXT_NAME)]
    ref = LABEL_NAME if table.has_header else len(columns) + 1
    label = SampledColumn(len(columns) + 1, LABEL_NAME, [name] * len(sample.lines), ref)
    return replace(sample, table=table, columns=[*columns, label], layout=("file_per_class",))
