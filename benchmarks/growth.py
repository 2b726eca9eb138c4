"""How time and memory grow: over a run's steps, and with the rows that are fitted, predicted or checked."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import tomli_w

from benchmarks.common import data_folder, peak_gigabytes, print_table
from minbert.tables import open_table, write_table

COLUMNS = ["sentence1", "sentence2", "is_duplicate"]


def start(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "minbert", *map(str, arguments)], stdout=subprocess.DEVNULL
    )


def measure(*arguments):
    """Seconds and peak memory of a whole command."""
    started, process = time.perf_counter(), start(*arguments)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"minbert {arguments[0]} failed"
    return f"{time.perf_counter() - started:.1f}", f"{peak_gigabytes(usage):.2f} GB"


def train(options, folder):
    out = options.out or folder / "model"
    settings = ["--set", f"encoder={options.encoder}", "--set", f"train.steps={options.steps}"]
    process = start("train", "cs224n", "--data", data_folder(), "--out", out, *settings)
    watched, peaks = psutil.Process(process.pid), [0] * 10
    while process.poll() is None:
        if (out / "metrics.jsonl").exists():
            tenth = min(9, 10 * (out / "metrics.jsonl").read_bytes().count(b"\n") // options.steps)
            peaks[tenth] = max(peaks[tenth], watched.memory_info().rss)
        time.sleep(0.5)
    assert process.returncode == 0, "minbert train failed"
    steps = [f"{options.steps * (tenth + 1) // 10:,}" for tenth in range(10)]
    print_table(["Up to step", *steps], [["Most memory, GB", *(f"{peak / 1e9:.2f}" for peak in peaks)]])


def quora(split, rows, path):
    """So many rows, all different: each round through the file adds its number to the first text."""
    table = open_table(data_folder() / "cs224n" / f"quora-{split}.csv", columns=["sentence1"])
    source = [[row.cells[table.column(name)] for name in COLUMNS] for row in table.rows()]
    with write_table(path, COLUMNS) as write:
        for number, first in enumerate(range(0, rows, len(source))):
            write([[f"{a} {number}", *rest] for a, *rest in source[: rows - first]])
    return path


def predict(options, folder):
    settings = ["--set", f"encoder={options.encoder}", "--set", "train.steps=1"]
    measure("train", "cs224n", "--data", data_folder(), "--out", folder / "model", *settings)
    results = []
    for rows in (1, 20_214, 202_140):  # one row shows the time that starting takes
        file = quora("dev", rows, folder / "rows.csv")
        results.append(
            [f"{rows:,}", *measure("predict", folder / "model", file, "--out", folder / "out.csv")]
        )
    print_table(["Rows", "Seconds", "Peak memory"], results)


def heads(options, folder):
    """Each text is a query of Banking77 and then a Quora question, so that few repeat exactly."""
    config, results, chance = folder / "minbert.toml", [], random.Random(0)
    task = {"kind": "classification", "train": "rows.csv", "text": "text", "label": "label"}
    config.write_text(tomli_w.dumps({"tasks": {"intent": task}, "train": {"tune": "heads"}}))
    queries = [row.cells for row in open_table(data_folder() / "banking77/train.csv").rows()]
    table = open_table(data_folder() / "cs224n/quora-train.csv", columns=["sentence1"])
    questions = [row.cells[table.column("sentence1")] for row in table.rows()]
    for rows in (25_000, 100_000):
        drawn = zip(chance.choices(queries, k=rows), questions[:rows], strict=True)
        with write_table(folder / "rows.csv", ["text", "label"]) as write:
            write([[f"{query} {question}", label] for (query, label), question in drawn])
        results.append([f"{rows:,}", *measure("train", config, "--out", folder / str(rows))])
    print_table(["Rows", "Seconds", "Peak memory"], results)


def check(options, folder):
    config, results = folder / "minbert.toml", []
    task = {"kind": "classification", "train": "rows.csv", "text": COLUMNS[:2], "label": COLUMNS[2]}
    config.write_text(tomli_w.dumps({"tasks": {"paraphrase": task}}))
    for rows in (10_000, 250_000, 500_000, 1_000_000):
        quora("train", rows, folder / "rows.csv")
        results.append([f"{rows:,}", *measure("check", config)])
    print_table(["Rows", "Seconds", "Peak memory"], results)


def main():
    parts = {"train": train, "heads": heads, "predict": predict, "check": check}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--encoder", default="google-bert/bert-base-uncased", help="for train and predict")
    parser.add_argument("--steps", type=int, default=1000, help="for train")
    parser.add_argument("--out", type=Path, help="for train: keep the model here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[options.part](options, Path(folder))


if __name__ == "__main__":
    main()
