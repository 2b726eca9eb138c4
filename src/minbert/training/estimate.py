"""How long a run will take, from a few real steps and a little scoring on this machine."""

import time
from dataclasses import replace
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from minbert.config.schema import parse_seconds
from minbert.text.packing import make_batches
from minbert.training.gradients import Objective
from minbert.training.job import Job
from minbert.training.learner import Learner, make_sampler
from minbert.training.schedule.clock import Clock, Moment
from minbert.training.scoring import rows_at_the_end, rows_on_the_way, run_shared

SECONDS_OF_STEPS, FEWEST_STEPS = 3.0, 4
DRAWS = 60  # of batches that are only tokenized, for their mean size
ROWS_SCORED = 64


class Estimate(NamedTuple):
    steps: int
    epochs: float
    train_seconds: float
    total_seconds: float  # with scoring


def estimate(job: Job) -> Estimate:
    """This trains the job's network a little, so give it one to throw away."""
    learner = Learner(job)
    grid = Clock(job.config.model_copy(update={"steps": DRAWS, "time": None}), learner.clock.steps_per_epoch)
    moments = [replace(grid, step=step).now() for step in range(DRAWS)]
    tokens, examples = _sizes(learner.objective, moments)
    frozen = np.array([grid.stages[moment.stage].freeze_encoder for moment in moments])
    a_step = sum(
        _seconds_a_token(learner, [moments[i] for i in np.flatnonzero(alike)]) * tokens[alike].sum() / DRAWS
        for alike in (frozen, ~frozen)
        if alike.any()
    )
    steps = learner.clock.total_steps or max(1, round(parse_seconds(job.config.time or "") / a_step))
    epochs = steps / learner.clock.steps_per_epoch
    return Estimate(steps, epochs, steps * a_step, steps * a_step + _scoring_seconds(job, steps * examples))


def _sizes(objective: Objective, moments: list[Moment]) -> tuple[np.ndarray, float]:
    """Each step's tokens, and the mean examples of a step."""
    job = objective.job
    sampler, tokens, examples = make_sampler(job.config, job.tasks), [], []
    for moment in moments:
        draw = sampler.draw(moment)
        texts = {task: objective.texts(task, pick.rows, moment.step) for task, pick in draw.items()}
        batches = make_batches(job.tokenizer, texts, apart=job.spec.apart, max_tokens=1 << 30)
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


def _scoring_seconds(job: Job, examples: float) -> float:
    total, on_the_way = 0.0, rows_on_the_way(job, examples)
    for name, task in job.tasks.items():
        rows = task.dev.sample(ROWS_SCORED * (30 if job.network.device.type == "cuda" else 1))
        run_shared(job, {name: rows.sample(2)})  # weights are packed on first use
        started = time.perf_counter()
        run_shared(job, {name: rows})
        at_the_end = sum(min(len(x), rows_at_the_end(examples)) for x in (task.dev, task.test, task.tuning))
        count = job.config.evaluations * min(len(task.dev), on_the_way) + at_the_end
        total += (time.perf_counter() - started) / len(rows) * count
    return total
