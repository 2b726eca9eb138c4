import json
import re
import shutil

import pytest
from huggingface_hub import ModelCard
from printing import is_cut_off, printed_text
from toy import HOSTILE, heads_model, summary, toy_rows, write_csv

import minbert


def test_the_report_opens_offline_and_keeps_markup_as_text(hostile, page):
    address = (hostile / "report.html").as_uri()
    page.goto(address)
    text = page.inner_text("body")
    assert page.evaluate("window.attacked") is None and page.locator("script, td b").count() == 0
    assert all(HOSTILE[key].strip() in text for key in ("text", "glad", "calm"))
    assert [url for url in page.asked if not url.startswith("data:")] == [address]
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) == 1 + 4 and all(widths)  # of the regression, and then of training
    mood, pets, price = summary(hostile)["dev"]["tasks"].values()
    scores = {"accuracy": mood["score"], "micro-F1": pets["micro_f1"], "macro-F1": pets["macro_f1"]}
    for metric, score in (scores | {"correlation": price["score"]}).items():
        assert f"{metric}\t{score:.3f}" in text
    assert "(not in training)" in text and "gradients" in text and "Warning" in text


@pytest.fixture(scope="module")
def many_classes(tiny_encoder):
    """Its classes cannot be learned, so there are many mistakes."""
    rows = [row | {"mood": f"class-{i % 77:02}"} for i, row in enumerate(toy_rows(231))]
    return heads_model(tiny_encoder, rows, report=True)


def test_the_report_opens_with_how_often_it_is_right_and_where_it_is_wrong(trained, page):
    rows = toy_rows(100, 21)
    calm = [row for row in rows if row["mood"] == "calm"]
    for row in calm[:10]:
        row["mood"] = "glad"
    page.set_content(minbert.load(trained).report(dev={"mood": rows, "pets": rows}).html)
    mood, pets, price = page.locator(".opening").all_inner_texts()
    glad = sum(row["mood"] == "glad" for row in rows)
    assert "the right class to 90% of rows (probably between 83% and 94%)" in mood
    assert f'"glad" (missed 10 of {glad}, wrongly given 0 times)' in mood
    assert 'answer "calm" for "glad", in 10 rows' in mood
    assert "It does not beat the simple ways: counting words (TF-IDF) gets accuracy 90%" in mood
    assert "micro-F1" in pets and "labels a row" in pets and "on average" in price and "simple ways" in price
    assert all("What to do next" in opening and "fp32" not in opening for opening in (mood, pets, price))
    assert page.locator("h2").all_inner_texts()[-1] == "For engineers"


def test_a_model_that_learned_nothing_is_called_so(many_classes):
    html = many_classes.report().html
    assert "It does not beat the simple ways" in html and "Do not use it yet" in html


def test_several_labels_are_set_against_the_best_constant_answer(trained):
    rows = [row | {"pets": "dog" if i % 4 else "dog,cat"} for i, row in enumerate(toy_rows(40, 3))]
    html = minbert.load(trained).report(dev={"pets": rows}).html
    assert "always giving the commonest labels gets micro-F1 0.89 and macro-F1 0.50" in html  # 80 / 90
    assert "Do not use it yet" in html


def test_paper_and_a_phone_show_whole_tables_or_say_what_is_left_out(many_classes, page):
    page.set_content(many_classes.report().html)
    printed, scores = printed_text(page), many_classes.summary["dev"]["tasks"]["mood"]
    classes, _, mistakes = re.split("The commonest mix-ups|Labels worth a second look:", printed)
    assert len(re.findall(r"^ *class-\d\d +3 ", classes, re.MULTILINE)) == 77
    assert len(re.findall(r"class-\d\d +class-\d\d +\d+%", mistakes)) == 20
    wrong = round(scores["n"] * (1 - scores["accuracy"]))
    assert f"These are the first 20 of {wrong}." in " ".join(mistakes.split())
    page.set_viewport_size({"width": 375, "height": 700})
    assert not is_cut_off(page)


def test_the_agreement_of_two_coders_stands_beside_the_score(trained, tmp_path):
    model = shutil.copytree(trained, tmp_path / "model")
    stored, metrics = summary(model), {"micro_f1": 0.81, "macro_f1": 0.64}
    stored["audit"]["tasks"]["pets"]["coders"] = {
        "rows": 50,
        "metrics": metrics,
        "classes": {"cat": {"f1": 0.37}},
    }
    (model / "summary.json").write_text(json.dumps(stored))
    html = minbert.load(model).report().html
    assert "against another gets micro-F1 0.81 and macro-F1 0.64, where the model gets micro-F1" in html
    assert re.search('"F1 between coders">0.37<', html)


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
