"""A student with no layers beside its teacher and model2vec: score, size, speed and memory.

All learn from 1,000 rows of Banking77's training file. The student also reads the other texts, unlabelled.
Speed is on the Quora questions, whose many rare words leave little to gain from having seen a word before.
It needs: pip install "model2vec[distill,train]". Set OMP_NUM_THREADS=1 and RAYON_NUM_THREADS=1 for one core.
"""

import argparse
import csv
import gc
import logging
import resource
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import pandas as pd

import minbert
from benchmarks.common import data_folder, peak_gigabytes, print_table
from minbert.config.schema import DEFAULT_ENCODER
from minbert.predict.loading import open_predictor
from minbert.workflows.predict import predict_file

LABELLED, SEED = 1000, 0
QUIET = {"train.report": False}
ROWS_TIMED = {"teacher-export": 1500, "student-export": 40_000, "model2vec": 40_000}


def build(folder, peer_model):
    """What is in the folder already stays."""
    banking = data_folder() / "banking77"
    rows = pd.read_csv(banking / "train.csv").sample(frac=1, random_state=SEED)
    rows[:LABELLED].to_csv(folder / "labelled.csv", index=False)
    files = {"train": folder / "labelled.csv", "test": banking / "test.csv"}
    config = {"tasks": {"intent": files | {"kind": "classification", "text": "text", "label": "category"}}}
    teacher, student, unlabelled = folder / "teacher", folder / "student", [rows[LABELLED:][["text"]]]
    steps = {
        "teacher": lambda out: minbert.train(config, out, set=QUIET | {"train.tune": "heads"}),
        "student": lambda out: minbert.distill(teacher, out, layers=0, unlabelled=unlabelled, set=QUIET),
        "teacher-export": lambda out: minbert.load(teacher).export(out, int8=True),
        "student-export": lambda out: minbert.load(student).export(out),
        "model2vec-vectors": lambda out: peer_vectors(peer_model).save_pretrained(out),
        "model2vec": lambda out: train_peer(folder / "model2vec-vectors", rows[:LABELLED], out),
    }
    for name, make in steps.items():
        if not (folder / name).exists():
            started = time.process_time()
            make(folder / name)
            print(f"{name}: made in {time.process_time() - started:.0f} CPU seconds", flush=True)


def peer_vectors(name):
    from model2vec import StaticModel
    from model2vec.distill import distill

    return StaticModel.from_pretrained(name) if name else distill(DEFAULT_ENCODER, device="cpu")


def train_peer(vectors, rows, out):
    from model2vec import StaticModel
    from model2vec.train import StaticModelForClassification

    classifier = StaticModelForClassification.from_static_model(model=StaticModel.from_pretrained(vectors))
    classifier.fit(list(rows.text), list(rows.category), device="cpu", early_stopping_patience=10)
    classifier.to_pipeline().save_pretrained(str(out))


def peer_from_file(folder):
    """The least that does the same job: every row, with its class and its confidence."""
    from model2vec.inference import StaticModelPipeline

    model = StaticModelPipeline.from_pretrained(folder)

    def answer(source, out):
        with source.open(newline="", encoding="utf-8") as given, out.open("w", encoding="utf-8") as written:
            reader, writer = csv.reader(given), csv.writer(written)
            text = (header := next(reader)).index("text")
            writer.writerow([*header, "intent_prediction", "intent_confidence"])
            while rows := list(islice(reader, 4096)):
                chances = model.predict_proba([row[text] for row in rows])
                found = zip(model.classes_[chances.argmax(1)].tolist(), chances.max(1).tolist(), strict=True)
                writer.writerows(
                    [*row, name, round(p, 6)] for row, (name, p) in zip(rows, found, strict=True)
                )

    return answer


def from_file(folder):
    """Opened anew, so that no round gains from the words of an earlier one."""
    if folder.name == "model2vec":
        return peer_from_file(folder)
    predictor = open_predictor(folder)
    return lambda source, out: predict_file(predictor, source, out)


def questions(folder, count):
    path = folder / f"questions-{count}.csv"
    if not path.exists():
        pairs = pd.read_csv(data_folder() / "cs224n/quora-train.csv", sep="\t")
        texts = pd.concat([pairs.sentence1, pairs.sentence2]).dropna().drop_duplicates()
        pd.DataFrame({"text": list(islice(cycle(texts), count))}).to_csv(path, index_label="id")
    return path


def compare(folder, names, rounds):
    out, test, rates = folder / "answers.csv", data_folder() / "banking77/test.csv", {n: [] for n in names}
    for _ in range(rounds):
        for name in names:
            answer, source = from_file(folder / name), questions(folder, ROWS_TIMED[name])
            out.unlink(missing_ok=True)
            started = time.process_time()
            answer(source, out)
            rates[name].append(ROWS_TIMED[name] / (time.process_time() - started))
    rows = []
    for name, found in rates.items():
        out.unlink()
        from_file(folder / name)(test, out)
        answers, size = pd.read_csv(out), sum(file.stat().st_size for file in (folder / name).glob("*.*"))
        rate = f"{median(found):,.0f} ({min(found):,.0f} to {max(found):,.0f})"
        rows.append(
            [name, f"{(answers.category == answers.intent_prediction).mean():.3f}", f"{size / 1e6:.1f}", rate]
        )
    print_table(["Model", "Accuracy on test", "MB", "Rows a CPU second"], rows)


def whole_command(folder, count):
    """Through a small process, since a child of this process would start with its peak of memory."""
    source, out = questions(folder, count), folder / "answers.csv"
    out.unlink(missing_ok=True)
    command = [sys.executable, "-m", "minbert", "predict", folder / "student-export", source, "--out", out]
    report = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    report += "print(*resource.getrusage(resource.RUSAGE_CHILDREN))"
    said = subprocess.run(
        [sys.executable, "-c", report, *command], capture_output=True, check=True, text=True
    )
    usage = resource.struct_rusage(list(map(float, said.stdout.split()[-16:])))
    return f"{count:,}", f"{usage.ru_utime + usage.ru_stime:.1f}", f"{1000 * peak_gigabytes(usage):.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the models, which a later run uses again")
    parser.add_argument("--peer", help="a published model2vec model. Default: one distilled from our encoder")
    parser.add_argument("--only", nargs="*", choices=list(ROWS_TIMED), default=list(ROWS_TIMED))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000], help="of whole commands")
    options = parser.parse_args()
    gc.set_threshold(100_000)  # as the command does, and for the peer too
    logging.getLogger("minbert").setLevel(logging.ERROR)
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    build(folder, options.peer)
    compare(folder, options.only, options.rounds)
    print_table(["Rows", "CPU seconds", "Peak MB"], [whole_command(folder, count) for count in options.rows])


if __name__ == "__main__":
    main()
