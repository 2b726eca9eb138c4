"""The functions as a notebook uses them: frames in, results out, and no folder."""

import copy
import logging
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from toy import HOSTILE, TASKS, toy_rows, without_intervals

import minbert
from minbert import MinbertError

STORED = Path(__file__).parent.parent / "promises/stored/1.0"
NEW = pd.DataFrame(toy_rows(30, seed=9), index=range(100, 130))
TEXTS = list(NEW.text)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("library", [pd, pl])
def test_from_a_frame_to_answers_with_no_file(library, tiny_encoder, tmp_path):
    frame = library.DataFrame(toy_rows(150))
    config = minbert.init(frame, text="text", label="mood").config | {"encoder": tiny_encoder}
    assert minbert.check(config, set={"train.tune": "heads"}).as_json()["tasks"]["mood"]
    model = minbert.train(config, set={"train.tune": "heads"})
    filled = model.predict_table(frame)
    assert isinstance(filled, library.DataFrame)
    assert list(filled["mood_prediction"]) == [own["prediction"] for own in model.predict(frame["text"])]
    assert (filled["mood_prediction"] == frame["mood"]).mean() > 0.6
    assert model.evaluate() == without_intervals(model.summary["dev"])
    assert model.evaluate(frame)["tasks"]["mood"]["trained_on"] == 150
    assert model.folder is None and not list(tmp_path.iterdir())


def test_details_count_every_row(model):
    mood = model.evaluate(NEW, details=True)["tasks"]["mood"]
    assert {name: own["n"] for name, own in mood["classes"].items()} == dict(NEW.mood.value_counts())
    assert mood["interval"][0] < mood["score"] <= mood["interval"][1]
    classes, counts = mood["confusion"]["classes"], np.array(mood["confusion"]["counts"])
    assert counts.sum(1).tolist() == [mood["classes"][name]["n"] for name in classes]
    assert counts.trace() == round(mood["score"] * len(NEW))


def test_a_link_in_a_displayed_report_stays_within_it(model, page, tmp_path):
    (tmp_path / "notebook.html").write_text(model.report()._repr_html_(), encoding="utf-8")
    page.goto((tmp_path / "notebook.html").as_uri())
    with page.expect_event("framenavigated") as moved:
        page.frame_locator("iframe").locator("nav a").last.click()
    assert moved.value.url.startswith("about:srcdoc#")


@pytest.mark.parametrize("is_loaded", [False, True])
def test_a_task_is_added_from_a_frame(model, is_loaded, toy, tmp_path):
    if is_loaded:
        model = minbert.load(minbert.train(toy(["mood"]), tmp_path / "base").folder)
    tasks = {"pets": TASKS["pets"] | {"train": pd.DataFrame(toy_rows(60, 3))}}
    grown = minbert.add_task(model, {"tasks": tasks, "train": {"steps": 2, "report": False}}, layers=1)
    assert grown.tasks == ["mood", "pets"]
    assert grown.predict(TEXTS, "mood") == model.predict(TEXTS)
    assert grown.evaluate()["tasks"]["mood"] == model.evaluate()["tasks"]["mood"]
    assert list(grown.predict_table(NEW).index) == list(NEW.index)
    assert minbert.load(grown.save("grown")).predict(TEXTS, "pets") == grown.predict(TEXTS, "pets")


def test_a_student_learns_from_frames_and_is_compared(model, tmp_path):
    student = minbert.distill(model, layers=1, unlabelled=NEW[["text"]], set={"train.steps": 2})
    comparison = minbert.compare(model, student)
    assert [(own.name, own.layers) for own in comparison.entries] == [("model 1", 2), ("model 2", 1)]
    assert any("not fair" in note for note in comparison.notes)  # the student has learned from every row
    assert minbert.compare(model, student, dev={"mood": NEW}).differences[0][0].n == len(NEW)
    assert not list(tmp_path.iterdir())


def test_sharing_is_compared_on_frames(frame_config):
    config = frame_config("mood", "pets", tune="encoder", steps=2)
    first, again = (minbert.compare(config, out="sharing") for _ in range(2))
    assert {own.task for own in first.differences[0]} >= {"mood", "pets"}
    assert first.differences == again.differences


