"""Progress from 0 to 1, by steps or by seconds, and all that follows from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from minbert.config import Stage, TrainConfig
from minbert.config.schema import parse_seconds

# The share of the full rate, at a point of a stage after warm-up.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "linear": lambda done: 1 - done,
    "constant": lambda done: 1.0,
}


class Moment(NamedTuple):
    """Where a step lies. Its middle is taken, so that no step falls on a boundary."""

    step: int  # from 0
    progress: float  # 1 or more: the run is over
    epoch: float
    stage: int
    rate_factor: float


@dataclass
class Clock:
    config: TrainConfig
    steps_per_epoch: float
    step: int = 0
    seconds: float = 0.0

    @property
    def stages(self) -> list[Stage]:
        return self.config.stages or [Stage(epochs=1)]

    @property
    def total_steps(self) -> int | None:
        """None for a run that is given only a time."""
        if self.config.time or self.config.steps:
            return self.config.steps
        epochs = self.config.epochs or sum(stage.epochs for stage in self.stages)
        return max(1, round(epochs * self.steps_per_epoch))

    def now(self) -> Moment:
        progress = (self.step + 0.5) / self.total_steps if self.total_steps else 0.0
        if self.config.time:
            half_step = self.seconds / max(self.step, 1) / 2
            progress = max(progress, (self.seconds + half_step) / parse_seconds(self.config.time))
        # Stages share the budget by their epochs, so a shortened run has as many epochs, but smaller ones.
        epoch = within = min(progress, 1) * sum(stage.epochs for stage in self.stages)
        index = 0
        while index + 1 < len(self.stages) and within >= self.stages[index].epochs:
            within -= self.stages[index].epochs
            index += 1
        if not self.config.stages:
            epoch = max(epoch, (self.step + 0.5) / self.steps_per_epoch)
        stage, warmup = self.stages[index], self.config.warmup
        done = within / stage.epochs
        shape = (
            done / warmup
            if done < warmup
            else SCHEDULES[self.config.schedule]((done - warmup) / (1 - warmup))
        )
        return Moment(self.step, progress, epoch, index, stage.rate_factor * shape)
