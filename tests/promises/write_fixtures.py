"""Write a tiny model, grown model, export and checkpoint in today's formats, with what they answer.

When a format gets a new version, run `PYTHONPATH=tests python tests/promises/write_fixtures.py NAME`.
The folders in `stored/` stand for what users hold, so they are never written again.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from tiny import write_encoder
from toy import heads_model, toy_rows, write_csv, write_toy

import minbert
from minbert.errors import Interrupted
from minbert.export.checked import export_onnx
from minbert.finetune.loop import Loop

ROWS = toy_rows(3, 99)
INPUTS = {"mood": [row["text"] for row in ROWS], "price": [[row["text"], row["other"]] for row in ROWS]}
INPUTS |= {"pets": INPUTS["mood"], "dear": INPUTS["price"]}
INPUTS |= {"level": ROWS, "words": [*INPUTS["mood"], " ".join(INPUTS["mood"])]}


def answers(folder):
    model = minbert.load(folder, device="cpu")
    return {task: model.predict(INPUTS[task], task, probabilities=True) for task in model.tasks}


def stop_at_first_save(loop, save=Loop._save):
    save(loop)
    raise Interrupted(2, "Stopped.")


def write_fitted():
    """Heads on kept vectors, cross-validated, with a review threshold: updated once, and exported."""
    write_csv("data/few.csv", toy_rows(60, 7))
    write_csv("data/corrections.csv", toy_rows(10, 8))
    task = {"target_precision": 0.25, "descriptions": {"glad": "good great"}}
    first = heads_model("encoder", "data/few.csv", task=task)
    minbert.update(first, "data/corrections.csv", "fitted").export("fitted-export")


def write_whole_rows():
    """Windows, extra columns, ordered classes and cross-validated spans, and their export."""
    rows = [row | {"words": [[0, row["text"].index(" "), "first"]]} for row in toy_rows(60, 9)]
    shared = {"train": str(write_csv("data/whole.csv", rows)), "text": "text"}
    extras = {"extra_columns": ["other", "pets", "price"], "order": ["cross", "calm", "glad"]}
    tasks = {
        "level": shared | extras | {"kind": "classification", "label": "mood"},
        "words": shared | {"kind": "spans", "label": "words"},
    }
    train = {"steps": 40, "folds": 2, "max_length": 12, "long_texts": "windows", "learning_rate": 1e-2}
    train |= {"precision": "fp32", "device": "cpu", "report": False}
    minbert.train({"encoder": "encoder", "tasks": tasks, "train": train}, "whole").export("whole-export")


def write_themes():
    """Several themes a row from a codebook with parents, its student with no layers, and their exports."""
    write_csv("data/themes.csv", toy_rows(60, 10))
    Path("data/codebook.csv").write_text("class,description,parent\ndog,,furry\ncat,,furry\nbird,red bird,\n")
    task = {"codebook": "data/codebook.csv", "target_precision": 0.5}
    heads_model("encoder", "data/themes.csv", "themes", tasks=["pets"], task=task).export("themes-export")
    inbox = [{"text": row["text"]} for row in toy_rows(100, 11)]
    quick = {"train.steps": 20, "train.report": False}
    with patch("minbert.encoders.bag.BUCKETS", 101):
        minbert.distill("themes", "bag", layers=0, unlabelled=[inbox], set=quick).export("bag-export")


def write_all():
    write_encoder("encoder", hidden=8)
    config = write_toy(Path("data"), "../encoder", rows=40, steps=40, checkpoint_every=25, learning_rate=1e-2)
    minbert.train(config, "model")
    more = write_toy(Path("more"), "../model", ["dear"], rows=40, steps=20, learning_rate=1e-2)
    minbert.add_task("model", more, "grown", set={"tasks.dear.branch": {"layers": 1, "rank": 2}})
    export_onnx(Path("grown"), Path("export"), {})
    with patch.object(Loop, "_save", stop_at_first_save), suppress(Interrupted):
        minbert.train(config, "checkpoint")
    write_fitted()
    write_whole_rows()
    write_themes()
    names = ["model", "grown", "export"]
    names += [f"{name}{end}" for name in ("fitted", "whole", "themes", "bag") for end in ("", "-export")]
    expected = {name: answers(name) for name in names}
    Path("expected.json").write_text(json.dumps({"inputs": INPUTS, "answers": expected}, indent=1) + "\n")


if __name__ == "__main__":
    target, home = Path(__file__).resolve().parent / "stored" / sys.argv[1], Path.cwd()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_all()
        for path in Path().rglob("*"):
            if path.suffix in (".toml", ".json", ".md"):  # so that the fixtures hold no path of this machine
                path.write_text(path.read_text().replace(str(Path.cwd()), ".."))
        os.chdir(home)
        shutil.copytree(scratch, target, ignore=shutil.ignore_patterns("lock"))
