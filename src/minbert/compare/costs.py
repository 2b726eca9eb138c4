"""What the sides of a comparison cost to keep and to run."""

import time
from collections.abc import Mapping, Sequence
from statistics import median

from minbert.compare.candidates import Candidate
from minbert.data.examples import Examples
from minbert.predict.predictor import Predictor
from minbert.store.stored import GRAPH_FILE, SPEC_FILE, TOKENIZER_FILE, WEIGHTS_FILE

ROWS_TIMED, ROUNDS = 192, 3  # of all tasks together


def bytes_needed(model: Candidate) -> int:
    """Of the files that predicting reads."""
    needed = (SPEC_FILE, TOKENIZER_FILE, GRAPH_FILE if model.known.spec.export else WEIGHTS_FILE)
    return sum((model.folder / name).stat().st_size for name in needed)


def rows_per_second(sides: Sequence[Sequence[Predictor]], rows: Mapping[str, Examples]) -> list[float]:
    """The sides take turns, so that a machine whose speed drifts treats them alike."""

    def rate(predictors: Sequence[Predictor], count: int) -> float:
        # Without extra columns, which the sides may not share and which cost little.
        texts = {task: list(map(tuple, examples.sample(count).texts)) for task, examples in rows.items()}
        inputs = [{task: texts[task] for task in texts if task in p.spec.tasks} for p in predictors]
        started = time.perf_counter()
        for predictor, by_task in zip(predictors, inputs, strict=True):
            predictor.run(by_task)
        return sum(len(texts[task]) for by_task in inputs for task in by_task) / (
            time.perf_counter() - started
        )

    sizes = [4, *[max(ROWS_TIMED // len(rows), 16)] * ROUNDS]  # the first warms up
    rounds = [[rate(side, size) for side in sides] for size in sizes][1:]
    return [round(median(rates), 1) for rates in zip(*rounds, strict=True)]
