"""Scores, in the form that `evaluate --json` prints."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.predict.predictor import Predictor
from minbert.runtime.console import counted, progress_bar, warn
from minbert.store.model import ModelSpec
from minbert.tasks.kind import Kind, Outputs
from minbert.tasks.resampling import Floats, resampled

Scores = dict[str, Any]


class Scored(NamedTuple):
    rows: Mapping[str, Examples]
    outputs: Mapping[str, Outputs]
    scores: Scores
    cut: int = 0  # texts that lost their end


def run_and_score(
    predictor: Predictor, rows: Mapping[str, Examples], out_of_fold: Mapping[str, Outputs] = {}
) -> Scored:
    """A task in `out_of_fold` is scored on those outputs, since the model itself has trained on its rows."""
    texts = {name: examples.texts for name, examples in rows.items() if name not in out_of_fold}
    with progress_bar("Scoring", sum(map(len, texts.values()))) as advance:
        result = predictor.run(texts, advance=advance)
    outputs = {**result.outputs, **out_of_fold}
    scores = score(predictor.spec, outputs, rows)
    for name in out_of_fold:
        scores["tasks"][name]["out_of_fold"] = True
    return Scored(rows, outputs, scores, result.cut)


def note_trained_rows(spec: ModelSpec, scored: Scored, name: str, is_trained: NDArray[np.bool_]) -> None:
    """Add to a task's scores how many of its rows the model trained on, and warn of them."""
    if not is_trained.any():
        return
    kind, scores, new = spec.kinds[name], scored.scores["tasks"][name], np.flatnonzero(~is_trained)
    scores["trained_on"] = int(is_trained.sum())
    message = f"{name}: the model trained on {is_trained.sum():,} of these {counted(scores['n'], 'row')}"
    if len(new):
        metrics = kind.metrics(scored.outputs[name][new], scored.rows[name].take(~is_trained).labels)
        scores["score_on_others"] = metrics[kind.metric]
        if "micro_f1" in metrics:
            scores["micro_f1_on_others"] = metrics["micro_f1"]
        others = f"On the other {len(new):,} it scores {in_words(metrics, kind.metric)}."
        warn(f"{message}, which flatters it. {others}")
    else:
        warn(f"{message}, so this score says nothing about new rows.")


def score(spec: ModelSpec, outputs: Mapping[str, Outputs], data: Mapping[str, Examples]) -> Scores:
    tasks: dict[str, dict[str, Any]] = {}
    for name, examples in data.items():
        kind = spec.tasks[name].labels
        metrics = kind.metrics(outputs[name], examples.labels)
        tasks[name] = {"metric": kind.metric, "score": metrics[kind.metric], "n": len(examples), **metrics}
        if unseen := kind.unseen(examples.labels):
            tasks[name]["unseen"] = len(unseen)
    return {"overall": overall(spec, tasks), "tasks": tasks}


def in_words(metrics: Mapping[str, Any], main: str) -> str:
    """A score within a sentence. Neither F1 of several labels says enough alone."""
    if "micro_f1" in metrics:
        return f"micro-F1 {metrics['micro_f1']:.3f} and macro-F1 {metrics['macro_f1']:.3f}"
    return f"{metrics[main]:.3f}"


def overall(spec: ModelSpec, tasks: Mapping[str, Mapping[str, Any]]) -> float | None:
    """None where no task has a score."""
    if not tasks:
        return None
    return fmean(spec.tasks[name].labels.towards_overall(task["score"]) for name, task in tasks.items())


def resampled_overall(
    kinds: Mapping[str, Kind], outputs: Mapping[str, Outputs], rows: Mapping[str, Examples]
) -> Floats:
    shares = [
        np.vectorize(kinds[name].towards_overall)(
            resampled(kinds[name].scorer(outputs[name], examples.labels), len(examples))
        )
        for name, examples in rows.items()
    ]
    return np.mean(shares, 0)
