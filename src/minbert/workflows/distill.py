"""`distill`: train a smaller model on a teacher's answers and the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from minbert.config import Config
from minbert.config.files import read_draft
from minbert.corpus.corpus import TaskData
from minbert.errors import MinbertError, quoted
from minbert.evaluate.model_rows import ModelRows
from minbert.finetune.state.sameness import model_digest
from minbert.fit.fit import Trained
from minbert.plan.defaults import MOST_STEPS
from minbert.plan.plan import Plan, Teaching, make_plan
from minbert.predict.loading import open_predictor
from minbert.runtime.console import say
from minbert.schedule.samplers import make_sampler
from minbert.store.model import ModelSpec
from minbert.store.stored import CONFIG_FILE, read_spec
from minbert.workflows.student import student_encoder
from minbert.workflows.train import Run
from minbert.workflows.unlabelled import Unlabelled, with_unlabelled

MOST_OUTPUTS = 2**29  # rows times classes, which is 2 GB
FEWEST_EPOCHS = 3  # over the unlabelled rows too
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
    spec.require_no_spans(spec.tasks, "distill", "Train a model on a smaller encoder instead.")

    def completed(trained: Trained) -> Trained:
        about = {"encoder": spec.encoder, "layers": spec.shape.layers}
        return replace(trained, summary=trained.summary | {"teacher": about})

    config = read_draft(_tasks_and_settings(spec, configs) | student_encoder(teacher, spec, changes, begun))
    return Run(config.updated(changes).validate(), partial(_plan, teacher, spec, more, begun), completed)


def _tasks_and_settings(spec: ModelSpec, configs: Sequence[Config]) -> dict[str, Any]:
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
    tree: dict[str, Any] = {"tasks": {}, "train": kept | {"tune": "encoder", "folds": 1}}
    for name, task in ((name, tasks[name]) for name in spec.tasks):
        left_out = {"branch", "head"} if spec.tasks[name].head.traits.unit_vectors else {"branch"}
        # The files as they are, since a dump leaves out rows that are held in memory.
        files = {split: getattr(task, split) for split in ("train", "dev", "test")}
        tree["tasks"][name] = task.model_dump(exclude=left_out, exclude_none=True) | files
    return tree


def _plan(teacher: Path, spec: ModelSpec, more: Unlabelled, begun: Config | None, config: Config) -> Plan:
    record = ModelRows.of(teacher).record
    try:
        plan = make_plan(config, also_seen=record.encoder)
    except MinbertError as error:
        if all(
            file.rows is not None or Path(file.path).exists()
            for t in config.tasks.values()
            for file in t.train
        ):
            raise
        raise MinbertError(
            f"{error} A student needs the training files: give a config with --config."
        ) from error
    corpus = replace(
        plan.corpus, tasks={n: _in_teachers_terms(spec, n, t) for n, t in plan.corpus.tasks.items()}
    )
    tasks = with_unlabelled(corpus.labelled, more)
    if (size := sum(len(task.train) * task.kind.width for task in tasks.values())) > MOST_OUTPUTS:
        raise MinbertError(
            f"Rows times classes are {size:,}, over the limit of {MOST_OUTPUTS:,}. Use fewer rows."
        )
    for name, task in tasks.items():
        if count := record.trained_on(name, task.dev.keys).sum():
            say(f"{name}: the teacher trained on {count:,} of the student's {len(task.dev):,} dev rows.")
    if corpus.is_small and not more.tables:
        say("A student learns little from so few rows. Give it texts without labels, with --unlabelled.")
    say("The teacher reads each row once, when it is first drawn. Its time comes on top of the budget.")
    return replace(
        plan if config.train.has_length or config.train.time else _long_enough_for(tasks, plan, begun),
        corpus=corpus,
        spec=plan.spec.with_labels({name: task.kind for name, task in corpus.labelled.items()}),
        teaching=Teaching(open_predictor(teacher, "cpu" if spec.export else config.train.device), tasks),
        other_inputs=model_digest(teacher, spec),
    )


def _long_enough_for(tasks: Mapping[str, TaskData], plan: Plan, begun: Config | None) -> Plan:
    """The default length was settled on the labelled rows alone."""
    an_epoch = make_sampler(plan.settings, tasks).steps_per_epoch
    steps = max(plan.settings.steps or 0, min(round(FEWEST_EPOCHS * an_epoch), MOST_STEPS))
    steps = (begun and begun.train.steps) or steps
    return replace(
        plan, settings=plan.settings.changed(steps=steps), config=plan.config.with_train(steps=steps)
    )


def _in_teachers_terms(teacher: ModelSpec, name: str, task: TaskData) -> TaskData:
    """With the teacher's order of classes and scale of numbers, so that their outputs mean the same."""
    own = teacher.task(name)
    if (own.labels.kind, len(own.text)) != (task.kind.kind, len(task.config.text)):
        raise MinbertError(f'The task "{name}" has another kind or number of texts than the teacher\'s.')
    if len(own.extras.names) != len(task.extras.names):
        raise MinbertError(
            f'The task "{name}" needs the teacher\'s extra_columns: {quoted(own.extras.names)}.'
        )
    if unseen := own.labels.unseen(task.train.labels):
        raise MinbertError(
            f"{task.train.place(unseen[0])}: the teacher does not know the label "
            f'"{task.kind.shown(task.train.labels[unseen[0]])}". Train the teacher again, or remove the row.'
        )
    return replace(task, kind=own.labels) if task.train else task
