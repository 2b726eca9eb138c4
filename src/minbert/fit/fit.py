"""The one fit: a plan goes in, and a trained model comes out, in memory."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torch import Tensor

from minbert.config.files import to_toml
from minbert.data.repeats import NO_KEYS
from minbert.evaluate.scores import Scored
from minbert.finetune.callbacks import Callbacks
from minbert.finetune.loop import Loop, Tally
from minbert.finetune.monitor.journal import Record
from minbert.fit.budget import Budget
from minbert.fit.calibration import HeldOut
from minbert.fit.choice import Choice, Chooser
from minbert.fit.final_scores import final_outputs, final_scores
from minbert.fit.fine_tuning import FineTuning, Tuned
from minbert.fit.frozen_heads import FrozenHeads
from minbert.fit.latest import latest_by_task
from minbert.fit.reviews import TrialDistances, with_reviews
from minbert.fit.sample import with_samples
from minbert.heads.features import KeptFeatures
from minbert.heads.fitted import put_heads
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.runtime.console import say
from minbert.runtime.process import tune_process
from minbert.runtime.seeding import borrowed_generators
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.store.rows import RowRecord, TaskRows
from minbert.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Trained:
    """All that a model's folder holds, and the rows that it was scored on."""

    spec: ModelSpec
    tokenizer: Tokenizer
    weights: Mapping[str, Tensor]
    rows: RowRecord
    summary: dict[str, Any]
    steps: list[Record]
    configs: list[str]  # as TOML, of each run that made it, oldest first
    dev: Scored
    wants_report: bool
    tables: Mapping[str, str] = field(default_factory=dict)  # the labelled rows that `update` keeps, by file


def fit(plan: Plan, callbacks: Callbacks | None = None) -> Trained:
    tune_process()
    callbacks, started = callbacks or Callbacks(), time.monotonic()
    processes = callbacks.processes
    heads = FrozenHeads(plan, Budget(plan.settings.time, processes))
    tuning = FineTuning(plan, heads)
    chooser = Chooser(plan, heads, tuning)
    with borrowed_generators(plan.hardware.device), torch.enable_grad():  # a caller may have it off
        choice = chooser.choose()
        if callbacks.resumes and plan.settings.tune == "auto" and choice.way == "heads":
            # Under a time, the trials of two runs may differ.
            choice = Choice("encoder", "the run had begun it before it was stopped")
        held_out = chooser.held_out(choice.way)
        latest = latest_by_task(plan, heads)
        say(f"{'Fitting the heads alone' if choice.way == 'heads' else 'Fine-tuning'}: {choice.reason}.")
        looped = plan.looped if choice.way == "encoder" or plan.settings.tune == "heads" else []
        tasks, trial = {name: plan.corpus.tasks[name] for name in looped}, chooser.trial_to_continue()
        tuned = tuning.final(tasks, callbacks, trial) if tasks else None
        spec, features = _with_heads(plan, heads, tuned, looped)
    network, loop = features.network, tuned.loop if tuned else None
    spec, scored = final_scores(plan, spec, features, held_out, loop.tally.all_examples if loop else 0)
    dev = scored["dev"]
    for name in latest.keys() & dev.rows.keys():
        dev.scores["tasks"][name]["latest"] = latest[name]
    answer = partial(final_outputs, replace(plan, spec=spec), network, processes)
    spec = with_reviews(plan, spec, dev, answer, features, chooser.distances if loop else TrialDistances())
    spec = with_samples(spec, dev, held_out, plan.seen, partial(features.vectors, EMBEDDING))
    summary = {
        "tune": {"chosen": choice.way, "reason": choice.reason},
        **_about_the_loop(loop, heads.budget),
        **{split: result.scores for split, result in scored.items()},
        "wall_seconds": round(time.monotonic() - started, 3),
        "hardware": str(plan.hardware),
        "processes": processes.count,
        "minbert_version": version("minbert"),
    }
    if spec.reviews:
        summary["review"] = {
            n: review.model_dump(exclude={"distances"}) for n, review in spec.reviews.items()
        }
    rows = _row_record(plan, network, held_out, was_looped=loop is not None)
    steps, configs = callbacks.steps() if loop else [], [to_toml(plan.config)]
    weights = network.state_dict()
    return Trained(spec, plan.tokenizer, weights, rows, summary, steps, configs, dev, plan.settings.report)


def _with_heads(
    plan: Plan, heads: FrozenHeads, tuned: Tuned | None, looped: Collection[str]
) -> tuple[ModelSpec, KeptFeatures]:
    """The final model: the heads that the loop did not train are fitted on its encoder."""
    rest = {name: task for name, task in plan.corpus.tasks.items() if name not in looped}
    large = {name: task for name, task in rest.items() if task.train and name not in plan.corpus.folds}
    for name, task in heads.affordable(large, 0.9).items():
        rest[name] = task
        if len(task.train) < len(large[name].train):
            say(
                f"{name}: the head is fitted on {len(task.train):,} of {len(large[name].train):,} "
                "rows, which is what the time and the memory for features allow."
            )
    final = tuned.features if tuned else heads.features
    fitted = heads.heads(rest, None if plan.settings.tune == "heads" else final)
    return put_heads(final.network, plan.spec, {**fitted, **(tuned.heads if tuned else {})}), final


def _about_the_loop(loop: Loop | None, budget: Budget) -> dict[str, Any]:
    tally = loop.tally if loop else Tally()
    return {
        "steps": loop.clock.step if loop else 0,
        "examples": tally.all_examples,
        "examples_by_task": tally.examples,
        "tokens": tally.tokens,
        "train_seconds": round(budget.spent + (loop.clock.seconds if loop else 0), 3),
        "teacher_seconds": round(tally.teacher_seconds, 3),
        "checkpoint_seconds": round(loop.best_model.seconds if loop else 0, 3),
        "resumed_from_step": loop.resumed_from_step if loop else 0,
        "best_step": loop.selection.best_step if loop else 0,
        "stopped_early": tally.stopped_early,
    }


def _row_record(
    plan: Plan, network: Network, held_out: Mapping[str, HeldOut], *, was_looped: bool
) -> RowRecord:
    tasks = {}
    for name, task in plan.corpus.tasks.items():
        if not task.dev and (answers := held_out.get(name)):
            tasks[name] = TaskRows(task.train.keys, answers.rows.keys, answers.outputs, answers.folds)
        else:
            tasks[name] = TaskRows(task.train.keys, task.dev.keys)
    encoder_changed = was_looped and any(p.requires_grad for p in network.encoder.parameters())
    trained = [rows.trained for rows in tasks.values()] if encoder_changed else [NO_KEYS]
    return RowRecord(tasks, np.union1d(plan.seen, np.concatenate(trained)))
