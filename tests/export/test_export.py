import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from tiny import write_encoder
from toy import HEADS, TASKS, toy_rows

import minbert
from minbert.export import checked as export
from minbert.export import int8_check, single_task
from minbert.export.graph import Padded, write_graphs
from minbert.model.folder import load_network
from minbert.predict.loading import open_predictor
from minbert.predict.onnx_backend import INPUTS
from minbert.store.model import EMBEDDING
from minbert.store.stored import read_spec
from minbert.tasks.resampling import Gain, resampled

ROOT = Path(__file__).parents[2]
TEXTS = ["", "good dog", "a bad cat and the slow red bird in this house", "very " * 300]


def inputs_of(task):
    return [(text, "two " + text[:9]) if len(task.text) == 2 else (text,) for text in TEXTS]


def assert_same_outputs(model, exported):
    ours, theirs = open_predictor(model), open_predictor(exported)
    inputs = {name: inputs_of(task) for name, task in ours.spec.tasks.items()}
    inputs[EMBEDDING] = [(text,) for text in TEXTS]
    for asked in (inputs, *({name: rows[1:2]} for name, rows in inputs.items())):
        expected, found = ours.run(asked).outputs, theirs.run(asked).outputs
        for name in asked:
            np.testing.assert_allclose(found[name], expected[name], atol=1e-4, rtol=0)


def test_an_export_scores_and_labels_as_its_model(trained, exported):
    assert_same_outputs(trained, exported)
    ours, theirs = minbert.load(trained), minbert.load(exported)
    assert theirs.evaluate()["overall"] == pytest.approx(ours.evaluate()["overall"], abs=1e-5)
    dev = trained.parent / "data/price-dev.csv"
    assert theirs.evaluate(dev, "price")["overall"] == pytest.approx(ours.evaluate(dev, "price")["overall"])
    with pytest.raises(minbert.MinbertError, match=r"holds no rows.*--dev"):
        theirs.report()
    for task in ("mood", "pets"):
        a, b = (model.predict(["good dog"], task, probabilities=True)[0] for model in (ours, theirs))
        assert a["prediction"] == b["prediction"] and list(a["probabilities"]) == list(b["probabilities"])
        assert a["probabilities"] == pytest.approx(b["probabilities"], abs=1e-4)


def test_every_head_exports(toy, tmp_path):
    config = toy(TASKS, steps=3)
    tree = tomllib.loads(config.read_text())
    tree["tasks"] = {name: tree["tasks"][task] | {"head": head} for name, (task, head) in HEADS.items()}
    model = minbert.train(tree, tmp_path / "model", data=config.parent).folder
    export.export_onnx(model, tmp_path / "onnx", {})
    assert_same_outputs(model, tmp_path / "onnx")


@pytest.mark.parametrize("family", ["modernbert", "mpnet", "roberta"])
def test_other_families_export(toy, tmp_path, family):
    encoder = {"encoder": str(write_encoder(tmp_path / "encoder", family))}
    model = minbert.train(toy(["price"]), tmp_path / "model", set=encoder).folder
    export.export_onnx(model, tmp_path / "onnx", {})
    assert_same_outputs(model, tmp_path / "onnx")


def test_an_export_is_used_with_only_what_an_install_without_torch_has(exported):
    script = (
        "import sys, minbert; model = minbert.load(sys.argv[1]); model.evaluate();"
        "import minbert.cli, minbert.server.run, minbert.server.app, minbert.workflows.predict;"
        "print(model.predict(['good dog'], 'mood')[0]['prediction'], *sys.modules)"
    )
    answer, *modules = subprocess.check_output([sys.executable, "-c", script, exported], text=True).split()
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    installed = (ROOT / "requirements/serve.txt").read_text().splitlines()
    homes = packages_distributions()
    used = {home for module in modules for home in homes.get(module, ())}
    assert answer == "glad" and not names(used) & (names(needs) - names(installed))


def names(requirements):
    return {re.match(r"[\w-]*", line)[0].lower().replace("_", "-") for line in requirements}


def test_only_the_wanted_outputs_are_computed_and_by_default_all(exported):
    session = onnxruntime.InferenceSession(exported / "model.onnx")
    tokens = {name: np.ones((3, 5), np.int64) for name in INPUTS}
    every = session.run(None, tokens)
    assert [len(output) for output in every] == [3] * 13
    for place, wanted in enumerate(np.eye(4, dtype=np.int64)):  # those of release 1.1.0 still come first
        outputs = session.run(None, tokens | {"wanted": wanted})
        assert [len(output) for output in outputs] == (3 * wanted).tolist() + [0] * 9
        assert np.array_equal(outputs[place], every[place])
    wanted = np.array([output.name == "pets_confidence" for output in session.get_outputs()], np.int64)
    found = session.run(["pets_confidence", "mood_confidence"], tokens | {"wanted": wanted})
    assert list(map(len, found)) == [3, 0]


