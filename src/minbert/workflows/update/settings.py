"""The config of an update: the old run's, on the tables that the new model keeps."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from minbert.config import Config, Source, TaskConfig
from minbert.config.files import read_draft
from minbert.config.schema import LENGTH_KEYS, Column
from minbert.corpus.corpus import FEW_ROWS, FOLDS
from minbert.data.examples import Examples
from minbert.data.inputs import extras_of
from minbert.evaluate.model_rows import ModelRows
from minbert.runtime.console import say
from minbert.store.stored import KEPT_TABLE, read_summary
from minbert.tasks.classes import Label, label_key
from minbert.tasks.renames import names_in, with_names
from minbert.workflows.update.classes import ClassChanges
from minbert.workflows.update.merging import Merged
from minbert.workflows.update.old_rows import Splits

Tree = dict[str, Any]


def new_config(
    known: ModelRows,
    configs: Sequence[Config],
    rows: Mapping[str, Merged],
    classes: Mapping[str, ClassChanges],
    changes: Mapping[str, Any],
) -> Config:
    """`configs` made the old model, and `changes` are the user's."""
    old = {name: task for config in configs for name, task in config.trained_tasks.items()}
    tasks = {name: _task(old[name], own.splits, classes[name]) for name, own in rows.items()}
    for name, task in tasks.items():  # a config that is still in memory may have left the choices open
        task["extra_types"] = known.spec.extras(name).types
        task["head"] = known.spec.tasks[name].head.model_dump()
    if len(configs) > 1:
        say("This model has added tasks. The new one learns all its tasks together, without branches.")
        for task in tasks.values():
            task.pop("branch", None)
    train = _train(known, configs, [own.splits for own in rows.values()])
    if any(key.removeprefix("train.") in LENGTH_KEYS for key in changes):
        train["tune"] = "encoder"
    tree = configs[0].model_dump(exclude={"tasks", "train"}, exclude_none=True)
    if "encoder" in changes:
        tree, train = {}, train | dict.fromkeys(("learning_rate", "freeze_layers", "max_length"))
    if train["tune"] == "heads" and configs[0].train.tune == "auto" and "train.tune" not in changes:
        say("As for the old model, only the heads are fitted. --set train.tune=auto tries fine-tuning again.")
    config = read_draft(tree | {"tasks": tasks, "train": train}).updated(changes).validate()
    # Named only now, since validating would make the names absolute, and the folder must be free to move.
    return config.with_tasks(
        {
            name: {
                split: [_named(own, KEPT_TABLE.format(number, name, split)) for own in getattr(task, split)]
                for split in Splits._fields
            }
            for number, (name, task) in enumerate(config.tasks.items(), 1)
        }
    )


def _named(source: Source, name: str) -> Source:
    return source if source.path else source.model_copy(update={"path": name})


def kept_tables(config: Config) -> dict[str, str]:
    """The text of each file that `config` names in the model's own folder."""
    sources = [own for task in config.tasks.values() for own in (*task.train, *task.dev, *task.test)]
    return {
        source.path: "".join(_line(record) for record in source.rows)
        for source in sources
        if source.rows is not None
    }


def _line(record: Tree) -> str:
    line = json.dumps(record, ensure_ascii=False)
    return (line if line.isprintable() else json.dumps(record)) + "\n"


def _task(task: TaskConfig, splits: Splits, classes: ClassChanges) -> Tree:
    tree = task.model_dump(exclude={"sheet", "header", "encoding", "label_names"}, exclude_none=True)
    names = list((classes.kept | classes.added_by(*splits)).values())
    if classes.keeps_positions:
        tree["label_names"] = list(map(str, names))
    tree["order"] = list({label_key(new): new for new in map(classes.name_of, task.order)}.values())
    tree["descriptions"] = {}
    for name, texts in task.descriptions.items():
        tree["descriptions"].setdefault(str(classes.name_of(name)), []).extend(texts)
    if isinstance(task.class_weights, dict):
        present = set(map(label_key, names_in(classes.kind, splits.train.labels)))
        weights = {str(classes.name_of(name)): weight for name, weight in task.class_weights.items()}
        tree["class_weights"] = {name: own for name, own in weights.items() if label_key(name) in present}
    positions = {label_key(name): place for place, name in enumerate(names)}
    # Beside label_names a number is a position, so classes that are named by numbers are written as those.
    is_numbered = classes.keeps_positions and any(key.isdigit() for key in positions)

    def written(name: Label) -> Label:
        return positions[label_key(name)] if is_numbered else name

    for split, rows in splits._asdict().items():
        labels = [with_names(classes.kind, label, written) for label in rows.labels]
        tree[split] = _sources(task, rows, labels, keeps_unlabelled=split == "test")
    return tree


def _sources(
    task: TaskConfig, rows: Examples, labels: Sequence[Any], *, keeps_unlabelled: bool
) -> list[Source]:
    """Test rows that have no label are kept for the leak guard."""
    columns = [*task.text, *task.label]
    if len(task.label) > 1 or not all(isinstance(name, str) for name in columns):
        columns = [*(f"text{i + 1}" for i in range(len(task.text))), "label"]
    labelled = list(zip(rows.texts, labels, strict=True))
    labelled += [(row, None) for file in rows.files for row in file.unlabelled_texts if keeps_unlabelled]
    extras: list[Column] = list(map(str, task.extra_columns))
    records = [
        dict(zip([*columns, *extras], (*row, label, *extras_of(row)), strict=True)) for row, label in labelled
    ]
    source = Source(
        path="", rows=records, text=columns[:-1], label=columns[-1:], extra_columns=extras or None
    )
    return [source] if records else []


def _train(known: ModelRows, configs: Sequence[Config], splits: Sequence[Splits]) -> Tree:
    """A stored config has every default filled in. Those that followed from the old rows are taken out."""
    old = configs[0].train
    train = old.model_dump(exclude={"only", "pass_tokens"}, exclude_none=True)
    train |= {"split": "content", "split_seed": old.seed_of_splits}
    trained = sum(len(own.trained) for own in known.record.tasks.values())
    if old.tune == "heads":
        train.pop("freeze_layers", None)
    if _had_heads_alone(known, configs):
        train |= {"tune": "heads", "steps": None}
    elif old.tune == "auto" or (old.tune == "heads" and len(configs) > 1):
        train |= {"tune": "auto", "steps": None}
    elif old.steps and trained:  # as many passes over the rows as before
        train["steps"] = max(round(old.steps * sum(len(own.train) for own in splits) / trained), old.steps)
    has_outgrown_folds = old.folds == FOLDS and any(len(own.train) > FEW_ROWS for own in splits)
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
    trained = [own.trained for own in known.record.tasks.values() if len(own.trained)]
    return configs[0].train.tune == "heads" or not any(
        np.isin(own, known.record.encoder).all() for own in trained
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
