"""`distill`: train a smaller model on a teacher's answers and the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from minbert.config import Config, TaskConfig
from minbert.config.files import read_draft
from minbert.corpus.corpus import Splits, TaskData, read_split
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.finetune.state.sameness import model_digest
from minbert.fit.fit import Trained
from minbert.plan.defaults import MOST_STEPS
from minbert.plan.plan import Plan, make_plan
from minbert.predict.loading import open_predictor
from minbert.runtime.console import say
from minbert.schedule.samplers import make_sampler
from minbert.store.model import ModelSpec
from minbert.store.stored import CONFIG_FILE, read_spec
from minbert.workflows.student import BAG_TRAINING, student_encoder
from minbert.workflows.student_loss import agreement, agreement_lines, teaching
from minbert.workflows.train import Run
from minbert.workflows.unlabelled import Unlabelled, with_unlabelled

MOST_OUTPUTS = 2**29  # rows times classes, which is 2 GB
FEWEST_EPOCHS, FEWEST_EPOCHS_OF_A_BAG = 3, 6  # over the unlabelled rows too
# The rest of [train] was chosen for the teacher.
_KEPT = {
    "seed",
    "split",
    "split_seed",
    "dev_share",
    "keep",
    "near_copies",
    "keep_leaks",
    "max_length",
    "long_texts",
    "strip",
}


def distillation(
    teacher: Path,
    configs: Sequence[Config],
    changes: Mapping[str, Any],
    more: Unlabelled,
    resumed: Path | None = None,
) -> Run:
    """`configs` name the files of the teacher's tasks. A run in `resumed` keeps its first defaults."""
    spec = read_spec(teacher)
    stored = resumed / CONFIG_FILE if resumed else None
    begun = read_draft(stored).validate() if stored and stored.is_file() else None

    def completed(trained: Trained, plan: Plan) -> Trained:
        about = {"encoder": spec.encoder, "layers": spec.shape.layers, "agreement": agreement(plan, trained)}
        summary = trained.summary | {"teacher": about}
        for line in agreement_lines(summary):
            say(line)
        return replace(trained, summary=summary)

    encoder = student_encoder(teacher, spec, changes, begun)
    is_bag = (encoder | dict(changes)).get("encoder_layers") == 0
    config = read_draft(_tasks_and_settings(spec, configs, is_bag=is_bag) | encoder)
    return Run(config.updated(changes).validate(), partial(_plan, teacher, spec, more, begun), completed)


def _tasks_and_settings(spec: ModelSpec, configs: Sequence[Config], *, is_bag: bool) -> dict[str, Any]:
    tasks = {name: task for config in configs for name, task in config.trained_tasks.items()}
    if missing := [name for name in spec.tasks if name not in tasks]:
        raise MinbertError(
            f"The training files of {quoted(missing)} are unknown. Give a config of every task with --config."
        )
    if not any(tasks[name].train for name in spec.tasks):
        raise MinbertError(
            "A student needs labelled rows, and this model has none. Train on a smaller encoder."
        )
    train = configs[0].train
    kept = train.model_dump(include=_KEPT, exclude_none=True) | {"split_seed": train.seed_of_splits}
    settings = kept | {"tune": "encoder", "folds": 1} | (BAG_TRAINING if is_bag else {})
    tree: dict[str, Any] = {"tasks": {}, "train": settings}
    for name, task in ((name, tasks[name]) for name in spec.tasks):
        # The files as they are, since a dump leaves out rows that are held in memory.
        files = {split: getattr(task, split) for split in ("train", "dev", "test")}
        tree["tasks"][name] = task.model_dump(exclude={"branch", "head"}, exclude_none=True) | files
        if head := _head(spec, name, is_bag=is_bag):
            tree["tasks"][name]["head"] = head
    return tree


def _head(teacher: ModelSpec, name: str, *, is_bag: bool) -> dict[str, Any] | None:
    """None leaves it to the defaults. A bag has no [CLS] that has seen the text, and cannot join a pair."""
    task = teacher.tasks[name]
    if is_bag and name not in teacher.tagging:
        return {"type": "vector", "pooling": "mean", "pair": "apart" if len(task.text) == 2 else "joint"}
    return None if task.head.traits.unit_vectors else task.head.model_dump()


