"""How long a run will take, from a few real steps and a little scoring on this machine."""

import time
from dataclasses import replace
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import torch

from minbert.config.schema import parse_seconds
from minbert.finetune.gradients import Objective
from minbert.finetune.learner import Learner
from minbert.finetune.scoring import rows_at_the_end, rows_on_the_way, run_shared
from minbert.fit.fine_tuning import TRIAL_STEPS
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.predict.batches import batches_of
from minbert.runtime.process import tune_process
from minbert.runtime.processes import ALONE
from minbert.runtime.seeding import borrowed_generators
from minbert.schedule.clock import Clock, Moment
from minbert.schedule.samplers import make_sampler

SECONDS_OF_STEPS, FEWEST_STEPS = 3.0, 4
DRAWS = 60  # of batches that are only tokenized, for their mean size
ROWS_SCORED = 64


class Estimate(NamedTuple):
    """With `tune = "auto"`, of a run that ends in fine-tuning."""

    steps: int
    epochs: float
    train_seconds: float
    total_seconds: float  # with scoring
    heads_seconds: float  # the part of both that goes to vectors for the heads


def estimate(plan: Plan) -> Estimate:
    tune_process()
    with borrowed_generators(plan.hardware.device), torch.enable_grad():
        network = plan.network(pretrained=False)
        a_row = {name: _seconds_a_row(plan, network, name) for name in plan.corpus.labelled}
        heads = sum(a_row[name] * len(plan.corpus.tasks[name].train) for name in plan.fitted)
        if not plan.corpus.labelled or (plan.settings.tune == "heads" and plan.heads_suffice):
            return Estimate(0, 0.0, heads, heads + _scoring_seconds(plan, a_row, 0), heads)
        learner = Learner(plan, network)
        a_step, examples = _seconds_and_examples_a_step(learner)
    ceiling = parse_seconds(plan.settings.time) if plan.settings.time else np.inf
    steps = max(1, round(min(learner.clock.total_steps or np.inf, ceiling / a_step)))
    # Between them the folds take all but one pass as long as the final run.
    trial_steps = steps * (plan.settings.folds - 1)
    if plan.settings.tune == "auto" and plan.heads_suffice:
        if not plan.corpus.folds:
            trial_steps = min(steps, TRIAL_STEPS)
        elif not any(task.needs_every_fold for task in plan.tasks.values()):
            trial_steps = min(trial_steps, max(steps, TRIAL_STEPS))
    seconds = min(heads + (steps + trial_steps) * a_step, ceiling)
    scoring = _scoring_seconds(plan, a_row, steps * examples)
    return Estimate(steps, steps / learner.clock.steps_per_epoch, seconds, seconds + scoring, heads)


def _seconds_and_examples_a_step(learner: Learner) -> tuple[float, float]:
    grid = Clock(learner.settings.changed(steps=DRAWS, time=None), learner.clock.steps_per_epoch)
    moments = [replace(grid, step=step).now() for step in range(DRAWS)]
    tokens, examples = _sizes(learner.objective, moments)
    frozen = np.array([grid.stages[moment.stage].freeze_encoder for moment in moments])
    seconds = sum(
        _seconds_a_token(learner, [moments[i] for i in np.flatnonzero(alike)]) * tokens[alike].sum() / DRAWS
        for alike in (frozen, ~frozen)
        if alike.any()
    )
    return float(seconds), examples


def _sizes(objective: Objective, moments: list[Moment]) -> tuple[np.ndarray, float]:
    """Each step's tokens, and the mean examples of a step."""
    plan = objective.plan
    sampler, tokens, examples = make_sampler(plan.settings, plan.tasks), [], []
    for moment in moments:
        draw = sampler.draw(moment)
        texts = {task: objective.texts(task, pick.rows, moment.step) for task, pick in draw.items()}
        batches = batches_of(plan.spec, plan.tokenizer, texts, max_tokens=1 << 30)
        tokens.append(sum(len(batch.tokens.ids) for batch in batches))
        examples.append(sum(map(len, texts.values())))
    return np.array(tokens), fmean(examples)


def _seconds_a_token(learner: Learner, moments: list[Moment]) -> float:
    learner.start_stage(moments[0].stage)
    rates: list[float] = []
    deadline = time.perf_counter() + SECONDS_OF_STEPS
    while len(rates) < FEWEST_STEPS or time.perf_counter() < deadline:
        started = time.perf_counter()
        result = learner.step(moments[len(rates) * 7 % len(moments)]._replace(rate_factor=0.0))
        result.gradient_norm.item()  # waits for a GPU
        rates.append((time.perf_counter() - started) / result.tokens)
    return median(rates[1:])  # the first step allocates the optimizer's state


def _seconds_a_row(plan: Plan, network: Network, name: str) -> float:
    texts = (
        plan.corpus.tasks[name].train.sample(ROWS_SCORED * (30 if network.device.type == "cuda" else 1)).texts
    )
    run_shared(plan, network, ALONE, {name: texts[:2]})  # weights are packed on first use
    started = time.perf_counter()
    run_shared(plan, network, ALONE, {name: texts})
    return (time.perf_counter() - started) / len(texts)


def _scoring_seconds(plan: Plan, a_row: dict[str, float], examples: float) -> float:
    total, evaluations = 0.0, plan.settings.evaluations if examples else 0
    for name, task in plan.corpus.labelled.items():
        at_the_end = sum(min(len(x), rows_at_the_end(examples)) for x in (task.dev, task.test, task.tuning))
        total += a_row[name] * (
            evaluations * min(len(task.dev), rows_on_the_way(plan, examples)) + at_the_end
        )
    return total
