"""What the loop trains each row towards: its label, or that and a teacher's answer."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from minbert.corpus.corpus import TaskData
from minbert.plan.plan import Plan
from minbert.predict.predictor import Predictor
from minbert.runtime.processes import Processes
from minbert.text.packing import Indices

TEACHER_SHARE = 0.5  # of a labelled row's target


class Targets:
    seconds = 0.0  # spent on a teacher, which the run's budget does not count

    def __init__(self, tasks: Mapping[str, TaskData]) -> None:
        self.labels = {name: task.kind.training_targets(task.train.labels) for name, task in tasks.items()}
        weights = {name: t.kind.class_weights(t.config, self.labels[name]) for name, t in tasks.items()}
        self.class_weights = {name: given for name, given in weights.items() if given is not None}

    def of(self, rows: Mapping[str, Indices]) -> dict[str, NDArray[Any]]:
        """Every process must ask for the same rows."""
        return {task: self.labels[task][picked] for task, picked in rows.items()}

    def tensors(self) -> dict[str, Tensor]:
        return {}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """Takes its own out of a checkpoint's tensors."""


class Taught(Targets):
    """Distillation (Hinton et al. 2015). Each loss's gradient is linear in its target, so mixing the two
    targets equals mixing two losses.

    The teacher reads a row when it is first drawn, so a short run on a large table pays for few rows.
    """

    def __init__(
        self,
        labelled: Mapping[str, TaskData],
        tasks: Mapping[str, TaskData],
        teacher: Predictor,
        processes: Processes,
    ) -> None:
        """`tasks` has the training rows of `labelled`, and after them any that have no label."""
        super().__init__(labelled)
        self.tasks, self.teacher, self.processes = tasks, teacher, processes
        self.outputs = {
            name: np.full((len(task.train), task.kind.width), np.nan, np.float32)
            for name, task in tasks.items()
            if name not in teacher.spec.tagging
        }
        self._spans: dict[str, dict[int, Any]] = {name: {} for name in teacher.spec.tagging}  # by row

    def of(self, rows: Mapping[str, Indices]) -> dict[str, NDArray[Any]]:
        spans = {task: self._spans_of(task, picked) for task, picked in rows.items() if task in self._spans}
        return spans | self._mixed({task: picked for task, picked in rows.items() if task not in spans})

    def _spans_of(self, task: str, rows: Indices) -> NDArray[Any]:
        """Spans cannot be mixed: a row has its label's, or else the teacher's."""
        labels, answers, started = self.labels[task], self._spans[task], time.perf_counter()
        new = sorted({row for row in rows.tolist() if row >= len(labels) and row not in answers})
        texts = [self.tasks[task].train.texts[row] for row in new]
        answers.update(zip(new, self.teacher.run({task: texts}).outputs[task], strict=True))
        self.seconds += time.perf_counter() - started
        targets = self.tasks[task].kind.no_outputs(len(rows))
        for place, row in enumerate(rows.tolist()):
            targets[place] = labels[row] if row < len(labels) else answers[row]
        return targets

    def _mixed(self, rows: Mapping[str, Indices]) -> dict[str, NDArray[Any]]:
        self._ask(
            {
                task: np.unique(picked[np.isnan(self.outputs[task][picked, 0])])
                for task, picked in rows.items()
            }
        )
        targets = {}
        for task, picked in rows.items():
            kind, has_label = self.tasks[task].kind, picked < len(self.labels[task])
            targets[task] = soft = kind.soft_targets(self.outputs[task][picked])
            truth = kind.as_soft(self.labels[task][picked[has_label]])
            soft[has_label] = TEACHER_SHARE * soft[has_label] + (1 - TEACHER_SHARE) * truth
        return targets

    def _ask(self, rows: Mapping[str, Indices]) -> None:
        started = time.perf_counter()
        texts = {
            t: [self.tasks[t].train.texts[i] for i in picked.tolist()]
            for t, picked in rows.items()
            if len(picked)
        }
        for task, outputs in self.teacher.run(texts, share=self.processes.share).outputs.items():
            self.outputs[task][rows[task]] = self.processes.total(outputs)
        self.seconds += time.perf_counter() - started

    def tensors(self) -> dict[str, Tensor]:
        return {f"teacher.{i}": torch.from_numpy(values) for i, values in enumerate(self.outputs.values())}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.outputs = {
            name: tensors.pop(f"teacher.{i}").numpy().copy() for i, name in enumerate(self.outputs)
        }


def make_targets(plan: Plan, processes: Processes) -> Targets:
    if plan.teaching:
        return Taught(plan.corpus.labelled, plan.teaching.tasks, plan.teaching.teacher, processes)
    return Targets(plan.tasks)