def _plan(teacher: Path, spec: ModelSpec, more: Unlabelled, begun: Config | None, config: Config) -> Plan:
    record = ModelRows.of(teacher).record
    rows = {name: _labelled_rows(task) for name, task in config.tasks.items()}
    plan = make_plan(config, also_seen=record.encoder, rows=rows)
    corpus = replace(
        plan.corpus, tasks={n: _in_teachers_terms(spec, n, t) for n, t in plan.corpus.tasks.items()}
    )
    tasks = with_unlabelled(corpus.labelled, more)
    if (size := sum(len(task.train) * task.kind.width for task in tasks.values())) > MOST_OUTPUTS:
        raise MinbertError(
            f"Rows times classes are {size:,}, over the limit of {MOST_OUTPUTS:,}. Use fewer rows."
        )
    seen = plan.seen
    for name, task in tasks.items():
        is_learned = record.trained_on(name, task.dev.keys)
        if is_learned.any() and more.tables:
            seen = np.union1d(seen, task.dev.keys[is_learned])
            say(
                f"{name}: the teacher trained on {is_learned.sum():,} of the {len(task.dev):,} dev rows, and "
                "passes them on through unlabelled rows like them. So they count as learned by the student."
            )
    taught = teaching(
        open_predictor(teacher, "cpu" if spec.export else config.train.device), corpus.labelled, tasks
    )
    if corpus.is_small and not more.tables:
        say("A student learns little from so few rows. Give it texts without labels, with --unlabelled.")
    say("The teacher reads each row once, when it is first drawn. Its time comes on top of the budget.")
    return replace(
        plan if config.train.has_length or config.train.time else _long_enough_for(taught.tasks, plan, begun),
        corpus=corpus,
        spec=plan.spec.with_labels({name: task.kind for name, task in corpus.labelled.items()}),
        seen=seen,
        teaching=taught,
        other_inputs=model_digest(teacher, spec),
    )


def _labelled_rows(task: TaskConfig) -> Splits:
    if gone := [file.path for file in task.train if file.rows is None and not Path(file.path).exists()]:
        raise MinbertError(
            f"There is no {gone[0]}. A student needs the training files: give a config with --config."
        )
    return Splits(*(read_split(task, split) for split in Splits._fields))


def _long_enough_for(tasks: Mapping[str, TaskData], plan: Plan, begun: Config | None) -> Plan:
    """The default length was settled on the labelled rows alone."""
    an_epoch = make_sampler(plan.settings, tasks).steps_per_epoch
    epochs = FEWEST_EPOCHS if plan.spec.shape.layers else FEWEST_EPOCHS_OF_A_BAG
    steps = max(plan.settings.steps or 0, min(round(epochs * an_epoch), MOST_STEPS))
    steps = (begun and begun.train.steps) or steps
    return replace(
        plan, settings=plan.settings.changed(steps=steps), config=plan.config.with_train(steps=steps)
    )


def _in_teachers_terms(teacher: ModelSpec, name: str, task: TaskData) -> TaskData:
    """With the teacher's order of classes and scale of numbers, so that their outputs mean the same."""
    taught = teacher.task(name)
    if (taught.labels.kind, len(taught.text)) != (task.kind.kind, len(task.config.text)):
        raise MinbertError(f'The task "{name}" has another kind or number of texts than the teacher\'s.')
    if len(taught.extras.names) != len(task.extras.names):
        raise MinbertError(
            f'The task "{name}" needs the teacher\'s extra_columns: {quoted(taught.extras.names)}.'
        )
    if unseen := taught.labels.unseen(task.train.labels):
        raise MinbertError(
            f"{task.train.place(unseen[0])}: the teacher does not know the label "
            f'"{task.kind.shown(task.train.labels[unseen[0]])}". Train the teacher again, or remove the row.'
        )
    return replace(task, kind=taught.labels) if task.train else task
