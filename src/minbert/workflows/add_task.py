"""`add-task`: train heads and branches on a frozen trunk, and save them together with the old tasks."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from minbert.config import Config
from minbert.config.files import read_draft
from minbert.config.schema import Branch
from minbert.errors import MinbertError, quoted
from minbert.inference.evaluation import overall
from minbert.model.folder import load_network
from minbert.runtime.console import say
from minbert.runtime.hardware import Hardware
from minbert.spec.model import ModelSpec
from minbert.spec.stored import EARLIER_CONFIG, SUMMARY_FILE, read_spec, stored_configs
from minbert.training.job import Job
from minbert.training.plan import Plan
from minbert.workflows.configs import ConfigSource, data_folder
from minbert.workflows.procedure import Procedure, Trained, model_digest, require_apart
from minbert.workflows.train import train


def add_task(
    model: Path,
    source: ConfigSource,
    out: Path,
    data: Path | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    resume: bool = False,
) -> bool:
    spec = read_spec(model)
    if spec.export:
        raise MinbertError(f"{model} is an export, which cannot grow. Give the model that it was made from.")
    require_apart(model, out)
    draft = read_draft(source).updated(changes or {})
    config = draft.validate(data_folder(draft, data))
    _refuse_conflicts(model, spec, config)
    return train(_on_frozen_trunk(model, spec, config), out, Growth(model, spec), resume=resume)


def _refuse_conflicts(model: Path, spec: ModelSpec, config: Config) -> None:
    if taken := [name for name in config.trained_tasks if name in spec.tasks]:
        raise MinbertError(f"{model} already has a task {quoted(taken)}. Give the new one another name.")
    names_another = "encoder" in config.model_fields_set and config.encoder != str(model.resolve())
    fixed = {
        "encoder": (config.encoder if names_another else None, spec.encoder),
        "encoder_revision": (config.encoder_revision, spec.encoder_revision),
        "encoder_layers": (config.encoder_layers, spec.shape.layers),
        "train.max_length": (config.train.max_length, spec.max_length),
    }
    for key, (asked, own) in fixed.items():
        if asked not in (None, own):
            raise MinbertError(
                f"The config has {key} = {json.dumps(asked)}, but {model} has {json.dumps(own)}, which an "
                "added task shares. Remove the key, or train a model of its own with: minbert train"
            )


def _on_frozen_trunk(model: Path, spec: ModelSpec, config: Config) -> Config:
    if config.train.freeze_layers not in (None, spec.shape.layers) or not config.train.freeze_embeddings:
        say("The whole trunk stays frozen, whatever freeze_layers and freeze_embeddings say.")
    tasks = {}
    for name, task in config.tasks.items():
        branch = task.branch or Branch()
        if "layers" not in branch.model_fields_set:
            branch = branch.model_copy(update={"layers": min(branch.layers, spec.shape.layers)})
        tasks[name] = task.model_copy(update={"branch": branch})
    frozen = config.with_train(
        freeze_layers=spec.shape.layers, freeze_embeddings=True, max_length=spec.max_length
    )
    return frozen.model_copy(update={"encoder": str(model.resolve()), "tasks": tasks})


class Growth(Procedure):
    def __init__(self, model: Path, spec: ModelSpec) -> None:
        self.model, self.spec = model, spec

    def plan(self, config: Config, hardware: Hardware) -> Plan:
        self.old = load_network(self.model, self.spec)  # damage shows before training
        plan = super().plan(config, hardware)
        return replace(plan, spec=plan.spec.model_copy(update={"precision": self.spec.precision}))

    def digests(self, plan: Plan) -> dict[str, str]:
        return super().digests(plan) | model_digest(self.model, self.spec)

    def completed(self, trained: Trained, job: Job) -> Trained:
        spec = self.spec.model_copy(update={"tasks": self.spec.tasks | trained.spec.tasks})
        parts = {
            "encoder": self.old.encoder,
            "heads": self.old.heads + job.network.heads,
            "branches": self.old.branches + job.network.branches,
        }
        configs = {
            EARLIER_CONFIG.format(number): path.read_text(encoding="utf-8")
            for number, path in enumerate(stored_configs(self.model), 1)
        }
        return Trained(spec, nn.ModuleDict(parts).state_dict(), self._summary(spec, trained.summary), configs)

    def _summary(self, spec: ModelSpec, new: dict[str, Any]) -> dict[str, Any]:
        """The old tasks answer as they did, so their recorded scores hold."""
        summary = new | {"added_to": list(self.spec.tasks)}
        try:
            old = json.loads((self.model / SUMMARY_FILE).read_bytes())
            for split in (split for split in ("dev", "test") if split in old):
                tasks = old[split]["tasks"] | new.get(split, {}).get("tasks", {})
                summary[split] = {"overall": overall(spec, tasks), "tasks": tasks}
            summary["audit"] = new["audit"] | {"tasks": old["audit"]["tasks"] | new["audit"]["tasks"]}
        except (OSError, ValueError, KeyError, TypeError):
            say(f"{self.model} has no readable {SUMMARY_FILE}, so the old tasks' scores are not repeated.")
        return summary
