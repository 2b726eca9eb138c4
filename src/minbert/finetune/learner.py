"""One training step, and the state that the next one depends on."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from minbert.finetune.gradients import Objective, seed_step
from minbert.finetune.optimizer import Optimizer
from minbert.finetune.targets import make_targets
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.runtime.hardware import memory_explained
from minbert.runtime.processes import ALONE, Processes
from minbert.schedule.clock import Clock, Moment
from minbert.schedule.samplers import make_sampler
from minbert.schedule.weighting import WEIGHTINGS


class StepResult(NamedTuple):
    """Its tensors may still be in the making on a GPU."""

    losses: dict[str, Tensor]
    weights: dict[str, Tensor | float]
    gradient_norm: Tensor
    rate: float
    examples: dict[str, int]
    tokens: int  # in this process


class Learner:
    def __init__(self, plan: Plan, network: Network, processes: Processes = ALONE) -> None:
        self.plan, self.settings, self.network, self.processes = plan, plan.settings, network, processes
        self.targets = make_targets(plan, processes)
        self.objective = Objective(plan, network, self.targets)
        self.sampler = make_sampler(self.settings, plan.tasks)
        self.clock = Clock(self.settings, self.sampler.steps_per_epoch)
        weighting = self.settings.weighting
        self.weightings = {task: WEIGHTINGS[weighting.type](weighting) for task in plan.tasks}
        self.start_stage(self.clock.now().stage)

    def start_stage(self, index: int) -> None:
        self.stage = index
        self.optimizer = Optimizer(self.network, self.settings, self.clock.stages[index])

    def step(self, moment: Moment) -> StepResult:
        draw = self.sampler.draw(moment)
        weights = {
            name: task.config.weight * self.weightings[name].weight(moment)
            for name, task in self.objective.tasks.items()
        }
        seed_step(self.settings.seed, moment.step, self.processes.rank, self.network.device)
        if not self.network.training:
            self.network.train()
        totals, tokens = dict.fromkeys(draw, torch.zeros((), device=self.network.device)), 0
        fix = f"Lower train.pass_tokens from {self.settings.pass_tokens}, or raise train.freeze_layers."
        with memory_explained(fix):
            rows = {task: pick.rows for task, pick in draw.items()}
            for part in self.objective.passes(rows, moment.step, self.processes.share):
                loss = torch.stack(
                    [weights[t] * draw[t].share * value for t, value in part.losses.items()]
                ).sum()
                if loss.requires_grad:  # a cosine head on a frozen encoder has nothing to train
                    loss.backward()
                totals |= {task: totals[task] + value.detach() for task, value in part.losses.items()}
                tokens += part.tokens
            self.processes.add_gradients(list(self.optimizer.parameters.values()))
            norm = self.optimizer.step(moment.rate_factor)
        losses = dict(zip(draw, self.processes.add_up(torch.stack(list(totals.values()))), strict=True))
        for task, loss in losses.items():
            self.weightings[task].observe(loss)
        rate = self.optimizer.rate * moment.rate_factor
        examples = {task: len(picked) for task, picked in rows.items()}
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
            weighting.restore(state["weightings"][task], self.network.device)
