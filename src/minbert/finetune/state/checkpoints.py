"""What a run saves on its way: its latest state, and the best model so far.

The best model stays on disk, since a copy in memory would be a sixth of a run's peak. A state names the best
model of its time, and that file is kept until a newer state has replaced it.
"""

import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from minbert.finetune.callbacks import BestModel
from minbert.finetune.learner import Learner
from minbert.finetune.state.tensor_file import damaged, read_tensors, write_tensors
from minbert.runtime import atomic

CHECKPOINT_FOLDER = "checkpoint"
STATE_FILE = "state.safetensors"
SAVED_FILE = "saved"  # empty: it tells a lost state from one that was never written
SHARE_OF_A_RUN = 0.02
FEWEST_SECONDS_APART = 60
BYTES_A_SECOND = 200e6  # assumed until a save has been timed


class Checkpoints(BestModel):
    def __init__(self, folder: Path, learner: Learner) -> None:
        super().__init__(learner)
        self.folder, self.processes = folder / CHECKPOINT_FOLDER, learner.processes
        self._cost = 12 * sum(p.numel() for p in self.network.parameters()) / BYTES_A_SECOND
        self._last_saved = time.monotonic()
        self._needed_best: int | None = None

    def is_due(self, step: int) -> bool:
        if every := self.learner.settings.checkpoint_every:
            return step % every == 0
        return time.monotonic() - self._last_saved > max(FEWEST_SECONDS_APART, self._cost / SHARE_OF_A_RUN)

    def save(self, state: dict[str, Any], optimizer: dict[str, Tensor] | None) -> None:
        """Without `optimizer` training is over, and the best model is all that is left to keep."""
        tensors = (
            {}
            if optimizer is None
            else self.network.state_dict() | self.learner.targets.tensors() | optimizer
        )
        started = time.monotonic()
        self.processes.from_leader(lambda: self._write_state(tensors, state))
        self._last_saved = time.monotonic()
        self._cost = self._last_saved - started
        self.seconds += self._cost
        self._needed_best = state["selection"]["best_step"]
        self._drop_unneeded(self._needed_best)

    def _write_state(self, tensors: dict[str, Tensor], state: dict[str, Any]) -> None:
        write_tensors(self.folder / STATE_FILE, tensors, state)
        if not (self.folder / SAVED_FILE).exists():
            atomic.write_text(self.folder / SAVED_FILE, "")

    def load(self) -> tuple[dict[str, Any], dict[str, Tensor]] | None:
        """Restore the network. Gives the state and the optimizer's tensors, if there is a checkpoint."""
        if not self.processes.from_leader((self.folder / STATE_FILE).exists):
            return None
        tensors, state = self._read(self.folder / STATE_FILE)
        self._needed_best = state["selection"]["best_step"]
        if self._needed_best is not None:  # damage is better found now than after hours of training
            self.processes.from_leader(lambda: read_tensors(self._best_path(self._needed_best))[1])
        if tensors:
            self._assign({name: tensors.pop(name) for name in self.network.state_dict() if name in tensors})
            self.learner.targets.restore(tensors)
        return state, tensors

    def save_best(self, step: int) -> None:
        self.processes.from_leader(lambda: write_tensors(self._best_path(step), self.network.state_dict()))
        self._drop_unneeded(step)

    def load_best(self, step: int) -> None:
        self._assign(self._read(self._best_path(step))[0])

    def _best_path(self, step: int | None) -> Path:
        return self.folder / f"best-{step}.safetensors"

    def _drop_unneeded(self, best: int | None) -> None:
        if self.processes.leads:
            for path in set(self.folder.glob("best-*")) - {
                self._best_path(best),
                self._best_path(self._needed_best),
            }:
                path.unlink()

    def _assign(self, weights: dict[str, Tensor]) -> None:
        try:
            self.network.load_state_dict(weights)
        except RuntimeError as error:
            raise damaged(self.folder, "its weights do not fit this encoder") from error
        self.network.weights_changed(frozen_too=True)

    def _read(self, path: Path) -> tuple[dict[str, Tensor], Any]:
        tensors: dict[str, Tensor] = {}

        def read() -> tuple[dict[str, torch.Size], Any]:
            found, state = read_tensors(path)
            tensors.update(found)
            return {name: tensor.shape for name, tensor in found.items()}, state

        shapes, state = self.processes.from_leader(read)
        tensors = tensors or {name: torch.empty(shape) for name, shape in shapes.items()}
        self.processes.copy_from_leader(tensors.values())
        return tensors, state
