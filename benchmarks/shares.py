"""How near `shares` comes to the truth from 300 random labelled rows, and whether it finds what changed.

Each draw trains heads on 300 rows of a labelled table, and again after three worksheets of 100 rows. Either
model answers the table once, and those answers serve every case. The table is given without its labels.
"""

import argparse
import csv
import logging
import time
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

import minbert
from benchmarks.common import data_folder, print_table
from benchmarks.kept import kept_features
from benchmarks.themes import read_themes
from minbert.heads.linear import FITS, Problem
from minbert.shares.analysis import task_shares
from minbert.shares.cells import PERIOD, Cells, Dimension, combinations, read_cells
from minbert.shares.changes import RISK
from minbert.shares.tally import Tally, Window
from minbert.store.model import EMBEDDING
from minbert.store.sample import unit_vectors
from minbert.tables import open_table
from minbert.tasks.quantities import quantities_of
from minbert.worksheet.priority import doubts, labelling_order

TASK, GROUP, THEMES = "label", "group", "patient-comments"
LABELLED, ROUNDS, HARD, DRAWN, CANDIDATES = 300, 3, 75, 25, 600
RARE, LARGE_MONTH = 0.03, 300
PERIODS, PERIOD_ROWS, USUAL, DOUBLED_A_DRAW, LEAST_DOUBLED = 8, 500, 0.08, 2, 0.05


@dataclass
class Labelled:
    texts: list[str]
    names: list[str]
    truth: np.ndarray  # [rows, classes]
    groups: np.ndarray
    months: np.ndarray | None  # None: each draw makes some up
    vectors: np.ndarray | None = None


@dataclass
class Answers:
    """One model's, for every row."""

    task: object
    outputs: np.ndarray
    fair: np.ndarray  # the labelled rows
    hard: np.ndarray


def read_rows(*paths):
    return [row for path in paths for row in csv.DictReader(path.read_text("utf-8-sig").splitlines(True))]


def read_comments():
    names, rows = read_themes()
    cells = read_cells(open_table(rows), ["Trust"], "Date", "month", None)
    truth = np.array([[bool(row[name]) for name in names] for row in rows])
    return Labelled([row["text"] for row in rows], names, truth, *cells.keys[cells.of_row].T)


def read_suite(name):
    """It has no groups, so its shorter and its longer texts stand in for two."""
    rows = read_rows(*(data_folder() / "suite" / name / file for file in ("train.csv", "test.csv")))
    texts, labels = [row["text"] for row in rows], np.array([row["label"] for row in rows])
    names, lengths = sorted(set(labels.tolist())), np.array(list(map(len, texts)))
    return Labelled(texts, names, labels[:, None] == names, (lengths > np.median(lengths)).astype(int), None)


def drifting_months(table, chance, count=5):
    """Each class's odds take a random step from one month to the next."""
    steps = chance.normal(0, 0.2, (len(table.names), count)).cumsum(1)
    return (table.truth @ steps + chance.gumbel(size=(len(table.texts), count))).argmax(1)


def answered(table, fair, hard):
    has_several = table.months is not None
    rows = [
        {"text": table.texts[row], "chosen": "hard" if row in hard else ""}
        | {TASK: table.names[table.truth[row].argmax()]}
        | dict(zip(table.names, table.truth[row].astype(int).tolist(), strict=True))
        for row in [*fair, *hard]
    ]
    task = (
        {"kind": "multilabel", "label": table.names}
        if has_several
        else {"kind": "classification", "label": TASK}
    )
    task |= {"train": rows, "text": "text", "chosen": "chosen"}
    config = {"tasks": {TASK: task}, "train": {"tune": "heads", "report": False}}
    predictor = minbert.train(config)._predictor
    texts, places = np.unique(np.array(table.texts, object), return_inverse=True)
    inputs = [(text,) for text in texts]
    if table.vectors is None:
        table.vectors = unit_vectors(predictor.run({EMBEDDING: inputs}).outputs[EMBEDDING], len(texts))[
            places
        ]
    return Answers(
        predictor.spec.tasks[TASK], predictor.run({TASK: inputs}).outputs[TASK][places], fair, hard
    )


def truth_of(table, answers):
    return table.truth[:, [table.names.index(str(name)) for name in answers.task.labels.classes]]


