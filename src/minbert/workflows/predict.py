"""`predict`: every row of a file or a frame, in order and with its columns, plus each task's answer."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO, TypeVar

from minbert.config.schema import Column
from minbert.errors import MinbertError, quoted
from minbert.predict.answers import Answers, fitting_tasks, locate, text_columns
from minbert.predict.predictor import Predictor
from minbert.runtime.console import say
from minbert.tables import Row, Table, open_table, write_table
from minbert.tables.cells import excerpt
from minbert.tables.layout import Layout
from minbert.tasks.detail import PLAIN, Detail
from minbert.workflows.worksheet import Worksheet
from minbert.workflows.worksheet.earlier import without_earlier_answers
from minbert.worksheet.columns import is_worksheet, with_its_header

Frame = TypeVar("Frame")


class Written(NamedTuple):
    rows: int
    path: Path | None  # None for a stream
    is_worksheet: bool = False


def predict_frame(
    predictor: Predictor,
    frame: Frame,
    *,
    tasks: Sequence[str] = (),
    columns: Sequence[Column] = (),
    detail: Detail = PLAIN,
) -> Frame:
    """A new frame of the same kind, with the columns that `predict_file` adds."""
    from minbert.predict import frames  # predicting a file does without narwhals

    wrapped = frames.wrap(frame)
    # A number is a position, unless the frame has a column of that very name.
    named = [str(c) if c in wrapped.columns else c for c in _listed(columns, "columns", (str, int))]
    tasks = _listed(tasks, "tasks", (str,))
    if wrapped.implementation.is_pyarrow() and len(wrapped) == 0:  # the reader finds its columns in its rows
        table = Table("the data", wrapped.columns, lambda _: iter(()))
    else:
        table = open_table(frame)
    places = locate(
        predictor.spec,
        table,
        text_columns(predictor.spec, tasks, named),
        all_needed=bool(tasks),
        option="columns=[NAME]",
    )
    return frames.with_answers(wrapped, Answers(predictor, table, places, detail))


def _listed(given: Any, argument: str, types: tuple[type, ...]) -> list[Any]:
    """One name may stand for a list of one."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, types) for name in names):
        raise MinbertError(
            f"Expected a name or a list of names for {argument}, but got {excerpt(repr(given))}."
        )
    return names


def predict_file(
    predictor: Predictor,
    source: object,
    out: Path | TextIO,
    *,
    tasks: Sequence[str] = (),
    columns: Sequence[Column] = (),
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    detail: Detail = PLAIN,
    bom: bool = False,
    worksheet: bool = False,
    model: Path | None = None,
) -> Written:
    """Without `tasks`, every task whose text columns the table has.

    A table that is a worksheet comes back as one, so that it keeps people's labels. `model` is the
    predictor's folder, which shows the rows that a worksheet need not ask for.
    """
    spec = predictor.spec
    wanted = text_columns(spec, tasks, columns)
    if header is None and not columns and len(headers := {spec.tasks[name].header for name in wanted}) == 1:
        (header,) = headers
    needed = list(dict.fromkeys(chain(*wanted.values())))
    whole = with_its_header(open_table(source, columns=needed, sheet=sheet, header=header, encoding=encoding))
    found = locate(spec, whole, wanted, all_needed=bool(tasks), option="--column")
    table = without_earlier_answers(whole, {task: spec.kinds[task] for task in found})
    places = locate(spec, table, {task: wanted[task] for task in found}, all_needed=True, option="--column")
    plain = Answers(predictor, table, places, detail)
    if not (worksheet or any(is_worksheet(whole, task) for task in places)):
        return _write(plain, out, bom=bom)
    by_position = any(isinstance(column, int) for task in places for column in spec.tasks[task].columns)
    keeps_positions = by_position or any(isinstance(column, int) for column in columns)
    return _write_worksheet(
        Worksheet(plain, whole, source, model, keeps_positions=keeps_positions), out, bom=bom
    )


def predict_texts(
    predictor: Predictor,
    texts: Sequence[str],
    out: Path | TextIO,
    tasks: Sequence[str] = (),
    detail: Detail = PLAIN,
    *,
    bom: bool = False,
) -> Written:
    """Texts from the command line: each a row, or two a row for tasks on pairs."""
    spec = predictor.spec
    sizes = {len(spec.task(name).text) for name in tasks or spec.tasks}
    parts = 2 if sizes == {2} or (not tasks and 2 in sizes and len(texts) == 2) else 1
    chosen = fitting_tasks(spec, tasks, parts)
    if wider := [name for name in chosen if spec.extras(name).names]:
        if tasks or wider == chosen:
            raise MinbertError(
                f'The task "{wider[0]}" also reads {quoted(spec.extras(wider[0]).names)}. '
                "Give a FILE that has those columns."
            )
        say(f"Leaving out {quoted(wider)}: --text gives no extra columns.")
        chosen = [name for name in chosen if name not in wider]
    if len(texts) % parts:
        raise MinbertError(f"{quoted(chosen)} compares two texts. Give --text twice for each pair.")
    columns = spec.tasks[chosen[0]].text
    names = [c if isinstance(c, str) else f"text{i + 1}" for i, c in enumerate(columns)]
    rows = [Row(i // parts + 1, texts[i : i + parts]) for i in range(0, len(texts), parts)]
    table = Table("--text", names, lambda _: iter(rows))
    answers = Answers(predictor, table, dict.fromkeys(chosen, range(parts)), detail)
    return _write(answers, out, bom=bom)


def _write(answers: Answers, out: Path | TextIO, *, bom: bool) -> Written:
    count = 0
    first = len(answers.table.columns)
    marks = [place for place, name in enumerate(answers.columns, first) if name.endswith("_review")]
    with (
        write_table(out, [*answers.table.columns, *answers.columns], bom=bom, layout=Layout(marks)) as write,
        closing(answers.windows(show_bar=_shows_bar(out))) as windows,  # so that an error finds the bar gone
    ):
        for window in windows:
            write([[*row.cells, *added] for row, added in window])
            count += len(window)
    return Written(count, write.path)


def _write_worksheet(sheet: Worksheet, out: Path | TextIO, *, bom: bool) -> Written:
    count = 0
    with (
        write_table(out, sheet.columns, bom=bom, layout=sheet.layout) as write,
        closing(sheet.chunks(show_bar=_shows_bar(out))) as chunks,
    ):
        for rows in chunks:
            write(rows)
            count += len(rows)
        if write.output:
            write.output.holds_work = sheet.holds_work
    return Written(count, write.path, is_worksheet=True)


def _shows_bar(out: Path | TextIO) -> bool:
    """A bar would garble rows on the same screen."""
    return isinstance(out, Path) or not out.isatty()
