"""Several themes a row: the 25 commonest themes of `patient-comments`, from a few hundred random rows.

The rows that were not drawn are scored. With no rows, the model has only the themes' names.
"""

import argparse
import csv
import logging
import time
from contextlib import nullcontext

import numpy as np
from sklearn.metrics import f1_score

import minbert
from benchmarks.common import data_folder, print_table
from benchmarks.kept import kept_features

FEWEST_ROWS_OF_A_THEME = 50
OPPOSITES = ("Positive experience & gratitude", "Negative experience & dissatisfaction")
CASES = ("heads-0", "heads-300", "heads-1000", "auto-300", "auto-1000")


def read_themes():
    """The themes' names, and the rows that have a text. Each also gets the keys `text` and `label`."""
    with (data_folder() / "patient-comments/comments.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["FFT answer"].strip()]
    columns = list(rows[0])
    names = columns[columns.index("Not assigned") + 1 :]
    names = [name for name in names if sum(bool(row[name]) for row in rows) >= FEWEST_ROWS_OF_A_THEME]
    return names, [row | {"text": row["FFT answer"], "label": [x for x in names if row[x]]} for row in rows]


def trained(names, rows, tune):
    task = {"kind": "multilabel", "text": "text", "codebook": [{"class": name} for name in names]}
    if rows:
        task |= {"label": "label", "train": [{"text": row["text"], "label": row["label"]} for row in rows]}
    return minbert.train({"tasks": {"themes": task}, "train": {"tune": tune, "report": False}})


def measure(names, rows, case, seed, most_scored):
    tune, size = case.split("-")
    drawn, rest = np.split(np.random.default_rng(seed).permutation(len(rows)), [int(size)])
    started = time.process_time()
    model = trained(names, [rows[i] for i in drawn], tune)
    seconds, scored = time.process_time() - started, [rows[i] for i in rest[:most_scored]]
    answers = model.predict([row["text"] for row in scored])
    truth = np.array([[name in row["label"] for name in names] for row in scored])
    given = np.array([[name in answer["prediction"] for name in names] for answer in answers])
    return (
        *(f1_score(truth, given, average=mean, zero_division=0) for mean in ("micro", "macro")),
        given.sum() / truth.sum(),
        given[:, [names.index(name) for name in OPPOSITES]].all(1).mean(),
        seconds,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="train.tune and the rows, as in heads-300")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0, help="of the first draw")
    parser.add_argument("--scored", type=int, help="score only so many rows")
    options = parser.parse_args()
    logging.getLogger("minbert").setLevel(logging.ERROR)
    names, rows = read_themes()

    def means(case):
        seeds = range(options.seed, options.seed + (1 if case.endswith("-0") else options.draws))
        with kept_features() if case.startswith("heads") else nullcontext():
            found = [measure(names, rows, case, seed, options.scored) for seed in seeds]
        return [case, *(f"{mean:.3f}" for mean in np.mean(found, 0))]

    headings = ["Micro-F1", "Macro-F1", "Themes given, over the truth", "Both opposites", "CPU seconds"]
    print_table(["Case", *headings], map(means, options.cases))


if __name__ == "__main__":
    main()
