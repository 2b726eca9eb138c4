"""The features of an encoder that does not change, each computed once."""

import time
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.data.groups import copies_of
from minbert.finetune.scoring import run_shared
from minbert.heads.name_tokens import NameTokens
from minbert.heads.ngrams import Window
from minbert.model.heads import vector_features, with_extras
from minbert.model.layers_head import compared
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.predict.batches import batches_of
from minbert.predict.predictor import WINDOW_ROWS
from minbert.runtime.console import progress_bar
from minbert.runtime.processes import Processes
from minbert.store.model import EMBEDDING, FEATURES
from minbert.tasks.kind import Outputs
from minbert.text.packing import Indices
from minbert.text.tokenizer import Texts

# Of one task. With the default encoder that is 170,000 vectors, and the pools of 110,000 texts.
MOST_VECTOR_BYTES, MOST_POOL_BYTES = 2**28, 1_200_000_000
ROWS_AT_A_TIME = 512  # between looks at the clock
_LARGEST_HALF = float(np.finfo(np.float16).max)


class KeptFeatures:
    def __init__(self, plan: Plan, network: Network, processes: Processes) -> None:
        self.plan, self.network, self.processes = plan, network, processes
        self._vectors: dict[Texts, Outputs] = {}
        self._pools: dict[Texts, NDArray[np.float16]] = {}
        self._windows: dict[Texts, list[Window]] = {}
        self._copies: dict[str, dict[Texts, int]] = {}
        self._name_tokens: dict[str, NameTokens] = {}

    def vectors(self, task: str, rows: Sequence[Texts]) -> Outputs:
        """[rows, inputs]: what a task's head makes of the sentence vectors and any extra columns."""
        spec, extras = self.plan.spec, self.plan.spec.extras(task)
        vectors = np.array([self._vectors[sequence] for sequence in self._encoded(task, rows)], np.float32)
        joined = vector_features(torch.from_numpy(vectors).view(-1, self._parts(task), spec.shape.hidden))
        if extras.width:
            joined = with_extras(joined, torch.from_numpy(extras.features(rows)), extras.factors)
        return joined.numpy()

    def keep_vectors(self, sequences: Sequence[Texts], vectors: Iterable[Outputs]) -> None:
        self._vectors = dict(zip(sequences, vectors, strict=True)) | self._vectors

    def pools(self, task: str, rows: Sequence[Texts]) -> Outputs:
        """[rows, pools_width]. These are large, so ask for a few thousand rows at a time."""
        pools = torch.from_numpy(np.array([self._pools[sequence] for sequence in self._encoded(task, rows)]))
        return compared(pools.float().view(len(rows), self._parts(task), -1)).numpy()

    def windows(self, task: str, rows: Sequence[Texts]) -> list[list[Window]]:
        """The token ids of each row, as the encoder reads them."""
        plan, parts = self.plan, self._parts(task)
        sequences = plan.spec.sequences(task, rows)
        new = [sequence for sequence in dict.fromkeys(sequences) if sequence not in self._windows]
        for start in range(0, len(new), WINDOW_ROWS):
            for batch in batches_of(plan.spec, plan.tokenizer, {EMBEDDING: new[start:][:WINDOW_ROWS]}, 2**14):
                ids = np.split(batch.tokens.ids.astype(np.int32), np.cumsum(batch.tokens.lengths)[:-1])
                read, shares = batch.read_by(EMBEDDING)
                for text, row in enumerate(batch.rows[EMBEDDING].tolist()):
                    self._windows[new[start + row]] = (
                        [Window(ids[read[text]], 1.0)]
                        if shares is None
                        else [Window(ids[read[i]], shares.item(text, i)) for i in shares[text].nonzero()[0]]
                    )
        return [
            [window for sequence in sequences[start : start + parts] for window in self._windows[sequence]]
            for start in range(0, len(sequences), parts)
        ]

    def name_tokens(self, task: str) -> NameTokens:
        if task not in self._name_tokens:
            names = [] if task in self.plan.spec.apart else self.plan.spec.kinds[task].names_in_words()
            ids = [self.plan.tokenizer.inner.encode(name, add_special_tokens=False).ids for name in names]
            table = self.network.encoder.embeddings.get_submodule("words").get_parameter("weight")
            self._name_tokens[task] = NameTokens.of(ids, table)
        return self._name_tokens[task]

    def copies(self, task: str, rows: Sequence[Texts]) -> Indices:
        """For some of a task's training rows, numbers from 0 that repeats and near-copies of a text share."""
        if task not in self._copies:
            train = self.plan.corpus.tasks[task].train
            self._copies[task] = dict(
                zip(train.texts, copies_of(train.texts, train.keys).tolist(), strict=True)
            )
        return np.unique([self._copies[task][row] for row in rows], return_inverse=True)[1]

    def affordable(self, task: str, rows: Examples, seconds: float | None) -> Indices:
        """All the rows, or a random part that fits the memory and the time."""
        plan, started = self.plan, time.perf_counter()
        extras, shape, parts = plan.spec.extras(task), plan.spec.shape, self._parts(task)
        inputs = shape.hidden * parts * (1 + extras.factors) + extras.width
        most = MOST_VECTOR_BYTES // (4 * max(inputs, plan.spec.width(task)))
        if self._reads_layers(task):
            most = min(most, MOST_POOL_BYTES // (2 * parts * shape.pools_width))
        order = np.random.default_rng(plan.settings.seed).permutation(len(rows))[:most]
        if seconds is None:
            return np.sort(order)
        done = 0
        while done < len(order):
            part = order[done : done + ROWS_AT_A_TIME].tolist()
            self._encoded(task, [rows.texts[i] for i in part])
            done += len(part)
            if self.processes.from_leader(lambda: time.perf_counter() - started > seconds):
                break
        return np.sort(order[:done])

    def _parts(self, task: str) -> int:
        return 2 if task in self.plan.spec.apart else 1

    def _reads_layers(self, task: str) -> bool:
        return task != EMBEDDING and self.plan.spec.tasks[task].head.traits.reads_layers

    def _encoded(self, task: str, rows: Sequence[Texts]) -> list[Texts]:
        """The sequences of these rows, once the features of each are kept."""
        plan, sequences = self.plan, self.plan.spec.sequences(task, rows)
        reader, kept = (FEATURES, self._pools) if self._reads_layers(task) else (EMBEDDING, self._vectors)
        if not (new := [sequence for sequence in dict.fromkeys(sequences) if sequence not in kept]):
            return sequences
        if reader == FEATURES and 2 * (len(kept) + len(new)) * plan.spec.shape.pools_width > MOST_POOL_BYTES:
            self._pools = {sequence: self._pools[sequence] for sequence in sequences if sequence in kept}
        with progress_bar("Encoding", len(new)) as advance:
            for part in (new[start : start + WINDOW_ROWS] for start in range(0, len(new), WINDOW_ROWS)):
                found = run_shared(plan, self.network, self.processes, {reader: part}, advance)[reader]
                vectors, pools = np.split(found, [plan.spec.shape.hidden], axis=1)
                self._vectors.update(zip(part, vectors.copy(), strict=True))
                if reader == FEATURES:
                    halves = torch.from_numpy(pools).clamp(-_LARGEST_HALF, _LARGEST_HALF).half().numpy()
                    self._pools.update(zip(part, halves, strict=True))
        return sequences
