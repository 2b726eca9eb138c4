"""`distill`: train a smaller model on a teacher's answers and the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from minbert.config import Config
from minbert.config.files import read_draft
from minbert.config.schema import Column
from minbert.errors import MinbertError, quoted
from minbert.inference.labelled import other_dev_rows
from minbert.inference.loading import open_predictor
from minbert.inference.predictor import Predictor
from minbert.runtime.console import say
from minbert.runtime.hardware import Hardware
from minbert.spec.model import ModelSpec
from minbert.spec.stored import read_spec, stored_configs
from minbert.tasks.corpus import TaskData
from minbert.training.job import Job
from minbert.training.plan import Plan
from minbert.training.processes import Processes
from minbert.training.run_folder import data_digests
from minbert.training.targets import Taught
from minbert.workflows.configs import ConfigSource, data_folder
from minbert.workflows.procedure import Procedure, Trained, model_digest, require_apart
from minbert.workflows.train import train
from minbert.workflows.unlabelled import with_unlabelled

MOST_OUTPUTS = 2**29  # rows times classes, which is 2 GB
_KEPT = {"seed", "split_seed", "keep_leaks", "max_length"}  # the rest of [train] was chosen for the teacher


def distill(
    teacher: Path,
    out: Path,
    source: ConfigSource | None = None,
    data: Path | None = None,
    changes: Mapping[str, Any] | None = None,
    unlabelled: Sequence[str] = (),
    columns: Sequence[Column] = (),
    *,
    resume: bool = False,
) -> bool:
    spec = read_spec(teacher)
    require_apart(teacher, out)
    if data and not source:
        raise MinbertError("--data says where the files of --config are. Give both, or neither.")
    config = student_config(teacher, spec, source, data, changes or {})
    return train(config, out, Distillation(teacher, spec, unlabelled, columns), resume=resume)


def student_config(
    teacher: Path, spec: ModelSpec, source: ConfigSource | None, data: Path | None, changes: Mapping[str, Any]
) -> Config:
    """The teacher's tasks on a third of its layers, unless `changes` names an encoder or its layers."""
    drafts = [read_draft(own) for own in ([source] if source else stored_configs(teacher))]
    configs = [draft.validate(data_folder(draft, data)) for draft in drafts]
    tasks = {name: task for config in configs for name, task in config.trained_tasks.items()}
    if missing := [name for name in spec.tasks if name not in tasks]:
        raise MinbertError(
            f"The training files of {quoted(missing)} are unknown. Give a config of every task with --config."
        )
    train = configs[0].train
    tree: dict[str, Any] = {
        "tasks": {name: tasks[name].model_dump(exclude={"branch"}, exclude_none=True) for name in spec.tasks},
        "train": train.model_dump(include=_KEPT, exclude_none=True) | {"split_seed": train.seed_of_splits},
    }
    for name in spec.tasks:  # as they are, since a dump leaves out rows that are held in memory
        tree["tasks"][name] |= {split: getattr(tasks[name], split) for split in ("train", "dev", "test")}
    if "encoder" not in changes:
        if spec.export:
            raise MinbertError(f"{teacher} is an export, whose layers cannot be trained. Give --encoder.")
        tree |= {"encoder": str(teacher.resolve()), "encoder_layers": max(spec.shape.layers // 3, 1)}
    return read_draft(tree).updated(changes).validate()


class Distillation(Procedure):
    def __init__(
        self, model: Path, spec: ModelSpec, unlabelled: Sequence[str], columns: Sequence[Column]
    ) -> None:
        self.model, self.spec, self.unlabelled, self.columns = model, spec, unlabelled, columns

    def plan(self, config: Config, hardware: Hardware) -> Plan:
        try:
            plan = super().plan(config, hardware)
        except MinbertError as error:
            if all(Path(file.path).is_file() for task in config.tasks.values() for file in task.train):
                raise
            raise MinbertError(
                f"{error} A student needs the training files: give a config with --config."
            ) from error
        tasks = {name: self._in_teachers_terms(name, task) for name, task in plan.corpus.tasks.items()}
        self.tasks = with_unlabelled(tasks, self.unlabelled, self.columns)
        if (size := sum(len(task.train) * task.kind.width for task in self.tasks.values())) > MOST_OUTPUTS:
            raise MinbertError(
                f"Rows times classes are {size:,}, over the limit of {MOST_OUTPUTS:,}. Use fewer rows."
            )
        if others := other_dev_rows(self.model, {name: task.dev for name, task in tasks.items()}):
            say(f"The teacher had other dev rows for {quoted(others)}, and may have trained on these.")
        self.teacher: Predictor = open_predictor(
            self.model, "cpu" if self.spec.export else config.train.device
        )
        spec = plan.spec.with_labels({name: task.kind for name, task in tasks.items()})
        return replace(plan, corpus=replace(plan.corpus, tasks=tasks), spec=spec)

    def _in_teachers_terms(self, name: str, task: TaskData) -> TaskData:
        """With the teacher's order of classes and scale of numbers, so that their outputs mean the same."""
        own = self.spec.task(name)
        if (own.labels.kind, len(own.text)) != (task.kind.kind, len(task.config.text)):
            raise MinbertError(f'The task "{name}" has another kind or number of texts than the teacher\'s.')
        for row in own.labels.unseen(task.train.labels)[:1]:
            raise MinbertError(
                f"{task.train.place(row)}: the teacher does not know the label "
                f'"{task.kind.shown(task.train.labels[row])}". Train the teacher again, or remove the row.'
            )
        return replace(task, kind=own.labels)

    def digests(self, plan: Plan) -> dict[str, str]:
        return super().digests(plan) | data_digests(self.tasks) | model_digest(self.model, self.spec)

    def job(self, plan: Plan, processes: Processes) -> Job:
        say("The teacher reads each row once, when it is first drawn. Its time comes on top of the budget.")
        targets = Taught(plan.corpus.tasks, self.tasks, self.teacher, processes)
        return replace(plan.job(processes), tasks=self.tasks, targets=targets)

    def completed(self, trained: Trained, job: Job) -> Trained:
        teacher = {"encoder": self.spec.encoder, "layers": self.spec.shape.layers}
        return trained._replace(summary=trained.summary | {"teacher": teacher})
