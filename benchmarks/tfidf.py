"""TF-IDF with a linear model on the rows that minbert gets, scored by the same code.

The features are words, pairs of words and runs of 2 to 5 characters; for a pair, the product and the absolute
difference of its texts' features. The regularization is the best of three on dev, which favours TF-IDF.
"""

import argparse

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_union

from benchmarks.common import data_folder, print_table
from minbert.tasks.corpus import read_corpus
from minbert.workflows.configs import load_config

STRENGTHS = (1, 4, 16)


def featurizer(train):
    union = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=3),
    ).fit([text for texts in train.texts for text in texts])

    def features(examples):
        first, *second = (union.transform(column) for column in zip(*examples.texts, strict=True))
        return sparse.hstack([first.multiply(second[0]), abs(first - second[0])]).tocsr() if second else first

    return features


def fit(task, x, strength):
    """A function from features to outputs like those of a head."""
    targets = task.kind.targets(task.train.labels)
    if task.kind.kind == "regression":
        return Ridge(alpha=1 / strength).fit(x, targets[:, None]).predict
    columns = np.eye(task.kind.width, dtype=bool)[targets] if targets.ndim == 1 else targets
    return (
        OneVsRestClassifier(LogisticRegression(C=strength, solver="liblinear", dual=True))
        .fit(x, columns)
        .decision_function
    )


def scores(task):
    features, results = featurizer(task.train), []
    parts = {split: rows for split in ("train", "tuning", "dev", "test") if (rows := getattr(task, split))}
    x = {split: features(rows) for split, rows in parts.items()}
    for strength in STRENGTHS:
        model = fit(task, x["train"], strength)
        outputs = {split: model(x[split]).reshape(len(rows), -1) for split, rows in parts.items()}
        kind = task.kind.tuned(outputs["tuning"], task.tuning.labels) if task.tuning else task.kind
        results.append({s: kind.metrics(outputs[s], rows.labels)[kind.metric] for s, rows in parts.items()})
    best = max(results, key=lambda result: result["dev"])
    return [f"{best[split]:.3f}" if split in best else "" for split in ("dev", "test")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="+")
    rows = [
        [name, task.kind.metric, *scores(task)]
        for config in parser.parse_args().configs
        for name, task in read_corpus(load_config(config, data_folder())).tasks.items()
    ]
    print_table(["Task", "Metric", "Dev", "Test"], rows)


if __name__ == "__main__":
    main()
