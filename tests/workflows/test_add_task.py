import json
import shutil

import numpy as np
import pytest
import torch
from tiny import write_encoder
from toy import contents, summary, toy_rows, weights, write_toy

import minbert
from minbert.encoders.bert import Layer
from minbert.export.checked import export_onnx, export_task
from minbert.predict.loading import open_predictor

ROWS = toy_rows(300, 7)
TEXTS, PAIRS = [(row["text"],) for row in ROWS], [(row["text"], row["other"]) for row in ROWS]
OLD = {"mood": TEXTS, "pets": TEXTS[50:], "price": PAIRS}


def renamed(config, old, new):
    config.write_text(config.read_text().replace(f"[tasks.{old}", f"[tasks.{new}"))
    return config


@pytest.fixture(scope="module")
def grown(trained, tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grown")
    # Ten times the toy rate is too much for a branch, which then learns or not by the CPU's rounding.
    config = write_toy(folder / "data", tiny_encoder, ["dear"], steps=150, head_rate_factor=2, report=True)
    minbert.add_task(trained, config, folder / "model", set={"tasks.dear.branch.layers": 1})
    return folder / "model"


@pytest.fixture(scope="module")
def grown_again(grown, tiny_encoder):
    config = renamed(write_toy(grown.parent / "more", tiny_encoder, ["price"], steps=20), "price", "cost")
    changes = {"tasks.cost.head": {"type": "mlp", "pair": "apart", "pooling": "mean"}}
    minbert.add_task(grown, config, grown.parent / "again", set=changes)
    return grown.parent / "again"


def test_the_new_task_is_learned_by_its_branch_alone(trained, grown):
    before, after = weights(trained), weights(grown)
    assert all(torch.equal(before[key], after[key]) for key in before)
    added = after.keys() - before.keys()
    assert {".".join(key.split(".")[:3]) for key in added} == {"heads.3.scorer", "branches.3.0"}
    assert all(after[key].any() for key in added)
    assert summary(grown)["dev"]["tasks"]["dear"]["score"] > 0.9


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_old_outputs_keep_every_bit_whatever_is_asked_beside_them(trained, grown, grown_again, precision):
    first, second, third = (
        open_predictor(model, "cpu", precision) for model in (trained, grown, grown_again)
    )
    with_dear = {"dear": [pair[::-1] for pair in PAIRS[:90]] + PAIRS[:200]} | OLD
    with_cost = {"cost": PAIRS[::-1]} | with_dear
    for older, newer in (
        (first.run(OLD), second.run(with_dear)),
        (first.run(OLD), third.run(with_cost)),
        (second.run(with_dear), third.run(with_cost)),
    ):
        assert all(np.array_equal(values, newer.outputs[task]) for task, values in older.outputs.items())


def test_where_a_weight_lies_in_its_file_does_not_show_in_memory(trained, grown, grown_again):
    """Only some CPUs round by address, so the test above alone would miss this on the others."""
    networks = [open_predictor(model, "cpu").backend.network for model in (trained, grown, grown_again)]
    assert {weight.data_ptr() % 64 for network in networks for weight in network.parameters()} == {0}


def test_a_branch_answers_alike_alone_and_beside_others(grown_again):
    predictor, asked = open_predictor(grown_again), {"dear": PAIRS[:40], "cost": PAIRS[20:60]}
    together = predictor.run(OLD | asked).outputs
    for task, rows in asked.items():
        np.testing.assert_allclose(together[task], predictor.run({task: rows}).outputs[task], atol=1e-4)


def test_layers_below_a_branch_run_once(grown):
    predictor, calls = open_predictor(grown), []
    for number, layer in enumerate(predictor.backend.network.encoder.layers):
        assert isinstance(layer, Layer)
        layer.register_forward_hook(lambda *_, number=number: calls.append(number))
    predictor.run({"price": PAIRS[:9], "dear": PAIRS[:9]})
    assert calls == [0, 1, 1]


def test_a_grown_model_evaluates_and_reports_every_task(trained, grown_again, cli):
    scores = json.loads(cli("evaluate", grown_again, "--json").out)
    assert list(scores["tasks"]) == ["mood", "pets", "price", "dear", "cost"]
    assert scores["overall"] == pytest.approx(summary(grown_again)["dev"]["overall"], abs=1e-6)
    assert all(
        scores["tasks"][name] == own for name, own in minbert.load(trained).evaluate()["tasks"].items()
    )
    cli("report", grown_again)
    assert (
        "added tasks to a model that had mood, pets, price, dear,"
        in (grown_again / "report.html").read_text()
    )


def test_a_grown_model_exports(grown_again, tmp_path):
    difference, details = export_onnx(grown_again, tmp_path / "onnx", {}, quantized=True, unchecked=True)
    assert difference < 1e-4 and details.precision == "int8"
    assert minbert.load(tmp_path / "onnx").evaluate(toy_rows(41, 100), "dear")["overall"] > 0.85
    assert export_task(grown_again, tmp_path / "single", {}, "dear").difference < 1e-4


def test_it_needs_only_the_model_and_leaves_it_untouched(trained, toy, tmp_path, cli):
    (bare := tmp_path / "bare").mkdir()
    for name in ("minbert.json", "model.safetensors", "tokenizer.json"):
        shutil.copy(trained / name, bare)
    before = contents(bare)
    ran = cli("add-task", bare, toy(["dear"], report=True), "--out", tmp_path / "out", "--layers", 2)
    assert contents(bare) == before and "Next: minbert predict" in ran.err
    assert minbert.load(tmp_path / "out").tasks == ["mood", "pets", "price", "dear"]


def test_modernbert_grows_with_its_last_norm_unchanged(tmp_path):
    encoder = write_encoder(tmp_path / "encoder", "modernbert")
    first = minbert.train(write_toy(tmp_path / "a", encoder, ["mood"]), tmp_path / "first").folder
    minbert.add_task(first, write_toy(tmp_path / "b", encoder, ["dear"], steps=20), tmp_path / "second")
    reloaded = minbert.load(tmp_path / "second").evaluate()
    assert reloaded["overall"] == pytest.approx(summary(tmp_path / "second")["dev"]["overall"], abs=1e-6)


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("mood", [], 'already has a task "mood"'),
        ("dear", ["--set", "encoder=google-bert/bert-base-uncased"], 'has encoder = "google-bert/bert-base'),
        ("dear", ["--set", "train.max_length=20"], "has train.max_length = 20"),
        ("dear", ["--layers", "3"], 'The branch of "dear" has 3 layers, but the encoder has 2'),
        ("dear", ["--set", "tasks.dear.head.pooling=pooler"], "has no pooler"),
    ],
)
def test_what_cannot_be_added_is_refused(trained, toy, tmp_path, cli, task, arguments, message):
    assert message in cli("add-task", trained, toy([task]), "--out", tmp_path / "out", *arguments, code=2).err
    assert not (tmp_path / "out").exists()


def test_an_export_or_an_out_inside_the_model_is_refused(trained, exported, toy, tmp_path, cli):
    assert "cannot grow" in cli("add-task", exported, toy(["dear"]), "--out", tmp_path / "out", code=2).err
    assert "outside it" in cli("add-task", trained, toy(["dear"]), "--out", trained / "new", code=2).err
