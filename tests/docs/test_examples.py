"""Runs every `minbert` command and Python example of the docs, in their order, on toy rows.

Only the costs are changed: any encoder is a tiny one, any budget is three steps, a config without a budget
fits heads alone, and `serve` returns. Where a page makes a worksheet, the test plays the person.
"""

import json
import re
import shlex
import shutil
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pandas
import pytest
import tomli_w
import uvicorn
from tiny import write_encoder
from toy import toy_rows, write_course, write_csv

import minbert
from minbert.config.files import Draft
from minbert.encoders.published import Published
from minbert.server import run as serve

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONFIG = {
    "tasks": {
        "sentiment": {
            "kind": "classification",
            "train": "reviews.csv",
            "text": "sentence",
            "label": "sentiment",
        },
        "similarity": {
            "kind": "regression",
            "train": "pairs.csv",
            "text": ["sentence1", "sentence2"],
            "label": "similarity",
        },
    }
}


def blocks(page):
    """A block marked as text or TOML is not to be run."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(block):
    return [shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines() if line]


def write_files(folder):
    def table(name, seed, **columns):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return write_csv(
            folder / name, [{k: row[v] for k, v in columns.items()} for row in toy_rows(60, seed)]
        )

    for seed, name in enumerate(("reviews.csv", "new-reviews.csv")):
        table(name, seed, sentence="text", sentiment="mood")
    pandas.read_csv(folder / "reviews.csv").to_excel(folder / "reviews.xlsx", index=False)
    tickets = pandas.read_csv(table("tickets.csv", 2, message="text", topic="mood"))
    tickets.assign(topic=tickets["topic"][:50]).to_excel(folder / "tickets.xlsx", index=False)
    table("pairs.csv", 3, sentence1="text", sentence2="other", similarity="price")
    table("new.csv", 4, sentence="text", comment="other", sentiment="mood", old_system="mood")
    table("inbox.csv", 5, sentence="text")
    survey = pandas.read_csv(table("survey.csv", 6, sentence="text", Region="dear"))
    survey.assign(Date=pandas.date_range("2024-01-01", periods=60)).to_csv(folder / "survey.csv", index=False)
    for seed, name in enumerate(("comments.xlsx", "new.xlsx"), 10):
        comments = pandas.read_csv(
            table("comments.csv", seed, comment="text", sentence="other", Trust="dear")
        )
        comments.assign(Date=pandas.date_range("2024-01-01", periods=60)).to_excel(folder / name, index=False)
    for seed, name in enumerate(("train", "test"), 6):
        table(f"DATA/banking77/{name}.csv", seed, text="text", category="mood")
    for seed, name in enumerate(("train", "trial"), 8):
        labels = {"relatedness_score": "price", "entailment_judgment": "mood"}
        table(f"DATA/sick/SICK_{name}.txt", seed, sentence_A="text", sentence_B="other", **labels)
    write_course(folder / "DATA/cs224n")
    shutil.copytree(ROOT / "benchmarks/configs", folder / "benchmarks/configs")
    (folder / "minbert.toml").write_text(tomli_w.dumps(CONFIG))


def shortened(config):
    train = config.train
    has_budget = train.steps or train.epochs or train.stages or train.tune == "encoder"
    budget = {"steps": 3, "epochs": None} if has_budget else {"tune": "heads"}
    return config.with_train(**budget, evaluations=1, time=None, max_length=None, report=False)


def confirm_the_top_rows(path):
    sheets = pandas.read_excel(path, sheet_name=None, dtype=object, engine="calamine")
    with pandas.ExcelWriter(path) as book:
        for name, rows in sheets.items():
            rows.loc[:39, rows.columns.str.endswith("_ok")] = "x"
            rows.to_excel(book, sheet_name=name, index=False)


@pytest.fixture(scope="module")
def cheap(tmp_path_factory):
    """A folder with the files and the model that the docs speak of."""
    folder = tmp_path_factory.mktemp("docs")

    @cache
    def tiny(name):
        """The recipes' encoders are as deep as those ask."""
        layers = 24 if "large" in name else 12 if "bert" in name else 2
        return name if Path(name).is_dir() else str(write_encoder(folder / name, layers=layers, hidden=32))

    find, validate, listening = Published.find, Draft.validate, serve._listening
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Published, "find", lambda name, revision=None: find(tiny(name)))
        patch.setattr(Draft, "validate", lambda *arguments: shortened(validate(*arguments)))
        patch.setattr("minbert.workflows.configs.cache_folder", lambda: folder / "files/DATA")
        patch.setattr("minbert.data.fetch.fetch", lambda name, **options: folder / "files/DATA" / name)
        patch.setattr("minbert.fit.estimate.SECONDS_OF_STEPS", 0)
        patch.setattr(
            "minbert.export.int8_check.MOST_LOSS", 2
        )  # a random encoder's answers are all near ties
        patch.setattr(serve, "_listening", lambda host, port: listening("127.0.0.1", 0))
        patch.setattr(uvicorn.Server, "run", lambda *arguments: None)
        write_files(folder / "files")
        minbert.train(folder / "files/minbert.toml", folder / "files/model")
        yield folder / "files"


def without_launcher(words):
    words = [word for word in words if not re.fullmatch(r"[A-Z_]+=\S*", word)]
    return words[words.index("minbert") :] if words[0] == "torchrun" else words


def themes_are_counted():
    (scores,) = minbert.load("better").summary["dev"]["tasks"].values()
    page = Path("shares.html").read_text(encoding="utf-8")
    assert scores["n"] >= 20 and "Trust" in page and "uncorrected" not in page


def the_inbox_is_served():
    rows = [minbert.load(name).summary["audit"]["tasks"]["topic"]["rows"] for name in ("model", "updated")]
    (answer,) = minbert.load("small").predict(["a good dog"])
    assert rows[1]["train"] > rows[0]["train"] and {"prediction", "review"} <= answer.keys()


def the_courses_files_are_written():
    assert len(list(Path("predictions").glob("*-output.csv"))) == 6


# The README's three ways through, and what each must end in.
WAYS = {
    "themes.md": themes_are_counted,
    "tutorial.md": the_inbox_is_served,
    "paper.md": the_courses_files_are_written,
}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, cheap, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(cheap, tmp_path / "files"))
    unused, names = {"model", "minbert.toml"}, {}  # a page may make these itself
    for language, block in blocks(page):
        if language == "python":
            exec(block, names)
        for words in map(without_launcher, filter(None, commands(block))) if not language else ():
            if words[0] == "minbert":
                made = "minbert.toml" if words[1] == "init" else dict(pairwise(words)).get("--out")
                if made in unused:
                    Path(made).rename(f"old-{made}")
                    unused.remove(made)
                assert "Next" in cli(*words[1:]).err, words
                if "--worksheet" in words:
                    confirm_the_top_rows(made)
            elif words[:2] == ["python", "-m"]:
                assert (ROOT / words[2].replace(".", "/")).with_suffix(".py").is_file() or find_spec(words[2])
            elif words[0] == "curl":
                body = json.loads(words[-1])
                assert minbert.load("model").predict(body["inputs"], body["task"])
            elif words[0] == "make":
                assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
            else:
                assert words[0] in ("pip", "source"), words
    if page.name in WAYS:
        WAYS[page.name]()
