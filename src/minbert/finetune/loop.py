"""The one training loop. Samplers, weightings, heads and stages differ; this does not."""

import time
from dataclasses import asdict, dataclass, field

import numpy as np

from minbert.errors import Interrupted
from minbert.finetune.callbacks import Callbacks
from minbert.finetune.learner import Learner
from minbert.finetune.monitor.conflict import gradient_cosines
from minbert.finetune.monitor.display import Display
from minbert.finetune.monitor.journal import Record, settle
from minbert.finetune.scoring import Selection
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.runtime.console import say
from minbert.schedule.clock import Moment

SECONDS_BETWEEN_FLUSHES = 0.5  # a flush makes the host wait for a GPU


@dataclass
class Tally:
    examples: dict[str, int] = field(default_factory=dict)
    tokens: int = 0
    journal_bytes: int = 0
    finished: bool = False
    stopped_early: bool = False
    teacher_seconds: float = 0.0

    @property
    def all_examples(self) -> int:
        return sum(self.examples.values())


class Loop:
    def __init__(self, plan: Plan, network: Network, callbacks: Callbacks) -> None:
        self.settings, self.callbacks, self.processes = plan.settings, callbacks, callbacks.processes
        self.learner = Learner(plan, network, self.processes)
        self.clock = self.learner.clock
        self.has_dev = any(task.dev for task in plan.tasks.values())
        self.selection, self.tally = Selection(), Tally()
        self.best_model = callbacks.best_model(self.learner)
        self.resumed_from_step = 0
        self._pending: list[Record] = []
        self._flushed_at = 0.0
        self._resume()

    def run(self) -> None:
        """Train, from the checkpoint if there is one, and leave the model that is kept in the network."""
        if not self.tally.finished:
            with (
                self.callbacks.during_loop(self.clock.step, self.tally.journal_bytes),
                Display(self.clock.now().progress if self.clock.step else 0) as self.display,
            ):
                while not self.tally.finished:
                    self._advance()
        self.learner.optimizer.states.clear()
        self.best_model.load_best(self.selection.best_step or self.clock.step)

    def _advance(self) -> None:
        moment = self.clock.now()
        signal, save = self._step(moment)
        after, config = self.clock.now(), self.settings
        self.tally.finished = after.progress >= 1
        if config.conflict_every and self.clock.step % config.conflict_every == 0:
            self._pending[-1]["gradient_cosine"] = gradient_cosines(self.learner.objective, self.clock.step)
        passed_mark = int(after.progress * config.evaluations) > int(moment.progress * config.evaluations)
        if passed_mark or after.stage != moment.stage or self.tally.finished:
            self._evaluate(min(after.progress, 1))
        if after.stage != self.learner.stage and not self.tally.finished:
            self._change_stage(after.stage)
        if signal or save or self.tally.finished:
            self._save()
        elif self._flushed_at + SECONDS_BETWEEN_FLUSHES < self.clock.seconds:
            self._flush()
        if signal:
            raise Interrupted(signal, f"Stopped after step {self.clock.step:,}, and saved.")

    def _step(self, moment: Moment) -> tuple[int, bool]:
        """Gives the signal that any process has got, and whether a checkpoint is due."""
        started, taught = time.perf_counter(), self.learner.targets.seconds
        result = self.learner.step(moment)
        taught = self.learner.targets.seconds - taught
        started += taught
        record: Record = {
            "step": moment.step + 1,
            "loss": result.losses,
            "weight": result.weights,
            "gradient_norm": result.gradient_norm,
            "learning_rate": result.rate,
        }
        self._pending.append(record)
        if self._flushed_at + SECONDS_BETWEEN_FLUSHES < self.clock.seconds + time.perf_counter() - started:
            settle(self._pending)  # here, so that waiting for the device counts as training
        # The leader's clock counts for all, so that a time budget ends on the same step everywhere.
        by_process = np.zeros((self.processes.count, 4))
        due = self.best_model.is_due(moment.step + 1)
        by_process[self.processes.rank] = (
            time.perf_counter() - started,
            due,
            result.tokens,
            self.callbacks.signal(),
        )
        shared = self.processes.total(by_process)
        seconds, tokens = float(shared[0, 0]), int(shared[:, 2].sum())
        self.clock.step += 1
        self.clock.seconds += seconds
        self.tally.teacher_seconds += taught
        for task, count in result.examples.items():
            self.tally.examples[task] = self.tally.examples.get(task, 0) + count
        self.tally.tokens += tokens
        record |= {
            "progress": round(min(self.clock.now().progress, 1), 6),
            "epoch": round(moment.epoch, 4),
            "stage": moment.stage,
            "tokens": tokens,
            "tokens_per_second": round(tokens / seconds, 1),
        }
        return int(shared[:, 3].max()), bool(shared[0, 1])

    def _change_stage(self, index: int) -> None:
        if self.clock.stages[index].from_best and self.selection.best_step is not None:
            self.best_model.load_best(self.selection.best_step)
        self.learner.start_stage(index)

    def _evaluate(self, progress: float) -> None:
        settle(self._pending)
        step, patience, selection = self.clock.step, self.settings.patience, self.selection
        is_only_model = self.tally.finished and selection.best_step is None
        if self.has_dev and not is_only_model:
            self._pending[-1]["dev"] = selection.evaluate(
                self.learner, step, self.tally.all_examples / progress
            )
        if patience and selection.since_best >= patience and not self.tally.finished:
            self.tally.finished = self.tally.stopped_early = True
        if is_only_model or (self.tally.finished and selection.last_is_as_good):
            selection.best_step = step
        if selection.best_step == step:
            self.best_model.save_best(step)
        self._flush()

    def _flush(self, *, durably: bool = False) -> None:
        records, self._pending = settle(self._pending), []
        self._flushed_at = self.clock.seconds
        self.display.show(records)
        self.tally.journal_bytes = self.callbacks.record(records, durably=durably)

    def _save(self) -> None:
        self._flush(durably=True)
        state = {
            "learner": self.learner.state(),
            "selection": asdict(self.selection),
            "tally": asdict(self.tally),
        }
        self.best_model.save(state, None if self.tally.finished else self.learner.optimizer.tensors())

    def _resume(self) -> None:
        if saved := self.best_model.load():
            state, optimizer = saved
            self.learner.restore(state["learner"])
            self.learner.optimizer.restore(optimizer)
            self.selection, self.tally = Selection(**state["selection"]), Tally(**state["tally"])
            self.resumed_from_step = self.clock.step
            say(f"Resuming after step {self.clock.step:,}.")
