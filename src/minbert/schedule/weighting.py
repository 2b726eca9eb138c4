"""How much one task's loss counts in the sum. Each task has an instance of its own.

A weight comes from earlier steps alone, so that a step can be split over passes and processes.
Losses stay tensors, since reading one would make the host wait for a GPU.
"""

from typing import Any

import torch
from torch import Tensor

from minbert.config.schema import WeightingConfig
from minbert.schedule.clock import Moment

SMALLEST_LOSS = 1e-4  # a task that has been learned by heart gets a large weight, but not an endless one


class Fixed:
    def __init__(self, config: WeightingConfig) -> None:
        self.config = config

    def weight(self, moment: Moment) -> Tensor | float:
        """Asked before every step, whether or not the task is in it."""
        return 1.0

    def observe(self, loss: Tensor) -> None:
        pass

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any], device: torch.device) -> None:
        pass


class InverseMax(Fixed):
    """1 / the largest batch loss so far: the paper's first try."""

    largest: Tensor | None = None

    def weight(self, moment: Moment) -> Tensor | float:
        return 1.0 if self.largest is None else 1 / self.largest.clamp(min=SMALLEST_LOSS)

    def observe(self, loss: Tensor) -> None:
        self.largest = loss if self.largest is None else torch.maximum(self.largest, loss)

    def state(self) -> dict[str, Any]:
        return {"largest": _number(self.largest)}

    def restore(self, state: dict[str, Any], device: torch.device) -> None:
        self.largest = _tensor(state["largest"], device)


class InverseRecent(InverseMax):
    """Every `period` epochs or steps, 1 / the mean loss of the last `window`: the paper's final method."""

    def __init__(self, config: WeightingConfig) -> None:
        super().__init__(config)
        self.unit = 0
        self.total: Tensor | None = None  # of the losses in this unit
        self.count = 0
        self.recent: list[Tensor] = []  # the mean loss of each past unit
        self.renewed: Tensor | None = None

    def weight(self, moment: Moment) -> Tensor | float:
        unit = int(moment.epoch) if self.config.unit == "epochs" else moment.step
        if unit > self.unit:
            if self.total is not None:
                self.recent = [*self.recent, self.total / self.count][-self.config.window :]
            if self.recent and unit // self.config.period > self.unit // self.config.period:
                self.renewed = 1 / torch.stack(self.recent).mean().clamp(min=SMALLEST_LOSS)
            self.unit, self.total, self.count = unit, None, 0
        return super().weight(moment) if self.renewed is None else self.renewed

    def observe(self, loss: Tensor) -> None:
        super().observe(loss)
        self.total = loss if self.total is None else self.total + loss
        self.count += 1

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "unit": self.unit,
            "total": _number(self.total),
            "count": self.count,
            "recent": [loss.item() for loss in self.recent],
            "renewed": _number(self.renewed),
        }

    def restore(self, state: dict[str, Any], device: torch.device) -> None:
        super().restore(state, device)
        self.unit, self.count = state["unit"], state["count"]
        self.total, self.renewed = _tensor(state["total"], device), _tensor(state["renewed"], device)
        self.recent = [torch.tensor(loss, device=device) for loss in state["recent"]]


def _number(value: Tensor | None) -> float | None:
    return None if value is None else value.item()


def _tensor(value: float | None, device: torch.device) -> Tensor | None:
    return None if value is None else torch.tensor(value, device=device)


WEIGHTINGS: dict[str, type[Fixed]] = {
    "fixed": Fixed,
    "inverse_max": InverseMax,
    "inverse_recent": InverseRecent,
}
