"""`add-task`: train heads and branches on a frozen trunk, and join them to the old tasks."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from torch import Tensor

from minbert.config import Config
from minbert.config.schema import Branch
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.evaluate.scores import overall
from minbert.finetune.state.sameness import model_digest
from minbert.fit.fit import Trained
from minbert.model.folder import load_network
from minbert.plan.plan import Plan, make_plan
from minbert.runtime.console import say
from minbert.store.model import ModelSpec
from minbert.store.stored import SUMMARY_FILE, config_for_elsewhere, read_spec, read_summary, stored_configs
from minbert.workflows.train import Run


def growth(model: Path, config: Config) -> Run:
    spec = read_spec(model)
    if spec.export:
        raise MinbertError(f"{model} is an export, which cannot grow. Give the model that it was made from.")
    if not spec.shape.layers:
        raise MinbertError(
            f"{model} has no layers, and its vectors suit only the tasks that it has. Add the task to its "
            "teacher, and distil that again."
        )
    _refuse_conflicts(model, spec, config)
    old_weights = load_network(model, spec).state_dict()  # damage shows before training

    def plan(config: Config) -> Plan:
        made = make_plan(config)
        margin = spec.window_margin if spec.in_windows() or spec.tagging else made.spec.window_margin
        grown = made.spec.model_copy(update={"window_margin": margin})
        return replace(made, spec=grown, other_inputs=model_digest(model, spec))

    return Run(_on_frozen_trunk(model, spec, config), plan, partial(_grown, model, spec, old_weights))


def _refuse_conflicts(model: Path, spec: ModelSpec, config: Config) -> None:
    if taken := [name for name in config.trained_tasks if name in spec.tasks]:
        raise MinbertError(f"{model} already has a task {quoted(taken)}. Give the new one another name.")
    names_another = "encoder" in config.model_fields_set and config.encoder != str(model.resolve())
    fixed = {
        "encoder": (config.encoder if names_another else None, spec.encoder),
        "encoder_revision": (config.encoder_revision, spec.encoder_revision),
        "encoder_layers": (config.encoder_layers, spec.shape.layers),
        "train.max_length": (config.train.max_length, spec.max_length),
        "train.long_texts": ("windows" if config.train.long_texts == "windows" else None, spec.long_texts),
    }
    for key, (asked, shared) in fixed.items():
        if asked not in (None, shared):
            raise MinbertError(
                f"The config has {key} = {json.dumps(asked)}, but {model} has {json.dumps(shared)}, which an "
                "added task shares. Remove the key, or train a model of its own with: minbert train"
            )


def _on_frozen_trunk(model: Path, spec: ModelSpec, config: Config) -> Config:
    """A task gets a branch, unless it is to have a head alone."""
    train, layers = config.train, spec.shape.layers
    if train.freeze_layers not in (None, layers) or not train.freeze_embeddings:
        say("The whole trunk stays frozen, whatever freeze_layers and freeze_embeddings say.")
    frozen = config.with_train(
        freeze_layers=layers,
        freeze_embeddings=True,
        max_length=spec.max_length,
        # Where no task finds spans yet, "auto" changes nothing for the old ones.
        long_texts=spec.long_texts if spec.in_windows() or spec.tagging else train.long_texts,
        strip=spec.strip,
    )
    if train.tune != "heads":
        branches = {
            n: {"branch": _branch(task.branch, layers)} for n, task in config.tasks.items() if task.train
        }
        frozen = frozen.with_tasks(branches).with_train(tune="encoder", folds=train.folds or 1)
    return frozen.model_copy(update={"encoder": str(model.resolve())})


def _branch(asked: Branch | None, layers: int) -> Branch:
    branch = asked or Branch()
    if "layers" in branch.model_fields_set:
        return branch
    return branch.model_copy(update={"layers": min(branch.layers, layers)})


def _grown(model: Path, old: ModelSpec, old_weights: dict[str, Tensor], new: Trained, _: Plan) -> Trained:
    reading = new.spec.model_dump(include={"long_texts", "window_margin"})
    spec = old.model_copy(update={"tasks": old.tasks | new.spec.tasks, **reading})
    weights = dict(old_weights)
    for key, tensor in new.weights.items():
        part, number, rest = key.split(".", 2)
        if part != "encoder":  # heads and branches are numbered by task
            weights[f"{part}.{len(old.tasks) + int(number)}.{rest}"] = tensor
    return replace(
        new,
        spec=spec,
        weights=weights,
        rows=replace(new.rows, tasks=ModelRows.of(model).record.tasks | new.rows.tasks),
        summary=_summary(model, spec, new.summary | {"added_to": list(old.tasks)}),
        configs=[*map(config_for_elsewhere, stored_configs(model)), *new.configs],
    )


def _summary(model: Path, spec: ModelSpec, new: dict[str, Any]) -> dict[str, Any]:
    """The old tasks answer as they did, so their recorded scores hold."""
    summary = dict(new)
    try:
        old = read_summary(model)
        for split in (split for split in ("dev", "test") if split in old):
            tasks = old[split]["tasks"] | new.get(split, {}).get("tasks", {})
            summary[split] = {"overall": overall(spec, tasks), "tasks": tasks}
        summary["audit"] = new["audit"] | {"tasks": old["audit"]["tasks"] | new["audit"]["tasks"]}
        summary |= {key: old.get(key, {}) | new.get(key, {}) for key in ("tfidf", "tfidf_metrics")}
        if "review" in old:
            summary["review"] = old["review"] | new.get("review", {})
    except (OSError, ValueError, KeyError, TypeError):
        say(f"{model} has no readable {SUMMARY_FILE}, so the old tasks' scores are not repeated.")
    return summary
