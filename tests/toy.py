"""Small tasks that a tiny random encoder can learn, and ways to run minbert on them."""

import csv
import json
import random
from pathlib import Path

import tomli_w
from safetensors.torch import load_file

from minbert.config.files import read_draft
from minbert.config.head import PAIR_FEATURES, TEXT_FEATURES

MOODS = {"glad": ["good", "great", "lovely"], "cross": ["bad", "awful", "poor"], "calm": ["fine", "slow"]}
PETS = ["dog", "cat", "bird"]
NUMBERS = ["one", "two", "three", "four", "five", "six"]
FILLER = "the a is was and this it of in on film book food music house car red green blue".split()  # noqa: SIM905
STRAYS = ["cow " * count for count in range(10, 40)]  # far from every toy row, for the tiny encoder
HOSTILE = {
    "text": "<script>window.attacked = true</script> ",
    "glad": "<img src=x onerror='window.attacked = true'>",
    "cross": "$\\frac{$ & </text>\x07",
    "calm": "_平静",
}


def toy_rows(count, seed=0):
    chance, rows = random.Random(seed), []
    for _ in range(count):
        mood, size = chance.choice(list(MOODS)), chance.randrange(6)
        pets = [pet for pet in PETS if chance.random() < 0.4] or ["dog"]
        words = [chance.choice(MOODS[mood]), *pets, *chance.choices(FILLER, k=chance.randint(2, 5))]
        chance.shuffle(words)
        other = [NUMBERS[size], *chance.choices(FILLER, k=2)]
        rows.append(
            {
                "text": " ".join(words),
                "other": " ".join(other),
                "mood": mood,
                "pets": ",".join(pets),
                "price": 1000 + 17800 * size,
                "dear": int(size > 2),
            }
        )
    return rows


def span_rows(count, seed, most_words=8):
    chance, found = random.Random(seed), []
    for _ in range(count):
        mood = chance.choice(list(MOODS))
        text, spans = chance.choice(MOODS[mood]), []
        for _ in range(chance.randint(1, most_words // 2)):
            name, words = chance.choice(
                [("pet", chance.choice(PETS)), ("size", f"one {chance.choice(NUMBERS[1:])}")]
            )
            text += f" {chance.choice(FILLER)} "
            spans.append([len(text), len(text) + len(words), name])
            text += words
        found.append({"text": text, "mood": mood, "things": spans})
    return found


def write_csv(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


TASKS = {
    "mood": {"kind": "classification", "text": "text", "label": "mood"},
    "pets": {"kind": "multilabel", "text": "text", "label": "pets"},
    "price": {"kind": "regression", "text": ["text", "other"], "label": "price"},
    "dear": {"kind": "classification", "text": ["text", "other"], "label": "dear"},
}
HEADS = {
    "linear": ("mood", {}),
    "mean": ("mood", {"pooling": "mean"}),
    "pooler": ("pets", {"pooling": "pooler"}),
    "mlp": ("mood", {"type": "mlp", "features": list(TEXT_FEATURES)}),
    "conv": ("pets", {"type": "conv"}),
    "lstm": ("mood", {"type": "lstm"}),
    "apart": ("price", {"type": "mlp", "pair": "apart", "features": list(PAIR_FEATURES)}),
    "conv-apart": ("dear", {"type": "conv", "pair": "apart"}),
    "one-logit": ("dear", {"single_logit": True}),
    "cosine": ("price", {"type": "cosine", "pooling": "mean"}),
    "vector": ("mood", {"type": "vector", "pooling": "mean"}),
    "vector-apart": ("dear", {"type": "vector", "pooling": "mean", "pair": "apart"}),
}


def write_toy(folder, encoder, tasks=("mood", "pets", "price"), rows=240, **train):
    """A config with a training file and a dev file for each task. Gives its path."""
    folder.mkdir(parents=True, exist_ok=True)
    budget = {} if {"steps", "epochs", "time", "stages"} & set(train) else {"steps": 6}
    tree = {
        "encoder": str(encoder),
        "tasks": {},
        "train": {
            "tune": "encoder",
            "learning_rate": 2e-3,
            "precision": "fp32",
            "device": "cpu",
            "report": False,
            **budget,
            **train,
        },
    }
    for seed, name in enumerate(tasks):
        write_csv(folder / f"{name}.csv", toy_rows(rows + 7 * seed, seed))
        write_csv(folder / f"{name}-dev.csv", toy_rows(41, 100 + seed))
        tree["tasks"][name] = TASKS[name] | {"head": {}} | {"train": f"{name}.csv", "dev": f"{name}-dev.csv"}
    (folder / "minbert.toml").write_text(tomli_w.dumps(tree))
    return folder / "minbert.toml"


def heads_model(encoder, train, out=None, tasks=("mood",), task=None, **settings):
    """Heads alone, which take no time. `train` is rows or a file, and `task` has more keys of each task."""
    import minbert

    common = {"tune": "heads", "precision": "fp32", "device": "cpu", "report": False}
    own = {name: TASKS[name] | {"train": train} | (task or {}) for name in tasks}
    return minbert.train({"encoder": str(encoder), "tasks": own, "train": common | settings}, out)


def read_rows(path):
    from minbert.tables import open_table

    table = open_table(path, header=True)
    return [dict(zip(table.columns, row.cells, strict=True)) for row in table.rows()]


def write_course(folder):
    """Toy rows under the names and columns of the cs224n files."""
    folder.mkdir(parents=True)
    for seed, split in enumerate(("train", "dev", "test-student")):
        for name, label in {"ids-sst": "sentiment", "quora": "is_duplicate", "sts": "similarity"}.items():
            lines = [["", "id", *(["sentence"] if name == "ids-sst" else ["sentence1", "sentence2"]), label]]
            for i, row in enumerate(toy_rows(30, f"{seed}{name}")):
                texts = [row["text"]] if name == "ids-sst" else [row["text"], row["other"]]
                value = {"ids-sst": list(MOODS).index(row["mood"]), "quora": float(row["dear"])}
                lines.append([i, f"0{i}e", *texts, value.get(name, row["price"] / 18000)])
            kept = slice(-1 if "test" in split else None)
            (folder / f"{name}-{split}.csv").write_text(
                "".join("\t".join(map(str, x[kept])) + "\n" for x in lines)
            )
    return folder


def toy_plan(config, changes=None):
    from minbert.plan.plan import make_plan

    return make_plan(read_draft(config).updated(changes or {}).validate())


def toy_learner(config, changes=None):
    from minbert.finetune.learner import Learner

    plan = toy_plan(config, changes)
    return Learner(plan, plan.network())


def weights(folder):
    return load_file(folder / "model.safetensors")


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def journal(folder):
    """Without the one figure that differs between equal runs."""
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [{key: value for key, value in record.items() if key != "tokens_per_second"} for record in records]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def without_intervals(recorded):
    """Scores of a summary as `evaluate` gives them without details."""
    tasks = {
        name: {k: v for k, v in own.items() if k != "interval"} for name, own in recorded["tasks"].items()
    }
    return recorded | {"tasks": tasks}
