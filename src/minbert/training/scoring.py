"""Scoring during a run, at a cost in proportion to it, shared out among its processes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from minbert.data.examples import Examples
from minbert.inference.evaluation import Scores, score
from minbert.inference.predictor import Predictor
from minbert.inference.torch_backend import TorchBackend
from minbert.tasks.kind import Outputs
from minbert.training.job import Job

# Scoring a row costs about a third of training on it, so this spends about a tenth of a run.
ROWS_SCORED_PER_EXAMPLE = 0.3
FEWEST_ROWS, ALWAYS_SCORED_ROWS = 200, 5000  # of a task


def rows_on_the_way(job: Job, examples: float) -> int:
    """How many of a task's dev rows each evaluation scores, in a run of so many examples."""
    return max(
        FEWEST_ROWS, round(ROWS_SCORED_PER_EXAMPLE * examples / job.config.evaluations / len(job.tasks))
    )


def rows_at_the_end(examples: float) -> int:
    """A task's whole dev and test sets are scored, unless that would add much to a short run."""
    return max(ALWAYS_SCORED_ROWS, round(examples * 2 / 3))


def run_shared(job: Job, data: Mapping[str, Examples], advance: Any = None) -> dict[str, Outputs]:
    predictor = Predictor(job.spec, job.tokenizer, TorchBackend(job.network))
    texts = {name: examples.texts for name, examples in data.items()}
    outputs = predictor.run(texts, share=job.processes.share, advance=advance).outputs
    return {name: job.processes.total(values) for name, values in outputs.items()}


@dataclass
class Selection:
    """Finds the best model. Every evaluation is of the same dev rows, so that scores compare."""

    rows: int | None = None  # a task
    best_step: int | None = None
    best: Scores = field(default_factory=dict)
    since_best: int = 0

    def evaluate(self, job: Job, step: int, expected_examples: float) -> Scores:
        if self.rows is None:
            self.rows = rows_on_the_way(job, expected_examples)
        dev = {
            name: task.dev.sample(self.rows, job.config.seed_of_splits) for name, task in job.tasks.items()
        }
        scores = score(job.spec, run_shared(job, dev), dev)
        self.since_best += 1
        if not self.best or scores["overall"] >= self.best["overall"]:  # on a tie, the one trained longer
            self.since_best *= bool(self.best) and scores["overall"] == self.best["overall"]
            self.best_step, self.best = step, scores
        return scores
