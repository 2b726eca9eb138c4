"""Why the paper's similarity is what it is: the vector that the cosine is of, and the pairs that leak.

The similarity task of `paper-m2-semeval` is trained alone. The dev pairs that the extra SemEval files repeat
are scored apart from the others. The last column is the score if those pairs were known by heart.
"""

import argparse
import csv

import numpy as np

import minbert
from benchmarks.common import data_folder, print_table
from minbert.config.files import read_draft

RECIPE = "paper-m2-semeval"
EXTRA_FILES = ("2015.images.test.tsv", "2016.headlines.test.tsv")
CASES = ["pooler", "cls", "mean", "cls+leak"]
TRAIN = {"batch_size": 16, "learning_rate": 6e-5, "schedule": "linear", "warmup": 0.05}
TRAIN |= {"stages": [], "evaluations": 1, "report": False}  # so dev chooses nothing


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def pair_key(texts):
    return frozenset("".join(filter(str.isalnum, text.lower())) for text in texts)


def dev_pairs():
    """Their texts, their labels, and whether the extra files have each with a score."""
    extra = [row for name in EXTRA_FILES for row in rows_of(data_folder() / "semeval" / name)]
    known = {pair_key(texts) for score, *texts in extra if score}
    with (data_folder() / "cs224n/sts-dev.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    pairs = [(row["sentence1"], row["sentence2"]) for row in rows]
    labels = np.array([float(row["similarity"]) for row in rows])
    return pairs, labels, np.array([pair_key(pair) in known for pair in pairs])


def trained(case, steps):
    pooling, _, leak = case.partition("+")
    changes = {"tasks": {"similarity": read_draft(RECIPE).tree["tasks"]["similarity"]}}
    changes |= {
        "tasks.similarity.head.pooling": pooling,
        "train.keep_leaks": bool(leak),
        "train.steps": steps,
    }
    changes |= {f"train.{key}": value for key, value in TRAIN.items()}
    return minbert.train(RECIPE, data=data_folder(), set=changes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="a pooling, with +leak for no guard")
    parser.add_argument("--steps", type=int, default=600)
    options = parser.parse_args()
    pairs, labels, repeated = dev_pairs()
    table = []
    for case in options.cases:
        answers = np.array([own["prediction"] for own in trained(case, options.steps).predict(pairs)])
        parts = [np.ones_like(repeated), repeated, ~repeated]
        scores = [np.corrcoef(answers[part], labels[part])[0, 1] for part in parts]
        scores.append(np.corrcoef(np.where(repeated, labels, answers), labels)[0, 1])
        table.append([case, *(f"{score:.3f}" for score in scores)])
    print_table(["Case", "All", f"The {repeated.sum()} repeated", "The others", "Repeats by heart"], table)


if __name__ == "__main__":
    main()
