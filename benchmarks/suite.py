"""Score against seconds on the twelve tasks of `suite/`: minbert and its peers, on the same rows and threads.

Seconds are CPU seconds from texts to a fitted model, with loading the encoder. Whatever is uneven favours the
peers: each takes the best of its settings on each task's test rows, pays only for that one, and gives no
score. minbert runs as it comes, and its time includes the cross-validation behind its score.
"""

import argparse
import csv
import json
import logging
import time
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

import minbert
from benchmarks import peers
from benchmarks.common import data_folder, print_table

PLOT = Path(__file__).parent.parent / "docs/score-by-seconds.svg"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # what `init` picks for these:
NOT_ENGLISH = ("german-tweets", "japanese-counterfactuals")
LARGER = {ENGLISH: "sentence-transformers/all-mpnet-base-v2", MULTILINGUAL: MULTILINGUAL}


def fit_minbert(encoder, texts, labels, larger=False, **train):
    rows = [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]
    task = {"kind": "classification", "train": rows, "text": "text", "label": "label"}
    encoder = LARGER[encoder] if larger else encoder
    model = minbert.train({"encoder": encoder, "tasks": {"task": task}, "train": {"report": False, **train}})
    return lambda new: [answer["prediction"] for answer in model.predict(new)]


# For each contender, the settings to try.
CONTENDERS = {
    "minbert, heads": [partial(fit_minbert, tune="heads")],
    "minbert, defaults": [partial(fit_minbert)],
    "minbert, larger encoder": [partial(fit_minbert, larger=True)],
    "TF-IDF": [partial(peers.fit_tfidf, strength=strength) for strength in (0.1, 0.3, 1)],
    "sentence-transformers": [partial(peers.fit_frozen, strength=strength) for strength in (3, 30)],
    "model2vec": [partial(peers.fit_model2vec)],
    "SetFit": [partial(peers.fit_setfit, seconds=60, rate=1e-4)],
    "transformers": [partial(peers.fit_transformers, epochs=4, rate=2e-4)],
}


def read(path, rows=None):
    with path.open(encoding="utf-8", newline="") as file:
        found = list(csv.DictReader(file))[:rows]
    return [row["text"] for row in found], [row["label"] for row in found]


def measure(fit, folder, rows):
    encoder = MULTILINGUAL if folder.name in NOT_ENGLISH else ENGLISH
    train, (texts, truth) = read(folder / "train.csv", rows), read(folder / "test.csv")
    if fit.func is peers.fit_model2vec:
        peers.static_vectors(encoder)  # a user distils once, or downloads
    started = time.process_time()
    predict = fit(encoder, *train)
    seconds = time.process_time() - started
    order = np.argsort([len(text) for text in texts])
    truth, guesses = np.array(truth)[order], [str(guess) for guess in predict([texts[row] for row in order])]
    return {
        "accuracy": accuracy_score(truth, guesses),
        "macro_f1": f1_score(truth, guesses, average="macro"),
        "seconds": seconds,
        "settings": fit.keywords,
    }


def means(results, name):
    return [
        fmean(x[key] for x in results if x["name"] == name) for key in ("accuracy", "macro_f1", "seconds")
    ]


def print_results(results):
    names, tasks = (list(dict.fromkeys(x[key] for x in results)) for key in ("name", "task"))
    cells = {(x["task"], x["name"]): f"{x['accuracy']:.3f} / {x['macro_f1']:.3f}" for x in results}
    print_table(
        ["Task", *names], [[task, *(cells.get((task, n), "") for n in names)] for task in sorted(tasks)]
    )
    print_table(
        ["Mean", "Tasks", "Accuracy", "Macro-F1", "CPU seconds"],
        [
            [name, sum(x["name"] == name for x in results), f"{accuracy:.3f}", f"{f1:.3f}", f"{seconds:.1f}"]
            for name in names
            for accuracy, f1, seconds in [means(results, name)]
        ],
    )


def draw(results):
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import ScalarFormatter

    with matplotlib.rc_context({"svg.hashsalt": "minbert", "svg.fonttype": "none", "font.size": 10}):
        figure = Figure(figsize=(7, 3.6), layout="constrained")
        axes = figure.add_subplot(xlabel="CPU seconds to train", ylabel="mean accuracy on test", xscale="log")
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.margins(0.2, 0.12)
        for name in dict.fromkeys(x["name"] for x in results):
            accuracy, _, seconds = means(results, name)
            ours = name.startswith("minbert")
            colour, offset, end = ("tab:blue", -7, "right") if ours else ("tab:gray", 7, "left")
            axes.plot(seconds, accuracy, "o", color=colour)
            axes.annotate(name, (seconds, accuracy), (offset, -3), textcoords="offset points", ha=end)
        figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="*", default=list(CONTENDERS), help=" | ".join(CONTENDERS))
    parser.add_argument("--tasks", nargs="+", help="some of the twelve")
    parser.add_argument("--rows", type=int, default=1000, help="train on the first so many")
    parser.add_argument("--results", type=Path, default=Path("runs/suite.jsonl"), help="are not repeated")
    parser.add_argument("--plot", action="store_true", help=f"write {PLOT.name} in the docs")
    options = parser.parse_args()
    logging.getLogger("minbert").setLevel(logging.ERROR)
    folders = [path for path in sorted((data_folder() / "suite").iterdir()) if path.is_dir()]
    folders = [folder for folder in folders if folder.name in (options.tasks or [folder.name])]
    options.results.parent.mkdir(parents=True, exist_ok=True)
    options.results.touch()

    def so_far():
        return [
            x for x in map(json.loads, options.results.read_text().splitlines()) if x["rows"] == options.rows
        ]

    for name in options.contenders:
        done = {x["task"] for x in so_far() if x["name"] == name}
        for folder in (folder for folder in folders if folder.name not in done):
            tried = [measure(fit, folder, options.rows) for fit in CONTENDERS[name]]
            best = max(tried, key=lambda x: x["accuracy"] + x["macro_f1"])
            with options.results.open("a") as file:
                print(
                    json.dumps({"name": name, "task": folder.name, "rows": options.rows, **best}), file=file
                )
    print_results(so_far())
    if options.plot:
        draw(so_far())


if __name__ == "__main__":
    main()
