import pytest
import torch
from torch.testing import assert_close
from toy import journal, summary, toy_learner, toy_plan, weights

import minbert
from minbert.finetune import scoring
from minbert.finetune.callbacks import Callbacks
from minbert.finetune.loop import Loop
from minbert.finetune.monitor.conflict import gradient_cosines

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs MPS")


def changed(config, folder, changes=None):
    before = toy_learner(config, changes).network.state_dict()
    return {key for key, value in weights(folder).items() if not torch.equal(value, before[key])}


def script_scores(monkeypatch, *overalls):
    """Dev scores come from this list, and the weights at each evaluation are given back."""
    left, seen, real = list(overalls), [], scoring.Selection.evaluate

    def evaluate(self, learner, *arguments):
        seen.append({key: value.clone() for key, value in learner.network.state_dict().items()})
        return real(self, learner, *arguments)

    monkeypatch.setattr(scoring.Selection, "evaluate", evaluate)
    monkeypatch.setattr(scoring, "score", lambda *_: {"overall": left.pop(0), "tasks": {}})
    return seen


def test_a_frozen_stage_leaves_the_encoder_as_it_was(toy, tmp_path):
    config = toy(stages=[{"epochs": 0.3, "freeze_encoder": True}], freeze_embeddings=False)
    minbert.train(config, tmp_path / "model")
    assert changed(config, tmp_path / "model") == {
        f"heads.{i}.scorer.{p}" for i in "012" for p in ("weight", "bias")
    }


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ({"freeze_layers": 1}, {"layers.1"}),
        ({"freeze_layers": 1, "freeze_embeddings": False}, {"embeddings.words", "layers.1"}),
        ({"freeze_embeddings": False}, {"embeddings.words", "layers.0", "layers.1"}),
    ],
)
def test_only_what_is_not_frozen_changes(toy, tmp_path, settings, parts):
    config = toy(**settings)
    minbert.train(config, tmp_path / "model")
    found = {".".join(key.split(".")[1:3]) for key in changed(config, tmp_path / "model")}
    assert found & {"embeddings.words", "layers.0", "layers.1"} == parts


def test_the_best_model_is_kept_and_patience_stops_the_run(toy, tmp_path, monkeypatch):
    seen = script_scores(monkeypatch, 0.5, 0.7, 0.6, 0.65, 0.9)
    minbert.train(toy(steps=20, evaluations=10, patience=2, keep="best"), tmp_path / "model")
    found = summary(tmp_path / "model")
    assert (found["steps"], found["best_step"], found["stopped_early"]) == (8, 4, True)
    assert_close(weights(tmp_path / "model"), seen[1], atol=0, rtol=0)


def test_a_later_stage_can_start_from_the_best_model(toy, tmp_path, monkeypatch):
    seen = script_scores(monkeypatch, 0.9, 0.1, 0.2)
    stages = [{"epochs": 2}, {"epochs": 1, "rate_factor": 1e-9, "from_best": True}]
    minbert.train(toy(steps=9, evaluations=3, stages=stages), tmp_path / "model")
    assert_close(seen[2], seen[0])
    assert not torch.allclose(seen[1]["heads.0.scorer.weight"], seen[0]["heads.0.scorer.weight"])


def test_a_step_split_into_passes_has_the_same_gradient(toy, monkeypatch):
    def gradients(pass_tokens):
        learner = toy_learner(toy(freeze_embeddings=False, pass_tokens=pass_tokens))
        monkeypatch.setattr(learner.optimizer, "step", lambda rate: None)
        learner.step(learner.clock.now())
        return {name: p.grad for name, p in learner.network.named_parameters()}

    assert_close(gradients(40), gradients(9999), atol=1e-5, rtol=1e-4)


def test_an_update_equals_plain_adamw_with_clipping(toy):
    config = toy(clip=0.05, head_rate_factor=1, weight_decay=0, freeze_embeddings=False)
    ours, plain = toy_learner(config), toy_learner(config)
    parameters = list(plain.network.parameters())
    adamw = torch.optim.AdamW(parameters, betas=(0.9, 0.98), eps=1e-6, weight_decay=0)

    def step(rate_factor):
        norm = torch.nn.utils.clip_grad_norm_(parameters, 0.05)
        adamw.param_groups[0]["lr"] = 2e-3 * rate_factor
        adamw.step()
        adamw.zero_grad()
        plain.network.weights_changed()
        return norm

    plain.optimizer.step = step
    for ours.clock.step in range(4):
        norms = [learner.step(ours.clock.now()).gradient_norm for learner in (ours, plain)]
        assert norms[0] > 0.05 and norms[0].item() == pytest.approx(norms[1].item(), rel=1e-4)
    assert_close(ours.network.state_dict(), plain.network.state_dict(), atol=2e-5, rtol=0)


