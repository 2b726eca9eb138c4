"""Quantizing as much of a graph as its tasks' scores allow."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minbert.data.examples import Examples
from minbert.errors import MinbertError
from minbert.evaluate.model_rows import ModelRows
from minbert.evaluate.scores import run_and_score, score
from minbert.export.finishing import finish_graph
from minbert.export.int8 import quantized
from minbert.predict.onnx_backend import OnnxBackend
from minbert.predict.predictor import Predictor
from minbert.review.threshold import with_threshold
from minbert.runtime.console import counted, say
from minbert.store.review import Review
from minbert.tasks.kind import Outputs
from minbert.tasks.resampling import Floats, Gain, resampled

MOST_LOSS = 0.01
ROWS_SCORED = 2000  # of a task


class Quantized(NamedTuple):
    kept_in_float: tuple[str, ...]
    scores: dict[str, tuple[float, float]]  # each task's, before and after
    dev: dict[str, Any]  # each task's figures in int8, as a summary has them
    reviews: dict[str, Review]  # with thresholds that are fitted again, on what int8 answers


def quantize_checked(
    original: Predictor,
    graph: Path,
    ranked: list[str],
    known: ModelRows,
    dev: Mapping[str, Examples],
    given: Collection[str],
) -> Quantized:
    """Keeps more and more of the `ranked` weights in float until no task clearly loses too much.

    The model has trained on the rows of a cross-validated task, where int8 would flip nothing. So what int8
    changes in a row's outputs is added to its out-of-fold outputs.
    """
    source, spec = graph.rename(graph.with_name("fp32.onnx")), original.spec
    out_of_fold = known.out_of_fold({name: dev[name] for name in dev if name not in given})
    rows = {name: dev[name] if name in out_of_fold else dev[name].sample(ROWS_SCORED) for name in dev}
    exact = run_and_score(original, rows).outputs

    def scores(outputs: Mapping[str, Outputs]) -> dict[str, Floats]:
        return {n: resampled(spec.kinds[n].scorer(outputs[n], rows[n].labels), len(rows[n])) for n in rows}

    before = scores({**exact, **out_of_fold})
    for kept in dict.fromkeys(len(ranked) * sixteenths // 16 for sixteenths in (0, 1, 2, 4, 8)):
        say(f"Quantizing, with {kept} of {counted(len(ranked), 'weight')} kept in float.")
        finish_graph(quantized(source, ranked[kept:]), spec, graph)
        outputs = dict(run_and_score(replace(original, backend=OnnxBackend(graph, spec)), rows).outputs)
        for name, held_out in out_of_fold.items():
            outputs[name] = spec.kinds[name].shifted(held_out, exact[name], outputs[name])
        after = scores(outputs)
        losses = [
            f'"{name}" from {before[name][0]:.3f} to {after[name][0]:.3f} on {len(rows[name]):,} rows'
            for name in rows
            if loses_too_much(Gain.between(before[name], after[name]), len(rows[name]))
        ]
        if not losses:
            if reviews := _refitted(known, rows, outputs, out_of_fold):
                finish_graph(quantized(source, ranked[kept:]), spec.with_reviews(reviews), graph)
            source.unlink()
            pairs = {name: (float(before[name][0]), float(after[name][0])) for name in rows}
            figures = score(spec, outputs, rows)["tasks"] if rows else {}
            figures |= {name: figures[name] | {"out_of_fold": True} for name in out_of_fold}
            return Quantized(tuple(ranked[:kept]), pairs, figures, reviews)
        say(f"That lowers {'; '.join(losses)}.")
    raise MinbertError(
        f"Even with half of the weights in float, int8 lowers {'; '.join(losses)}, so nothing was written. "
        f"A task may lose {MOST_LOSS}. Export without --int8, or give more rows with --dev TASK=FILE."
    )


def _refitted(
    known: ModelRows,
    rows: Mapping[str, Examples],
    outputs: Mapping[str, Outputs],
    out_of_fold: Collection[str],
) -> dict[str, Review]:
    reviews = {}
    for name, review in known.spec.reviews.items():
        if name in rows:
            keys = rows[name].keys
            trained = (
                np.zeros(len(keys), bool) if name in out_of_fold else known.record.trained_on(name, keys)
            )
            reviews[name] = with_threshold(review, known.spec.kinds[name], outputs[name], rows[name], trained)
    return reviews


def loses_too_much(gain: Gain, rows: int) -> bool:
    """A loss must pass the limit, and be more than the luck of so many rows."""
    return -gain.value > MOST_LOSS and gain.is_clear_loss(rows)
