"""`predict`: every row of a table, in order and with its columns, plus each task's answer."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO

from minbert.config.schema import Column
from minbert.data.tables import Row, Table, cell_text, open_table, write_table
from minbert.errors import MinbertError, quoted
from minbert.inference.predictor import WINDOW_ROWS, Predictor, say_cut
from minbert.runtime.console import counted, progress_bar, say
from minbert.spec.model import ModelSpec
from minbert.tasks.detail import PLAIN, Detail, cells

WINDOW_CHARACTERS = 4_000_000  # long texts fill a window before its rows do


def predict_file(
    predictor: Predictor,
    source: object,
    out: Path | TextIO,
    *,
    tasks: Sequence[str] = (),
    columns: Sequence[Column] = (),
    sheet: str | None = None,
    header: bool | None = None,
    detail: Detail = PLAIN,
) -> int:
    """Without `tasks`, every task whose text columns the table has. Gives the number of rows."""
    spec = predictor.spec
    if (
        isinstance(source, Path)
        and isinstance(out, Path)
        and out.exists()
        and source.exists()
        and out.samefile(source)
    ):
        raise MinbertError(f"--out would overwrite the input, {source}. Choose another name.")
    named = list(columns)
    wanted = {name: named or spec.tasks[name].text for name in _fitting(spec, tasks, len(named))}
    if header is None and not named and len(headers := {spec.tasks[name].header for name in wanted}) == 1:
        (header,) = headers
    table = open_table(
        source, columns=list(dict.fromkeys(chain(*wanted.values()))), sheet=sheet, header=header
    )
    return _write(predictor, table, _locate(table, wanted, all_needed=bool(tasks)), out, detail)


def predict_texts(
    predictor: Predictor,
    texts: Sequence[str],
    out: Path | TextIO,
    tasks: Sequence[str] = (),
    detail: Detail = PLAIN,
) -> int:
    """Texts from the command line: each a row, or two a row for tasks on pairs."""
    spec = predictor.spec
    sizes = {len(spec.task(name).text) for name in tasks or spec.tasks}
    parts = 2 if sizes == {2} or (not tasks and 2 in sizes and len(texts) == 2) else 1
    chosen = _fitting(spec, tasks, parts)
    if len(texts) % parts:
        raise MinbertError(f"{quoted(chosen)} compares two texts. Give --text twice for each pair.")
    columns = spec.tasks[chosen[0]].text
    names = [c if isinstance(c, str) else f"text{i + 1}" for i, c in enumerate(columns)]
    rows = [Row(i // parts + 1, texts[i : i + parts]) for i in range(0, len(texts), parts)]
    table = Table("--text", names, lambda _: iter(rows))
    return _write(predictor, table, dict.fromkeys(chosen, range(parts)), out, detail)


def _fitting(spec: ModelSpec, tasks: Sequence[str], parts: int) -> list[str]:
    """The tasks asked for, or else all, that take so many texts. With 0 parts, any number will do."""
    asked = list(dict.fromkeys(tasks or spec.tasks))
    fitting = [name for name in asked if parts in (len(spec.task(name).text), 0)]
    if not fitting or (tasks and fitting != asked):
        name = next(name for name in asked if name not in fitting)
        raise MinbertError(
            f'The task "{name}" reads {counted(len(spec.tasks[name].text), "text")} a row, not {parts}. '
            "Give a --column or --text for each, and predict tasks on single texts and on pairs separately."
        )
    return fitting


def _locate(table: Table, wanted: dict[str, list[Column]], *, all_needed: bool) -> dict[str, Sequence[int]]:
    found: dict[str, Sequence[int]] = {}
    errors = {}
    for name, columns in wanted.items():
        try:
            found[name] = [table.column(column) for column in columns]
        except MinbertError as error:
            errors[name] = error
    if errors and (all_needed or not found):
        raise MinbertError(f"{next(iter(errors.values()))} Name the text's column with --column.")
    if errors:
        say(f"Leaving out {quoted(errors)}: {table.name} lacks the text columns.")
    return found


def _write(
    predictor: Predictor, table: Table, places: dict[str, Sequence[int]], out: Path | TextIO, detail: Detail
) -> int:
    kinds = {name: predictor.spec.tasks[name].labels for name in places}
    added = [f"{name}_{field}" for name, kind in kinds.items() for field in kind.columns(detail)]
    if taken := [name for name in added if name in table.columns]:
        raise MinbertError(f"{table.name} already has a column {quoted(taken)}. Rename or remove it.")
    count = cut = 0
    shown = isinstance(out, os.PathLike) or not out.isatty()  # a bar would garble rows on the same screen
    with (
        write_table(out, [*table.columns, *added]) as write,
        progress_bar("Predicting", None, shown) as advance,
    ):
        for rows in _windows(table):
            inputs = {
                n: [tuple([cell_text(row.cells[i]) for i in at]) for row in rows] for n, at in places.items()
            }
            result = predictor.run(inputs, advance=lambda done: advance(done / len(places)))
            answers = zip(
                *(kind.predictions(result.outputs[name], detail) for name, kind in kinds.items()), strict=True
            )
            write(
                [
                    [*row.cells, *(value for answer in own for value in cells(answer))]
                    for row, own in zip(rows, answers, strict=True)
                ]
            )
            count, cut = count + len(rows), cut + result.cut
    for note in table.notes:
        say(note)
    say_cut(cut, predictor.spec.max_length)
    return count


def _windows(table: Table) -> Iterator[list[Row]]:
    rows: list[Row] = []
    characters = 0
    for row in table.rows():
        rows.append(row)
        characters += sum(len(cell) for cell in row.cells if isinstance(cell, str))
        if len(rows) == WINDOW_ROWS or characters > WINDOW_CHARACTERS:
            yield rows
            rows, characters = [], 0
    if rows:
        yield rows
