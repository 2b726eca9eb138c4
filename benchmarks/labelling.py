"""The labelling loop on Banking77: test accuracy against labels, for the worksheet's order and a random one.

The true labels stand in for the person. Every text is encoded once, and each round fits the head as `update`
does. Rounds are not cross-validated, so their confidences are not calibrated as a stored model's are.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import data_folder, print_table
from minbert.config.files import read_draft
from minbert.inference.priority import MOST_CANDIDATES, doubts, labelling_order
from minbert.training.heads.fitter import fit_heads
from minbert.training.heads.vectors import KeptVectors
from minbert.training.plan import make_plan
from minbert.training.processes import ALONE

CONFIG, TASK = Path(__file__).parent / "configs/banking77.toml", "category"
ROUND, GOAL = 100, 0.88


def at_random(kind, outputs, vectors, chance):
    return chance.choice(len(outputs), ROUND, replace=False)


def least_confident(kind, outputs, vectors, chance):
    return np.argsort(kind.soft_targets(outputs).max(1), kind="stable")[:ROUND]


def by_priority(kind, outputs, vectors, chance):
    rows = np.argsort(kind.soft_targets(outputs).max(1), kind="stable")[:MOST_CANDIDATES]
    return rows[labelling_order(doubts(kind, outputs[rows]), vectors[rows], ROUND)]


ORDERS = {"Random": at_random, "Least confident": least_confident, "Priority": by_priority}


def play(task, kept, order, seed, rounds):
    """The accuracy after each round. The first round is random, and the same for every order."""
    inbox, test = (kept.features(TASK, rows.texts) for rows in (task.train, task.test))
    chance = np.random.default_rng(seed)
    labelled = chance.choice(len(inbox), ROUND, replace=False)
    for _ in range(rounds):
        rows = task.train.take(labelled)
        kind = task.kind.learn(task.config, rows)  # only the classes that have turned up so far
        head = fit_heads(kept, {TASK: replace(task, kind=kind, train=rows)})[TASK]
        yield kind.metrics(head.outputs(test), task.test.labels)["accuracy"]
        left = np.setdiff1d(np.arange(len(inbox)), labelled)
        labelled = np.append(labelled, left[order(kind, head.outputs(inbox[left]), inbox[left], chance)])


def labels_needed(accuracies):
    reached = np.flatnonzero(np.asarray(accuracies) >= GOAL)
    return f"{(reached[0] + 1) * ROUND:,}" if len(reached) else f"over {len(accuracies) * ROUND:,}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    plan = make_plan(read_draft(CONFIG).updated({"train.folds": 5}).validate(data_folder()))  # no dev split
    task, kept = plan.corpus.tasks[TASK], KeptVectors(plan, plan.network(), ALONE)
    runs = {
        name: np.array([list(play(task, kept, order, seed, options.rounds)) for seed in range(options.seeds)])
        for name, order in ORDERS.items()
    }
    rows = [
        (
            f"{(i + 1) * ROUND:,}",
            *(f"{own[:, i].mean():.3f} ± {own[:, i].std():.3f}" for own in runs.values()),
        )
        for i in range(options.rounds)
    ]
    rows.append((f"Until the mean is {GOAL}", *(labels_needed(own.mean(0)) for own in runs.values())))
    rows.append(("By seed", *("; ".join(map(labels_needed, own)) for own in runs.values())))
    print_table(("Labels", *runs), rows)
    print(
        f"{len(task.train):,} rows to choose from. {time.process_time():.0f} CPU seconds on {plan.hardware}."
    )


if __name__ == "__main__":
    main()
