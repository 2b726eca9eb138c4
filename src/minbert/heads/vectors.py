"""The vectors of an encoder that does not change, each computed once."""

import time
from collections.abc import Sequence

import numpy as np
import torch

from minbert.data.examples import Examples
from minbert.finetune.scoring import run_shared
from minbert.model.heads import vector_features, with_extras
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.runtime.console import progress_bar
from minbert.runtime.processes import Processes
from minbert.store.model import EMBEDDING
from minbert.tasks.kind import Outputs
from minbert.text.packing import Indices
from minbert.text.tokenizer import Texts

MOST_BYTES = 2**28  # of all tasks' vectors: 170,000 texts of the default encoder
ROWS_AT_A_TIME = 512  # between looks at the clock


class KeptVectors:
    def __init__(self, plan: Plan, network: Network, processes: Processes) -> None:
        self.plan, self.network, self.processes = plan, network, processes
        self._kept: dict[Texts, Outputs] = {}

    def features(self, task: str, rows: Sequence[Texts]) -> Outputs:
        """[rows, inputs]: what this task's head scores."""
        spec, extras = self.plan.spec, self.plan.spec.extras(task)
        sequences = spec.sequences(task, rows)
        self._encode(sequences)
        vectors = torch.from_numpy(np.array([self._kept[sequence] for sequence in sequences], np.float32))
        joined = vector_features(vectors.view(-1, 2 if task in spec.apart else 1, spec.shape.hidden))
        if extras.width:
            joined = with_extras(joined, torch.from_numpy(extras.features(rows)), extras.factors)
        return joined.numpy()

    def affordable(self, task: str, rows: Examples, seconds: float | None) -> Indices:
        """All the rows, or a random part that fits this task's share of the memory, and the time."""
        plan, started = self.plan, time.perf_counter()
        extras = plan.spec.extras(task)
        inputs = plan.spec.shape.hidden * len(rows.texts[0]) * (1 + extras.factors) + extras.width
        values_a_row = max(inputs, plan.spec.width(task))
        most = MOST_BYTES // (4 * values_a_row * len(plan.fitted))
        order = np.random.default_rng(plan.settings.seed).permutation(len(rows))[:most]
        if seconds is None:
            return np.sort(order)
        done = 0
        while done < len(order):
            part = order[done : done + ROWS_AT_A_TIME].tolist()
            self._encode(plan.spec.sequences(task, [rows.texts[i] for i in part]))
            done += len(part)
            if self.processes.from_leader(lambda: time.perf_counter() - started > seconds):
                break
        return np.sort(order[:done])

    def _encode(self, sequences: Sequence[Texts]) -> None:
        if new := [sequence for sequence in dict.fromkeys(sequences) if sequence not in self._kept]:
            with progress_bar("Encoding", len(new)) as advance:
                found = run_shared(self.plan, self.network, self.processes, {EMBEDDING: new}, advance)
            self._kept.update(zip(new, found[EMBEDDING], strict=True))
