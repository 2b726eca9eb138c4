"""What a student has lost against its teacher, on rows that neither has learned."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from minbert.compare.comparison import Comparison
from minbert.compare.models import compare_models
from minbert.corpus.corpus import TaskData, read_split
from minbert.data.inputs import Texts
from minbert.evaluate.model_rows import ModelRows
from minbert.evaluate.scores import in_words
from minbert.fit.fit import Trained
from minbert.model.folder import network_of
from minbert.plan.plan import Plan, Teaching
from minbert.predict.predictor import Predictor
from minbert.predict.torch_backend import predictor_of
from minbert.report.listing import METRIC_NAMES

FEWEST_HELD, MOST_HELD, ONE_HELD_IN = 50, 1000, 20  # unlabelled rows
ROWS_COMPARED = 2000  # a task: the teacher is slow, or there would be no student


def teaching(teacher: Predictor, labelled: Mapping[str, TaskData], grown: Mapping[str, TaskData]) -> Teaching:
    """`grown` has the unlabelled rows too. Those with the lowest hashes are held out, alike in every task."""
    tasks, held = dict(grown), {}
    for name, task in grown.items():
        new = np.setdiff1d(task.train.keys, labelled[name].train.keys)
        if (count := min(len(new) // ONE_HELD_IN, MOST_HELD)) >= FEWEST_HELD:
            is_held = np.isin(task.train.keys, new[:count])
            tasks[name] = replace(task, train=task.train.take(~is_held))
            held[name] = task.train.take(is_held).sample(MOST_HELD).texts
    return Teaching(teacher, tasks, held)


def agreement(plan: Plan, trained: Trained) -> dict[str, dict[str, Any]]:
    """For each task with held-out rows, the student's scores with the teacher's answers for labels."""
    assert plan.teaching
    teacher, _, held = plan.teaching
    if not held:
        return {}
    network = network_of(trained.spec, trained.weights, plan.hardware.dtype)
    student = predictor_of(trained.spec, trained.tokenizer, network, plan.hardware)
    return {name: _agreement(teacher, student, name, rows) for name, rows in held.items()}


def _agreement(teacher: Predictor, student: Predictor, name: str, rows: list[Texts]) -> dict[str, Any]:
    taught, learned = (model.run({name: rows}).outputs[name] for model in (teacher, student))
    kind = teacher.spec.kinds[name]
    labels: list[Any] = [kind.as_label(answer["prediction"]) for answer in kind.predictions(taught)]
    return {"n": len(rows), "metric": kind.metric} | student.spec.kinds[name].metrics(learned, labels)


def agreement_lines(summary: Mapping[str, Any]) -> Iterator[str]:
    for name, scores in summary["teacher"]["agreement"].items():
        rows, metric = f"{scores['n']:,} unlabelled rows that it did not train on", scores["metric"]
        if metric == "accuracy":
            yield f"{name}: the student gives the teacher's answer on {scores[metric]:.1%} of {rows}."
        else:
            score = f"{METRIC_NAMES.get(metric, metric)} " * ("micro_f1" not in scores) + in_words(
                scores, metric
            )
            yield f"{name}: against the teacher's answers on {rows}, the student has {score}."


def compared_with_teacher(teacher: Path, student: Path) -> tuple[Comparison, bool]:
    """On a task's test rows if it has any, and else on dev. Also whether any of those is new to both."""
    known = ModelRows.of(student)
    tasks = known.configs()[0].trained_tasks
    tests = {name: read_split(task, "test") for name, task in tasks.items() if task.test}
    tests = {name: rows for name, rows in tests.items() if rows}
    keys = {name: rows.scored for name, rows in known.record.tasks.items()}
    keys |= {name: rows.keys for name, rows in tests.items()}
    is_fair = any(not known.record.trained_on(name, keys[name]).all() for name in keys)
    models = [(str(teacher), teacher), (str(student), student)]
    return compare_models(models, replace(known, dev_in_memory=tests), {}, ROWS_COMPARED), is_fair
