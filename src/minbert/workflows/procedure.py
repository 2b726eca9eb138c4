"""The parts of a run that `add-task` and `distill` do in their own way. All three share the rest."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from minbert.config import Config
from minbert.errors import MinbertError
from minbert.runtime.hardware import Hardware
from minbert.spec.model import ModelSpec
from minbert.spec.stored import GRAPH_FILE, WEIGHTS_FILE
from minbert.training.job import Job
from minbert.training.plan import Plan, make_plan
from minbert.training.processes import Processes
from minbert.training.run_folder import data_digests, digest_of


class Trained(NamedTuple):
    """What goes into the model's folder."""

    spec: ModelSpec
    weights: Mapping[str, Tensor]
    summary: dict[str, Any]
    more_files: Mapping[str, str] = {}


class Procedure:
    """As `train` does it."""

    def plan(self, config: Config, hardware: Hardware) -> Plan:
        return make_plan(config, hardware)

    def digests(self, plan: Plan) -> dict[str, str]:
        """Of all that a resumed run must find unchanged, besides its config."""
        return data_digests(plan.corpus.tasks) | {
            "the encoder's vocabulary": digest_of(plan.tokenizer.inner.get_vocab())
        }

    def job(self, plan: Plan, processes: Processes) -> Job:
        return plan.job(processes)

    def completed(self, trained: Trained, job: Job) -> Trained:
        return trained


def model_digest(folder: Path, spec: ModelSpec) -> dict[str, str]:
    path = folder / (GRAPH_FILE if spec.export else WEIGHTS_FILE)
    try:
        with path.open("rb") as file:
            return {"the model that it starts from": hashlib.file_digest(file, "sha256").hexdigest()}
    except OSError as error:
        raise MinbertError(f"Cannot read {path}: {error.strerror}. Copy the model folder again.") from error


def require_apart(model: Path, out: Path) -> None:
    if out.resolve().is_relative_to(model.resolve()):
        raise MinbertError(f"{model} stays as it is, so --out must be a folder outside it.")
