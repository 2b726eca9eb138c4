"""Trained models of spans beside spaCy's CPU pipeline: scores on the test file, and texts a second.

spaCy learns from the rows that minbert does, with the same dev file, and stops by its own patience. With
--vectors it is the architecture of en_core_web_lg. Its folder is trained once, and then used as it is.
"""

import argparse
import json
import statistics
import time
from functools import partial
from pathlib import Path

import pandas as pd
import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.util import filter_spans

import minbert
from benchmarks.common import data_folder, print_table
from minbert.corpus.corpus import read_corpus
from minbert.workflows.configs import load_config

ROUNDS, TIMED_TEXTS = 15, 128  # many short rounds, since a shared machine drifts within seconds


def write_docs(spans, intent, split, path):
    rows, tokenizer, docs = getattr(spans, split), spacy.blank("en").tokenizer, DocBin()
    for row, ((text,), label) in enumerate(zip(rows.texts, rows.labels, strict=True)):
        doc = tokenizer(text)
        doc.ents = filter_spans([doc.char_span(*span, alignment_mode="expand") for span in label])
        if intent:
            doc.cats = {name: name == getattr(intent, split).labels[row] for name in intent.kind.classes}
        docs.add(doc)
    docs.to_disk(path)


def train_spacy(spans, intent, folder, vectors):
    folder.mkdir(parents=True, exist_ok=True)
    config = init_config(lang="en", pipeline=["ner", "textcat"] if intent else ["ner"], optimize="efficiency")
    for split in ("train", "dev"):
        config["paths"][split] = str(folder / f"{split}.spacy")
        write_docs(spans, intent, split, config["paths"][split])
    if vectors:
        config["paths"]["vectors"] = vectors
        config["components"]["tok2vec"]["model"]["embed"]["include_static_vectors"] = True
    config.to_disk(folder / "config.cfg")
    started = time.process_time()
    train(folder / "config.cfg", folder)
    (folder / "seconds.json").write_text(json.dumps(time.process_time() - started))


def scores(spans, intent, found, classes):
    """Of exact ends and types, counted in one way for every contender."""
    labelled = [set(map(tuple, label)) for label in spans.test.labels]
    right = sum(len(has & said) for has, said in zip(labelled, found, strict=True))
    f1 = f"{2 * right / sum(map(len, labelled + found)):.3f}"
    if not intent:
        return "", f1
    return f"{statistics.mean(a == b for a, b in zip(intent.test.labels, classes, strict=True)):.3f}", f1


def spacy_row(spans, intent, texts, folder):
    nlp = spacy.load(folder / "model-best")
    docs = list(nlp.pipe(texts))
    found = [{(own.start_char, own.end_char, own.label_) for own in doc.ents} for doc in docs]
    classes = [max(doc.cats, key=doc.cats.get, default=None) for doc in docs]
    minutes = json.loads((folder / "seconds.json").read_text()) / 60
    row = "spaCy", *scores(spans, intent, found, classes), f"{minutes:.1f}"
    return row, lambda: list(nlp.pipe(texts[:TIMED_TEXTS]))


def minbert_rows(spans, intent, texts, folder):
    model = minbert.load(folder)
    (name,) = set(model.tasks) - {"intent"}
    answers = model.predict(texts, name)
    found = [{(own["start"], own["end"], own["label"]) for own in answer["prediction"]} for answer in answers]
    classes = intent and [answer["prediction"] for answer in model.predict(texts, "intent")]
    minutes = model.summary.get("wall_seconds", 0) / 60
    predict = partial(model.predict_table, pd.DataFrame({"text": texts[:TIMED_TEXTS]}))
    yield (folder.name, *scores(spans, intent, found, classes), f"{minutes:.1f}"), predict
    if intent:
        yield (f"{folder.name}, spans alone", "", "", ""), partial(predict, [name])


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", help="one of benchmarks/configs that has spans")
    parser.add_argument("models", nargs="*", type=Path, help="trained from that config")
    parser.add_argument("--spacy", type=Path, required=True, help="the folder of spaCy's model")
    parser.add_argument("--vectors", help="a spaCy pipeline that has them, such as en_core_web_lg")
    options = parser.parse_args()
    tasks = read_corpus(load_config(options.config, data_folder(), {})).tasks
    intent = tasks.pop("intent", None)
    (spans,) = tasks.values()
    if not (options.spacy / "seconds.json").exists():
        train_spacy(spans, intent, options.spacy, options.vectors)
    texts = [text for (text,) in spans.test.texts]
    contenders = [spacy_row(spans, intent, texts, options.spacy)]
    contenders += [row for folder in options.models for row in minbert_rows(spans, intent, texts, folder)]
    rounds = [[seconds(work) for _, work in contenders] for _ in range(ROUNDS)]
    rates = [len(texts[:TIMED_TEXTS]) / statistics.median(own) for own in zip(*rounds, strict=True)]
    table = [(*row, f"{rate:,.0f}") for (row, _), rate in zip(contenders, rates, strict=True)]
    print_table(("Model", "Intent", "Spans", "Minutes", "Texts a second"), table)


if __name__ == "__main__":
    main()
