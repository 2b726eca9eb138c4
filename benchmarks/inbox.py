"""Whether a target precision is kept, off-topic texts are caught, and explanations are faithful.

Every figure comes from `minbert.train` and a model's own answers, on rows that it never saw.
"""

import argparse
import csv
import logging
import time

import numpy as np
from sklearn.metrics import roc_auc_score

import minbert
from benchmarks.common import data_folder, print_table
from minbert.predict.explanations import Word, without
from minbert.store.review import NOVEL
from minbert.text.words import word_spans

TARGET = 0.95
EXPLAINED_ROWS = 300


def read(path):
    """Rows with the keys `text` and, where the file has a second column, `label`."""
    with (data_folder() / path).open(newline="", encoding="utf-8") as file:
        return [dict(zip(("text", "label"), cells, strict=False)) for cells in csv.reader(file)][1:]


def drawn(rows, count, seed):
    return [rows[i] for i in np.random.default_rng(seed).permutation(len(rows))[:count]]


def train(rows_by_task, tune):
    task = {"kind": "classification", "text": "text", "label": "label", "target_precision": TARGET}
    tasks = {name: task | {"train": rows} for name, rows in rows_by_task.items()}
    model = minbert.train({"tasks": tasks, "train": {"tune": tune, "report": False}})
    print(f"Chosen: {model.summary['tune']['chosen']}\n")
    return model


def column(records, key):
    return np.array([record[key] for record in records])


def precision(options):
    """The draws are tasks of one model, so that each text is encoded once. Heads alone share nothing."""
    import pandas

    rows, test = read("banking77/train.csv"), pandas.DataFrame(read("banking77/test.csv"))
    table = []
    for size in options.rows:
        draws = {f"seed{seed}": drawn(rows, size, seed) for seed in range(options.seeds)}
        groups = [draws] if options.tune == "heads" else [{name: draw} for name, draw in draws.items()]
        kept, answered, promised, accuracy = [], [], [], []
        for group in groups:
            model = train(group, options.tune)
            answers = model.predict_table(test)
            for name in group:
                right, passes = answers[f"{name}_prediction"] == test["label"], ~answers[f"{name}_review"]
                threshold = model.summary["review"][name]["threshold"]
                kept += [right[passes].mean()] if passes.any() else []
                answered.append(passes.mean())
                promised.append(threshold["answered"] if threshold else 0)
                accuracy.append(right.mean())
        table.append(
            (
                f"{size:,}",
                f"{np.mean(accuracy):.3f}",
                f"{sum(found >= TARGET for found in kept)} of {len(draws)}",
                len(draws) - len(kept),
                spread(kept, ".3f"),
                spread(answered, ".0%"),
                f"{np.mean(promised):.0%}",
            )
        )
    headings = ["Rows", "Accuracy", "Target kept", "Declined", "Precision", "Answered", "Training said"]
    print_table(headings, table)


def spread(values, form):
    return f"{np.mean(values):{form}} ({min(values):{form}} to {max(values):{form}})" if values else ""


def off_topic(options):
    model = train({"intent": read("fewshot/clinc150/train-10.csv")}, options.tune)
    test, strays = read("fewshot/clinc150/test.csv"), read("fewshot/clinc150/off-topic.csv")
    answers = model.predict([row["text"] for row in (*test, *strays)])
    is_stray = np.arange(len(answers)) >= len(test)
    novelty, table = column(answers, "novelty"), []
    for name, scores in {"`novelty`": novelty, "Low confidence": -column(answers, "confidence")}.items():
        caught = scores[is_stray] > np.quantile(scores[~is_stray], 0.95)
        table.append((name, f"{roc_auc_score(is_stray, scores):.4f}", f"{caught.mean():.1%}"))
    print_table(["Signal", "AUROC", "Caught while 95% of the others pass"], table)

    review = column(answers, "review")
    right = column(answers, "prediction") == np.array([row.get("label", "") for row in (*test, *strays)])
    groups = {"On topic": ~is_stray, "Off topic": is_stray, "Both": np.ones(len(answers), bool)}
    print_table(
        ["Texts", "Rows", f"Novelty over {NOVEL}", "Marked for review", "Right, of the others"],
        [
            (
                name,
                f"{here.sum():,}",
                *(
                    f"{flags.mean():.1%}"
                    for flags in (novelty[here] > NOVEL, review[here], right[here & ~review])
                ),
            )
            for name, here in groups.items()
        ],
    )


def explanations(options):
    """Each text loses its strongest words, and then as many words at random."""
    model = train({"intent": read("fewshot/banking77/train-10.csv")}, options.tune)
    texts = [row["text"] for row in drawn(read("fewshot/banking77/test.csv"), EXPLAINED_ROWS, 0)]
    seconds = []
    for explain in (False, True):
        started = time.process_time()
        answers = model.predict(texts, explain=explain)
        seconds.append(time.process_time() - started)
    print(f"{len(texts)} texts took {seconds[0]:.1f} CPU seconds, and {seconds[1]:.1f} explained.")
    print(f"Their mean confidence is {column(answers, 'confidence').mean():.3f}.\n")

    def lost(removed):
        rests = [without((text,), words)[0] for text, words in zip(texts, removed, strict=True)]
        pairs = list(zip(answers, model.predict(rests, probabilities=True), strict=True))
        fall = np.mean([old["confidence"] - new["probabilities"][old["prediction"]] for old, new in pairs])
        return f"{fall:.3f}", f"{np.mean([old['prediction'] != new['prediction'] for old, new in pairs]):.0%}"

    words, table = [[Word(0, *span) for span in word_spans(text)] for text in texts], []
    for count in (1, 2, 3):
        top = [[Word(0, w["start"], w["end"]) for w in answer["explanation"][:count]] for answer in answers]
        random = [drawn(words[row], len(named), (count, row)) for row, named in enumerate(top)]
        table.append((count, *lost(top), *lost(random)))
    headings = ["Words removed, at most", "Top: confidence lost", "Answers changed"]
    print_table([*headings, "Random: confidence lost", "Answers changed"], table)


def main():
    measures = {"precision": precision, "off-topic": off_topic, "explanations": explanations}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--tune", choices=("heads", "encoder", "auto"), default="heads")
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 2000], help="for precision")
    parser.add_argument("--seeds", type=int, default=10, help="for precision")
    options = parser.parse_args()
    logging.getLogger("minbert").setLevel(logging.ERROR)
    measures[options.measure](options)
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
