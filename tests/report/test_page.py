import base64
import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from huggingface_hub import ModelCard
from toy import HOSTILE, summary, toy_rows, write_csv

import minbert
from minbert.evaluate.labelled import file_examples
from minbert.report.sections import SECTIONS
from minbert.store.stored import read_spec
from minbert.tasks.classification import Classification


def test_the_report_opens_offline_and_keeps_markup_as_text(hostile, page):
    address = (hostile / "report.html").as_uri()
    page.goto(address)
    text = page.inner_text("body")
    assert page.evaluate("window.attacked") is None and page.locator("script, b").count() == 0
    assert all(HOSTILE[key].strip() in text for key in ("text", "glad", "calm"))
    assert [url for url in page.asked if not url.startswith("data:")] == [address]
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) == 3 + 2 + 1 + 4 and all(widths)  # by task, and then of training
    for task in summary(hostile)["dev"]["tasks"].values():
        assert f"{task['metric']}\t{task['score']:.3f}" in text
    assert "(not in training)" in text and "gradients" in text and "Warning" in text


def test_many_classes_are_drawn_as_their_commonest_mix_ups(trained):
    rows = [{"text": "a", "mood": f"class {i % 77}"} for i in range(770)]
    examples = file_examples(read_spec(trained).tasks["mood"], rows, None, None, None)
    guesses = np.arange(770) % 77
    guesses[guesses == 70] = 71
    kind = Classification(classes=[f"class {i}" for i in range(77)])
    section = SECTIONS["classification"](kind, np.eye(77, dtype=np.float32)[guesses], examples, list)
    svg = ElementTree.fromstring(base64.b64decode(section.pictures[-1].address.split(",")[1]))
    drawn = {text for text in svg.itertext() if text.startswith("class")}
    assert len(drawn) == 20 and {"class 70", "class 71"} <= drawn
    tables = {table.title: table.rows for table in section.tables}
    assert tables["The commonest mix-ups"] == [("class 70", "class 71", "10")]
    assert len(tables["Classes, worst first"]) == 77 and tables["Classes, worst first"][0][0] == "class 70"


def test_report_asks_for_dev_files_that_are_gone(toy, cli, tmp_path):
    model = minbert.train(toy(["mood"]), tmp_path / "model").folder
    shutil.rmtree(tmp_path / "data")
    assert "--dev TASK=FILE" in cli("report", model, code=2).err
    assert not (model / "report.html").exists()
    rows = write_csv(tmp_path / "one.csv", toy_rows(1))
    assert cli("report", model, "--dev", f"mood={rows}").out.strip() == str(model / "report.html")
    assert "must end in .html" in cli("report", model, "--out", rows, code=2).err


def test_the_report_says_that_dev_chose_the_model_only_if_it_did(toy, tmp_path):
    model = minbert.train(toy(["mood"], evaluations=1), tmp_path / "model").folder
    assert "Dev rows chose" not in minbert.load(model).report().html
    stored = json.loads((model / "summary.json").read_bytes())
    (model / "summary.json").write_text(json.dumps(stored | {"best_step": stored["steps"] - 1}))
    assert "Dev rows chose" in minbert.load(model).report().html


def test_the_card_is_in_the_hubs_format_and_names_no_local_path(trained, tiny_encoder):
    card = ModelCard.load(trained / "README.md")
    scores = {result.dataset_name: result.metric_value for result in card.data.eval_results}
    assert scores == pytest.approx(
        {n: t["score"] for n, t in summary(trained)["dev"]["tasks"].items()}, abs=1e-4
    )
    assert f"{summary(trained)['audit']['tasks']['mood']['rows']['train']:,}" in card.text
    assert str(tiny_encoder) not in card.content
