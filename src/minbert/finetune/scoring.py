"""Scoring during a run, at a cost in proportion to it, shared out among its processes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from minbert.evaluate.scores import Scores, resampled_overall, score
from minbert.finetune.learner import Learner
from minbert.model.network import Network
from minbert.plan.plan import Plan
from minbert.predict.predictor import Predictor
from minbert.predict.torch_backend import TorchBackend
from minbert.runtime.processes import Processes
from minbert.tasks.kind import Outputs
from minbert.tasks.resampling import Gain
from minbert.text.tokenizer import Texts

# Scoring a row costs about a third of training on it, so this spends about a tenth of a run.
ROWS_SCORED_PER_EXAMPLE = 0.3
FEWEST_ROWS, ALWAYS_SCORED_ROWS = 200, 5000  # of a task


def rows_on_the_way(plan: Plan, examples: float) -> int:
    """How many of a task's dev rows each evaluation scores, in a run of so many examples."""
    share = ROWS_SCORED_PER_EXAMPLE * examples / plan.settings.evaluations / len(plan.corpus.tasks)
    return max(FEWEST_ROWS, round(share))


def rows_at_the_end(examples: float) -> int:
    """A task's whole dev and test sets are scored, unless that would add much to a short run."""
    return max(ALWAYS_SCORED_ROWS, round(examples * 2 / 3))


def run_shared(
    plan: Plan,
    network: Network,
    processes: Processes,
    texts: Mapping[str, Sequence[Texts]],
    advance: Callable[[int], None] | None = None,
) -> dict[str, Outputs]:
    predictor = Predictor(plan.spec, plan.tokenizer, TorchBackend(network))
    outputs = predictor.run(texts, share=processes.share, advance=advance).outputs
    return {name: processes.total(values) for name, values in outputs.items()}


@dataclass
class Selection:
    """Finds the model to keep. Every evaluation is of the same dev rows, so that scores compare."""

    rows: int | None = None  # a task
    best_step: int | None = None
    best: Scores = field(default_factory=dict)
    since_best: int = 0
    best_resampled: list[float] = field(default_factory=list)
    last_is_as_good: bool = False  # as the best, for all that these rows can show

    def evaluate(self, learner: Learner, step: int, expected_examples: float) -> Scores:
        plan = learner.plan
        if self.rows is None:
            self.rows = rows_on_the_way(plan, expected_examples)
        seed = plan.settings.seed_of_splits
        dev = {name: task.dev.sample(self.rows, seed) for name, task in plan.tasks.items() if task.dev}
        texts = {name: rows.texts for name, rows in dev.items()}
        outputs = run_shared(plan, learner.network, learner.processes, texts)
        scores = score(plan.spec, outputs, dev)
        resampled = resampled_overall(plan.spec.kinds, outputs, dev)
        best = self.best.get("overall", -np.inf)
        self.since_best = 0 if scores["overall"] > best else self.since_best + 1
        if scores["overall"] >= best:  # on a tie, the one trained longer
            self.best_step, self.best, self.best_resampled = step, scores, resampled.tolist()
        if plan.settings.keep == "clear_best":
            gain = Gain.between(np.array(self.best_resampled), resampled)
            self.last_is_as_good = not gain.is_clear_loss(sum(map(len, dev.values())))
        return scores
