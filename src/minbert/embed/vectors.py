"""`embed`: one unit vector a text, for texts in memory or for a column of a table."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.config.schema import Column
from minbert.errors import MinbertError, quoted
from minbert.predict.answers import _windows as windows
from minbert.predict.predictor import Predictor, say_cut
from minbert.runtime.console import progress_bar, say
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.tables import Cell, Row, Table, cell_text, open_table, write_table
from minbert.tables.cells import excerpt

Embeddings = NDArray[np.float32]  # [rows, H]


class TextColumn(NamedTuple):
    table: Table
    place: int

    def text(self, row: Row) -> str:
        return cell_text(row.cells[self.place])

    def require_free(self, added: Sequence[str]) -> None:
        if taken := [name for name in self.table.columns if name in added]:
            raise MinbertError(
                f"{self.table.name} already has a column {quoted(taken, 3)}. Rename or remove it."
            )


def embed(predictor: Predictor, texts: Sequence[str], *, show_bar: bool = False) -> Embeddings:
    with progress_bar("Embedding", len(texts), show_bar) as advance:
        result = predictor.run({EMBEDDING: [(text,) for text in texts]}, advance=advance)
    say_cut(result.cut, predictor.spec)
    return result.outputs[EMBEDDING]


def open_texts(
    spec: ModelSpec, source: object, column: Column | None, *, sheet: str | None, encoding: str | None
) -> TextColumn:
    """Without `column`, the one that a task on single texts was trained on, or else the table's only one."""
    if column is not None:
        table = open_table(source, columns=[column], sheet=sheet, encoding=encoding)
        return TextColumn(table, table.column(column))
    tasks = [task for task in spec.tasks.values() if len(task.text) == 1]
    known = list(dict.fromkeys(task.text[0] for task in tasks))
    headers = {task.header for task in tasks}
    header = headers.pop() if len(headers) == 1 else None
    table = open_table(source, columns=known, sheet=sheet, header=header, encoding=encoding)
    places = {0} if len(table.columns) == 1 else set()
    for name in known:
        with suppress(MinbertError):
            places.add(table.column(name))
    if len(places) != 1:
        raise MinbertError(
            f"{table.name} has the columns {quoted(map(excerpt, table.columns))}. "
            "Name the one with the texts with --column."
        )
    return TextColumn(table, places.pop())


def embedding_columns(spec: ModelSpec, out: Path) -> list[str]:
    """One column of lists, or a column a dimension in a format whose cells hold no lists."""
    if out.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        return [f"embedding_{i + 1}" for i in range(spec.width(EMBEDDING))]
    return ["embedding"]


def write_embeddings(predictor: Predictor, texts: TextColumn, out: Path) -> tuple[int, Path]:
    """Every row with its cells and its vector, a window at a time. Gives the number of rows, and the file."""
    table, added = texts.table, embedding_columns(predictor.spec, out)
    count = cut = 0
    with write_table(out, [*table.columns, *added]) as write, progress_bar("Embedding", None) as advance:
        for rows in windows(table):
            result = predictor.run({EMBEDDING: [(texts.text(row),) for row in rows]}, advance=advance)
            cells = _cells(result.outputs[EMBEDDING], out, len(added))
            write([[*row.cells, *vector] for row, vector in zip(rows, cells, strict=True)])
            count, cut = count + len(rows), cut + result.cut
    for note in table.notes:
        say(note)
    say_cut(cut, predictor.spec)
    return count, write.path or out


def _cells(vectors: Embeddings, out: Path, columns: int) -> list[list[Cell]]:
    if out.suffix.lower() == ".parquet":  # as Python's numbers they would be stored at twice the size
        import pyarrow as pa

        return [[vector] for vector in pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])]
    numbers = vectors.astype(np.float64).round(8).tolist()  # further digits are noise
    return numbers if columns > 1 else [[vector] for vector in numbers]