def test_a_head_that_sits_a_step_out_is_left_alone(toy):
    learner = toy_learner(toy(sampler={"type": "sequential"}, steps=3))
    history = []
    for learner.clock.step in range(3):
        learner.step(learner.clock.now())
        history.append(learner.network.heads[0].scorer.weight.detach().clone())
    assert torch.equal(history[0], history[2])


def test_only_a_symmetric_pair_is_swapped(toy):
    for symmetric in (False, True):
        objective = toy_learner(toy(["price"]), {"tasks.price.symmetric": symmetric}).objective
        pairs = objective.tasks["price"].train.texts[:200]
        fed = objective.texts("price", torch.arange(200).numpy(), step=0)
        swapped = sum(a == b[::-1] for a, b in zip(fed, pairs, strict=True))
        assert swapped == pytest.approx(100 * symmetric, abs=25 * symmetric)


@pytest.mark.parametrize("both_symmetric", [False, True])
def test_a_pair_with_two_labels_is_encoded_once(toy, both_symmetric):
    config = toy(["price", "dear"])
    shared = {"tasks.dear.train": "price.csv"}
    swapping = shared | {"tasks.price.symmetric": True, "tasks.dear.symmetric": both_symmetric}
    plain, other = (toy_learner(config, changes) for changes in (shared, swapping))
    assert other.objective.swapped == ({"price", "dear"} if both_symmetric else set())
    assert other.step(other.clock.now()).tokens == plain.step(plain.clock.now()).tokens


def test_gradient_cosines_are_logged_and_change_nothing(toy, tmp_path):
    config = toy(dropout=0.1)
    for name, changes in {"plain": {}, "logged": {"train.conflict_every": 3}}.items():
        minbert.train(config, tmp_path / name, set=changes)
    assert_close(weights(tmp_path / "logged"), weights(tmp_path / "plain"), atol=0, rtol=0)
    logged = {
        r["step"]: list(r["gradient_cosine"]) for r in journal(tmp_path / "logged") if "gradient_cosine" in r
    }
    assert logged == {step: ["mood/pets", "mood/price", "pets/price"] for step in (3, 6)}


def test_tasks_with_opposite_labels_have_opposite_gradients(toy):
    config = toy(["price"], rows=20)
    task = minbert.config.files.read_draft(config).tree["tasks"]["price"]
    learner = toy_learner(config, {"tasks.same": task, "tasks.opposite": task})
    for name, sign in {"price": 1, "same": 1, "opposite": -1}.items():
        learner.network.head_of[name].scorer.weight.data.copy_(sign * torch.linspace(-1e-5, 1e-5, 32))
    found = gradient_cosines(learner.objective, 1)
    assert found == pytest.approx({"price/same": 1, "price/opposite": -1, "same/opposite": -1}, abs=1e-3)


def test_tensorboard_gets_every_figure(toy, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    minbert.train(toy(["mood"], tensorboard=True), tmp_path / "model")
    board = events.EventAccumulator(str(tmp_path / "model" / "tensorboard")).Reload()
    wanted = {
        "loss/mood",
        "weight/mood",
        "learning_rate",
        "dev/overall",
        "dev/mood/accuracy",
        "tokens_per_second",
    }
    assert wanted <= set(board.Tags()["scalars"])
    losses = [record["loss"]["mood"] for record in journal(tmp_path / "model")]
    assert [event.value for event in board.Scalars("loss/mood")] == pytest.approx(losses)


def test_running_out_of_memory_names_the_setting(toy, tmp_path, monkeypatch):
    plan = toy_plan(toy())
    network = plan.network()
    monkeypatch.setattr(network, "forward", lambda *_: torch.empty(1 << 60, dtype=torch.uint8))
    with pytest.raises(minbert.MinbertError, match=r"Out of memory\. Lower train\.pass_tokens"):
        Loop(plan, network, Callbacks()).run()


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        ("cpu", "bf16"),
        pytest.param("cuda", "auto", marks=needs_cuda),
        pytest.param("mps", "auto", marks=needs_mps),
    ],
)
def test_each_device_learns_and_its_model_runs_on_a_cpu(toy, tmp_path, device, precision):
    config = toy(["mood", "price"], steps=150, dropout=0.05, device=device, precision=precision)
    there = minbert.train(config, tmp_path / "model").evaluate()["overall"]
    here = minbert.load(tmp_path / "model", device="cpu", precision="fp32").evaluate()["overall"]
    assert there > 0.9 and here == pytest.approx(there, abs=0.02)


@needs_cuda
@pytest.mark.parametrize("weighting", ["fixed", "inverse_recent"])
def test_a_step_on_cuda_never_waits_for_the_device(toy, weighting):
    config = toy(device="cuda", precision="auto", dropout=0.1, weighting={"type": weighting})
    learner = toy_learner(config, {"tasks.price.head": {"type": "cosine", "pooling": "mean"}})
    learner.step(learner.clock.now())
    torch.cuda.set_sync_debug_mode("error")
    try:
        result = learner.step(learner.clock.now())
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert result.gradient_norm > 0
