"""Thresholds and calibration. They are fitted here and nowhere else, on rows that were not trained on."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.evaluate.scores import Scored
from minbert.fit.held_out import Answers, CrossValidation
from minbert.store.model import ModelSpec
from minbert.tasks import AnyKind
from minbert.tasks.kind import Outputs


class HeldOut(NamedTuple):
    """A task's held-out answers, in the terms of the kind that was fitted to them."""

    kind: AnyKind
    rows: Examples
    outputs: Outputs
    folds: NDArray[np.int64]
    unchanged: Answers | None  # the final model's strategy's, as it gave them, for the folds that it ran
    stand_in: Answers | None  # another's, for more folds


def fitted_to(kind: AnyKind, answers: Answers | None) -> AnyKind:
    if answers is None:
        return kind
    return kind.tuned(answers.outputs, answers.rows.labels).calibrated(answers.outputs, answers.rows.labels)


def held_out(name: str, chosen: CrossValidation, source_of: Mapping[int, CrossValidation]) -> HeldOut | None:
    """Each fold's answers from its source, decided and calibrated as that source's other folds have it.

    So no row is scored by a threshold that it helped to set. `chosen` is the final model's strategy.
    """
    task, folds = chosen.folds.tasks[name], chosen.folds
    unchanged, places = chosen.answers(name), folds.places(name, source_of)
    kind = fitted_to(task.kind, unchanged)
    if not len(places):
        return None
    outputs, fold_of = kind.no_outputs(len(places)), folds.of[name][places]
    for fold, source in source_of.items():
        if answers := source.answers(name, [fold]):
            others = source.answers(name, [other for other in source.done if other != fold])
            fitted = fitted_to(task.kind, others or (None if kind.tunes else answers))
            outputs[fold_of == fold] = kind.restated(answers.outputs, fitted)  # type: ignore[arg-type]
    stand_in = next(
        (source.answers(name) for fold, source in source_of.items() if fold not in chosen.done), None
    )
    return HeldOut(kind, task.train.take(places), outputs, fold_of, unchanged, stand_in)


def with_thresholds(
    spec: ModelSpec, rows: Mapping[str, Examples], outputs: Mapping[str, Outputs]
) -> ModelSpec:
    """From training rows that were kept back for it, in a run that is not cross-validated."""
    return spec.with_labels({n: spec.kinds[n].tuned(outputs[n], kept.labels) for n, kept in rows.items()})


def calibrated_on_dev(spec: ModelSpec, dev: Scored) -> ModelSpec:
    """That costs no training rows and cannot flatter a score, since no prediction changes."""
    names = [name for name in dev.rows if not dev.scores["tasks"][name].get("out_of_fold")]
    return spec.with_labels({n: spec.kinds[n].calibrated(dev.outputs[n], dev.rows[n].labels) for n in names})
