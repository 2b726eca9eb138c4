"""The labelling loop: rounds of 100 rows from the top of a worksheet, against as many more random rows.

Each draw sets test rows aside and trains heads on 300 random rows. The true labels then stand in for the
person, who fills in the worksheet and gives it to `update`.
"""

import argparse
import csv
import logging
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import minbert
from benchmarks.common import data_folder, print_table
from benchmarks.kept import kept_features
from benchmarks.themes import read_themes
from minbert.workflows.predict import predict_file

FIRST, ROUND, TEST_ROWS, TABLE_ROWS = 300, 100, 3000, 4400


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def patient_comments():
    return [{"text": row["text"], "label": row["label"]} for row in read_themes()[1]]


def banking77():
    rows = [
        {"text": row["text"], "label": row["category"]} for row in read(data_folder() / "banking77/train.csv")
    ]
    return random.Random(0).sample(rows, TEST_ROWS + TABLE_ROWS)


SETS = {
    "patient-comments": (patient_comments, "multilabel", ("micro_f1", "macro_f1")),
    "banking77": (banking77, "classification", ("accuracy", "macro_f1")),
}


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def train(kind, rows, codebook, out=None):
    task = {"kind": kind, "train": rows, "text": "text", "label": "label", "codebook": codebook}
    return minbert.train({"tasks": {"task": task}, "train": {"tune": "heads", "report": False}}, out)


def after_a_worksheet(model, table, rows, folder):
    folder.mkdir()
    predict_file(model._predictor, table, folder / "sent.csv", worksheet=True, model=model.folder)
    sheet = read(folder / "sent.csv")
    for row in sheet[:ROUND]:
        label = rows[int(row["id"])]["label"]
        row["task_label"] = label if isinstance(label, str) else "; ".join(label) or "none"
    return minbert.update(model, write(folder / "back.csv", sheet), folder / "model")


def draw(rows, kind, metrics, rounds, seed):
    """Test scores at first, with more random rows and by priority, and then the last model's estimate."""
    shuffled = random.Random(seed).sample(rows, len(rows))
    test, pool = shuffled[:TEST_ROWS], shuffled[TEST_ROWS:]
    names = {name for row in rows for name in (row["label"] if kind == "multilabel" else [row["label"]])}
    codebook = [{"class": name} for name in sorted(names)]

    def tested(model):
        return model.evaluate(test, text="text", label="label")["tasks"]["task"]

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table = write(folder / "table.csv", [{"id": i, "text": row["text"]} for i, row in enumerate(pool)])
        model = train(kind, pool[:FIRST], codebook, folder / "model")
        found = [tested(model), tested(train(kind, pool[: FIRST + rounds * ROUND], codebook))]
        for number in range(rounds):
            model = after_a_worksheet(model, table, pool, folder / f"round-{number}")
        found += [tested(model), model.summary["dev"]["tasks"]["task"]]
    return [[scores[metric] for metric in metrics] for scores in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), help=" or ".join(SETS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    logging.getLogger("minbert").setLevel(logging.ERROR)
    more = options.rounds * ROUND
    names = [f"{FIRST} random rows", f"And {more} at random", f"And {more} by priority", "Its own estimate"]
    for name in options.sets:
        read_rows, kind, metrics = SETS[name]
        rows = read_rows()
        with kept_features():
            found = np.array([draw(rows, kind, metrics, options.rounds, s) for s in range(options.seeds)])
        lines = [
            [label, *(f"{scores.mean():.3f} ± {scores.std():.3f}" for scores in found[:, line].T)]
            for line, label in enumerate(names)
        ]
        wins = (found[:, 2] > found[:, 1]).sum(0)
        print_table([name, *metrics], [*lines, ["Priority wins", *(f"{n} of {options.seeds}" for n in wins)]])
    print(f"{time.process_time():.0f} CPU seconds.")


if __name__ == "__main__":
    main()
