"""Whether a reported score and a target precision hold on unseen rows, when the labelled rows are untidy.

Each draw trains heads with `minbert.train`, and is judged by the model's answers to rows that it never saw.
"""

import argparse
import logging
import random
import time
from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import minbert
from benchmarks.common import print_table
from benchmarks.inbox import read
from benchmarks.kept import kept_features
from benchmarks.untidy_tables import PATIENT_COMMENTS, rows_of, tidy, with_copies, with_customers
from minbert.store.model import EMBEDDING
from minbert.worksheet.asking import ENOUGH_FAIR_ROWS
from minbert.worksheet.priority import doubts, labelling_order

SETS = ["assistant-scenarios", "product-reviews", "tweet-sentiment", PATIENT_COMMENTS]
TARGET, ROWS, ROWS_WITH_COPIES = 0.9, 300, 600
FIRST_ROWS, ROUNDS, ROUND, POOL = 150, 3, 100, 700  # of labelling by priority
BANK_ROWS, BANK_POOL, UNLABELLED = 500, 2000, 1000


class Draw(NamedTuple):
    reported: float
    interval: list[float]
    unseen: float
    precision: float | None  # None where no row passes
    answered: float


def train(kind, rows, naive=False, target=TARGET, folds=None):
    """If `naive`, every row is taken as drawn by itself and at random."""
    task = {"kind": kind, "train": rows, "text": "text", "label": "label", "target_precision": target}
    task |= {key: key for key in ("group", "chosen") if key in rows[0] and not naive}
    settings = {"tune": "heads", "report": False, "near_copies": not naive, "folds": folds}
    return minbert.train({"tasks": {"task": task}, "train": settings})


def judged(model, rows):
    scores, answers = model.summary["dev"]["tasks"]["task"], model.predict([row["text"] for row in rows])
    given, truth = [answer["prediction"] for answer in answers], [row["label"] for row in rows]
    if scores["metric"] == "accuracy":
        claims = [[guess == label] for guess, label in zip(given, truth, strict=True)]
        unseen = np.mean(claims)
    else:
        claims = [
            [x in labels for x in guess] or [not labels] for guess, labels in zip(given, truth, strict=True)
        ]
        unseen = f1_score(*np.split(MultiLabelBinarizer().fit_transform(truth + given), 2), average="macro")
    passing = [right for right, answer in zip(claims, answers, strict=True) if not answer["review"]]
    precision = np.concatenate(passing).mean() if passing else None
    return Draw(scores["score"], scores["interval"], unseen, precision, len(passing) / len(rows))


def as_it_is(table, seed, naive):
    rows, others = table.split(ROWS, seed)
    rows = [{key: row[key] for key in ("text", "label")} for row in rows]
    return judged(train(table.kind, rows, naive), rows_of(others))


def near_copies(table, seed, naive):
    rows, others = with_copies(table).split(ROWS_WITH_COPIES, seed)
    chance = random.Random(0)
    return judged(train(table.kind, rows, naive), [chance.choice(unit) for unit in others])


def groups(table, seed, naive):
    rows, others = with_customers(table).split(ROWS, seed)
    return judged(train(table.kind, rows, naive), rows_of(others))


def by_priority(table, seed, naive):
    """As in a worksheet, hard rows take turns with random ones. Rows that were on offer are not scored."""
    pool, others = table.split(POOL, seed)
    drawn, hard = FIRST_ROWS, set()  # the pool is in random order, so its first rows are a fair sample

    def labelled():
        return [
            *(row | {"chosen": ""} for row in pool[:drawn]),
            *(pool[i] | {"chosen": "x"} for i in sorted(hard)),
        ]

    for _ in range(ROUNDS):
        model = train(table.kind, labelled(), naive, target=None, folds=2)  # it only has to choose
        at_random = ROUND // (2 if drawn < ENOUGH_FAIR_ROWS else 4)
        on_offer = {pool[i]["text"]: i for i in range(drawn, len(pool)) if i not in hard}
        hard |= _hardest(model, on_offer, ROUND - at_random)
        drawn += at_random
        hard -= set(range(drawn))
    return judged(train(table.kind, labelled(), naive), rows_of(others))


