"""Whether two runs are the same: their settings, and digests of what they read."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from minbert.config import Config, HeadConfig
from minbert.config.migrations import implied_by
from minbert.corpus.corpus import TaskData
from minbert.data.inputs import extras_of
from minbert.errors import MinbertError
from minbert.plan.plan import Plan
from minbert.store.model import ModelSpec
from minbert.store.stored import GRAPH_FILE, WEIGHTS_FILE
from minbert.tasks.label_sets import as_cell, unknown_in

# These change nothing but rounding in what is learned, so a resumed run may have others.
_FREE_KEYS = ("device", "pass_tokens", "checkpoint_every", "conflict_every", "tensorboard", "report")
# Left unset in a config, these are filled in by its plan.
_FILLED_IN = (
    "encoder_revision",
    "train.steps",
    "train.batch_size",
    "train.learning_rate",
    "train.freeze_layers",
    "train.dropout",
    "train.max_length",
    "train.folds",
)


def settings_of(config: Config, *, without_defaults: bool = False) -> dict[str, Any]:
    """Dotted keys. Paths are left out or cut to a name, since files may move and have their digests."""
    exclude: Any = {"train": set(_FREE_KEYS), "tasks": {"__all__": {"train", "dev", "test"}}}
    tree = config.model_dump(mode="json", exclude=exclude, exclude_defaults=without_defaults)
    return dict(_flatten(tree)) | {"tasks": list(config.tasks)}


def as_it_began(config: Config, saved: Mapping[str, Any]) -> Config:
    """Where the config is silent on a default that releases differ in, it gets the saved run's value."""
    changed = implied_by(1).keys() - {"folds"} | {"batch_size", "learning_rate"}
    if not (config.train.has_length or saved.get("train.time") or saved.get("train.continue_trial")):
        changed |= {"steps", "folds"}  # earlier releases worked out other lengths
    unset = changed - config.train.model_fields_set
    train = {key: saved[f"train.{key}"] for key in unset if f"train.{key}" in saved}
    heads = {
        name: {
            "head": HeadConfig(**{key: saved[f"tasks.{name}.head.{key}"] for key in HeadConfig.model_fields})
        }
        for name, task in config.tasks.items()
        if "head" not in task.model_fields_set and f"tasks.{name}.head.type" in saved
    }
    return config.with_train(**train).with_tasks(heads)


def changed_settings(saved: Mapping[str, Any], config: Config, ignoring: Collection[str] = ()) -> list[str]:
    """A key that the saved run did not know had its default there."""
    asked, chosen = settings_of(config), settings_of(config, without_defaults=True)
    earlier = {key: value for key, value in asked.items() if key not in chosen}
    earlier |= saved
    return [
        f"{key} was {json.dumps(earlier.get(key))} and is now {json.dumps(value)}"
        for key, value in asked.items()
        if earlier.get(key) != value and key not in ignoring and (value is not None or key not in _FILLED_IN)
    ]


def _flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict) and key not in ("class_weights", "descriptions"):
            yield from _flatten(value, f"{prefix}{key}.")
        elif (
            key in ("encoder", "label_names", "codebook")
            and isinstance(value, str)
            and Path(value).is_absolute()
        ):
            yield prefix + key, Path(value).name
        else:
            yield prefix + key, value


def input_digests(plan: Plan) -> dict[str, str]:
    """Of all that a resumed run must find unchanged, besides its config."""
    vocabulary = {"the encoder's vocabulary": digest_of(plan.tokenizer.inner.get_vocab())}
    return data_digests(plan.corpus.tasks | plan.tasks) | vocabulary | dict(plan.other_inputs)


def data_digests(tasks: Mapping[str, TaskData]) -> dict[str, str]:
    """Of the rows as read, so that a file may be moved, or saved again in another form."""
    digests = {}
    for name, task in tasks.items():
        if task.config.codebook:
            listed = task.kind.model_dump(include={"classes", "parents", "descriptions"})
            digests[f"the codebook of {name}"] = digest_of(listed)
        if isinstance(task.config.label_names, str):
            digests[f"the label names of {name}"] = digest_of(task.kind.model_dump()["classes"])
        for split, examples in (("train", task.train), ("dev", task.dev)):
            for number, file in enumerate(examples.files):
                digest, of_file = hashlib.sha256(), examples.take(examples.origins[:, 0] == number)
                for start in range(0, len(of_file), 10_000):
                    part = slice(start, start + 10_000)
                    cells = [(*row, *extras_of(row)) for row in of_file.texts[part]]
                    digest.update(
                        json.dumps(
                            [cells, [as_cell(x) if unknown_in(x) else x for x in of_file.labels[part]]]
                        ).encode()
                    )
                digests[f"{file.table.name} ({name}, {split})"] = digest.hexdigest()
    return digests


def model_digest(folder: Path, spec: ModelSpec) -> dict[str, str]:
    path = folder / (GRAPH_FILE if spec.export else WEIGHTS_FILE)
    try:
        with path.open("rb") as file:
            return {"the model that it starts from": hashlib.file_digest(file, "sha256").hexdigest()}
    except OSError as error:
        raise MinbertError(f"Cannot read {path}: {error.strerror}. Copy the model folder again.") from error


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
