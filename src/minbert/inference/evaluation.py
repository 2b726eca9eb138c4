"""Scores, in the form that `evaluate --json` prints."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from minbert.data.examples import Examples
from minbert.inference.spec import ModelSpec
from minbert.tasks.kind import Outputs

Scores = dict[str, Any]


def score(spec: ModelSpec, outputs: Mapping[str, Outputs], data: Mapping[str, Examples]) -> Scores:
    tasks: dict[str, dict[str, Any]] = {}
    for name, examples in data.items():
        kind = spec.tasks[name].labels
        metrics = kind.metrics(outputs[name], examples.labels)
        tasks[name] = {"metric": kind.metric, "score": metrics[kind.metric], "n": len(examples), **metrics}
        if unseen := kind.unseen(examples.labels):
            tasks[name]["unseen"] = len(unseen)
    overall = fmean(spec.tasks[name].labels.towards_overall(task["score"]) for name, task in tasks.items())
    return {"overall": overall, "tasks": tasks}
