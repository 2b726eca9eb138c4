"""A cell can be run again, and nothing but the same thing is written over without `overwrite`."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from toy import contents, toy_rows, write_csv

import minbert
from minbert import MinbertError

TEXTS = [row["text"] for row in toy_rows(20, seed=9)]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_train_gives_the_same_model_again(frame_config, tmp_path):
    first = minbert.train(frame_config(), "model")
    before = contents(tmp_path)
    for again in (minbert.train(frame_config(), "model"), minbert.train(frame_config())):
        assert again.predict(TEXTS) == first.predict(TEXTS)
        assert again.evaluate() == first.evaluate()
        again.save("model")
    assert contents(tmp_path) == before


def test_train_replaces_another_model_only_when_told_to(frame_config, other_model, tmp_path):
    minbert.train(frame_config(), "model")
    Path("model/notes.txt").write_text("mine")
    before, other_rows = contents(tmp_path), frame_config(frame=pd.DataFrame(toy_rows(90, seed=1)))
    for config in (other_rows, frame_config(max_length=16)):
        with pytest.raises(MinbertError, match="overwrite=True"):
            minbert.train(config, "model")
    assert contents(tmp_path) == before
    minbert.train(other_rows, "model", overwrite=True)
    assert minbert.load("model").predict(TEXTS) == other_model.predict(TEXTS)
    assert Path("model/notes.txt").read_text() == "mine"


def test_saving_again_keeps_an_edited_card_and_a_report(model, tmp_path):
    model.save("model")
    Path("model/README.md").write_text("My own words.")
    Path("model/report.html").write_text("Mine too.")
    before = contents(tmp_path)
    model.save("model")
    minbert.load("model").save("model")
    assert contents(tmp_path) == before


def test_save_replaces_another_model_only_when_told_to(model, other_model, frame_config, tmp_path):
    frame = pd.DataFrame(toy_rows(90))
    same_weights = minbert.train(frame_config(frame=frame.assign(mood=frame.mood.str.upper())))
    model.save("model")
    before = contents(tmp_path)
    for another in (other_model, same_weights):
        with pytest.raises(MinbertError, match="another model"):
            another.save("model")
    assert contents(tmp_path) == before
    other_model.save("model", overwrite=True)
    assert minbert.load("model").predict(TEXTS) == other_model.predict(TEXTS)


def test_a_users_file_stays(model, frame_config, tmp_path):
    Path("README.md").write_text("My project.")
    Path("index.html").write_text("<p>My site.</p>")
    Path("minbert.toml").write_text("# My config.")
    write_csv("rows.csv", toy_rows(60))
    before = contents(tmp_path)
    calls = [
        lambda: model.save("."),
        lambda: model.save("README.md", overwrite=True),
        lambda: model.export("."),
        lambda: minbert.train(frame_config(), "."),
        lambda: minbert.init("rows.csv", "minbert.toml"),
    ]
    for call in calls:
        with pytest.raises(MinbertError, match=r"README\.md|minbert\.toml"):
            call()
    assert model.report("index.html").path == Path("index.new.html")
    minbert.compare(model, model, out="index.html")
    Path("index.new.html").unlink()
    assert contents(tmp_path) == before


def test_a_report_and_a_config_are_written_again(model, other_model):
    model.report("page.html")
    assert other_model.report("page.html").html == Path("page.html").read_text(encoding="utf-8")
    write_csv("rows.csv", toy_rows(60))
    assert minbert.init("rows.csv", "minbert.toml") == minbert.init("rows.csv", "minbert.toml")


@pytest.mark.parametrize("form", [{}, {"transformers": "mood"}])
def test_the_same_model_is_exported_again(form, frame_config, tmp_path):
    head = {"tasks.mood.head": {"type": "vector", "pooling": "mean"}} if form else {}
    exported = minbert.train(frame_config(), set=head).export("exported", **form)
    assert "differ" in exported._repr_html_() and exported.difference < 1e-4
    Path("exported/README.md").write_text("My own words.")
    before = contents(tmp_path)
    minbert.train(frame_config(), set=head).export("exported", **form)
    other_model = minbert.train(frame_config(frame=toy_rows(90, seed=1)), set=head)
    with pytest.raises(MinbertError, match="overwrite=True"):
        other_model.export("exported", **form)
    assert contents(tmp_path) == before


def test_a_taken_folder_is_refused_before_the_work(model, other_model, monkeypatch):
    model.export("exported")
    other_model.save("other")
    model.save("own")
    Path("file").touch()
    monkeypatch.setattr("minbert.export.checked.export_onnx", lambda *a, **k: pytest.fail("it began"))
    monkeypatch.setattr("minbert.export.checked.export_task", lambda *a, **k: pytest.fail("it began"))
    calls = [
        lambda: other_model.export("exported"),
        lambda: model.export("exported", int8=True),
        lambda: model.export("exported", transformers="mood"),
        lambda: model.export("other"),
        lambda: model.export("file"),
        lambda: model.export("own", overwrite=True),
    ]
    for call in calls:
        with pytest.raises(MinbertError, match="folder"):
            call()


def test_a_model_is_not_mistaken_for_a_later_one_in_its_folder(model, other_model):
    loaded = minbert.load(model.save("model"))
    other_model.save("model", overwrite=True)
    assert model.predict(["red"], probabilities=True) != other_model.predict(["red"], probabilities=True)
    with pytest.raises(MinbertError, match="no longer holds"):
        loaded.save("copy")
    assert minbert.load(model.save("kept")).predict(TEXTS) == model.predict(TEXTS)
    assert model.folder == Path("kept")


def test_a_model_outlives_its_folder_and_the_working_folder(model, tmp_path, monkeypatch):
    loaded = minbert.load(model.save("model"))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert minbert.load(loaded.save("copy")).summary == loaded.summary
    shutil.rmtree(tmp_path / "model")
    assert minbert.distill(model, set={"train.steps": 1}).tasks == ["mood"]
