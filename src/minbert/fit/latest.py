"""The score of the latest rows, by a model of the earlier ones. Rows to come are more like those."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from minbert.corpus.corpus import FOLDS, TaskData
from minbert.data.days import days_of
from minbert.data.examples import Examples
from minbert.data.groups import groups_of
from minbert.data.near_copies import Numbers
from minbert.data.splits import fair_rows
from minbert.evaluate.intervals import interval
from minbert.fit.calibration import fitted_to
from minbert.fit.frozen_heads import FrozenHeads
from minbert.fit.held_out import SAMPLE_ROWS, CrossValidation, Folds
from minbert.plan.plan import Plan
from minbert.tables.dates import Days
from minbert.tasks.kind import Kind, Outputs
from minbert.tasks.resampling import QUICK_RESAMPLES, Floats

FEWEST_ROWS, MOST_ROWS = 20, 2000
CLEARLY = 0.025  # the share of random samples that may score as low


class Answered(NamedTuple):
    """Rows, with the outputs of a model that did not train on them."""

    kind: Kind
    outputs: Outputs
    rows: Examples


def latest_by_task(plan: Plan, heads: FrozenHeads) -> dict[str, dict[str, Any]]:
    """For the tasks with a date. The heads make the comparison, since they cost seconds to fit again."""
    found = {}
    for name in (name for name in plan.fitted if plan.corpus.tasks[name].config.date is not None):
        folds = Folds.of_corpus(plan, [name])
        if not folds.tasks:
            folds = Folds.of_sample(plan, heads.affordable({name: plan.corpus.tasks[name]}, 0.1, SAMPLE_ROWS))
        validation, task = CrossValidation(heads, folds), folds.tasks[name]
        for fold in folds.numbers if name in plan.corpus.folds else folds.numbers[:1]:
            validation.run(fold)
        if answers := validation.answers(name):
            at_random = Answered(fitted_to(task.kind, answers), answers.outputs, answers.rows)
            groups = groups_of([task.train], plan.corpus.near_copies)[0]
            found[name] = latest_scores(task, groups, partial(_refit, heads, name, at_random.kind), at_random)
    return found


def _refit(heads: FrozenHeads, name: str, kind: Kind, task: TaskData, rows: Examples) -> Answered:
    return Answered(kind, heads.fit({name: task}).outputs({name: rows})[name], rows)


def latest_scores(
    task: TaskData, groups: Numbers, refit: Callable[[TaskData, Examples], Answered], at_random: Answered
) -> dict[str, Any]:
    """`refit` learns a task's training rows in the way that gave `at_random`, and answers other rows.

    The result has no score where the dates do not part the rows.
    """
    days = days_of(task.train)
    is_fair = fair_rows(task.train)
    start = _start(days[is_fair & ~np.isnat(days)])
    is_earlier, is_latest = days < start, is_fair & (days >= start)
    # A group is on one side here too. Only its latest rows are scored.
    is_earlier &= ~np.isin(groups, groups[is_latest])
    if min(is_latest.sum(), is_earlier.sum()) < FEWEST_ROWS:
        return {"n": int(is_latest.sum()), "earlier": int(is_earlier.sum())}
    kind, outputs, rows = refit(task.with_train(is_earlier), task.train.take(is_latest))
    score, usual = kind.scorer(outputs, rows.labels)(np.arange(len(rows))), _samples(at_random, len(rows))
    return {
        "n": len(rows),
        "earlier": int(is_earlier.sum()),
        "from": str(start),
        "score": score,
        **kind.metrics(outputs, rows.labels),
        "interval": list(interval(kind, outputs, rows)),
        "at_random": float(usual.mean()),
        "is_worse": bool((usual <= score).mean() < CLEARLY),
    }


def _start(days: Days) -> np.datetime64:
    """The first of the latest days. They hold about as many rows as a fold, which makes the models alike."""
    different, sizes = np.unique(days, return_counts=True)
    from_each = np.cumsum(sizes[::-1])[::-1][1:]  # from the first day on there would be no earlier rows
    if not (from_each >= FEWEST_ROWS).any():
        return np.datetime64("NaT")
    off = abs(from_each - min(len(days) / FOLDS, MOST_ROWS))
    return different[1:][np.where(from_each >= FEWEST_ROWS, off, np.inf).argmin()]


def _samples(answered: Answered, size: int) -> Floats:
    """The scores of so many rows drawn at random, in whole groups. An F1 depends on how many there are."""
    scorer, (groups,) = (
        answered.kind.scorer(answered.outputs, answered.rows.labels),
        groups_of([answered.rows]),
    )
    chance, count = np.random.default_rng(0), groups.max() + 1
    drawn = max(round(size * count / len(groups)), 1)
    times = (
        np.bincount(chance.integers(count, size=drawn), minlength=count) for _ in range(2 * QUICK_RESAMPLES)
    )
    return np.array([scorer(np.repeat(np.arange(len(groups)), each[groups])) for each in times])
