"""One training step, and the state that the next one depends on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from minbert.config import TrainConfig
from minbert.runtime.hardware import memory_explained
from minbert.tasks.corpus import TaskData
from minbert.training.gradients import Objective, seed_step
from minbert.training.job import Job
from minbert.training.schedule.clock import Clock, Moment
from minbert.training.schedule.optimizer import Optimizer
from minbert.training.schedule.samplers import SAMPLERS, Sampler
from minbert.training.schedule.weighting import WEIGHTINGS


class StepResult(NamedTuple):
    """Its tensors may still be in the making on a GPU."""

    losses: dict[str, Tensor]
    weights: dict[str, Tensor | float]
    gradient_norm: Tensor
    rate: float
    examples: dict[str, int]
    tokens: int  # in this process


def make_sampler(config: TrainConfig, tasks: Mapping[str, TaskData]) -> Sampler:
    tables: dict[object, int] = {}
    return SAMPLERS[config.sampler.type](
        config, {name: task.train.row_ids(tables) for name, task in tasks.items()}
    )


class Learner:
    def __init__(self, job: Job) -> None:
        self.job, self.objective = job, Objective(job)
        self.sampler = make_sampler(job.config, job.tasks)
        self.clock = Clock(job.config, self.sampler.steps_per_epoch)
        self.weightings = {
            task: WEIGHTINGS[job.config.weighting.type](job.config.weighting) for task in job.tasks
        }
        self.start_stage(self.clock.now().stage)

    def start_stage(self, index: int) -> None:
        self.stage = index
        self.optimizer = Optimizer(self.job.network, self.job.config, self.clock.stages[index])

    def step(self, moment: Moment) -> StepResult:
        job = self.job
        draw = self.sampler.draw(moment)
        weights = {
            name: task.config.weight * self.weightings[name].weight(moment)
            for name, task in job.tasks.items()
        }
        seed_step(job.config.seed, moment.step, job.processes.rank)
        if not job.network.training:
            job.network.train()
        totals, tokens = dict.fromkeys(draw, torch.zeros((), device=job.network.device)), 0
        fix = f"Lower train.pass_tokens from {job.config.pass_tokens}, or raise train.freeze_layers."
        with memory_explained(fix):
            rows = {task: pick.rows for task, pick in draw.items()}
            for part in self.objective.passes(rows, moment.step, job.processes.share):
                loss = torch.stack(
                    [weights[t] * draw[t].share * value for t, value in part.losses.items()]
                ).sum()
                if loss.requires_grad:  # a cosine head on a frozen encoder has nothing to train
                    loss.backward()
                totals |= {task: totals[task] + value.detach() for task, value in part.losses.items()}
                tokens += part.tokens
            job.processes.add_gradients(list(self.optimizer.parameters.values()))
            norm = self.optimizer.step(moment.rate_factor)
        losses = dict(zip(draw, job.processes.add_up(torch.stack(list(totals.values()))), strict=True))
        for task, loss in losses.items():
            self.weightings[task].observe(loss)
        rate, examples = (
            self.optimizer.rate * moment.rate_factor,
            {task: len(own) for task, own in rows.items()},
        )
        return StepResult(losses, {task: weights[task] for task in draw}, norm, rate, examples, tokens)

    def state(self) -> dict[str, Any]:
        return {
            "step": self.clock.step,
            "seconds": self.clock.seconds,
            "stage": self.stage,
            "sampler": self.sampler.state(),
            "weightings": {task: weighting.state() for task, weighting in self.weightings.items()},
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.clock.step, self.clock.seconds = state["step"], state["seconds"]
        self.start_stage(state["stage"])
        self.sampler.restore(state["sampler"])
        for task, weighting in self.weightings.items():
            weighting.restore(state["weightings"][task], self.job.network.device)
