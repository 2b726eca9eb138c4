"""A model knows its own rows, whatever happens to their file."""

import json
import shutil
from pathlib import Path

import pytest
from toy import read_rows, summary, toy_rows, without_intervals, write_csv

import minbert
from minbert import MinbertError

RELEASE_1 = Path(__file__).parents[1] / "promises/stored/1.0"
ROWS = list({row["text"]: row for row in toy_rows(200)}.values())
WAYS = {"dev split": {"steps": 8}, "out of fold": {"tune": "heads"}}


def config(encoder, rows, **train):
    task = {"kind": "classification", "train": rows, "text": "text", "label": "mood"}
    return {"encoder": str(encoder), "tasks": {"mood": task}, "train": {"report": False, **train}}


@pytest.fixture(params=WAYS)
def model(request, tiny_encoder, tmp_path):
    file = write_csv(tmp_path / "rows.csv", ROWS)
    return minbert.train(config(tiny_encoder, str(file), **WAYS[request.param]), tmp_path / "model").folder


def test_sorting_the_file_or_adding_to_it_changes_no_score(model):
    recorded = summary(model)["dev"]
    assert minbert.load(model).evaluate() == without_intervals(recorded)
    write_csv(model.parent / "rows.csv", sorted(ROWS + toy_rows(30, seed=5), key=lambda row: row["mood"]))
    assert minbert.load(model).evaluate() == without_intervals(recorded)


def test_scored_rows_that_are_gone_are_counted(model, capsys):
    write_csv(model.parent / "rows.csv", ROWS[100:])
    found, recorded = minbert.load(model).evaluate()["tasks"]["mood"], summary(model)["dev"]["tasks"]["mood"]
    assert "trained_on" not in found
    assert (
        f"{recorded['n'] - found['n']} of the {recorded['n']} rows that training scored"
        in capsys.readouterr().err
    )


def test_a_file_cut_to_three_other_rows_is_an_error_with_a_way_on(model, cli):
    write_csv(model.parent / "rows.csv", toy_rows(3, seed=8))
    assert "None of those" in cli("evaluate", model, code=2).err


def test_every_command_counts_the_rows_that_the_model_trained_on(model, cli, tmp_path):
    trained = summary(model)["audit"]["tasks"]["mood"]["rows"]["train"]
    file = write_csv(tmp_path / "mixed.csv", ROWS + toy_rows(20, seed=9))
    ran = cli("evaluate", model, file, "--json")
    found = json.loads(ran.out)["tasks"]["mood"]
    assert found["trained_on"] == trained and 0 <= found["score_on_others"] <= 1
    assert f"trained on {trained} of these {len(ROWS) + 20} rows" in ran.err
    page = minbert.load(model).report(dev={"mood": file}).html
    assert f"trained on {trained} of these rows" in page


def test_a_model_from_a_frame_knows_its_rows_once_it_is_saved(tiny_encoder, tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(ROWS)
    model = minbert.train(config(tiny_encoder, frame, steps=4))
    dev = model.evaluate()["tasks"]["mood"]
    found = minbert.load(model.save(tmp_path / "model")).evaluate(frame.iloc[::-1])["tasks"]["mood"]
    assert (found["trained_on"], found["score_on_others"]) == (len(ROWS) - dev["n"], dev["score"])


def test_a_model_that_is_an_encoder_keeps_its_training_rows_out_of_the_new_dev(
    tiny_encoder, tmp_path, capsys
):
    first = minbert.train(config(tiny_encoder, ROWS, steps=4), tmp_path / "first")
    second = minbert.train(config(first.folder, ROWS, steps=4, split_seed=5), tmp_path / "second")
    third = minbert.train(config(second.folder, ROWS, steps=4, split_seed=6))
    assert set(third._rows.record.tasks["mood"].scored) <= set(first._rows.record.tasks["mood"].scored)
    assert "trained on" not in capsys.readouterr().err
    with_dev = minbert.train(config(first.folder, toy_rows(50, 3), steps=4), set={"tasks.mood.dev": ROWS})
    assert with_dev.summary["dev"]["tasks"]["mood"]["trained_on"] == len(first._rows.record.encoder)
    assert "which flatters it" in capsys.readouterr().err


def test_a_model_of_release_1_warns_of_what_can_be_detected(tmp_path, capsys):
    stored = shutil.copytree(RELEASE_1, tmp_path / "stored")
    assert (
        minbert.load(stored / "model").evaluate(stored / "data/mood.csv", "mood")["tasks"]["mood"][
            "trained_on"
        ]
        == 40
    )
    text = (stored / "model/config.toml").read_text()
    (stored / "model/config.toml").write_text(text.replace('"../data/mood-dev.csv",', ""))
    with pytest.raises(MinbertError, match="do not give the score that training recorded"):
        minbert.load(stored / "model").evaluate(task="mood")
    shutil.rmtree(stored / "data")
    minbert.load(stored / "model").evaluate(ROWS, "mood")
    assert "may have trained on some of these" in capsys.readouterr().err


PRIVATE_FILES = {
    "other rows": lambda dev: [row | {"text": f"secret {row['text'][::-1]}", "mood": "calm"} for row in dev],
    "other columns": lambda dev: [{"secret": "secret", "more secret": "secret"}] * len(dev),
    "other labels": lambda dev: [row | {"mood": "secret"} for row in dev],
}


@pytest.mark.parametrize("private", PRIVATE_FILES)
@pytest.mark.parametrize("release", ["1.0", "1.1"])
def test_a_strangers_config_cannot_make_a_command_quote_another_file(tmp_path, cli, release, private):
    stored = shutil.copytree(RELEASE_1.with_name(release), tmp_path / "stored")
    write_csv(dev := stored / "data/mood-dev.csv", PRIVATE_FILES[private](read_rows(dev)))
    for command in (["evaluate"], ["report"], ["export", "--out", tmp_path / "export"]):
        ran = cli(command[0], stored / "model", *command[1:], code=2)
        assert "secret" not in ran.out + ran.err


def test_rows_that_were_added_to_a_dev_file_are_left_out_and_counted(tmp_path, capsys):
    stored = shutil.copytree(RELEASE_1.with_name("1.1"), tmp_path / "stored")
    rows = read_rows(dev := stored / "data/mood-dev.csv")
    write_csv(dev, [*rows, rows[0] | {"text": "secret"}])
    assert minbert.load(stored / "model").evaluate(task="mood")["tasks"]["mood"]["n"] == len(rows)
    assert "left out 1 row" in capsys.readouterr().err


@pytest.mark.parametrize("fill", [b"\x00", b"\xff"])
@pytest.mark.parametrize("release", ["today", "1.0"])
def test_weights_that_were_overwritten_are_refused(trained, tmp_path, fill, release):
    model = shutil.copytree(trained if release == "today" else RELEASE_1 / "model", tmp_path / "model")
    data = (model / "model.safetensors").read_bytes()
    half = len(data) // 2
    (model / "model.safetensors").write_bytes(data[:half] + fill * (len(data) - half))
    with pytest.raises(MinbertError, match="damaged"):
        minbert.load(model)


@pytest.mark.parametrize("name", ["model.onnx", "rows.safetensors"])
def test_one_changed_byte_of_an_export_is_refused(tmp_path, name):
    folder = shutil.copytree(RELEASE_1.with_name("1.1") / "export", tmp_path / "export")
    data = bytearray((folder / name).read_bytes())
    data[len(data) // 2] ^= 1
    (folder / name).write_bytes(data)
    with pytest.raises(MinbertError, match="checksum"):
        minbert.load(folder).evaluate()
