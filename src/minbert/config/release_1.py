"""What release 1.0.0 did where today there is a key, so that its stored configs and checkpoints repeat.

A new key whose default changes what a run learns gets its earlier value here.
"""

from typing import Any

from minbert.config.schema import Config

TRAIN_1_1 = {"near_copies": False, "strip": []}  # as 1.1.0 also did
TRAIN = {"tune": "encoder", "split": "position", "folds": 1, "keep": "best"} | TRAIN_1_1
# Training writes every one of these into a model's config.toml. A person does not.
_ALWAYS_STORED = {"only", "pass_tokens", "betas", "eps", "keep_leaks", "tensorboard", "stages", "weighting"}


def with_implied_keys(tree: dict[str, Any]) -> dict[str, Any]:
    """A model's stored config, with what its release did where it had no key. Others are left as they are."""
    train = tree.get("train")
    if not isinstance(train, dict) or not train.keys() >= _ALWAYS_STORED:
        return tree
    return tree | {"train": (TRAIN_1_1 if "tune" in train else TRAIN) | train}


def with_its_defaults(config: Config) -> Config:
    """Whatever `config` leaves unset is as 1.0.0 had it."""
    unset = {key: value for key, value in TRAIN.items() if key not in config.train.model_fields_set}
    heads = {name: {"head": task.head} for name, task in config.tasks.items()}  # no longer left to choose
    return config.with_train(**unset).with_tasks(heads)
