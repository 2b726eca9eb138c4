"""The settings of an update: the old run's, less those that followed from its rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from minbert.config import Config, TaskConfig
from minbert.config.files import read_draft
from minbert.config.schema import CONTEXT_KEYS, LENGTH_KEYS, TrainConfig
from minbert.corpus.corpus import FEW_ROWS, FOLDS, Splits
from minbert.evaluate.model_rows import ModelRows
from minbert.runtime.console import say
from minbert.store.stored import read_summary
from minbert.workflows.update.task import UpdatedTask

Tree = dict[str, Any]


def new_config(
    known: ModelRows, configs: Sequence[Config], tasks: Mapping[str, UpdatedTask], changes: Mapping[str, Any]
) -> Config:
    """`configs` made the old model, and `changes` are the user's."""
    task_configs = {name: task.config for name, task in tasks.items()}
    if len(configs) > 1:
        say("This model has added tasks. The new one learns all its tasks together, without branches.")
        task_configs = {name: task.model_copy(update={"branch": None}) for name, task in task_configs.items()}
    train = _train(known, configs, [len(task.splits.train) for task in tasks.values()])
    if any(key.removeprefix("train.") in LENGTH_KEYS for key in changes):
        train["tune"] = "encoder"
    config = configs[0]
    if "encoder" in changes:
        config = config.model_copy(update={"encoder_revision": None, "encoder_layers": None})
        train |= dict.fromkeys(("learning_rate", "freeze_layers", "max_length"))
    if train["tune"] == "heads" and config.train.tune == "auto" and "train.tune" not in changes:
        say("As for the old model, only the heads are fitted. --set train.tune=auto tries fine-tuning too.")
    config = config.model_copy(update={"tasks": task_configs, "train": TrainConfig.model_validate(train)})
    return _changed(config, changes) if changes else config


def with_context_columns(task: TaskConfig, name: str, changes: Mapping[str, Any]) -> TaskConfig:
    """A newly set `group` or `date` must be read with the rows, or the kept tables would lack it."""
    settings = ((key, f"tasks.{which}.{key}") for key in CONTEXT_KEYS for which in ("*", name))
    return task.model_copy(update={key: changes[path] for key, path in settings if path in changes})


def _changed(config: Config, changes: Mapping[str, Any]) -> Config:
    """Checking a config makes its paths absolute, but the kept tables must move with their folder."""
    tree = config.model_dump(exclude_none=True)
    checked = read_draft(tree).updated(changes).validate()
    unchanged = {
        name: {split: getattr(task, split) for split in Splits._fields if not _sets(changes, name, split)}
        for name, task in config.tasks.items()
    }
    return checked.with_tasks(unchanged)


def _sets(changes: Mapping[str, Any], task: str, split: str) -> bool:
    return f"tasks.{task}.{split}" in changes or f"tasks.*.{split}" in changes


def _train(known: ModelRows, configs: Sequence[Config], sizes: Sequence[int]) -> Tree:
    """A stored config has every default filled in. Those that followed from the old rows are taken out."""
    old = configs[0].train
    train = old.model_dump(exclude={"only", "pass_tokens"}, exclude_none=True)
    train |= {"split": "content", "split_seed": old.seed_of_splits}
    trained = sum(len(task.trained) for task in known.record.tasks.values())
    if old.tune == "heads":
        train.pop("freeze_layers", None)
    if known.stored and not trained:  # with no rows, these were settled for no use
        train |= dict.fromkeys(("learning_rate", "batch_size"))
    if _had_heads_alone(known, configs):
        train |= {"tune": "heads", "steps": None}
    elif old.tune == "auto" or (old.tune == "heads" and len(configs) > 1):
        train |= {"tune": "auto", "steps": None}
    elif old.steps and trained:  # as many passes over the rows as before
        train["steps"] = max(round(old.steps * sum(sizes) / trained), old.steps)
    has_outgrown_folds = old.folds == FOLDS and max(sizes) > FEW_ROWS
    if has_outgrown_folds or (known.stored and not trained):  # descriptions alone had none
        train["folds"] = None
    return train


def _had_heads_alone(known: ModelRows, configs: Sequence[Config]) -> bool:
    """Whether no run that made the model changed its encoder."""
    heads = [task.head for task in known.spec.tasks.values() if not task.branch]
    vectors = [
        head for head in heads if head.traits.unit_vectors and head.pooling == known.spec.vectors.pooling
    ]
    if len(vectors) < len(known.spec.tasks):
        return False
    trained = [task.trained for task in known.record.tasks.values() if len(task.trained)]
    return configs[0].train.tune == "heads" or not any(
        np.isin(keys, known.record.encoder).all() for keys in trained
    )


def starts_from_itself(known: ModelRows, config: Config) -> bool:
    """Whether the encoder comes from the old model. Otherwise training starts where that model's did."""
    first = known.configs()[0]
    if config.encoder != first.encoder or config.encoder_layers != first.encoder_layers:
        return False
    if config.train.tune == "heads" and _had_heads_alone(known, known.configs()):
        return True  # the same weights, and no download
    with suppress(OSError, ValueError):
        if known.folder and "teacher" in read_summary(known.folder):
            return True  # a student has learned what its rows cannot teach again
    return Path(config.encoder).is_absolute() and not Path(config.encoder).is_dir()
