"""`train`: plan, audit, fit and save. `add-task` and `distill` bring their own plan, and share the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from minbert.audit import audit
from minbert.config import Config
from minbert.config.files import read_draft
from minbert.errors import MinbertError
from minbert.evaluate.remarks import say_remarks
from minbert.finetune.callbacks import Callbacks
from minbert.finetune.run_folder import OnDisk, RunFolder
from minbert.finetune.state.sameness import changed_settings, digest_of, input_digests, settings_of
from minbert.fit.fit import Trained, fit
from minbert.plan.plan import Plan, make_plan
from minbert.report.listing import verdicts
from minbert.report.tfidf import tfidf_summary
from minbert.review.wording import say_reviews
from minbert.runtime.console import say, warn
from minbert.runtime.hardware import choose_hardware
from minbert.runtime.process import tune_process
from minbert.runtime.processes import Processes
from minbert.store.rows import RowRecord
from minbert.store.stored import CONFIG_FILE, SPEC_FILE, read_spec
from minbert.store.summary import without_quotes
from minbert.workflows.saving import staged, write_model


@dataclass(frozen=True)
class Run:
    config: Config
    plan: Callable[[Config], Plan] = make_plan
    completed: Callable[[Trained, Plan], Trained] = lambda trained, plan: trained


def train(run: Run, out: Path | None, *, resume: bool = False, overwrite: bool = False) -> Trained | None:
    """Gives None, and does nothing, if `out` already holds the model of this very run."""
    tune_process()
    with Processes.join(choose_hardware(run.config.train.device).device) as processes:
        if out is None:
            return _fitted(run, run.plan(run.config), Callbacks(processes))
        if not resume and processes.from_leader((out / SPEC_FILE).exists):
            return _over_a_model(run, out, processes, overwrite=overwrite)
        return _in_folder(run, out, processes, resume=resume)


def _in_folder(run: Run, out: Path, processes: Processes, *, resume: bool) -> Trained | None:
    folder = RunFolder(out)
    try:
        claim = processes.from_leader(lambda: folder.claim(run.config, resume=resume))
        if claim.finished:
            say(f"The run in {out} has already finished.")
            return None
        plan = run.plan(claim.applied_to(run.config))
        digests = input_digests(plan)
        processes.from_leader(lambda: folder.begin(plan.config, digests))
        trained = _fitted(run, plan, OnDisk(out, plan, processes, resumes=claim.resumes), digests)
        processes.from_leader(lambda: write_model(trained, out, with_report=trained.wants_report))
        return trained
    finally:
        folder.release()


def _over_a_model(run: Run, out: Path, processes: Processes, *, overwrite: bool) -> Trained | None:
    """The old model stays whole until the new one is, so this run has no checkpoints."""
    plan = run.plan(run.config)
    if processes.from_leader(lambda: _holds_this_run(out, plan)):
        say(f"{out} already holds the model of this config and these rows.")
        return None
    if not overwrite:
        raise MinbertError(f"{out} already holds a model. Choose another folder, or pass overwrite=True.")
    trained = _fitted(run, plan, Callbacks(processes))

    def save() -> None:
        with staged(out, overwrite=True) as draft:
            write_model(trained, draft, with_report=trained.wants_report)

    processes.from_leader(save)
    return trained


def _holds_this_run(out: Path, plan: Plan) -> bool:
    try:
        spec = read_spec(out)
        record, saved = RowRecord.read(out, spec), settings_of(read_draft(out / CONFIG_FILE).validate())
    except MinbertError:
        return False
    same_rows = record is not None and record.digests == input_digests(plan) | _test_digest(plan)
    return same_rows and not spec.export and not changed_settings(saved, plan.config)


def _test_digest(plan: Plan) -> dict[str, str]:
    return {"test": digest_of([(task.test.texts, task.test.labels) for task in plan.corpus.tasks.values()])}


def _fitted(run: Run, plan: Plan, callbacks: Callbacks, digests: dict[str, str] | None = None) -> Trained:
    processes, digests = callbacks.processes, digests or input_digests(plan)
    processes.require_same(digests, "training or dev rows")
    audited = processes.from_leader(lambda: audit(plan))
    say("\n".join(audited.lines()))
    trained = fit(plan, callbacks)
    summary = trained.summary | {"audit": audited.as_json()}
    if plan.settings.report:
        summary |= processes.from_leader(
            lambda: tfidf_summary(plan.spec, plan.corpus, dict(trained.dev.rows))
        )
    for verdict in verdicts(plan.corpus.tasks, summary):
        warn(verdict)
    say_remarks(summary["dev"]["tasks"])
    say_reviews(trained.spec.reviews)
    rows = replace(trained.rows, digests=digests | _test_digest(plan))
    return run.completed(replace(trained, summary=without_quotes(summary), rows=rows), plan)