def after_worksheets(table, first, chance):
    """To save time, the second and third worksheets come from a head that reads the sentence vector alone."""
    kind, outputs, fair, hard = first.task.labels, first.outputs, first.fair, first.hard
    vectors, distinct = table.vectors.astype(np.float32), np.unique(table.texts, return_index=True)[1]
    for number in range(ROUNDS):
        rows = np.append(fair, hard)
        if number:
            targets = truth_of(table, first)[rows].astype(np.float32)
            problem = Problem(vectors[rows], targets, np.ones(len(rows), bool), None, is_pair=False)
            outputs = FITS[kind.loss](problem).outputs(vectors)
        left = np.setdiff1d(distinct, rows)
        doubt = doubts(kind, outputs[left])
        doubtful = np.argsort(-doubt)[:CANDIDATES]
        asked = left[doubtful[labelling_order(doubt[doubtful], vectors[left[doubtful]], HARD)]]
        drawn = chance.choice(np.setdiff1d(np.arange(len(vectors)), rows), DRAWN, replace=False)
        fair, hard = np.append(fair, drawn), np.append(hard, np.setdiff1d(asked, drawn))
    return answered(table, fair, hard)


def draw(table, seed):
    chance = np.random.default_rng(seed)
    first = answered(table, chance.choice(len(table.texts), LABELLED, replace=False), np.zeros(0, int))
    return first, after_worksheets(table, first, chance)


def shares_of(table, answers, rows, months, groups=None):
    """What `shares` makes of these rows, once it has read them and the model has answered."""
    times = list(range(months.max() + 1))
    dimensions = [Dimension(GROUP, ["0", "1"])] * (groups is not None)
    dimensions.append(Dimension(PERIOD, [f"{time:03}" for time in times], "month", times))
    keys, of_row = combinations([months] if groups is None else [groups, months], len(rows))
    quantities, vectors = quantities_of(answers.task.labels), table.vectors[rows]
    tally = Tally(quantities, answers.task.sample, len(keys), vectors.shape[1])
    observed = np.full((len(rows), len(quantities.names)), np.nan)
    tally.add(Window(rows, of_row, np.ones(len(rows)), answers.outputs[rows], vectors, observed))
    return task_shares(TASK, Cells(dimensions, keys, of_row), tally, RISK)


def measure_figures(table, answers, months, found):
    truth, rows = truth_of(table, answers), np.arange(len(months))
    shares = shares_of(table, answers, rows, months, table.groups)
    measure_findings(shares, truth, {GROUP: table.groups, PERIOD: months}, found)
    for name, dimensions, levels in (
        ("all", (), 0 * rows),
        ("group", (0,), table.groups),
        ("month", (1,), months),
    ):
        members = np.unique(levels)[:, None] == levels
        is_large = members.sum(1) >= (LARGE_MONTH if name == "month" else 0)
        members, (share, low, high) = (
            members[is_large],
            (each[is_large] for each in shares.breakdown(*dimensions).estimates),
        )
        true, sample = members @ truth.astype(float) / members.sum(1, keepdims=True), members[:, answers.fair]
        counted = sample @ truth[answers.fair].astype(float) / sample.sum(1, keepdims=True).clip(min=1)
        cases = {name: slice(None)} | ({"rare": truth.mean(0) < RARE} if name == "all" else {})
        for case, classes in cases.items():
            measures = {"error": abs(share - true), "counted": abs(counted - true), "width": high - low}
            for measure, values in (
                measures | {"held": (low <= true + 1e-9) & (true <= high + 1e-9)}
            ).items():
                found[case, measure] += values[:, classes].ravel().tolist()


def measure_findings(shares, truth, levels, found):
    """Against the difference that people's labels show between the same rows."""
    for change in shares.changes:
        compared = levels[change.dimension.name]
        values = truth[:, shares.quantities.names.index(change.name)]
        is_within = levels[GROUP] == int(change.within[GROUP]) if change.within else True
        sides = (
            is_within & np.isin(compared, list(map(int, side.levels))) for side in (change.side, change.rest)
        )
        true = np.subtract(*(values[rows].mean() for rows in sides))
        found["finding", "right"].append(true * (change.side.share - change.rest.share) > 0)
        found["finding", "held"].append(
            bool(change.interval) and change.interval[0] <= true <= change.interval[1]
        )


