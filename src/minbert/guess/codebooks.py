"""Codebooks among the tables: one makes a task by itself, or describes the classes of a coded table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from minbert.data.codebook import Codebook, read_codebook
from minbert.data.codebook_table import is_codebook
from minbert.data.output_columns import output_columns
from minbert.guess.columns import SampledColumn
from minbert.guess.kinds import Target
from minbert.guess.remarks import Remarks
from minbert.guess.sample import Sample
from minbert.guess.table_guess import TableGuess

TEXT_COLUMN = "text column"  # where `discover` notes the column that it read


@dataclass(frozen=True)
class FoundCodebook:
    sample: Sample
    book: Codebook

    @property
    def path(self) -> Path:
        return self.sample.location.path

    @property
    def text(self) -> str | None:
        column = self.sample.find(TEXT_COLUMN)
        return column.filled[0] if column and column.filled else None

    def as_texts(self) -> TableGuess:
        """Its words, to tell their language by."""
        cells = [text for texts in self.book.descriptions.values() for text in texts] or self.book.classes
        return TableGuess(self.sample, [SampledColumn(0, None, cells, 0)], [], Remarks())

    def describes(self, target: Target) -> bool:
        known = sum(self.book.find(label) is not None for label in target.labels)
        return target.kind in ("classification", "multilabel") and 2 * known >= len(target.labels)


@dataclass(frozen=True)
class CodebookTask:
    """A task with no labelled rows."""

    name: str
    codebook: FoundCodebook
    text: str | int


def codebook_tasks(
    codebooks: Sequence[FoundCodebook], texts: Sequence[str | int], remarks: Remarks
) -> list[CodebookTask]:
    """`texts` are the columns that the user named, or else that another table suggests."""
    tasks: list[CodebookTask] = []
    for found in codebooks:
        words = found.sample.location.subject if len(codebooks) > 1 else ()
        name = "_".join(words) or "themes"
        name += f"_{len(tasks) + 1}" * any(task.name == name for task in tasks)
        tasks.append(CodebookTask(name, found, texts[0] if texts else found.text or "text"))
        remarks.guess(
            f'Task "{name}" has the {len(found.book.classes):,} classes of the codebook {found.sample}. '
            "With no labelled rows, it learns them from their names and descriptions."
        )
        if not texts and not found.text:
            remarks.choice(f'Task "{name}" will read a column named "text". Name yours with --text.')
    return tasks


def split_off_codebooks(samples: Sequence[Sample]) -> tuple[list[FoundCodebook], list[Sample]]:
    """The codebooks, and the other tables. The one in a worksheet is its model's, and is passed over."""
    books = [sample for sample in samples if _is_codebook(sample)]
    worksheets = {sample.location.path for sample in samples if output_columns(sample.table.columns)}
    found = [
        FoundCodebook(sample, read_codebook(sample.table))
        for sample in books
        if sample.location.path not in worksheets
    ]
    return found, [sample for sample in samples if sample not in books]


def _is_codebook(sample: Sample) -> bool:
    """Products with a description and a class have the same columns, but many rows to a class."""
    classes = sample.find("class")
    if sample.location.frame is not None or not is_codebook(sample.table):
        return False
    return classes is None or classes.variety > 0.7 or sample.find(TEXT_COLUMN) is not None
