"""Extra columns and windows, each against the same encoder without them, on rows that no model saw."""

import argparse
import logging
import random
import sys
import time

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

import minbert
from benchmarks.common import data_folder, print_table
from minbert.cli.options import changes

RULES = {
    "A word and a high amount": lambda is_refund, amount: is_refund and amount > 400,
    "A word decides which amounts count": lambda is_refund, amount: is_refund == (amount > 400),
}
CLOTHING = {"department": "Department Name", "recommended": "Recommended IND"}
COLUMNS = {"Title": "text", "Age": "number", "Positive Feedback Count": "number", "Division Name": "category"}


def scored(options, tasks, test, **settings):
    """Each task's accuracy on `test`, and then the way that training chose and its CPU minutes."""
    started = time.process_time()
    tasks = {name: {"kind": "classification", **task} for name, task in tasks.items()}
    config = {"tasks": tasks, "train": {"report": False, **settings}}
    model = minbert.train(config, set=changes(options.set, None))
    minutes = (time.process_time() - started) / 60
    scores = [f"{model.evaluate(test, name)['overall']:.3f}" for name in tasks]
    row = *scores, model.summary["tune"]["chosen"], f"{minutes:.1f}"
    print(*row, file=sys.stderr, flush=True)  # a table can take an hour
    return row


def made_rows(rule, count, seed):
    chance, rows = random.Random(seed), []
    openings = ["Hello,", "Hi team,", "Good morning,", "Urgent:", "Dear support,", ""]
    things = ["jacket", "kettle", "laptop", "sofa", "order", "subscription", "ticket", "lamp", "bike"]
    for _ in range(count):
        wish, amount = chance.choice(["refund", "receipt", "delivery"]), round(chance.uniform(1, 1000), 2)
        text = f"{chance.choice(openings)} I am asking about a {wish} for my {chance.choice(things)}."
        rows.append({"text": text, "amount": amount, "label": rule(wish == "refund", amount)})
    return rows


def made(options):
    table = []
    for name, rule in RULES.items():
        task = {"train": made_rows(rule, 600, 0), "text": "text", "label": "label", "extra_columns": "amount"}
        for kind in ("number", "text"):
            own = {"label": task | {"extra_types": {"amount": kind}}}
            table.append((name, kind, *scored(options, own, made_rows(rule, 1000, 1))))
    print_table(("Rule", "The amount as a", "Accuracy", "Chosen", "CPU minutes"), table)


def clothing(options):
    path = data_folder() / "clothing/reviews.csv"
    rows = pd.read_csv(path).dropna(subset=list(CLOTHING.values())).sample(frac=1, random_state=0)
    rows = rows.fillna({"Review Text": "", "Title": ""})
    test, train = rows[:3000], rows[3000:][: options.rows]
    ways = {"alone": {}, "joined": COLUMNS, "written": dict.fromkeys(COLUMNS, "text")}
    table = []
    for name in options.ways or ways:
        types = ways[name]
        shared = {"train": train, "text": "Review Text", "extra_columns": list(types), "extra_types": types}
        tasks = {task: shared | {"label": label} for task, label in CLOTHING.items()}
        table.append((name, *scored(options, tasks, test)))
    baselines = [f"{tfidf_with_columns(train, test, label):.3f}" for label in CLOTHING.values()]
    table.append(("TF-IDF with the columns", *baselines, "", ""))
    print_table(("Inputs", *CLOTHING, "Chosen", "CPU minutes"), table)


def tfidf_with_columns(train, test, label):
    """The best of three penalties on the test rows, which favours it."""
    inputs = make_column_transformer(
        (TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2), "Review Text"),
        (TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), "Title"),
        (SplineTransformer(), ["Age", "Positive Feedback Count"]),
        (OneHotEncoder(handle_unknown="ignore"), ["Division Name"]),
    )
    models = (make_pipeline(inputs, LogisticRegression(C=c, max_iter=300)) for c in (1, 10, 100))
    return max(model.fit(train, train[label]).score(test, test[label]) for model in models)


def long_texts(options):
    folder = data_folder()
    train, test, task = {
        "hyperpartisan": (
            *(folder / f"hyperpartisan/{split}.csv" for split in ("train", "test")),
            {"text": "body", "label": "hyperpartisan", "extra_columns": "title"},
        ),
        "cfimdb": (
            *(folder / f"cs224n/ids-cfimdb-{split}.csv" for split in ("train", "dev")),
            {"text": "sentence", "label": "sentiment"},
        ),
    }[options.data]
    tasks = {options.data: task | {"train": train}}
    table = [
        (way, *scored(options, tasks, test, long_texts=way)) for way in options.ways or ("cut", "windows")
    ]
    print_table(("Long texts", "Accuracy", "Chosen", "CPU minutes"), table)


def main():
    measures = {"made": made, "clothing": clothing, "hyperpartisan": long_texts, "cfimdb": long_texts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=measures)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--rows", type=int, help="of clothing, to train on")
    parser.add_argument("--ways", nargs="+", help="cut or windows; of clothing, alone, joined or written")
    options = parser.parse_args()
    logging.getLogger("minbert").setLevel(logging.ERROR)
    measures[options.data](options)


if __name__ == "__main__":
    main()