def measure_doubling(table, answers, place, chance, found):
    """Periods are drawn from the unlabelled rows. The class has 8% of each, and 16% of one."""
    has_class = truth_of(table, answers)[:, place]
    unlabelled = np.setdiff1d(np.arange(len(has_class)), [*answers.fair, *answers.hard])
    doubled, rows = chance.integers(PERIODS), []
    for period in range(PERIODS):
        count = round(PERIOD_ROWS * USUAL * (1 + (period == doubled)))
        rows += [*chance.choice(unlabelled[has_class[unlabelled]], count)]
        rows += [*chance.choice(unlabelled[~has_class[unlabelled]], PERIOD_ROWS - count)]
    shares = shares_of(table, answers, np.array(rows), np.repeat(np.arange(PERIODS), PERIOD_ROWS))
    name = shares.quantities.names[place]
    sides = [
        sorted((change.side, change.rest), key=lambda side: side.share)
        for change in shares.changes
        if change.name == name
    ]
    sizes = [high.share - low.share for low, high in sides if f"{doubled:03}" in high.levels]
    found["doubled", "found"].append(bool(sizes))
    found["doubled", "size"] += sizes[:1]
    found["found", name].append(bool(sizes))
    found["size", name] += sizes[:1]


def measure(table, answers, seed, found):
    chance = np.random.default_rng([seed, 1])
    months = drifting_months(table, chance) if table.months is None else table.months
    measure_figures(table, answers, months, found)
    common = np.flatnonzero(truth_of(table, answers).mean(0) >= LEAST_DOUBLED)
    for turn in range(DOUBLED_A_DRAW):
        measure_doubling(table, answers, common[(DOUBLED_A_DRAW * seed + turn) % len(common)], chance, found)
    shuffled = shares_of(table, answers, np.arange(len(months)), chance.permutation(months))
    found["shuffled", "found"].append(bool(shuffled.changes))


def summary(found):
    def mean(*key):
        return np.nanmean(found[key]) if found[key] else np.nan

    cases = {"all": "overall", "rare": "under 3%", "group": "by group", "month": "by month"}
    lines = {"Error overall, against counting": f"{mean('all', 'error') / mean('all', 'counted'):.2f} times"}
    for case in ("all", "group", "month"):
        errors = 100 * mean(case, "error"), 100 * mean(case, "counted")
        lines[f"Error {cases[case]} in points (counting)"] = "{:.2f} ({:.2f})".format(*errors)
    for case, title in cases.items():
        held = f"{mean(case, 'held'):.1%} ({100 * mean(case, 'width'):.1f})"
        lines[f"Intervals that hold, {title} (width)"] = held if found[case, "held"] else ""
    is_near = abs(np.array(found["doubled", "size"]) / USUAL - 1) <= 0.25
    return lines | {
        "Doubling found": f"{mean('doubled', 'found'):.0%}",
        "Its mean size, for 8 points": f"{100 * mean('doubled', 'size'):.1f}",
        "Its sizes within a quarter": f"{is_near.sum() / max(len(is_near), 1):.0%}",
        "Findings with the right sign": f"{mean('finding', 'right'):.0%}",
        "Findings whose interval holds": f"{mean('finding', 'held'):.0%}",
        "Any change with shuffled dates": f"{mean('shuffled', 'found'):.0%}",
    }


def print_results(name, stages):
    lines = [summary(found) for found in stages]
    headings = (name, f"{LABELLED} random rows", f"After {ROUNDS} worksheets")
    print_table(headings, [(title, *(stage[title] for stage in lines)) for title in lines[0]])

    def doubling(found, name):
        sizes = found["size", name]
        return f"{len(sizes)} of {len(found['found', name])}" + (
            f" ({100 * np.mean(sizes):.1f})" if sizes else ""
        )

    names = sorted(name for measure, name in stages[0] if measure == "found")
    print_table(
        ("Doubling found (size)", *headings[1:]), [(n, *(doubling(s, n) for s in stages)) for n in names]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[THEMES, "assistant-scenarios", "question-types"])
    parser.add_argument("--draws", type=int, default=50)
    options = parser.parse_args()
    logging.getLogger("minbert").setLevel(logging.WARNING)
    for name in options.sets:
        table, stages = (
            read_comments() if name == THEMES else read_suite(name),
            (defaultdict(list), defaultdict(list)),
        )
        with kept_features():
            for seed in range(options.draws):
                for answers, found in zip(draw(table, seed), stages, strict=True):
                    measure(table, answers, seed, found)
        print_results(name, stages)
    print(f"{options.draws} draws. {time.process_time():.0f} CPU seconds.")


if __name__ == "__main__":
    main()
