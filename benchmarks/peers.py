"""Score against seconds on few labels: minbert and its peers, on the same encoder, rows and threads.

Seconds are CPU seconds from texts to a fitted model, with loading the encoder and without imports. Whatever
is uneven favours the peers: each takes the best of its settings on the test rows, pays only for that one,
and gives no score. minbert runs as it comes, and its time includes the cross-validation behind its score.
"""

import argparse
import csv
import json
import logging
import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import minbert
from benchmarks.common import data_folder, print_table
from minbert.config import Config
from minbert.runtime.hardware import choose_hardware

ENCODER = Config.model_fields["encoder"].default
PLOT = Path(__file__).parent.parent / "docs/score-by-seconds.svg"
BF16 = choose_hardware("cpu").dtype == torch.bfloat16
BATCH = 32  # texts a step


def best_precision():
    return torch.autocast("cpu", torch.bfloat16, enabled=BF16)


def fit_minbert(texts, labels, tune):
    rows = [{"text": text, "label": label} for text, label in zip(texts, labels, strict=True)]
    task = {"kind": "classification", "train": rows, "text": "text", "label": "label"}
    model = minbert.train({"tasks": {"intent": task}, "train": {"tune": tune, "report": False}})
    return lambda new: [answer["prediction"] for answer in model.predict(new)]


def fit_tfidf(texts, labels, strength):
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return make_pipeline(make_union(words, letters), LinearSVC(C=strength)).fit(texts, labels).predict


def fit_frozen(texts, labels, strength):
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(ENCODER, device="cpu")

    def vectors(own):
        with best_precision():
            return encoder.encode(own, convert_to_tensor=True).float().numpy()

    head = LogisticRegression(C=strength, max_iter=1000).fit(vectors(texts), labels)
    return lambda new: head.predict(vectors(new))


def fit_setfit(texts, labels, steps, rate):
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(ENCODER, device="cpu", head_params={"C": 100, "max_iter": 1000})
    with tempfile.TemporaryDirectory() as scratch:
        quiet = {"report_to": "none", "save_strategy": "no", "show_progress_bar": False}
        arguments = TrainingArguments(
            scratch, batch_size=BATCH // 2, max_steps=steps, body_learning_rate=rate, **quiet
        )
        trainer = Trainer(model, arguments, train_dataset=Dataset.from_dict({"text": texts, "label": labels}))
        trainer.st_trainer.accelerator.native_amp = BF16
        trainer.st_trainer.accelerator.autocast = lambda *_, **__: best_precision()
        trainer.train()
    return model.predict


def fit_transformers(texts, labels, epochs, rate):
    """Mean pooling, as the encoder was published, with rows of like length in a batch and fused AdamW."""
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    encoder = transformers.AutoModel.from_pretrained(ENCODER, add_pooling_layer=False)
    classes, targets = np.unique(labels, return_inverse=True)
    head = torch.nn.Linear(encoder.config.hidden_size, len(classes))

    def logits(own):
        batch = tokenizer(own, padding=True, truncation=True, max_length=128, return_tensors="pt")
        real = batch["attention_mask"][..., None]
        with best_precision():
            states = encoder(**batch).last_hidden_state
        return head((states.float() * real).sum(1) / real.sum(1))

    groups = [{"params": encoder.parameters(), "lr": rate}, {"params": head.parameters(), "lr": 30 * rate}]
    optimizer, chance = torch.optim.AdamW(groups, fused=True), np.random.default_rng(0)
    batches = -(-len(texts) // BATCH)
    steps = epochs * batches
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    encoder.train()
    for _ in range(epochs):
        order = np.argsort([len(text) * chance.uniform(0.7, 1.3) for text in texts])
        parts = np.array_split(order, batches)
        for rows in (parts[i] for i in chance.permutation(batches)):
            found = logits([texts[row] for row in rows])
            torch.nn.functional.cross_entropy(found, torch.from_numpy(targets[rows])).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    encoder.eval()

    @torch.no_grad()
    def predict(new):
        parts = [logits(new[start : start + BATCH]) for start in range(0, len(new), BATCH)]
        return classes[torch.cat(parts).argmax(1)]

    return predict


# For each contender and budget, the settings to try.
CONTENDERS = {
    "minbert": {
        'tune = "heads"': [partial(fit_minbert, tune="heads")],
        "defaults": [partial(fit_minbert, tune="auto")],
    },
    "TF-IDF": {"linear SVM": [partial(fit_tfidf, strength=c) for c in (1, 10)]},
    "sentence-transformers": {"logistic regression": [partial(fit_frozen, strength=c) for c in (10, 100)]},
    "transformers": {
        f"{epochs} epochs": [partial(fit_transformers, epochs=epochs, rate=rate) for rate in rates]
        for epochs, rates in ((3, [3e-4]), (10, [1e-4, 3e-4]))
    },
    "SetFit": {
        f"{steps} steps": [partial(fit_setfit, steps=steps, rate=rate) for rate in rates]
        for steps, rates in ((30, [1e-4]), (150, [2e-5, 1e-4]))
    },
}


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["intent"] for row in rows]


def measure(fit, train, test):
    started = time.process_time()
    predict = fit(*train)
    seconds = time.process_time() - started
    order = np.argsort([len(text) for text in test[0]])
    right = np.asarray(predict([test[0][row] for row in order])) == np.asarray(test[1])[order]
    return {"accuracy": float(right.mean()), "seconds": seconds, "settings": fit.keywords}


def draw(results):
    with matplotlib.rc_context({"svg.hashsalt": "minbert", "svg.fonttype": "none", "font.size": 10}):
        figure = Figure(figsize=(7, 3.6), layout="constrained")
        axes = figure.add_subplot(xlabel="CPU seconds to train", ylabel="accuracy on test", xscale="log")
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        for name in CONTENDERS:
            points = [(own["seconds"], own["accuracy"]) for own in results if own["name"] == name]
            axes.plot(*np.transpose(points), "o-", label=name, linewidth=3 if name == "minbert" else 1)
        axes.legend(frameon=False, loc="lower right")
        figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", default="banking77/train-5.csv", help="under fewshot/, beside a test.csv")
    parser.add_argument("--results", type=Path, default=Path("runs/peers.jsonl"), help="are not repeated")
    parser.add_argument("--plot", action="store_true", help=f"write {PLOT.name} in the docs")
    options = parser.parse_args()
    logging.getLogger("minbert").setLevel(logging.ERROR)
    path = data_folder() / "fewshot" / options.train
    train, test = read(path), read(path.with_name("test.csv"))
    options.results.parent.mkdir(parents=True, exist_ok=True)
    options.results.touch()
    results = list(map(json.loads, options.results.read_text().splitlines()))
    for name, budgets in CONTENDERS.items():
        done = {own["budget"] for own in results if own["name"] == name}
        if left := [budget for budget in budgets if budget not in done]:
            next(iter(budgets.values()))[0](train[0][:20], train[1][:20])  # imports, and a first call's costs
        for budget in left:
            best = max((measure(fit, train, test) for fit in budgets[budget]), key=lambda r: r["accuracy"])
            results.append({"name": name, "budget": budget, **best})
            with options.results.open("a") as file:
                print(json.dumps(results[-1]), file=file)
    print_table(
        ["Contender", "Budget", "Best settings", "Accuracy", "CPU seconds"],
        [
            [r["name"], r["budget"], r["settings"], f"{r['accuracy']:.3f}", f"{r['seconds']:.1f}"]
            for r in results
        ],
    )
    if options.plot:
        draw(results)


if __name__ == "__main__":
    main()
