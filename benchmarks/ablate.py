"""Train each variant of a study with several seeds, and print the mean scores.

A study in `studies/` names a `config`, the keys that all runs `set`, and its `variants`. With `hold_out`, it
is scored on so many rows of each task's training files, so that settings are not chosen on dev.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
import tomllib
from contextlib import redirect_stderr
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from benchmarks.common import data_folder, print_table
from minbert.corpus.corpus import read_corpus
from minbert.errors import MinbertError
from minbert.store.stored import read_summary
from minbert.workflows.configs import load_config
from minbert.workflows.train import Run, train

STUDIES = Path(__file__).parent / "studies"


def load(study, changes):
    config = STUDIES / study["config"] if study["config"].endswith(".toml") else study["config"]
    return load_config(config, data_folder(), study.get("set", {}) | changes)


def hold_out(study, folder):
    """Split rows off each task's training set. Gives the keys that point the config at the two parts."""
    changes = {}
    for name, task in read_corpus(load(study, {})).tasks.items():
        texts, order = (
            ["a", "b"][: len(task.config.text)],
            np.random.default_rng(0).permutation(len(task.train)),
        )
        cut = min(len(order) // 6, study["hold_out"])
        for split, rows in (("dev", order[:cut]), ("train", order[cut:])):
            part, path = task.train.take(rows), folder / f"{name}-{split}.jsonl"
            records = (
                dict(zip(texts, t, strict=True), label=y)
                for t, y in zip(part.texts, part.labels, strict=True)
            )
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
            changes[f"tasks.{name}.{split}"] = str(path)
        own = {"test": [], "text": texts, "label": "label", "header": None}
        changes |= {f"tasks.{name}.{key}": value for key, value in own.items()}
    return changes


def run(job):
    study, variant, seed, changes = job
    result = {"variant": variant, "seed": seed}
    with tempfile.TemporaryDirectory() as folder, Path(os.devnull).open("w") as quiet, redirect_stderr(quiet):
        try:
            own = study["variants"][variant] | {"train.seed": seed, "train.report": False}
            train(Run(load(study, changes | own)), Path(folder))
        except MinbertError as error:
            return result | {"error": str(error)}
        records = list(map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines()))
        cosines = [record["gradient_cosine"] for record in records if "gradient_cosine" in record]
        summary = read_summary(Path(folder))
    kept = {key: summary[key] for key in ("dev", "steps", "tokens", "train_seconds", "hardware")}
    return result | kept | {"cosines": cosines, "losses": [record["loss"] for record in records]}


def report(study, results):
    rows, tasks = [], list(next(result for result in results if "dev" in result)["dev"]["tasks"])
    for variant in study["variants"]:
        runs = [result["dev"] for result in results if result["variant"] == variant and "dev" in result]
        if runs:
            overall = [dev["overall"] for dev in runs]
            means = [fmean(dev["tasks"][task]["score"] for dev in runs) for task in tasks]
            spread = f" ± {stdev(overall):.3f}" if len(runs) > 1 else ""
            rows.append([variant, f"{fmean(overall):.3f}{spread}", *(f"{m:.3f}" for m in means), len(runs)])
    print_table(["Variant", "Overall", *tasks, "Runs"], rows)
    for result in (result for result in results if "error" in result):
        print(f"{result['variant']}, seed {result['seed']}: {result['error']}")
    if logged := [step for result in results for step in result.get("cosines", ())]:
        pairs = {pair: np.array([step[pair] for step in logged]) for pair in logged[0]}
        rows = [
            [p, f"{c.mean():+.3f}", f"{c.std():.3f}", f"{(c < 0).mean():.0%}", len(c)]
            for p, c in pairs.items()
        ]
        print_table(["Gradients", "Mean cosine", "Spread", "Negative", "Steps"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", help=", ".join(sorted(path.stem for path in STUDIES.glob("*.toml"))))
    parser.add_argument("--encoder", help="in place of the study's")
    parser.add_argument("--seeds", type=int, default=3, help="1, 2, ...")
    parser.add_argument("--workers", type=int, default=1, help="runs at a time; a GPU has room for many")
    parser.add_argument("--results", type=Path, help="a JSON Lines file; the runs in it are not repeated")
    options = parser.parse_args()
    study = tomllib.loads((STUDIES / f"{options.study}.toml").read_text())
    log = options.results or Path("runs", f"{options.study}.jsonl")
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()
    results = list(map(json.loads, log.read_text().splitlines()))
    done = {(result["variant"], result["seed"]) for result in results}
    with tempfile.TemporaryDirectory() as folder:
        changes = hold_out(study, Path(folder)) if study.get("hold_out") else {}
        changes |= {"encoder": options.encoder} if options.encoder else {}
        wanted = [(variant, seed) for seed in range(1, options.seeds + 1) for variant in study["variants"]]
        if jobs := [(study, *key, changes) for key in wanted if key not in done]:
            with multiprocessing.get_context("spawn").Pool(options.workers) as pool, log.open("a") as file:
                for result in pool.imap_unordered(run, jobs):
                    results.append(result)
                    print(json.dumps(result), file=file, flush=True)
    report(study, results)


if __name__ == "__main__":
    main()
