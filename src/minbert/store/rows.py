"""`rows.safetensors`: which rows a model learned from and was scored on. It holds hashes, and no text."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from minbert.data.repeats import NO_KEYS, Keys
from minbert.runtime import atomic
from minbert.store.model import ModelSpec
from minbert.store.stored import ROWS_FILE, require_whole
from minbert.tasks.kind import Outputs
from minbert.tasks.spans import flattened, unflattened


@dataclass(frozen=True)
class TaskRows:
    trained: Keys
    scored: Keys
    # For a cross-validated task: each scored row's output, from the fold that did not train on it.
    out_of_fold: Outputs | None = None
    folds: NDArray[np.int64] | None = None  # and that fold, which an update keeps the row in

    def out_of_fold_for(self, keys: Keys) -> Outputs | None:
        """None unless every one of these rows has one. Repeats of a row take its outputs in turn."""
        if self.out_of_fold is None or not np.isin(keys, self.scored).all():
            return None
        places: dict[int, list[int]] = defaultdict(list)
        for place, key in enumerate(self.scored.tolist()):
            places[key].append(place)
        chosen = [places[key].pop(0) if len(places[key]) > 1 else places[key][0] for key in keys.tolist()]
        return self.out_of_fold[chosen]


@dataclass(frozen=True)
class RowRecord:
    tasks: dict[str, TaskRows]
    # What the encoder was fine-tuned on, for any task, in this run or one that it descends from.
    encoder: Keys = field(default_factory=lambda: NO_KEYS)
    digests: dict[str, str] = field(default_factory=dict)  # of the run's inputs

    def trained_on(self, task: str, keys: Keys) -> NDArray[np.bool_]:
        by_head = self.tasks[task].trained if task in self.tasks else NO_KEYS
        return np.isin(keys, np.concatenate([by_head, self.encoder]))

    @property
    def all_trained(self) -> Keys:
        return np.unique(np.concatenate([self.encoder, *(task.trained for task in self.tasks.values())]))

    def write(self, folder: Path) -> None:
        arrays = {"encoder": self.encoder}
        for number, task in enumerate(self.tasks.values()):
            parts = {part: array for part, array in vars(task).items() if array is not None}
            if task.out_of_fold is not None and task.out_of_fold.dtype == object:
                parts["spans"] = flattened(parts.pop("out_of_fold"))
            arrays |= {f"{number}.{part}": array for part, array in parts.items()}
        about = json.dumps({"tasks": list(self.tasks), "digests": self.digests})
        with atomic.replacing(folder / ROWS_FILE) as scratch:
            save_file(
                {key: np.ascontiguousarray(array) for key, array in arrays.items()}, scratch, {"about": about}
            )

    @classmethod
    def read(cls, folder: Path, spec: ModelSpec) -> Self | None:
        """None for a model of format 1, or one that was copied without this file."""
        if ROWS_FILE not in spec.checksums or not (folder / ROWS_FILE).exists():
            return None
        require_whole(folder, spec, [ROWS_FILE])
        with safe_open(folder / ROWS_FILE, "np") as file:
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
            about = json.loads(file.metadata()["about"])
        for number in [key.removesuffix(".spans") for key in arrays if key.endswith(".spans")]:
            rows = len(arrays[f"{number}.scored"])
            arrays[f"{number}.out_of_fold"] = unflattened(arrays[f"{number}.spans"], rows)
        tasks = {
            name: TaskRows(
                arrays[f"{i}.trained"],
                arrays[f"{i}.scored"],
                arrays.get(f"{i}.out_of_fold"),
                arrays.get(f"{i}.folds"),
            )
            for i, name in enumerate(about["tasks"])
        }
        return cls(tasks, arrays["encoder"], about["digests"])
