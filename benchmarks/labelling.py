"""The labelling loop on Banking77: test accuracy against labels, for the worksheet's order and a random one.

The true labels stand in for the person. Every text is encoded once, and each round fits the head as `update`
does. Rounds are not cross-validated, so their confidences are not calibrated as a stored model's are.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from minbert.heads.fitter import fit_heads
from minbert.heads.vectors import KeptVectors

from benchmarks.common import data_folder, print_table
from minbert.config.files import read_draft
from minbert.config.schema import SEED
from minbert.corpus.corpus import FOLDS, assign_folds
from minbert.data.repeats import NO_KEYS
from minbert.plan.plan import make_plan
from minbert.runtime.processes import ALONE
from minbert.worksheet.priority import MOST_CANDIDATES, doubts, labelling_order

CONFIG, TASK = Path(__file__).parent / "configs/banking77.toml", "category"
ROUND, GOAL, OLD_ROWS = 100, 0.88, 500


def at_random(kind, outputs, vectors, chance):
    return chance.choice(len(outputs), ROUND, replace=False)


def least_confident(kind, outputs, vectors, chance):
    return np.argsort(kind.soft_targets(outputs).max(1), kind="stable")[:ROUND]


def by_priority(kind, outputs, vectors, chance):
    rows = np.argsort(kind.soft_targets(outputs).max(1), kind="stable")[:MOST_CANDIDATES]
    return rows[labelling_order(doubts(kind, outputs[rows]), vectors[rows], ROUND)]


ORDERS = {"Random": at_random, "Least confident": least_confident, "Priority": by_priority}


def fitted(task, kept, numbers):
    rows = task.train.take(numbers)
    kind = task.kind.learn(task.config, rows)  # only the classes that have turned up so far
    return kind, fit_heads(kept, {TASK: replace(task, kind=kind, train=rows)})[TASK]


def accuracy(kind, head, kept, rows):
    return kind.metrics(head.outputs(kept.features(TASK, rows.texts)), rows.labels)["accuracy"]


def asked_next(order, kind, head, inbox, labelled, chance):
    left = np.setdiff1d(np.arange(len(inbox)), labelled)
    return left[order(kind, head.outputs(inbox[left]), inbox[left], chance)]


def play(task, kept, order, seed, rounds):
    """The accuracy after each round. The first round is random, and the same for every order."""
    inbox, chance = kept.features(TASK, task.train.texts), np.random.default_rng(seed)
    labelled = chance.choice(len(inbox), ROUND, replace=False)
    for _ in range(rounds):
        kind, head = fitted(task, kept, labelled)
        yield accuracy(kind, head, kept, task.test)
        labelled = np.append(labelled, asked_next(order, kind, head, inbox, labelled, chance))


def gains(task, kept, order, seed):
    """Of one round: as `update` measures it, out of fold on the old rows, and on the test rows."""
    inbox, chance = kept.features(TASK, task.train.texts), np.random.default_rng(seed)
    old = chance.choice(len(inbox), OLD_ROWS, replace=False)
    both = np.append(old, asked_next(order, *fitted(task, kept, old), inbox, old, chance))
    old_folds, folds = (
        assign_folds({TASK: task.with_train(own)}, FOLDS, SEED, NO_KEYS)[TASK] for own in (old, both)
    )
    folds[:OLD_ROWS] = old_folds

    def gain(before, after, rows):
        return accuracy(*fitted(task, kept, after), kept, rows) - accuracy(
            *fitted(task, kept, before), kept, rows
        )

    by_fold = [
        gain(old[old_folds != fold], both[folds != fold], task.train.take(old[old_folds == fold]))
        for fold in range(FOLDS)
    ]
    return np.average(by_fold, weights=np.bincount(old_folds)), gain(old, both, task.test)


def labels_needed(accuracies):
    reached = np.flatnonzero(np.asarray(accuracies) >= GOAL)
    return f"{(reached[0] + 1) * ROUND:,}" if len(reached) else f"over {len(accuracies) * ROUND:,}"


def print_curves(task, kept, seeds, rounds):
    runs = {
        name: np.array([list(play(task, kept, order, seed, rounds)) for seed in range(seeds)])
        for name, order in ORDERS.items()
    }
    rows = [
        (
            f"{(i + 1) * ROUND:,}",
            *(f"{own[:, i].mean():.3f} ± {own[:, i].std():.3f}" for own in runs.values()),
        )
        for i in range(rounds)
    ]
    rows.append((f"Until the mean is {GOAL}", *(labels_needed(own.mean(0)) for own in runs.values())))
    rows.append(("By seed", *("; ".join(map(labels_needed, own)) for own in runs.values())))
    print_table(("Labels", *runs), rows)


def print_gains(task, kept, seeds):
    rows = []
    for name in ("Random", "Priority"):
        found = np.array([gains(task, kept, ORDERS[name], seed) for seed in range(seeds)])
        rows.append((name, *(f"{own.mean():+.3f} ± {own.std():.3f}" for own in found.T)))
    print_table((f"{ROUND} rows added to {OLD_ROWS}", "Gain out of fold", "Gain on test"), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--gains", action="store_true", help="what update reports, against the true gain")
    options = parser.parse_args()
    plan = make_plan(
        read_draft(CONFIG).updated({"train.folds": FOLDS}).validate(data_folder())
    )  # no dev split
    task, kept = plan.corpus.tasks[TASK], KeptVectors(plan, plan.network(), ALONE)
    if options.gains:
        print_gains(task, kept, options.seeds)
    else:
        print_curves(task, kept, options.seeds, options.rounds)
    print(
        f"{len(task.train):,} rows to choose from. {time.process_time():.0f} CPU seconds on {plan.hardware}."
    )


if __name__ == "__main__":
    main()