@pytest.fixture(scope="module")
def traced(trained, tmp_path_factory):
    spec, path = read_spec(trained), tmp_path_factory.mktemp("traced") / "model.onnx"
    write_graphs(Padded(load_network(trained, spec), spec), path)
    return path


@pytest.fixture
def traced_once(monkeypatch, traced):
    """Tracing takes seconds."""
    monkeypatch.setattr(export, "write_graphs", lambda _, path: shutil.copy(traced, path))


def test_int8_keeps_the_scores_and_cannot_overflow_without_vnni(trained, traced_once, cli, tmp_path):
    assert "int8" in cli("export", trained, "--out", tmp_path / "int8", "--int8").out
    before, after = (minbert.load(folder).evaluate()["tasks"] for folder in (trained, tmp_path / "int8"))
    assert all(after[name]["score"] >= before[name]["score"] - 0.01 for name in before)
    stored = onnx.load(tmp_path / "int8/model.onnx").graph.initializer
    arrays = [onnx.numpy_helper.to_array(tensor) for tensor in stored if ".layers." in tensor.name]
    largest = [int(abs(array.astype(int)).max()) for array in arrays if array.dtype == np.int8]
    assert len(largest) >= 4 and 2 * 255 * max(largest) < 2**15
    assert sorted(path.name for path in tmp_path.iterdir()) == ["int8"]


def test_an_int8_answer_is_the_same_alone_and_in_any_batch(trained, traced_once, tmp_path):
    export.export_onnx(trained, tmp_path / "int8", {}, quantized=True, unchecked=True)
    model, texts = minbert.load(tmp_path / "int8"), [*TEXTS[1:], *(row["text"] for row in toy_rows(60, 3))]
    alone = np.concatenate([model.embed([text]) for text in texts])
    assert (
        abs(alone - model.embed(texts)).max() < 1e-6 < abs(alone - minbert.load(trained).embed(texts)).max()
    )
    with pytest.raises(minbert.MinbertError, match="no recorded score"):
        model.evaluate()


@pytest.mark.parametrize(("scores", "kept"), [([0.9, 0.8, 0.86, 0.895], 2), ([0.9] + [0.8] * 9, None)])
def test_int8_keeps_weights_in_float_until_it_passes_or_refuses(
    trained, traced_once, cli, tmp_path, monkeypatch, scores, kept
):
    coming = iter(np.repeat(scores, 3))  # once for each task
    monkeypatch.setattr(int8_check, "resampled", lambda scorer, rows: np.full(5, next(coming)))
    said = cli("export", trained, "--out", tmp_path / "int8", "--int8", code=0 if kept else 2).err
    if kept:
        floats = read_spec(tmp_path / "int8").export.kept_in_float
        types = {x.name: x.data_type for x in onnx.load(tmp_path / "int8/model.onnx").graph.initializer}
        assert [types[name] for name in floats] == [onnx.TensorProto.FLOAT] * kept
    else:
        assert '"mood" from 0.900 to 0.800' in said and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rows", "flipped", "refused"), [(20, 1, False), (20, 8, True), (2000, 10, False), (2000, 40, True)]
)
def test_the_int8_gate_asks_for_evidence_that_suits_the_rows(rows, flipped, refused):
    before, after = np.ones(rows), np.arange(rows) >= flipped
    scores = (resampled(lambda picked, x=right: x[picked].mean(), rows) for right in (before, after))
    assert int8_check.loses_too_much(Gain.between(*scores), rows) == refused


def test_the_int8_export_of_a_cross_validated_model_is_not_scored_on_training_rows(toy, tmp_path):
    changes = {
        "tasks.mood.dev": [],
        "tasks.mood.head": {"type": "vector", "pooling": "mean"},
        "train.folds": 5,
    }
    model = minbert.train(toy(["mood"], rows=60, tune="heads"), set=changes)
    before, after = model.export(tmp_path / "int8", int8=True).details.scores["mood"]
    assert before == model.summary["dev"]["overall"] < model.evaluate(tmp_path / "data/mood.csv")["overall"]
    assert minbert.load(tmp_path / "int8").evaluate()["overall"] == after
    compared = minbert.compare(model, tmp_path / "int8").as_json()["models"]
    assert [entry["overall"] for entry in compared] == pytest.approx([before, after])


def test_a_graph_that_disagrees_is_not_written(trained, traced_once, toy, cli, tmp_path):
    other = minbert.train(toy(), tmp_path / "other").folder
    assert "differ from the model's" in cli("export", other, "--out", tmp_path / "onnx", code=2).err
    assert not list(tmp_path.glob("onnx*"))


