import pytest
from torch.testing import assert_close
from toy import toy_plan, weights

import minbert
from minbert.finetune import frozen
from minbert.finetune.frozen import FrozenStates

OFTEN = {"rows": 40, "epochs": 6, "freeze_layers": 1, "eps": 1e-3}


@pytest.mark.parametrize("room", [frozen.MOST_BYTES, 30_000], ids=["all rows", "some rows"])
def test_kept_states_train_the_weights_of_a_plain_run(toy, tmp_path, monkeypatch, room):
    config, changes = toy(**OFTEN, pass_tokens=200), {"tasks.price.symmetric": True}
    monkeypatch.setattr(frozen, "MOST_BYTES", room)
    plan = toy_plan(config, changes)
    kept = FrozenStates.of(plan, plan.network())._kept
    assert 0 < sum(states.nbytes for states in kept.values()) <= room
    minbert.train(config, tmp_path / "kept", set=changes)
    monkeypatch.setattr(FrozenStates, "of", lambda plan, network, runs: None)
    minbert.train(config, tmp_path / "plain", set=changes)
    assert_close(weights(tmp_path / "kept"), weights(tmp_path / "plain"), atol=2e-5, rtol=0)


def test_the_frozen_layers_see_a_row_once(toy, monkeypatch):
    tokens, compute = [], FrozenStates._computed
    monkeypatch.setattr(
        FrozenStates, "_computed", lambda own, t: tokens.append(len(t.ids)) or compute(own, t)
    )
    summary = minbert.train(toy(["mood"], **OFTEN)).summary
    assert sum(tokens) == pytest.approx(summary["tokens"] / 6, rel=0.15)


@pytest.mark.parametrize(
    "change", [{"dropout": 0.1}, {"freeze_embeddings": False}, {"freeze_layers": 0}, {"epochs": 1}]
)
def test_nothing_is_kept_that_changes_or_is_seldom_read(toy, change):
    plan = toy_plan(toy(**OFTEN | change))
    assert FrozenStates.of(plan, plan.network()) is None
