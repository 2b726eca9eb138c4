"""`metrics.jsonl`, a line a step, and the same figures for TensorBoard."""

import json
import math
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from minbert.errors import MinbertError, import_extra
from minbert.runtime.atomic import cannot_write
from minbert.store.stored import METRICS_FILE

TENSORBOARD_FOLDER = "tensorboard"
Record = dict[str, Any]


def tensorboard_writer() -> Any:
    import_extra("tensorboard", "tensorboard")
    return import_extra("torch.utils.tensorboard", "tensorboard").SummaryWriter


def settle(records: list[Record]) -> list[Record]:
    """Turn their tensors into numbers, with one wait for the device, and stop at a loss that is not one."""
    holders = [part for record in records for part in (record, record["loss"], record["weight"])]
    places = [(part, key) for part in holders for key, value in part.items() if isinstance(value, Tensor)]
    values = torch.stack([part[key] for part, key in places]).tolist() if places else []
    for (part, key), value in zip(places, values, strict=True):
        part[key] = value
    for record in records:
        figures = {f"loss of {task}": loss for task, loss in record["loss"].items()}
        for name, value in (figures | {"gradient": record["gradient_norm"]}).items():
            if not math.isfinite(value):
                raise diverged(f"The {name}", record["step"])
    return records


def diverged(what: str, step: int) -> MinbertError:
    return MinbertError(
        f"{what} turned NaN or infinite at step {step}, so training stopped. Lower train.learning_rate, and "
        "check that no task has huge labels with standardize = false."
    )


def read_steps(folder: Path) -> list[Record]:
    path = folder / METRICS_FILE
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.is_file() else []


class Journal:
    def __init__(self, folder: Path, *, size: int, step: int, tensorboard: bool) -> None:
        """Go on from a checkpoint at `step`, when the file was `size` bytes. Later lines are dropped."""
        self.path = folder / METRICS_FILE
        try:
            with self.path.open("ab") as file:
                file.truncate(min(size, file.tell()))
        except OSError as error:
            raise cannot_write(self.path, error) from error
        self.board = (
            tensorboard_writer()(folder / TENSORBOARD_FOLDER, purge_step=step + 1) if tensorboard else None
        )

    def write(self, records: list[Record], *, durably: bool = False) -> int:
        """Gives the file's new size."""
        try:
            with self.path.open("ab") as file:
                file.writelines(json.dumps(record).encode() + b"\n" for record in records)
                file.flush()
                if durably:
                    os.fsync(file.fileno())
                size = file.tell()
        except OSError as error:
            raise cannot_write(self.path, error) from error
        for record in records if self.board else ():
            for name, value in _scalars(record).items():
                self.board.add_scalar(name, value, record["step"])  # type: ignore[union-attr]
        return size

    def close(self) -> None:
        if self.board:
            self.board.close()


def _scalars(record: Record) -> dict[str, float]:
    scalars = {name: record[name] for name in ("learning_rate", "gradient_norm", "tokens_per_second")}
    for group in ("loss", "weight", "gradient_cosine"):
        scalars |= {f"{group}/{name}": value for name, value in record.get(group, {}).items()}
    if dev := record.get("dev"):
        scalars["dev/overall"] = dev["overall"]
        scalars |= {f"dev/{name}/{task['metric']}": task["score"] for name, task in dev["tasks"].items()}
    return scalars