def test_without_dev_files_it_asks_or_says_so(trained, traced_once, cli, tmp_path):
    model = shutil.copytree(trained, tmp_path / "model")
    (model / "config.toml").unlink()
    assert "--dev TASK=FILE" in cli("export", model, "--out", tmp_path / "a", code=2).err
    assert "was not checked" in cli("export", model, "--out", tmp_path / "a", "--int8", "--unchecked").err
    files = [f"--dev={name}={trained.parent}/data/{name}-dev.csv" for name in ("mood", "pets", "price")]
    assert "on dev rows" in cli("export", model, "--out", tmp_path / "b", *files).out
    assert [read_spec(tmp_path / name).export.checked_on_dev for name in "ab"] == [False, True]


def test_refusals(trained, exported, toy, cli, tmp_path):
    assert "not an empty folder" in cli("export", trained, "--out", exported, code=2).err
    assert "already an export" in cli("export", exported, "--out", tmp_path / "a", code=2).err
    assert "runs on the CPU" in cli("evaluate", exported, "--device", "cuda", code=2).err
    assert "is an export" in cli("check", toy(), "--set", f"encoder={exported}", code=2).err
    copy = shutil.copytree(exported, tmp_path / "copy")
    (copy / "model.onnx").write_bytes((copy / "model.onnx").read_bytes()[:999])
    assert "missing or damaged" in cli("evaluate", copy, code=2).err
    spec = json.loads((copy / "minbert.json").read_text())
    spec["export"]["format_version"] += 1
    (copy / "minbert.json").write_text(json.dumps(spec))
    assert "newer minbert" in cli("evaluate", copy, code=2).err


@pytest.mark.parametrize(
    ("family", "task", "head"),
    [
        ("bert", "mood", {}),
        ("bert", "dear", {"pooling": "pooler", "single_logit": True}),
        ("distilbert", "pets", {}),
        ("roberta", "price", {}),
        ("xlm-roberta", "mood", {}),
        ("bert", "mood", {"type": "vector", "pooling": "mean"}),
        ("distilbert", "pets", {"type": "vector", "pooling": "mean"}),
        ("roberta", "price", {"type": "vector", "pooling": "cls"}),
    ],
)
def test_one_task_loads_in_transformers(toy, cli, tmp_path, family, task, head):
    import transformers

    changes = {"encoder": str(write_encoder(tmp_path / "encoder", family)), f"tasks.{task}.head": head}
    ours = minbert.train(toy([task], steps=20), tmp_path / "model", set=changes)
    cli("export", ours.folder, "--out", tmp_path / "one", "--transformers", task)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "one")
    columns = [[row[name] for row in toy_rows(5, 9)] for name in read_spec(ours.folder).tasks[task].text]
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path / "one")(
        *columns, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        logits = model(**inputs).logits
    answers = ours.predict(zip(*columns, strict=True), probabilities=True)
    if task == "price":
        assert logits[:, 0].clamp(1000, 90000).tolist() == pytest.approx(
            [a["prediction"] for a in answers], rel=1e-3
        )
        return
    for row, answer in zip(logits.sigmoid() if task == "pets" else logits.softmax(1), answers, strict=True):
        theirs = {model.config.id2label[i]: value for i, value in enumerate(row.tolist())}
        assert theirs == pytest.approx(answer["probabilities"], abs=1e-4)


@pytest.mark.parametrize(("prefix", "fits"), [("this is: ", True), ("un", False)])
def test_a_prefix_goes_into_the_tokenizer_for_transformers_or_is_refused(toy, cli, tmp_path, prefix, fits):
    import transformers

    head = {"tasks.mood.head": {"type": "vector", "pooling": "mean"}}
    folder = minbert.train(toy(["mood"]), tmp_path / "model", set=head).folder
    spec = json.loads((folder / "minbert.json").read_text())
    (folder / "minbert.json").write_text(json.dumps(spec | {"vectors": {"prefix": prefix}}))
    said = cli(
        "export", folder, "--out", tmp_path / "one", "--transformers", "mood", code=0 if fits else 2
    ).err
    if fits:
        theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "one")(TEXTS, truncation=True)
        ours = open_predictor(folder).tokenizer.encode([(text,) for text in TEXTS])
        assert theirs["input_ids"] == [tokens.ids for tokens in ours]
    else:
        assert 'puts "un" before its texts' in said


@pytest.mark.parametrize("outputs", [3, 20])
def test_a_vector_head_passes_distilberts_relu_with_any_number_of_classes(outputs):
    chance = torch.Generator().manual_seed(0)
    weight, bias, x = (torch.randn(shape, generator=chance) for shape in ((outputs, 8), (outputs,), (50, 8)))
    x, linear = torch.nn.functional.normalize(x), torch.nn.functional.linear
    first, second = single_task._through_relu(weight, bias)
    torch.testing.assert_close(linear(linear(x, *first).relu(), *second), linear(x, weight, bias))


def test_a_head_that_transformers_lacks_is_refused(toy, cli, tmp_path):
    model = minbert.train(toy(["mood"]), tmp_path / "model", set={"tasks.mood.head.type": "mlp"}).folder
    assert (
        "no head like" in cli("export", model, "--out", tmp_path / "a", "--transformers", "mood", code=2).err
    )
