"""What a fit is given from outside: where to keep its state, and where to record its steps.

As they are here, nothing touches the disk. `run_folder.py` has the ones that do.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from minbert.finetune.learner import Learner
from minbert.finetune.monitor.journal import Record
from minbert.runtime.processes import ALONE, Processes


class BestModel:
    """Holds a run's best model. In memory there is no state to resume from."""

    seconds = 0.0  # spent on saving states

    def __init__(self, learner: Learner) -> None:
        self.learner, self.network = learner, learner.network
        self._best: dict[str, Tensor] = {}

    def is_due(self, step: int) -> bool:
        return False

    def save(self, state: dict[str, Any], optimizer: dict[str, Tensor] | None) -> None:
        pass

    def load(self) -> tuple[dict[str, Any], dict[str, Tensor]] | None:
        return None

    def save_best(self, step: int) -> None:
        self._best = {name: tensor.to("cpu", copy=True) for name, tensor in self.network.state_dict().items()}

    def load_best(self, step: int) -> None:
        self.network.load_state_dict(self._best)
        self.network.weights_changed(frozen_too=True)


class Callbacks:
    resumes = False

    def __init__(self, processes: Processes = ALONE) -> None:
        self.processes = processes
        self._steps: list[Record] = []

    def signal(self) -> int:
        """One that has been held back, and asks the loop to save and stop."""
        return 0

    def best_model(self, learner: Learner) -> BestModel:
        return BestModel(learner)

    @contextmanager
    def during_loop(self, step: int, recorded: int) -> Iterator[None]:
        """The loop goes on after `step`, when `record` had last given `recorded`."""
        yield

    def record(self, steps: list[Record], *, durably: bool = False) -> int:
        """Gives how much has been recorded in all."""
        self._steps += steps
        return len(self._steps)

    def steps(self) -> list[Record]:
        return self._steps
