"""What `minbert train` scores on rows that it never saw, what it reported, and how long it took.

Each case trains from a file alone, as a user without a dev file would. `--source` runs another release's
code on the same rows, such as a checkout of 1.0.0's `src`.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomli_w

from benchmarks.common import data_folder
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_split

CONFIGS = Path(__file__).parent / "configs"
INTENTS = ("banking77", "hwu64", "clinc150")
CUT_TO, MOST_TEST_ROWS = 500, 1500


class Case(NamedTuple):
    tasks: dict  # as in a config
    tests: dict  # a file for each task


def intents(name, shots, data):
    task = {"kind": "classification", "text": "text", "label": "intent"}
    folder = data / "fewshot" / name
    return Case(
        {"intent": task | {"train": str(folder / f"train-{shots}.csv")}}, {"intent": folder / "test.csv"}
    )


def from_config(config, data, folder, rows=None):
    """Its test file, or else its dev file, or else the rows left over, serves as the test."""
    case = Case({}, {})
    for name, task in read_draft(config).validate(data).tasks.items():
        train = read_split(task, "train")
        order = np.random.default_rng(0).permutation(len(train))
        test = read_split(task, "test") or read_split(task, "dev") or train.take(order[rows or -CUT_TO :])
        if not (task.test or task.dev):
            order = order[: rows or -CUT_TO]
        columns = ["first", "second"][: len(task.text)]
        case.tasks[name] = task.model_dump(
            include={"kind", "symmetric", "label_names"}, exclude_none=True
        ) | {
            "train": str(written(folder / f"{name}.csv", columns, train.take(np.sort(order[:rows])))),
            "text": columns,
            "label": "label",
        }
        test = test.sample(MOST_TEST_ROWS) if rows else test
        case.tests[name] = written(folder / f"{name}-test.csv", columns, test)
    return case


def written(path, columns, examples):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, "label"])
        for texts, label in zip(examples.texts, examples.labels, strict=True):
            writer.writerow([*texts, ",".join(label) if isinstance(label, tuple) else label])
    return path


def make_case(name, data, folder):
    """`hwu64-5` is five rows a class, `sick-500` is cut to 500 rows, and `sick` is whole."""
    base, _, size = name.rpartition("-")
    if base in INTENTS and size in ("5", "10"):
        return intents(base, size, data)
    base, rows = (base, CUT_TO) if size == str(CUT_TO) else (name, None)
    if base == "cs224n":
        return from_config(base, data / "cs224n", folder, rows)
    return from_config(CONFIGS / f"{base}.toml", data, folder, rows)


def minbert(options, *words):
    """Gives what it printed, and its CPU and wall seconds."""
    environment = os.environ | ({"PYTHONPATH": options.source} if options.source else {})
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "minbert", *map(str, words)]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ran.stdout, sum(after[:2]) - sum(before[:2]), time.perf_counter() - started


def measure(name, options):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        case = make_case(name, data_folder(), folder)
        (folder / "minbert.toml").write_text(tomli_w.dumps({"tasks": case.tasks}))
        changes = [word for change in options.set for word in ("--set", change)]
        _, cpu, wall = minbert(options, "train", folder / "minbert.toml", "--out", folder / "model", *changes)
        summary = json.loads((folder / "model/summary.json").read_text())
        for task, file in case.tests.items():
            scores = json.loads(
                minbert(options, "evaluate", folder / "model", file, "--task", task, "--json")[0]
            )
            reported, tfidf = summary["dev"]["tasks"][task], summary.get("tfidf", {}).get(task)
            yield (
                name,
                task,
                f"{scores['tasks'][task]['score']:.4f}",
                f"{reported['score']:.3f} on {reported['n']}",
                "" if tfidf is None else f"{tfidf:.3f}",
                f"{summary['steps']} ({summary.get('tune', {}).get('reason', 'always')})",
                f"{cpu:.0f}",
                f"{wall:.0f}",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", default=[f"{name}-{shots}" for shots in (5, 10) for name in INTENTS]
    )
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--source", help="a folder that holds another release of the package")
    options = parser.parse_args()
    print("| Case | Task | On test | Reported | TF-IDF, reported | Steps | CPU seconds | Seconds |")
    print("|---" * 8 + "|")
    for name in options.cases:
        for row in measure(name, options):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
