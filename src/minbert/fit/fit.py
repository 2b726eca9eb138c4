"""The one fit: a plan goes in, and a trained model comes out, in memory."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torch import Tensor

from minbert.config.files import to_toml
from minbert.data.repeats import NO_KEYS
from minbert.evaluate.scores import Scored
from minbert.finetune.callbacks import Attachments
from minbert.finetune.loop import Loop, Tally
from minbert.finetune.monitor.journal import Record
from minbert.finetune.slow_paths import missing_fast_path
from minbert.fit.final_scores import final_outputs, final_scores
from minbert.fit.reviews import with_reviews
from minbert.fit.sample import with_samples
from minbert.fit.trials import Choice, HeldOut, Trials
from minbert.fit.ways import Ways
from minbert.heads.fitter import fit_heads, put_heads
from minbert.heads.vectors import KeptVectors
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.runtime.console import counted, say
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


def fit(plan: Plan, attachments: Attachments | None = None) -> Trained:
    tune_process()
    attachments, started = attachments or Attachments(), time.monotonic()
    processes = attachments.processes
    with borrowed_generators(plan.hardware.device), torch.enable_grad():  # a caller may have it off
        ways = Ways(plan, processes)
        choice, held_out = _choose(ways, attachments)
        say(f"{'Fitting the heads alone' if choice.way == 'heads' else 'Fine-tuning'}: {choice.reason}.")
        network, loop = _learn(ways, choice, attachments)
    described = {name: task for name, task in plan.corpus.tasks.items() if not task.train}
    vectors = KeptVectors(plan, network, processes) if loop else ways.vectors  # of the final encoder
    put_heads(network, fit_heads(vectors, described))
    tally = loop.tally if loop else Tally()
    spec, scored = final_scores(plan, network, processes, held_out, tally.all_examples)
    answer = partial(final_outputs, plan, network, processes)
    spec = with_reviews(
        plan, spec, scored["dev"], answer, vectors, {n: h.distances for n, h in held_out.items()}
    )
    spec = with_samples(spec, scored["dev"], plan.seen, partial(vectors.features, EMBEDDING))
    summary = {
        "tune": {"chosen": choice.way, "reason": choice.reason},
        "steps": loop.clock.step if loop else 0,
        "examples": tally.all_examples,
        "examples_by_task": tally.examples,
        "tokens": tally.tokens,
        "train_seconds": round(ways.seconds + (loop.clock.seconds if loop else 0), 3),
        "teacher_seconds": round(tally.teacher_seconds, 3),
        "resumed_from_step": loop.resumed_from_step if loop else 0,
        "best_step": loop.selection.best_step if loop else 0,
        "stopped_early": tally.stopped_early,
        **{split: result.scores for split, result in scored.items()},
        "checkpoint_seconds": round(loop.keeper.seconds if loop else 0, 3),
        "wall_seconds": round(time.monotonic() - started, 3),
        "hardware": str(plan.hardware),
        "processes": processes.count,
        "minbert_version": version("minbert"),
    }
    if spec.reviews:
        summary["review"] = {n: own.model_dump(exclude={"distances"}) for n, own in spec.reviews.items()}
    rows = _row_record(plan, network, scored["dev"], was_looped=loop is not None)
    steps, configs = attachments.steps() if loop else [], [to_toml(plan.config)]
    weights, dev = network.state_dict(), scored["dev"]
    return Trained(spec, plan.tokenizer, weights, rows, summary, steps, configs, dev, plan.settings.report)


def _forced_choice(plan: Plan) -> Choice | None:
    tune = plan.settings.tune
    if not plan.corpus.labelled:
        return Choice("heads", "there are descriptions, and no labelled rows")
    if tune != "auto":
        return Choice(tune, "the config asks for that")
    if not plan.heads_suffice:
        return Choice(
            "encoder", "spans, pairs that are read as one sequence, and heads of other types need it"
        )
    return None


def _choose(ways: Ways, attachments: Attachments) -> tuple[Choice, dict[str, HeldOut]]:
    """The way to learn and, where the run is cross-validated, its out-of-fold outputs."""
    forced, is_cross_validated = _forced_choice(ways.plan), bool(ways.plan.corpus.folds)
    if forced and not is_cross_validated:
        return forced, {}
    trials = Trials(ways)
    choice = forced or trials.choose()
    if attachments.resumes and not forced and choice.way == "heads":  # under a time, trials may differ
        choice = Choice("encoder", "the run had begun it before it was stopped")
    return choice, trials.held_out(choice.way) if is_cross_validated else {}


def _learn(ways: Ways, choice: Choice, attachments: Attachments) -> tuple[Network, Loop | None]:
    plan = ways.plan
    if not plan.corpus.labelled or (choice.way == "heads" and plan.heads_suffice):
        return ways.heads_alone(), None
    heads = ways.starting_heads()
    ways.drop_vectors()
    loop = ways.fine_tuning(plan, heads, attachments)
    steps, ceiling = loop.clock.total_steps, plan.settings.time
    length = " or ".join(filter(None, [counted(steps, "step") if steps else None, ceiling]))
    count = attachments.processes.count
    where = f"{plan.hardware}, in {count} processes" if count > 1 else plan.hardware
    say(f"Training {plan.config.encoder} for {length} on {where}.")
    if note := missing_fast_path(plan):
        say(note)
    loop.run()
    if loop.tally.stopped_early:
        say(f"Stopped early: dev has not improved in {counted(loop.selection.since_best, 'evaluation')}.")
    return loop.learner.network, loop


def _row_record(plan: Plan, network: Network, dev: Scored, *, was_looped: bool) -> RowRecord:
    tasks = {}
    for name, task in plan.corpus.tasks.items():
        if name in plan.corpus.cross_validated:
            folds = plan.corpus.folds[name]
            tasks[name] = TaskRows(
                task.train.keys, dev.rows[name].keys, dev.outputs[name], folds[plan.corpus.is_scored(name)]
            )
        else:
            tasks[name] = TaskRows(task.train.keys, task.dev.keys)
    encoder_changed = was_looped and any(p.requires_grad for p in network.encoder.parameters())
    trained = [own.trained for own in tasks.values()] if encoder_changed else [NO_KEYS]
    return RowRecord(tasks, np.union1d(plan.seen, np.concatenate(trained)))