def test_results_show_users_texts_as_text(frame_config):
    frame = pd.DataFrame(toy_rows(60))
    frame = frame.assign(mood=frame.mood.map(HOSTILE), text=HOSTILE["text"] + frame.text)
    frame.loc[0, "mood"] = "<b>rare</b>"
    config = frame_config(frame=frame)
    model = minbert.train(config)
    scores = model.evaluate(details=True)
    assert "&lt;img" in scores._repr_html_()
    proposal = minbert.init(frame.rename(columns={"text": "<b>text"}), text="<b>text", label="mood")
    results = [model, scores, model.report(), minbert.check(config), minbert.compare(model, model), proposal]
    for result in results:
        html = result._repr_html_()
        assert html and not any(tag in html for tag in ("<script", "<img", "<b>rare", "<b>text")), html
        assert "\x07" not in repr(result) + str(result) and " object at 0x" not in repr(result)
    assert repr(model) == "Model(None, tasks=['mood'])"
    assert len(repr(results[2])) < 100


def test_quiet_is_a_level_of_the_logger(frame_config, capfd, caplog):
    minbert.train(frame_config())
    assert "Fitting the heads" in capfd.readouterr().err
    with caplog.at_level(logging.ERROR, "minbert"):
        minbert.check(frame_config())
        model = minbert.train(frame_config(tune="encoder", steps=2))
        model.evaluate(pd.DataFrame(toy_rows(90)))
        model.predict(["good " * 500])
        model.export("single", transformers="mood")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("library", [pd, pl])
def test_predict_answers_each_row_of_a_frame(model, library):
    frame = library.DataFrame({"id": [1, None, 3, None], "text": ["good dog", None, "awful cat", None]})
    assert model.predict(frame) == model.predict(["good dog", "", "awful cat", ""])
    assert len(model.predict(frame[["text"]])) == 4
    with pytest.raises(MinbertError, match='"text"'):
        model.predict(frame[["id"]])


def test_missing_values_are_blank(model):
    blank = model.predict([""])
    for missing in (pd.NA, None, np.nan, pd.NaT):
        assert model.predict([missing]) == blank
    assert model.predict(pd.Series([pd.NA], dtype="string")) == blank != model.predict(["<NA>"])
    assert model.predict([]) == [] and model.embed([]).shape == (0, 32)
    assert np.linalg.norm(model.embed(NEW.text), axis=1) == pytest.approx(1, abs=1e-5)


WRONG = {
    "one task's name": lambda m: m.predict(TEXTS, task=["mood"]),
    'no task "mod"': lambda m: m.predict(TEXTS, task="mod"),
    "For one text": lambda m: m.predict("good dog"),
    "list of texts or a data frame": lambda m: m.predict(None),
    "a list of texts": lambda m: m.predict(np.array("good dog")),
    "one text a row": lambda m: m.predict([("good", "dog")]),
    "top.k": lambda m: m.predict(TEXTS, top_k="2"),
    "Its arguments are": lambda m: m.predict(TEXTS, topk=2),
    "DataFrame": lambda m: m.predict_table(TEXTS),
    "tasks must be a name": lambda m: m.predict_table(NEW, 3),
    "frame has 6 columns": lambda m: m.embed(NEW),
    "data frame": lambda m: m.evaluate(3),
    "text must be a column": lambda m: m.evaluate(NEW, text=1.5),
    "not a column": lambda m: m.evaluate(NEW, text=[None]),
    "overwrite must be True or False": lambda m: m.save("model", overwrite="no"),
    "out must be a path": lambda m: m.save(None),
    "dev must be a dict.*not a DataFrame": lambda m: m.export("exported", dev=NEW),
    "must end in .html": lambda m: m.report("page.txt"),
    "config must be.*not a DataFrame": lambda m: minbert.train(NEW),
    "missing a required argument": lambda m: minbert.train(),
    "time must be": lambda m: minbert.train("minbert.toml", time=60),
    "set must be": lambda m: minbert.check("minbert.toml", set=["train.seed=1"]),
    "path must be": lambda m: minbert.load(b"model"),
    "precision must be": lambda m: minbert.load("model", precision="fp16"),
    "not a minbert model": lambda m: minbert.load("~nobody-here"),
    "model must be a Model": lambda m: minbert.add_task(None, {}),
    "layers must be": lambda m: minbert.distill(m, layers="1"),
    "distill: config must be": lambda m: minbert.distill(m, config=3),
    "separate arguments": lambda m: minbert.compare([m, m]),
    "another model": lambda m: minbert.compare(m),
    "init: .*'labels'": lambda m: minbert.init(NEW, labels="mood"),
}