def _hardest(model, places, count):
    predictor, texts = model._predictor, [(text,) for text in places]
    outputs = predictor.run({"task": texts, EMBEDDING: texts}).outputs
    doubt = doubts(predictor.spec.kinds["task"], outputs["task"])
    return {places[texts[i][0]] for i in labelling_order(doubt, outputs[EMBEDDING], count)}


@cache
def _bank():
    chance = random.Random(0)
    return chance.sample(read("banking77/train.csv"), BANK_POOL), chance.sample(
        read("banking77/test.csv"), 1500
    )


def _inbox(labelled, unlabelled, later, naive):
    blank = [] if naive else [{"text": row["text"], "label": None} for row in unlabelled]
    return judged(train("classification", labelled + blank), later)


def off_topic(seed, naive):
    """Half of the unlabelled rows, and of the later ones, are CLINC150's. A later one counts twice."""
    chance, half = random.Random(seed), UNLABELLED // 2
    rows, later = (chance.sample(rows, len(rows)) for rows in _bank())
    strays = [{"text": row["text"], "label": None} for row in read("fewshot/clinc150/off-topic.csv")]
    chance.shuffle(strays)
    unlabelled = rows[BANK_ROWS:][:half] + strays[:half]
    return _inbox(rows[:BANK_ROWS], unlabelled, later[: 2 * half] + 2 * strays[half:], naive)


def other_intents(seed, naive):
    """Half of the intents have no labelled row, so what is off topic is about banking too."""
    chance = random.Random(seed)
    rows, later = (chance.sample(rows, len(rows)) for rows in _bank())
    intents = sorted({row["label"] for row in rows})
    known = set(chance.sample(intents, len(intents) // 2))
    labelled = [row for row in rows[UNLABELLED:] if row["label"] in known]
    return _inbox(labelled, rows[:UNLABELLED], later, naive)


ON_EACH_SET = {"tidy": as_it_is, "near-copies": near_copies, "groups": groups, "priority": by_priority}
ON_BANKING77 = {"off-topic": off_topic, "other-intents": other_intents}


def about_scores(draws):
    reported, unseen = (np.array([getattr(draw, key) for draw in draws]) for key in ("reported", "unseen"))
    low, high = np.array([draw.interval for draw in draws]).T
    held = ((low <= unseen) & (unseen <= high)).sum()
    gap = f"{(reported - unseen).mean():+.3f}"
    return f"{reported.mean():.3f}", f"{unseen.mean():.3f}", gap, held, f"{(high - low).mean():.2f}"


def about_precision(draws):
    found = [draw.precision for draw in draws if draw.precision is not None]
    kept, answered = sum(precision >= TARGET for precision in found), np.mean([d.answered for d in draws])
    mean = f"{np.mean(found):.3f}" if found else ""
    return kept, len(found) - kept, len(draws) - len(found), mean, f"{answered:.0%}"


def lines(options):
    seeds = range(options.draws)
    for case in options.cases:
        if case in ON_BANKING77:
            draws = [ON_BANKING77[case](seed, options.naive) for seed in seeds]
            yield case, "banking77", *[""] * 5, *about_precision(draws)
        for name in options.sets if case in ON_EACH_SET else ():
            table = tidy(name)
            draws = [ON_EACH_SET[case](table, seed, options.naive) for seed in seeds]
            yield case, name, *about_scores(draws), *about_precision(draws)


def main():
    parser, cases = argparse.ArgumentParser(description=__doc__), [*ON_EACH_SET, *ON_BANKING77]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument(
        "--naive", action="store_true", help="no near-copies, group, chosen or unlabelled rows"
    )
    options = parser.parse_args()
    logging.getLogger("minbert").setLevel(logging.ERROR)
    scores = ["Reported", "Unseen", "Gap", "Interval held it", "Its width"]
    precision = ["Target kept", "Missed", "Declined", "Precision", "Answered"]
    with kept_features():
        print_table(["Case", "Set", *scores, *precision], lines(options))
    print(f"{options.draws} draws of each took {time.process_time():.0f} CPU seconds.")


if __name__ == "__main__":
    main()
