"""Ideas for learning paraphrases in fewer minutes, each against the plain run at equal CPU time.

They are built here, around minbert's own step, since none has earned a place in it. Scores are on training
rows that were kept back.
"""

import argparse
import time
from dataclasses import replace
from itertools import combinations, product
from statistics import fmean

import numpy as np
import torch
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from benchmarks.common import data_folder, print_table
from minbert.finetune.learner import Learner
from minbert.finetune.scoring import run_shared
from minbert.plan.plan import make_plan
from minbert.runtime.process import tune_process
from minbert.runtime.processes import ALONE
from minbert.schedule.samplers import Pick
from minbert.workflows.configs import load_config

TASK, KEPT_BACK = "paraphrase", 2000
LOOKED_AT = 2  # rows for each one that is trained on, where easy ones are skipped
IMPLIED_A_GROUP = 3


def outputs_of(learner, texts):
    return run_shared(learner.plan, learner.network, ALONE, {TASK: texts})[TASK]


def plain(plan):
    return Learner(plan, plan.network())


def skipping_easy_rows(plan):
    """A forward pass finds the rows that are already right, and the worse half is trained on."""
    learner = plain(replace(plan, settings=plan.settings.changed(batch_size=LOOKED_AT * 32)))
    draw, rows = learner.sampler.draw, plan.tasks[TASK].train

    def hardest(moment):
        picked = draw(moment)[TASK].rows
        outputs = outputs_of(learner, [rows.texts[i] for i in picked])
        margins = (outputs[:, 1] - outputs[:, 0]) * (2 * learner.targets.labels[TASK][picked] - 1)
        return {TASK: Pick(picked[np.argsort(margins)[: len(picked) // LOOKED_AT]], 1.0)}

    learner.sampler.draw = hardest
    return learner


def with_muon(plan):
    """On the encoder's matrices, scaled so that AdamW's rate suits it."""
    learner = plain(plan)
    optimizer, adamw_step = learner.optimizer, learner.optimizer.step
    matrices = [p for name, p in optimizer.parameters.items() if name.startswith("encoder.") and p.ndim == 2]
    muon = torch.optim.Muon(matrices, weight_decay=0.01, adjust_lr_fn="match_rms_adamw")

    def step(rate_factor):
        muon.param_groups[0]["lr"] = optimizer.rate * rate_factor
        muon.step()
        muon.zero_grad()  # so that AdamW leaves them alone
        return adamw_step(rate_factor)

    optimizer.step = step
    return learner


def with_implied_pairs(plan):
    """Duplicates of duplicates are duplicates, and two groups differ if any two of their questions do."""
    task = plan.tasks[TASK]
    questions, pairs = np.unique(np.array(task.train.texts, object), return_inverse=True)
    same = task.kind.targets(task.train.labels) == task.kind.index["1"]
    edges = coo_matrix((np.ones(same.sum()), pairs[same].T), shape=(len(questions),) * 2)
    group_of, members = connected_components(edges, directed=False)[1], {}
    for question, group in zip(questions, group_of, strict=True):
        members.setdefault(group, []).append(question)
    known = {frozenset(pair) for pair in task.train.texts}
    candidates = [(combinations(own, 2), "1") for own in members.values()]
    candidates += [(product(members[a], members[b]), "0") for a, b in group_of[pairs[~same]] if a != b]
    texts, labels = list(task.train.texts), list(task.train.labels)
    for own, label in candidates:
        new = [pair for pair in own if frozenset(pair) not in known][:IMPLIED_A_GROUP]
        texts.extend(new)
        labels.extend([label] * len(new))
    origins = np.column_stack([np.zeros(len(texts), np.int64), np.arange(len(texts))])
    return plain(with_rows(plan, replace(task.train, texts=texts, labels=labels, origins=origins)))


IDEAS = {
    "The plain run": plain,
    "Skipping easy rows": skipping_easy_rows,
    "Muon": with_muon,
    "Implied pairs": with_implied_pairs,
}


def with_rows(plan, rows):
    return replace(plan, corpus=replace(plan.corpus, tasks={TASK: replace(plan.tasks[TASK], train=rows)}))


def train_and_score(learner, kept_back):
    while (moment := learner.clock.now()).progress < 1:
        started = time.process_time()
        learner.step(moment)
        learner.clock.step += 1
        learner.clock.seconds += time.process_time() - started
    scores = learner.plan.tasks[TASK].kind.metrics(outputs_of(learner, kept_back.texts), kept_back.labels)
    return scores["accuracy"], learner.clock.step


def scored(plan, kept_back, seeds):
    for name, learner_of in IDEAS.items():
        seeded = (replace(plan, settings=plan.settings.changed(seed=seed + 1)) for seed in range(seeds))
        scores, steps = zip(*(train_and_score(learner_of(own), kept_back) for own in seeded), strict=True)
        yield name, f"{fmean(scores):.3f}", ", ".join(f"{own:.3f}" for own in scores), f"{fmean(steps):.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", default="25s", help="of CPU, for each run")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    tune_process()
    changes = {"train.only": [TASK], "train.tune": "encoder", "train.time": options.time}
    plan = make_plan(load_config("cs224n", data_folder(), changes))
    rows = plan.tasks[TASK].train
    order = np.random.default_rng(0).permutation(len(rows))
    plan, kept_back = with_rows(plan, rows.take(order[KEPT_BACK:])), rows.take(order[:KEPT_BACK])
    print_table(("Idea", "Accuracy", "By seed", "Steps"), scored(plan, kept_back, options.seeds))


if __name__ == "__main__":
    main()
