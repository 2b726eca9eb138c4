"""The one pass over a table's rows, which asks the model about each and keeps only sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from minbert.data.inputs import Texts, as_input, has_text
from minbert.errors import MinbertError
from minbert.predict.answers import _windows as windows
from minbert.predict.predictor import WINDOW_ROWS, Predictor, say_cut
from minbert.runtime.console import progress_bar
from minbert.shares.cells import Cells
from minbert.shares.labels import Given, GivenLabels
from minbert.shares.sums import Indices
from minbert.shares.tally import Tally, Window
from minbert.store.model import EMBEDDING, TaskSpec
from minbert.store.sample import unit_vectors
from minbert.tables import Row, Table
from minbert.tasks.kind import Outputs
from minbert.tasks.quantities import Quantities, Values

MOST_VALUES = 500_000  # in a window, of all its rows and classes


@dataclass
class Count:
    """One task's progress through the table."""

    places: Sequence[int]  # in a row, of its texts and then its extra columns
    labels: GivenLabels
    tally: Tally
    blank_rows: int = 0


def count_rows(predictor: Predictor, table: Table, cells: Cells, counts: Mapping[str, Count]) -> None:
    spec, done, cut = predictor.spec, 0, 0
    widest = max(len(count.tally.quantities.names) for count in counts.values())
    with progress_bar("Predicting", len(cells.of_row)) as advance:
        for rows in windows(table, max(1, min(WINDOW_ROWS, MOST_VALUES // widest))):
            here = slice(done, done := done + len(rows))
            if done > len(cells.of_row):
                break
            weights = np.ones(len(rows)) if cells.weights is None else cells.weights[here]
            given = {name: count.labels.of(rows) for name, count in counts.items()}
            chosen = {
                name: _rows_to_count(predictor.spec.tasks[name], table, rows, weights, count, given[name])
                for name, count in counts.items()
            }
            inputs = {name: texts for name, (_, texts) in chosen.items() if texts}
            outputs, vectors, was_cut = _answers(predictor, inputs)
            for name in inputs:
                kept = chosen[name][0]
                lines = np.array([rows[row].line for row in kept.tolist()])
                observed = _observed(counts[name].tally.quantities, given[name], lines)
                place = cells.of_row[here][kept].astype(np.int64)
                counts[name].tally.add(
                    Window(lines, place, weights[kept], outputs[name], vectors[name], observed)
                )
            cut += was_cut
            advance(len(rows))
    if done != len(cells.of_row):
        raise MinbertError(f"{table.name} changed while it was being read. Run the command again.")
    say_cut(cut, spec)


def _rows_to_count(
    task: TaskSpec, table: Table, rows: Sequence[Row], weights: Values, count: Count, given: Given
) -> tuple[Indices, list[Texts]]:
    inputs = [as_input([row.cells[place] for place in count.places], len(task.text)) for row in rows]
    task.extras.require_numbers(inputs, lambda row: table.place(rows[row].line))
    is_written = np.array([has_text(texts) for texts in inputs])
    is_row = np.array([row.line not in given.left_out for row in rows])
    count.blank_rows += int((is_row & ~is_written).sum())
    kept = np.flatnonzero(is_row & is_written & (weights > 0))
    return kept, [inputs[row] for row in kept.tolist()]


def _answers(
    predictor: Predictor, inputs: Mapping[str, Sequence[Texts]]
) -> tuple[dict[str, Outputs], dict[str, Values], int]:
    """Each task's outputs and vectors from one pass of the encoder, and how many texts were cut."""
    spec = predictor.spec
    sequences = {name: spec.sequences(name, rows) if spec.embeds else [] for name, rows in inputs.items()}
    numbers: dict[Texts, int] = {}
    places = {
        name: [numbers.setdefault(tuple(sequence), len(numbers)) for sequence in of_task]
        for name, of_task in sequences.items()
    }
    result = predictor.run({**inputs, **({EMBEDDING: list(numbers)} if numbers else {})})
    vectors = {
        name: unit_vectors(result.outputs[EMBEDDING][places[name]], len(rows))
        if numbers
        else np.zeros((len(rows), spec.shape.hidden))  # an export of 1.0 gives none
        for name, rows in inputs.items()
    }
    return result.outputs, vectors, result.cut


def _observed(quantities: Quantities, given: Given, lines: Indices) -> Values:
    observed = np.full((len(lines), len(quantities.names)), np.nan)
    if labelled := [row for row, line in enumerate(lines.tolist()) if line in given.labels]:
        observed[labelled] = quantities.observed([given.labels[line] for line in lines[labelled].tolist()])
    return observed
