"""Whether a command may write its table over a file: only if nobody's work is lost by it."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from minbert.config.files import read_draft
from minbert.config.schema import Column
from minbert.errors import MinbertError, quoted
from minbert.runtime.atomic import is_stream
from minbert.store.model import ModelSpec
from minbert.store.stored import stored_configs
from minbert.tables import Cell, Table, open_table, written
from minbert.tables.cells import excerpt, native
from minbert.tables.sinks import flat_text, unique_names
from minbert.tasks.worked import Work, WorkColumns

_ANSWER_FIELD = (
    r"(prediction|confidence|low|high|top\d+(_probability)?|probability_.*"
    r"|review(_reason)?|novelty|explanation|cut)"
)


def is_answer_column(task: str, name: str) -> bool:
    return re.fullmatch(f"{re.escape(task)}_{_ANSWER_FIELD}", name) is not None


def check_overwrite(
    out: Path | TextIO,
    table: Table,
    added: Sequence[str],
    spec: ModelSpec,
    *,
    model: Path | None = None,
    source: object = None,
) -> None:
    """Refuse an `out` that holds anything but an earlier output. Call this before the work starts.

    The command is to write the columns of `table`, read from `source`, and those in `added`.
    `model` is the model's folder, if it has one.
    """
    if not isinstance(out, Path) or is_stream(out) or not out.is_file():
        return
    if isinstance(source, Path) and source.exists() and out.samefile(source):
        raise MinbertError(f"--out would overwrite the input, {source}. Choose another name.")
    if out.stat().st_size == 0:
        return
    if model and any(file.exists() and out.samefile(file) for file in _labelled_files(model)):
        raise MinbertError(
            f"--out would overwrite {out}, which holds labelled rows of this model. Choose another name."
        )
    try:
        loss = _loss(out, table, added, spec)
    except OSError as error:
        loss = f"cannot be read ({error.strerror})"
    if loss:
        raise MinbertError(
            f"--out would overwrite {out}, which {loss}. Choose another name, or delete that file first."
        )


def _labelled_files(model: Path) -> Iterator[Path]:
    for path in stored_configs(model):
        with suppress(MinbertError):  # a model predicts without its config
            for task in read_draft(path).validate().tasks.values():
                yield from (Path(file.path) for file in (*task.train, *task.dev, *task.test))


def _loss(out: Path, table: Table, added: Sequence[str], spec: ModelSpec) -> str | None:
    state = written.state(out)
    if state == "untouched":
        return _lost_work(out, table)  # a worksheet may have kept labels from one that is gone
    if (sheets := _count_sheets(out)) > 1:
        return f"has {sheets} sheets"
    if state == "edited":
        return "has been changed since minbert wrote it"
    # An older release, or another machine, may have written it. Only its content can tell.
    try:
        return _loss_by_content(open_table(out, header=True), table, added, spec)
    except MinbertError:
        return "minbert did not write"


def _lost_work(out: Path, table: Table) -> str | None:
    """People's labels in a worksheet at `out`, unless `table` has one for each of those rows."""
    try:
        old = open_table(out, header=True)
    except MinbertError:
        return None
    for task in (name.removesuffix("_label_by") for name in old.columns if name.endswith("_label_by")):
        if not (work := Work.find(old, task)):
            continue
        own = [name for name in _names(old)[: work.label] if name in _names(table)]
        shared = [name for name in own if not name.endswith(WorkColumns.of(""))]
        kept = {mark for _, mark in _peoples_labels(table, task, shared, only_edited=False)}
        # A label that is not marked as edited is a copy from the table's own label column.
        at_risk = _peoples_labels(old, task, shared, only_edited=True)
        if lost := [line for line, mark in at_risk if mark not in kept]:
            return f"has labels that people gave and the input lacks, the first in {old.unit} {lost[0]}"
    return None


def _peoples_labels(
    table: Table, task: str, columns: Sequence[str], *, only_edited: bool
) -> Iterator[tuple[int, int]]:
    """The line of each, and a hash of its row's cells in `columns`."""
    work, places = Work.find(table, task), list(map(_names(table).index, columns))
    for row in table.rows() if work else ():
        if work and work.persons_label(row) is not None and (work.is_edited(row) or not only_edited):
            yield row.line, hash(tuple(_plain(row.cells[i]) for i in places))


def _count_sheets(path: Path) -> int:
    try:
        with zipfile.ZipFile(path) as book:
            return sum(bool(re.fullmatch(r"xl/\w+sheets/[^/]+\.xml", name)) for name in book.namelist())
    except zipfile.BadZipFile:
        return 0


def _loss_by_content(old: Table, table: Table, added: Sequence[str], spec: ModelSpec) -> str | None:
    old_names, new_names = _names(old), _names(table)
    tasks = [name.removesuffix("_prediction") for name in old_names if name.endswith("_prediction")]
    answers = {name for name in old_names if any(is_answer_column(task, name) for task in tasks)}
    if set(added) <= set(old_names):  # one of them alone may well be a person's own column
        answers.update(added)
    if not answers:
        return "minbert did not write"
    if lost := [name for name in old_names if name not in answers and name not in new_names]:
        return f"has columns that the input lacks: {quoted(map(excerpt, lost))}"
    for task in spec.tasks.values():
        labels = _present(old, task.label)
        if not labels:
            continue
        compared = [i for i in (*labels, *_present(old, task.text)) if old_names[i] in new_names]
        places = [new_names.index(old_names[i]) for i in compared]
        kept = {hash(tuple(_plain(row.cells[i]) for i in places)) for row in table.rows()}
        for row in old.rows():
            is_labelled = any(_plain(row.cells[i]) for i in labels)
            if is_labelled and hash(tuple(_plain(row.cells[i]) for i in compared)) not in kept:
                return f"has labels that the input lacks, the first in {old.unit} {row.line}"
    return None


def _present(table: Table, columns: Sequence[Column]) -> list[int]:
    places = []
    for column in columns:
        with suppress(MinbertError):
            places.append(table.column(column))
    return places


def _names(table: Table) -> list[str]:
    return unique_names([_plain(name) for name in table.columns])


def _plain(cell: Cell) -> str:
    """The same for a cell and for its copy in any format, where a formula has gained an apostrophe."""
    return flat_text(native(cell)).removeprefix("'").strip()
