"""The end of a fit: thresholds, calibration, and the scores that are reported."""

from collections.abc import Mapping

import numpy as np

from minbert.data.examples import Examples
from minbert.evaluate.scores import Scored, note_trained_rows, score
from minbert.finetune.scoring import rows_at_the_end, run_shared
from minbert.fit.centres import with_centres
from minbert.fit.trials import HeldOut
from minbert.heads.vectors import KeptVectors
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.review.threshold import with_threshold
from minbert.runtime.console import progress_bar, say
from minbert.runtime.processes import Processes
from minbert.store.model import ModelSpec
from minbert.store.review import Review
from minbert.tasks.kind import Outputs


def final_scores(
    plan: Plan, network: Network, processes: Processes, held_out: Mapping[str, HeldOut], examples: int
) -> tuple[ModelSpec, dict[str, Scored]]:
    """The model's description with its thresholds and calibration, and its scores on dev and test."""
    tasks = plan.corpus.tasks

    def run(rows: Mapping[str, Examples], title: str) -> dict[str, Outputs]:
        with progress_bar(title, sum(map(len, rows.values()))) as advance:
            return run_shared(
                plan, network, processes, {name: own.texts for name, own in rows.items()}, advance
            )

    tuning = {name: task.tuning for name, task in tasks.items() if task.tuning}
    tuned = {n: tasks[n].kind.tuned(own, tuning[n].labels) for n, own in run(tuning, "Thresholds").items()}
    spec = plan.spec.with_labels(tuned | {name: own.kind for name, own in held_out.items()})
    scored = {}
    for split in ("dev", "test") if any(task.test for task in tasks.values()) else ("dev",):
        whole: dict[str, Examples] = {
            name: rows for name, task in tasks.items() if (rows := getattr(task, split))
        }
        rows = {
            n: own.sample(rows_at_the_end(examples), plan.settings.seed_of_splits) for n, own in whole.items()
        }
        if rows:
            say(f"Scoring on {sum(map(len, rows.values())):,} {split} rows.")
        out_of_fold = {name: held_out[name] for name in plan.corpus.cross_validated if split == "dev"}
        scored[split] = _scored(plan, spec, rows, run(rows, "Scoring"), out_of_fold)
        for name in (name for name in rows if len(rows[name]) < len(whole[name])):
            scored[split].scores["tasks"][name]["sampled_from"] = len(whole[name])
    dev = scored["dev"]
    # On dev, which costs no training rows and cannot flatter a score, since no prediction changes.
    calibrated = {
        name: spec.tasks[name].labels.calibrated(dev.outputs[name], dev.rows[name].labels)
        for name, task in tasks.items()
        if task.dev
    }
    return spec.with_labels(calibrated), scored


def with_reviews(
    plan: Plan, spec: ModelSpec, dev: Scored, vectors: KeptVectors, held_out: Mapping[str, HeldOut]
) -> ModelSpec:
    """Give each task that has a target precision its threshold, and its centres on the final encoder."""
    reviews = {}
    for name, task in plan.corpus.tasks.items():
        if task.config.target_precision is None:
            continue
        review = Review(target_precision=task.config.target_precision)
        if name in dev.rows:
            rows, trained = dev.rows[name], plan.seen
            if name not in plan.corpus.cross_validated:  # train.keep_leaks leaves dev rows in training
                trained = np.union1d(trained, task.train.keys)
            review = with_threshold(
                review, spec.kinds[name], dev.outputs[name], rows, np.isin(rows.keys, trained)
            )
        in_trials = held_out[name].distances if name in held_out else ()
        reviews[name] = with_centres(review, vectors, name, task, in_trials)
    return spec.with_reviews(reviews)


def _scored(
    plan: Plan,
    spec: ModelSpec,
    rows: Mapping[str, Examples],
    outputs: Mapping[str, Outputs],
    out_of_fold: Mapping[str, HeldOut],
) -> Scored:
    rows = {**rows, **{name: own.rows for name, own in out_of_fold.items()}}
    rows = {name: rows[name] for name in spec.tasks if name in rows}
    outputs = {**outputs, **{name: own.outputs for name, own in out_of_fold.items()}}
    scored = Scored(rows, outputs, score(spec, outputs, rows))
    for name, own in rows.items():
        note_trained_rows(spec, scored, name, np.isin(own.keys, plan.seen))
        if name in out_of_fold:
            scored.scores["tasks"][name]["out_of_fold"] = True
    return scored
