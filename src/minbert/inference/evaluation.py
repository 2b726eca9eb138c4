"""Scores, in the form that `evaluate --json` prints."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any, NamedTuple

from minbert.data.examples import Examples
from minbert.inference.predictor import Predictor
from minbert.runtime.console import progress_bar
from minbert.spec.model import ModelSpec
from minbert.tasks.kind import Outputs

Scores = dict[str, Any]


class Scored(NamedTuple):
    rows: Mapping[str, Examples]
    outputs: Mapping[str, Outputs]
    scores: Scores
    cut: int = 0  # texts that lost their end


def run_and_score(predictor: Predictor, rows: Mapping[str, Examples], title: str = "Scoring") -> Scored:
    with progress_bar(title, sum(map(len, rows.values()))) as advance:
        result = predictor.run({name: examples.texts for name, examples in rows.items()}, advance=advance)
    return Scored(rows, result.outputs, score(predictor.spec, result.outputs, rows), result.cut)


def score(spec: ModelSpec, outputs: Mapping[str, Outputs], data: Mapping[str, Examples]) -> Scores:
    tasks: dict[str, dict[str, Any]] = {}
    for name, examples in data.items():
        kind = spec.tasks[name].labels
        metrics = kind.metrics(outputs[name], examples.labels)
        tasks[name] = {"metric": kind.metric, "score": metrics[kind.metric], "n": len(examples), **metrics}
        if unseen := kind.unseen(examples.labels):
            tasks[name]["unseen"] = len(unseen)
    return {"overall": overall(spec, tasks), "tasks": tasks}


def overall(spec: ModelSpec, tasks: Mapping[str, Mapping[str, Any]]) -> float:
    return fmean(spec.tasks[name].labels.towards_overall(task["score"]) for name, task in tasks.items())
