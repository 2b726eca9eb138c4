"""The main job, from a config to a model folder and back."""

import shutil

import numpy as np
import pytest
from tiny import write_encoder
from toy import contents, journal, summary, toy_rows, without_intervals, write_csv, write_toy

import minbert
from minbert.encoders.published import Published

NEW = toy_rows(60, seed=7)
TEXTS, PAIRS = [row["text"] for row in NEW], [(row["text"], row["other"]) for row in NEW]


def predictions(model, inputs, task):
    return [answer["prediction"] for answer in model.predict(inputs, task)]


def test_each_kind_learns_and_answers_in_the_users_terms(trained):
    model = minbert.load(trained)
    assert (
        np.mean([a == row["mood"] for a, row in zip(predictions(model, TEXTS, "mood"), NEW, strict=True)])
        > 0.9
    )
    pets = zip(predictions(model, TEXTS, "pets"), NEW, strict=True)
    assert np.mean([set(found) == set(row["pets"].split(",")) for found, row in pets]) > 0.85
    errors = np.subtract(predictions(model, PAIRS, "price"), [row["price"] for row in NEW])
    assert np.abs(errors).mean() < 5000  # of prices from 1,000 to 90,000


def test_the_folder_holds_what_the_contract_says(trained):
    names = {
        "minbert.json",
        "model.safetensors",
        "tokenizer.json",
        "config.toml",
        "metrics.jsonl",
        "summary.json",
    }
    assert names <= {path.name for path in trained.iterdir()}
    found, records = summary(trained), journal(trained)
    assert (found["steps"], found["examples"], found["resumed_from_step"]) == (300, 300 * 32, 0)
    assert found["tokens"] == sum(record["tokens"] for record in records) and found["train_seconds"] > 0
    assert minbert.load(trained, device="cpu").evaluate() == without_intervals(found["dev"])


def test_the_resolved_config_repeats_the_run(toy, tmp_path):
    first = minbert.train(toy(dropout=0.1), tmp_path / "first").folder
    second = minbert.train(first / "config.toml", tmp_path / "second").folder
    assert (first / "model.safetensors").read_bytes() == (second / "model.safetensors").read_bytes()


def test_a_moved_model_needs_nothing_else(tmp_path, monkeypatch):
    model = minbert.train(
        write_toy(tmp_path / "old", write_encoder(tmp_path / "old")), tmp_path / "old/model"
    )
    before = [model.predict(TEXTS, "mood"), model.predict(TEXTS, "pets"), model.predict(PAIRS, "price")]
    shutil.copytree(model.folder, tmp_path / "moved")
    shutil.rmtree(tmp_path / "old")
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("went to the network"))
    model = minbert.load(tmp_path / "moved", device="cpu")
    assert [
        model.predict(TEXTS, "mood"),
        model.predict(TEXTS, "pets"),
        model.predict(PAIRS, "price"),
    ] == before
    with pytest.raises(minbert.MinbertError, match="dev rows of this model cannot be read again"):
        model.evaluate()


def test_rows_from_python_train_like_a_file(tiny_encoder, tmp_path):
    pandas = pytest.importorskip("pandas")
    rows = [row | {"path": "a/b"} for row in toy_rows(80)]
    sources = {"file": write_csv(tmp_path / "rows.csv", rows), "dicts": rows, "frame": pandas.DataFrame(rows)}
    found = []
    for name, source in sources.items():
        task = {"kind": "classification", "train": source, "text": "text", "label": "mood"}
        config = {
            "encoder": str(tiny_encoder),
            "tasks": {"mood": task},
            "train": {"steps": 3, "device": "cpu"},
        }
        model = minbert.train(config, tmp_path / name)
        found.append((model.predict(TEXTS), model.evaluate(source)))
    assert found[0] == found[1] == found[2]


def test_a_test_file_is_scored_at_the_end(toy, tmp_path):
    test = write_csv(tmp_path / "test.csv", NEW)
    model = minbert.train(toy(), tmp_path / "model", set={"tasks.mood.test": str(test)})
    assert without_intervals(summary(model.folder)["test"]) == model.evaluate(test, "mood")


@pytest.mark.parametrize("family", ["bert", "roberta", "modernbert"])
def test_empty_and_huge_texts_work_and_cuts_are_counted(tmp_path, capsys, family):
    config = write_toy(
        tmp_path, write_encoder(tmp_path / "encoder", family), ["price"], max_length=160, rows=30
    )
    odd = [("", ""), ("good " * 5000, "bad " * 5000), ("good " * 5000, "bad " * 5000)]
    extra = [NEW[0] | {"text": a, "other": b} for a, b in odd]
    write_csv(tmp_path / "price.csv", toy_rows(30) + extra)
    model = minbert.train(config, tmp_path / "model")
    assert (
        "price.csv, lines 33, 34: 2 of 33 labelled texts (6.1%) will be cut to 160 tokens"
        in capsys.readouterr().err
    )
    assert np.isfinite(predictions(model, odd, "price")).all()
    assert "2 texts were cut" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("tasks.mood.train=gone.csv", "gone.csv"),
        ("tasks.mood.label=mod", 'expected a column named "mod", but found "text"'),
        ("train.step=3", 'unknown key "train.step". Did you mean "steps"?'),
        ("tasks.price.label=mood", 'price.csv, line 2: the label "'),
        ("tasks.mood.train=single.csv", "a single class"),
        ("train.device=tpu", 'no device "tpu"'),
    ],
)
def test_a_mistake_shows_before_any_weights_are_read(toy, tmp_path, cli, monkeypatch, setting, message):
    config = toy()
    write_csv(config.parent / "single.csv", [row | {"mood": "glad"} for row in NEW])
    monkeypatch.setattr(Published, "weights", lambda *_: pytest.fail("read the weights"))
    result = cli("train", config, "--out", tmp_path / "model", "--set", setting, code=2)
    assert message in result.err and result.err.count("\n") == 1 and not result.out
    assert not (tmp_path / "model").exists()


def test_a_loss_that_turns_nan_stops_the_run(toy, tmp_path, cli):
    result = cli("train", toy(learning_rate=1e30, steps=20), "--out", tmp_path / "model", code=2)
    assert "NaN or infinite" in result.err and "Lower train.learning_rate" in result.err
    assert not (tmp_path / "model" / "minbert.json").exists()
    cli("train", toy(), "--out", tmp_path / "model")


def test_nothing_is_overwritten(toy, tmp_path, trained, cli):
    before = contents(trained)
    assert "already holds a model" in cli("train", toy(), "--out", trained, code=2).err
    assert contents(trained) == before
    (tmp_path / "config.toml").write_text("mine")
    assert "would overwrite" in cli("train", toy(), "--out", tmp_path, code=2).err
    assert (tmp_path / "config.toml").read_text() == "mine"


def test_whoever_can_read_the_folder_can_read_the_weights(trained):
    assert (trained / "model.safetensors").stat().st_mode == (trained / "metrics.jsonl").stat().st_mode
