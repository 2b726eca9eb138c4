"""The end of a fit: the final model is run on the rows that it never saw, to calibrate and to score it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from minbert.data.examples import Examples
from minbert.data.groups import groups_of
from minbert.data.inputs import Texts
from minbert.data.splits import fair_rows
from minbert.evaluate.intervals import interval
from minbert.evaluate.scores import Scored, note_trained_rows, score
from minbert.finetune.scoring import rows_at_the_end, run_shared
from minbert.fit.calibration import HeldOut, calibrated_on_dev, with_thresholds
from minbert.fit.repeats import repeat_scores
from minbert.heads.features import KeptFeatures
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.runtime.console import progress_bar, say
from minbert.runtime.processes import Processes
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.tasks.kind import Kind, Outputs


def final_outputs(
    plan: Plan, network: Network, processes: Processes, name: str, rows: Sequence[Texts]
) -> Outputs:
    with progress_bar("Scoring", len(rows)) as advance:
        return run_shared(plan, network, processes, {name: rows}, advance)[name]


def final_scores(
    plan: Plan,
    spec: ModelSpec,
    features: KeptFeatures,
    held_out: Mapping[str, HeldOut],
    examples: int,
) -> tuple[ModelSpec, dict[str, Scored]]:
    """The model's description with its thresholds and calibration, and its scores on dev and test."""
    plan, tasks = replace(plan, spec=spec), plan.corpus.tasks
    network, processes = features.network, features.processes

    def run(rows: Mapping[str, Examples], title: str) -> dict[str, Outputs]:
        texts = {name: task_rows.texts for name, task_rows in rows.items()}
        # Reviews and shares need the vectors of dev rows, which a head on the layers has computed anyway.
        on_layers = [n for n in rows if spec.tasks[n].ngrams is not None and n not in spec.apart]
        if embedded := [row for name in on_layers[:1] for row in spec.sequences(name, texts[name])]:
            texts[EMBEDDING] = embedded
        with progress_bar(title, sum(map(len, texts.values()))) as advance:
            outputs = run_shared(plan, network, processes, texts, advance)
        features.keep_vectors(embedded, outputs.pop(EMBEDDING, []))
        return outputs

    tuning = {name: task.tuning for name, task in tasks.items() if task.tuning}
    spec = with_thresholds(spec, tuning, run(tuning, "Thresholds"))
    spec = spec.with_labels({name: found.kind for name, found in held_out.items()})
    scored = {}
    for split in ("dev", "test") if any(task.test for task in tasks.values()) else ("dev",):
        whole: dict[str, Examples] = {
            name: rows.take(fair_rows(rows)) for name, task in tasks.items() if (rows := getattr(task, split))
        }
        most, seed = rows_at_the_end(examples), plan.settings.seed_of_splits
        rows = {name: task_rows.sample(most, seed) for name, task_rows in whole.items()}
        if rows:
            say(f"Scoring on {sum(map(len, rows.values())):,} {split} rows.")
        out_of_fold = {
            name: found for name, found in held_out.items() if split == "dev" and not tasks[name].dev
        }
        scored[split] = _scored(plan, spec, rows, run(rows, "Scoring"), out_of_fold)
        for name in (name for name in rows if len(rows[name]) < len(whole[name])):
            scored[split].scores["tasks"][name]["sampled_from"] = len(whole[name])
    dev = scored["dev"]
    for name in (name for name in dev.rows if not tasks[name].config.dev):
        answer = partial(final_outputs, plan, network, processes, name)
        dev.scores["tasks"][name] |= _about_the_rows(plan, name, spec.kinds[name], dev, answer)
    return calibrated_on_dev(spec, dev), scored


def _scored(
    plan: Plan,
    spec: ModelSpec,
    rows: Mapping[str, Examples],
    outputs: Mapping[str, Outputs],
    out_of_fold: Mapping[str, HeldOut],
) -> Scored:
    rows = {**rows, **{name: found.rows for name, found in out_of_fold.items()}}
    rows = {name: rows[name] for name in spec.tasks if name in rows}
    outputs = {**outputs, **{name: found.outputs for name, found in out_of_fold.items()}}
    scored = Scored(rows, outputs, score(spec, outputs, rows))
    for name, task_rows in rows.items():
        scores = scored.scores["tasks"][name]
        scores["interval"] = list(interval(spec.kinds[name], outputs[name], task_rows, name in out_of_fold))
        note_trained_rows(spec, scored, name, np.isin(task_rows.keys, plan.seen))
        if name in out_of_fold:
            scores["out_of_fold"] = True
    return scored


def _about_the_rows(
    plan: Plan, name: str, kind: Kind, dev: Scored, answer: Callable[[Sequence[Texts]], Outputs]
) -> dict[str, Any]:
    """For a task that is scored on rows of its training files: what else there is to know of those."""
    task, rows = plan.corpus.tasks[name], dev.rows[name]
    labelled = task.train.followed_by(task.dev).followed_by(task.tuning)
    found: dict[str, Any] = {}
    if task.config.group is not None:
        found["groups"] = len(np.unique(groups_of([rows])[0]))
    if hard := int((~labelled.is_fair).sum()):
        found["hard_rows"] = {"rows": hard, "scored": not rows.is_fair.all()}
    if plan.corpus.near_copies:
        fair = labelled.take(fair_rows(labelled))
        found["repeats"] = repeat_scores(kind, fair, task.train, rows, dev.outputs[name], answer)
    return {key: value for key, value in found.items() if value}
