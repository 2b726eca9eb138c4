"""What users stored with any release still opens. `stored/` has a folder for each set of format versions."""

import json
import shutil
import sys
from pathlib import Path

import onnx
import pytest
from toy import contents, summary

import minbert
from minbert.finetune.run_folder import CHECKPOINT_VERSION
from minbert.store.model import EXPORT_VERSION, FORMAT_VERSION

STORED = sorted((Path(__file__).parent / "stored").iterdir())
FILES = [
    *((kind, name) for kind in ("model", "grown") for name in ("minbert.json", "model.safetensors")),
    *(("export", name) for name in ("minbert.json", "model.onnx", "tokenizer.json")),
    ("model", "tokenizer.json"),
    *(("checkpoint", f"checkpoint/{name}") for name in ("run.json", "state.safetensors", "best-*")),
]


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def read(path):
    return json.loads(path.read_bytes())


def edit(path, change):
    tree = read(path)
    change(tree)
    path.write_text(json.dumps(tree))


def opened(stored, kind):
    if kind == "checkpoint":
        return minbert.train(stored / "data/minbert.toml", stored / kind, resume=True)
    return minbert.load(stored / kind, device="cpu")


def leaves(tree):
    if isinstance(tree, dict | list):
        return [leaf for part in (tree.values() if isinstance(tree, dict) else tree) for leaf in leaves(part)]
    return [tree]


def assert_answers(model, stored, kind, tolerance):
    expected = read(stored / "expected.json")
    assert model.tasks == list(expected["answers"][kind])
    for task, answers in expected["answers"][kind].items():
        found = model.predict(expected["inputs"][task], task, probabilities=True)
        found = [{key: own[key] for key in answer} for own, answer in zip(found, answers, strict=True)]
        assert leaves(found) == [
            pytest.approx(leaf, rel=tolerance, abs=tolerance) if isinstance(leaf, float) else leaf
            for leaf in leaves(answers)
        ]


def test_todays_versions_have_fixtures():
    assert FORMAT_VERSION in {read(own / "grown/minbert.json")["format_version"] for own in STORED}
    assert EXPORT_VERSION in {read(own / "export/minbert.json")["export"]["format_version"] for own in STORED}
    assert CHECKPOINT_VERSION in {
        read(own / "checkpoint/checkpoint/run.json")["format_version"] for own in STORED
    }


@pytest.mark.parametrize("kind", ["model", "grown", "export"])
def test_it_answers_and_scores_as_it_did(stored, kind):
    model = opened(stored, kind)
    assert_answers(model, stored, kind, 1e-4)
    assert model.evaluate()["overall"] == pytest.approx(summary(stored / kind)["dev"]["overall"], abs=1e-4)


def test_a_checkpoint_resumes_to_the_model_of_an_unbroken_run(stored):
    assert_answers(opened(stored, "checkpoint"), stored, "model", 2e-3)
    assert summary(stored / "checkpoint")["resumed_from_step"] == 25


@pytest.mark.parametrize(("kind", "name"), FILES)
@pytest.mark.parametrize("harm", ["cut", "missing"])
def test_a_missing_or_cut_file_is_refused(stored, kind, name, harm):
    for path in list((stored / kind).glob(name)):
        path.unlink() if harm == "missing" else path.write_bytes(path.read_bytes()[:200])
    before = contents(stored / kind)
    with pytest.raises(minbert.MinbertError, match=r"damaged|not a minbert model"):
        opened(stored, kind)
    assert {k: v for k, v in contents(stored / kind).items() if k.name != "lock"} == before


@pytest.mark.parametrize(
    ("kind", "name", "part"),
    [
        ("model", "minbert.json", None),
        ("grown", "minbert.json", None),
        ("export", "minbert.json", "export"),
        ("checkpoint", "checkpoint/run.json", None),
    ],
)
def test_a_version_from_the_future_is_refused(stored, kind, name, part):
    edit(stored / kind / name, lambda tree: (tree[part] if part else tree).update(format_version=99, new=1))
    with pytest.raises(minbert.MinbertError, match="Upgrade minbert"):
        opened(stored, kind)


