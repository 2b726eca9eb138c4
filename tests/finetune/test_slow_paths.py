import pytest
from toy import toy_plan

from minbert.finetune import slow_paths


@pytest.mark.parametrize(
    ("has_bf16", "compiles", "precision", "said"),
    [
        (False, False, "fp32", "no native bf16, so training takes"),
        (False, False, "bf16", 'train.precision = "fp32" would be'),
        (True, False, "bf16", "Install a C compiler"),
        (True, False, "fp32", None),
        (True, True, "bf16", None),
    ],
)
def test_a_missing_fast_path_is_named(toy, monkeypatch, has_bf16, compiles, precision, said):
    monkeypatch.setattr(slow_paths, "has_native_bf16", lambda _: has_bf16)
    monkeypatch.setattr(slow_paths.library, "could_not_compile", lambda: not compiles)
    note = slow_paths.missing_fast_path(
        toy_plan(toy(), {"train.precision": precision, "train.device": "cpu"})
    )
    assert said in note if said else note is None


def test_it_is_said_once_though_the_folds_train_too(toy, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(slow_paths, "has_native_bf16", lambda _: False)
    changes = ["--set", "train.folds=2", "--set", "tasks.mood.dev=[]", "--set", "train.device=cpu"]
    said = cli("train", toy(["mood"], steps=3), "--out", tmp_path / "model", *changes).err
    assert said.count("no native bf16") == 1