def test_a_wrong_argument_is_told_what_was_expected(model, tmp_path):
    for words, call in WRONG.items():
        with pytest.raises(MinbertError, match=words):
            call(model)
    assert not list(tmp_path.iterdir())


def test_numpys_own_scalars_are_arguments_too(model):
    answers = model.predict(np.array(TEXTS), np.str_("mood"), top_k=np.int64(2), probabilities=np.True_)
    assert answers == model.predict(TEXTS, top_k=2, probabilities=True)


def test_an_export_is_loaded_and_used_without_torch():
    script = f"""
import sys, minbert
model = minbert.load({str(STORED / "export")!r})
repr(model), model._repr_html_(), model.summary
task = next(name for name, own in model._predictor.spec.tasks.items() if len(own.text) == 1)
assert model.predict(["good dog"], task)
[getattr(minbert, name) for name in minbert.__all__]
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_callers_random_numbers_go_on_undisturbed(frame_config):
    def state():
        modes = torch.is_grad_enabled(), torch.get_default_dtype(), torch.get_num_threads()
        generators = torch.get_rng_state().tolist(), np.random.get_state(), random.getstate()
        return *(hash(pickle.dumps(own)) for own in generators), modes

    config, models = frame_config(tune="encoder", steps=2, dropout=0.1), []
    pets = {"tasks": frame_config("pets")["tasks"], "train": {"steps": 1, "report": False}}
    calls = {
        "check": lambda: minbert.check(config),
        "train": lambda: models.append(minbert.train(config, "model")),
        "load": lambda: minbert.load("model").predict(TEXTS),
        "add_task": lambda: minbert.add_task(models[0], pets),
        "distill": lambda: minbert.distill(models[0], set={"train.steps": 1}),
        "export": lambda: models[0].export("exported"),
        "export a task": lambda: models[0].export("single", transformers="mood"),
    }
    for name, call in calls.items():
        torch.manual_seed(5)
        before = state()
        call()
        assert state() == before, name


def test_training_works_where_the_caller_has_turned_gradients_off(frame_config):
    config = frame_config(tune="encoder", steps=2)
    with torch.no_grad():
        assert minbert.check(config).estimate.steps == 2
        model = minbert.train(config)
        assert not torch.is_grad_enabled()
    assert model.predict(TEXTS) == minbert.train(config).predict(TEXTS)


def test_what_a_model_hands_out_is_a_copy(model):
    before = copy.deepcopy(model.summary)
    model.summary["dev"]["tasks"].clear()
    model.evaluate(details=True)["tasks"]["mood"].clear()
    model.tasks.clear()
    assert model.summary == before == minbert.load(model.save("model")).summary
    assert model.tasks == ["mood"]


def test_the_package_can_be_pickled_as_it_is_for_a_closure_that_uses_it():
    assert pickle.loads(pickle.dumps(minbert)) is minbert


def test_a_pickle_holds_the_model_and_none_of_its_rows(model):
    pickled = pickle.dumps(model)
    assert toy_rows(90)[0]["text"].encode() not in pickled
    again = pickle.loads(pickled)
    assert again.predict(TEXTS) == model.predict(TEXTS)
    loaded = minbert.load(again.save("model"))
    assert pickle.loads(pickle.dumps(loaded)).predict(TEXTS) == model.predict(TEXTS)
    with pytest.raises(MinbertError, match="were in memory"):
        again.evaluate()