@pytest.mark.parametrize(
    "change",
    [
        lambda spec: spec["shape"].update(layers=1),
        lambda spec: spec["shape"].update(layers=10**9),
        lambda spec: spec["shape"].update(heads=3),
        lambda spec: spec["shape"].update(hidden=2**40),
        lambda spec: spec["shape"].update(vocabulary=9),
        lambda spec: spec.update(max_length=10**6),
        lambda spec: spec.update(tasks={}),
        lambda spec: spec["tasks"]["dear"]["branch"].update(layers=3),
        lambda spec: spec["tasks"]["mood"]["head"].update(pooling="pooler"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(stored, change):
    edit(stored / "grown/minbert.json", change)
    with pytest.raises(minbert.MinbertError, match=r"damaged|does not match"):
        opened(stored, "grown")


def test_loading_needs_nothing_that_the_model_names(stored):
    for name in ("encoder", "data", "more", "model"):
        shutil.rmtree(stored / name)
    (stored / "grown/config.toml").write_text("not even TOML")
    assert_answers(opened(stored, "grown"), stored, "grown", 1e-4)


@pytest.mark.skipif(sys.platform == "win32", reason="links need special rights")
def test_a_link_may_not_leave_the_folder_except_in_the_hubs_cache(stored):
    (stored / "blobs").mkdir()
    (stored / "snapshots").mkdir()
    weights = stored / "model/model.safetensors"
    weights.symlink_to(weights.rename(stored / "blobs/0a1b"))
    with pytest.raises(minbert.MinbertError, match="leads out of the model's folder"):
        opened(stored, "model")
    assert_answers(minbert.load((stored / "model").rename(stored / "snapshots/main")), stored, "model", 1e-4)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_graph_may_not_take_weights_from_outside(stored, absolute):
    graph = onnx.load(stored / "export/model.onnx")
    tensor = max(graph.graph.initializer, key=lambda own: len(own.raw_data))
    (outside := stored / "outside.bin").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, str(outside) if absolute else "../outside.bin")
    tensor.ClearField("raw_data")
    (stored / "export/model.onnx").write_bytes(graph.SerializeToString())
    with pytest.raises(minbert.MinbertError, match="damaged"):
        opened(stored, "export")


def test_an_export_holds_no_path_of_the_machine_that_made_it(exported):
    assert b"minbert/model" not in (exported / "model.onnx").read_bytes().replace(b"\\", b"/")


@pytest.fixture(params=[own for own in STORED if (own / "fitted").is_dir()], ids=lambda path: path.name)
def with_fitted_heads(request, tmp_path):
    """It has out-of-fold answers, a review threshold and its labelled rows."""
    return shutil.copytree(request.param, tmp_path / "stored")


@pytest.mark.parametrize("kind", ["fitted", "fitted-export", "whole", "whole-export"])
def test_later_kinds_of_model_answer_and_score_as_they_did(with_fitted_heads, kind):
    model = opened(with_fitted_heads, kind)
    assert_answers(model, with_fitted_heads, kind, 1e-4)
    assert model.evaluate()["overall"] == pytest.approx(model.summary["dev"]["overall"])


def test_an_updated_model_is_updated_without_its_first_files(with_fitted_heads):
    shutil.rmtree(with_fitted_heads / "data")
    model = opened(with_fitted_heads, "fitted")
    corrections = [{"text": f"good {pet}", "mood": "glad"} for pet in ("dog", "cat", "bird")]
    assert minbert.update(model, corrections).summary["dev"]["tasks"]["mood"]["n"] == 73


@pytest.mark.parametrize("kind", ["themes", "themes-export", "bag", "bag-export"])
@pytest.mark.parametrize(
    "release", [own for own in STORED if (own / "bag").is_dir()], ids=lambda own: own.name
)
def test_themes_with_parents_and_a_student_with_no_layers_answer_as_they_did(release, kind):
    assert_answers(opened(release, kind), release, kind, 1e-4)
