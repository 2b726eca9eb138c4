"""The second strategy: from fitted heads, the loop trains the encoder, and the heads are fitted again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from minbert.corpus.corpus import Corpus
from minbert.data.examples import Examples
from minbert.finetune.callbacks import Callbacks
from minbert.finetune.frozen import FrozenStates
from minbert.finetune.loop import Loop
from minbert.finetune.scoring import run_shared
from minbert.finetune.slow_paths import missing_fast_path
from minbert.fit.frozen_heads import FrozenHeads
from minbert.fit.held_out import Tasks
from minbert.heads.features import KeptFeatures
from minbert.heads.fitted import FittedHead, put_heads, vector_head_of
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.runtime.console import counted, say
from minbert.tasks.kind import Outputs

ROWS_FOR_A_START = 3000  # of a task, for the heads that fine-tuning goes on from
TRIAL_STEPS = 100  # on a sample of a table that is too large to cross-validate
SOFTNESS = 0.3  # a head that is already sure of its training rows would leave the encoder nothing to learn
RATE_AFTER_A_TRIAL = 0.5
SHARE_OF_THE_TUNED_HEAD = 0.3


@dataclass(frozen=True)
class Tuned:
    """An encoder that the loop has trained. `heads` stand in for those that it was trained through."""

    loop: Loop
    features: KeptFeatures
    heads: Mapping[str, FittedHead]

    def outputs(self, rows: Mapping[str, Examples]) -> dict[str, Outputs]:
        features = self.features
        texts = {name: held.texts for name, held in rows.items() if name not in self.heads}
        return run_shared(features.plan, features.network, features.processes, texts) | {
            name: head.outputs(features, name, rows[name].texts)
            for name, head in self.heads.items()
            if name in rows
        }


class FineTuning:
    def __init__(self, plan: Plan, heads: FrozenHeads) -> None:
        self.plan, self.heads, self.budget = plan, heads, heads.budget
        self.trials = self.steps = self.tokens = 0  # spent on trials
        self._frozen: FrozenStates | None = None

    def fit(self, tasks: Tasks) -> Tuned:
        """A trial, on the training rows of a fold."""
        plan, steps = self.plan, self._plan_for(self._whole(tasks)).total_steps
        if plan.corpus.folds:
            say(f"{self._doing} without fold {self.trials + 1} of {plan.settings.folds}, to score on it.")
            if steps:  # as many passes over the rows as the final run makes
                steps = max(round(steps * _size(tasks) / _size(self._whole(tasks))), 1)
            share_of_time = 1 / (plan.settings.folds - self.trials + 1)
        else:
            say("Trying whether fine-tuning pays.")
            steps, share_of_time = min(steps or TRIAL_STEPS, TRIAL_STEPS), 0.2
        settings = plan.settings.changed(steps=steps, conflict_every=None)
        trial = replace(plan, corpus=Corpus(dict(tasks), []), settings=settings, teaching=None)
        start = self._started({name: tasks[name] for name in plan.fitted if name in tasks})
        loop = self._loop(trial, start, Callbacks(self.budget.processes), share_of_time)
        with self.budget.timed():
            loop.run()
        self.trials += 1
        self.steps += loop.clock.step
        self.tokens += loop.tally.tokens
        return self._with_heads(loop, tasks)

    def final(self, tasks: Tasks, callbacks: Callbacks, trial: Network | None) -> Tuned:
        """The run that is kept, with its checkpoints and its record of steps. It may go on from a trial."""
        plan, fitted = (
            self._plan_for(tasks),
            {name: tasks[name] for name in self.plan.fitted if name in tasks},
        )
        start = trial or self._started(self.heads.affordable(fitted, 0.2, ROWS_FOR_A_START))
        if trial:
            rate = plan.settings.learning_rate * RATE_AFTER_A_TRIAL
            plan = replace(plan, settings=plan.settings.changed(learning_rate=rate))
        refitted = {name: task for name, task in fitted.items() if self.heads.blend(name)}
        if plan.settings.time:  # it takes as long to encode a row again as it did at first
            refitted = self.heads.affordable(refitted, 0.1)
        if plan.settings.tune != "heads":
            self.heads.forget_features()
        loop = self._loop(plan, start, callbacks, 0.85 if refitted else 1)
        steps, count = loop.clock.total_steps, callbacks.processes.count
        length = " or ".join(filter(None, [counted(steps, "step") if steps else None, plan.settings.time]))
        where = f"{plan.hardware}, in {count} processes" if count > 1 else plan.hardware
        say(f"Training {plan.config.encoder} for {length} on {where}.")
        if note := missing_fast_path(plan):
            say(note)
        loop.run()
        if loop.tally.stopped_early:
            say(f"Stopped early: dev has not improved in {counted(loop.selection.since_best, 'evaluation')}.")
        return self._with_heads(loop, refitted)

    @property
    def _doing(self) -> str:
        return "Training the heads" if self.plan.settings.tune == "heads" else "Fine-tuning"

    def _whole(self, tasks: Tasks) -> Tasks:
        return {name: self.plan.corpus.tasks[name] for name in tasks}

    def _plan_for(self, tasks: Tasks) -> Plan:
        """With `tune = "heads"` the loop has only the tasks whose heads cannot be fitted without it."""
        is_all = tasks.keys() == self.plan.corpus.labelled.keys()
        return self.plan if is_all else replace(self.plan, corpus=Corpus(dict(tasks), []))

    def _with_heads(self, loop: Loop, tasks: Tasks) -> Tuned:
        """A head of parts is fitted on the tuned features, and averaged with the loop's."""
        network = loop.learner.network
        features = KeptFeatures(self.plan, network, self.budget.processes)
        again = {
            name: task.with_train(features.affordable(name, task.train, None))
            for name, task in tasks.items()
            if name in self.plan.fitted and self.heads.blend(name)
        }
        heads = {
            name: head.times(1 - SHARE_OF_THE_TUNED_HEAD).plus(
                vector_head_of(network, name).times(SHARE_OF_THE_TUNED_HEAD)
            )
            for name, head in self.heads.heads(again, features).items()
        }
        return Tuned(loop, features, heads)

    def _started(self, tasks: Tasks) -> Network:
        """The published encoder under fitted heads. Those that will be fitted again start soft."""
        heads = self.heads.vector_heads(tasks)
        for name, task in tasks.items():
            if task.kind.loss != "squared" and self.heads.blend(name):
                usual = (1 - SOFTNESS) * task.kind.constant_output(task.train.labels)
                heads[name] = heads[name].times(SOFTNESS).shifted(usual)
        network = self.plan.network()
        put_heads(network, self.plan.spec, heads)
        return network

    def _loop(self, plan: Plan, network: Network, callbacks: Callbacks, share_of_time: float) -> Loop:
        if (seconds := self.budget.left(share_of_time)) is not None:
            plan = replace(plan, settings=plan.settings.changed(time=f"{max(seconds, 0.001):.3f}s"))
        loop = Loop(plan, network, callbacks)
        is_on_a_sample = (
            _size(plan.corpus.tasks) < _size(self._whole(plan.corpus.tasks)) and not self.plan.corpus.folds
        )
        # Each process reads only its share of a step, but would have to compute every row.
        if callbacks.processes.count == 1 and not is_on_a_sample:
            loop.learner.objective.frozen = self._frozen_for(network, self._whole(plan.corpus.labelled))
        return loop

    def _frozen_for(self, network: Network, tasks: Tasks) -> FrozenStates | None:
        """The folds and the final run have the same frozen layers, so they share what those give.

        Under a time it is not known how often a row will be read, and all of it could go to keeping them.
        """
        if self._frozen is None and not self.plan.settings.time:
            with self.budget.timed():
                self._frozen = FrozenStates.of(
                    self._plan_for(tasks), network, runs=1 + bool(self.plan.corpus.folds)
                )
        if self._frozen:
            self._frozen.network = network
        return self._frozen


def _size(tasks: Tasks) -> int:
    return sum(len(task.train) for task in tasks.values())
