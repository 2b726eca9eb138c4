"""`train`: check, fit, score and save."""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from minbert.audit import audit
from minbert.config import Config
from minbert.config.files import to_toml
from minbert.data.examples import Examples
from minbert.inference.evaluation import Scored, score
from minbert.model.folder import save_model
from minbert.report.card import write_card
from minbert.runtime import atomic
from minbert.runtime.console import counted, progress_bar, say
from minbert.runtime.hardware import choose_hardware
from minbert.runtime.process import tune_process
from minbert.spec.stored import CONFIG_FILE, REPORT_FILE, SUMMARY_FILE
from minbert.tasks.kind import Outputs
from minbert.training.job import Job
from minbert.training.loop import Loop
from minbert.training.plan import Plan
from minbert.training.processes import Processes
from minbert.training.run_folder import RunFolder
from minbert.training.scoring import rows_at_the_end, run_shared
from minbert.workflows.procedure import Procedure, Trained


def train(config: Config, out: Path, procedure: Procedure | None = None, *, resume: bool = False) -> bool:
    """Leave a finished model in `out`. Gives whether this is the process that wrote it."""
    tune_process()
    procedure = procedure or Procedure()
    hardware = choose_hardware(config.train.device, config.train.precision)
    with Processes.join(hardware.device) as processes:
        folder = RunFolder(out)
        try:
            if processes.from_leader(lambda: folder.claim(config, resume=resume)):
                say(f"The run in {out} has already finished.")
            else:
                _run(procedure, procedure.plan(config, hardware), folder, processes)
        finally:
            folder.release()
        return processes.leads


def _run(procedure: Procedure, plan: Plan, folder: RunFolder, processes: Processes) -> None:
    started, digests = time.monotonic(), procedure.digests(plan)
    processes.require_same(digests, "training or dev rows")
    processes.from_leader(lambda: folder.begin(plan.config, digests))
    audited = processes.from_leader(lambda: audit(plan))
    say("\n".join(audited.lines()))
    job = procedure.job(plan, processes)
    loop = Loop(job, folder.path)  # first, so that a damaged checkpoint is refused with nothing changed
    processes.from_leader(lambda: atomic.write_text(folder.path / CONFIG_FILE, to_toml(plan.config)))
    budget = job.config.time or counted(loop.clock.total_steps or 0, "step")
    where = f"{plan.hardware}, in {processes.count} processes" if processes.count > 1 else plan.hardware
    say(f"Training {plan.config.encoder} for {budget} on {where}.")
    loop.run()
    if loop.tally.stopped_early:
        say(f"Stopped early: dev has not improved in {counted(loop.selection.since_best, 'evaluation')}.")
    job = _tuned(job)
    splits = ("dev", "test") if any(task.test for task in job.tasks.values()) else ("dev",)
    scored = {split: _scored(job, loop, split) for split in splits}
    job = _calibrated(job, scored["dev"])
    summary = {
        "steps": loop.clock.step,
        "examples": loop.tally.all_examples,
        "examples_by_task": loop.tally.examples,
        "tokens": loop.tally.tokens,
        "train_seconds": round(loop.clock.seconds, 3),
        "teacher_seconds": round(loop.tally.teacher_seconds, 3),
        "resumed_from_step": loop.resumed_from_step,
        "best_step": loop.selection.best_step,
        "stopped_early": loop.tally.stopped_early,
        **{split: result.scores for split, result in scored.items()},
        "audit": audited.as_json(),
        "checkpoint_seconds": round(loop.checkpoints.seconds, 3),
        "wall_seconds": round(time.monotonic() - started, 3),
        "hardware": str(plan.hardware),
        "processes": processes.count,
        "minbert_version": version("minbert"),
    }
    trained = Trained(job.spec, job.network.state_dict(), summary)
    processes.from_leader(lambda: _save(folder.path, procedure.completed(trained, job), job, scored["dev"]))


def _save(folder: Path, trained: Trained, job: Job, dev: Scored) -> None:
    for name, text in {
        **trained.more_files,
        SUMMARY_FILE: json.dumps(trained.summary, indent=2) + "\n",
    }.items():
        atomic.write_text(folder / name, text)
    write_card(folder, trained.spec, trained.summary)
    save_model(folder, trained.spec, job.tokenizer, trained.weights)
    if job.config.report:
        from minbert.report.page import write_report  # the plotting library is slow to import

        write_report(folder, job.spec, dev, folder / REPORT_FILE)


def _outputs(job: Job, data: Mapping[str, Examples], title: str) -> dict[str, Outputs]:
    with progress_bar(title, sum(map(len, data.values()))) as advance:
        return run_shared(job, data, advance)


def _tuned(job: Job) -> Job:
    rows = {name: task.tuning for name, task in job.tasks.items() if task.tuning}
    outputs = _outputs(job, rows, "Choosing thresholds")
    labels = {name: job.spec.tasks[name].labels.tuned(outputs[name], rows[name].labels) for name in rows}
    return replace(job, spec=job.spec.with_labels(labels))


def _calibrated(job: Job, dev: Scored) -> Job:
    """On dev, which costs no training rows and cannot flatter a score, since no prediction changes."""
    labels = {
        name: task.labels.calibrated(dev.outputs[name], dev.rows[name].labels)
        for name, task in job.spec.tasks.items()
    }
    return replace(job, spec=job.spec.with_labels(labels))


def _scored(job: Job, loop: Loop, split: str) -> Scored:
    whole = {name: getattr(task, split) for name, task in job.tasks.items() if getattr(task, split)}
    most = rows_at_the_end(loop.tally.all_examples)
    data = {name: examples.sample(most, job.config.seed_of_splits) for name, examples in whole.items()}
    rows = sum(map(len, data.values()))
    say(f"Scoring the model of step {loop.selection.best_step:,} on {rows:,} {split} rows.")
    outputs = _outputs(job, data, "Scoring")
    scores = score(job.spec, outputs, data)
    for name in (name for name in data if len(data[name]) < len(whole[name])):
        scores["tasks"][name]["sampled_from"] = len(whole[name])
    return Scored(data, outputs, scores)
