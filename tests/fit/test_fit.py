"""Heads first, the choice to fine-tune, and scores that the choice cannot flatter."""

import json
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from toy import TASKS, span_rows, summary, toy_plan, toy_rows, write_csv

import minbert
from minbert import MinbertError
from minbert.finetune.scoring import run_shared
from minbert.fit.budget import Budget
from minbert.fit.fit import fit
from minbert.fit.frozen_heads import FrozenHeads
from minbert.heads import features
from minbert.heads.fitted import put_heads
from minbert.plan import defaults
from minbert.predict.predictor import Predictor
from minbert.runtime.processes import ALONE
from minbert.tasks.resampling import Gain, resampled
from minbert.text.ngrams import hashed

ROWS, NEW = toy_rows(200), toy_rows(150, seed=7)


@pytest.fixture
def config(tiny_encoder):
    def make(*names, rows=ROWS, task=(), **train):
        tasks = {name: TASKS[name] | {"train": rows} | dict(task) for name in names or ["mood"]}
        train = {"report": False, "precision": "fp32", "device": "cpu", "learning_rate": 3e-3, **train}
        return {"encoder": str(tiny_encoder), "tasks": tasks, "train": train}

    return make


def scores(model, task="mood"):
    return model.summary["dev"]["tasks"][task]["score"], model.evaluate(NEW, task)["tasks"][task]["score"]


def test_few_pairs_are_fine_tuned_more_gently_than_few_texts(config):
    def rate(text):
        tree = config(task={"text": text})
        del tree["train"]["learning_rate"]
        return toy_plan(tree).settings.learning_rate

    assert rate(["text", "other"]) < 0.5 * rate("text")


def test_a_fit_touches_no_disk_and_prints_no_result(config, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("minbert.runtime.atomic.drafting", lambda path: pytest.fail(f"wrote {path}"))
    trained = fit(toy_plan(config(steps=8)))
    assert [record["step"] for record in trained.steps] == list(range(1, 9))
    assert not list(tmp_path.iterdir()) and not capsys.readouterr().out


def test_heads_alone_encode_each_text_once_and_leave_the_encoder_as_it_was(config, monkeypatch):
    encoded, run = Counter(), Predictor.run

    def counting(self, inputs, **options):
        encoded.update(texts for rows in inputs.values() for texts in rows)
        return run(self, inputs, **options)

    monkeypatch.setattr(Predictor, "run", counting)
    plan = toy_plan(config("mood", "pets", "price", tune="heads"))
    trained = fit(plan)
    assert set(encoded.values()) == {1} and ("glad",) in encoded
    assert trained.summary["steps"] == 0 and not len(trained.rows.encoder)
    encoder = plan.network().encoder.state_dict()
    assert_close({key: trained.weights[f"encoder.{key}"] for key in encoder}, encoder, atol=0, rtol=0)


@pytest.mark.parametrize("reading", [{}, {"max_length": 8, "long_texts": "windows"}])
def test_the_network_answers_as_the_heads_did_on_kept_features(config, reading):
    plan = toy_plan(config("mood", "pets", "price", "dear", tune="heads", **reading))
    fitted = FrozenHeads(plan, Budget(None, ALONE)).fit(plan.tasks)
    rows = {name: task.train for name, task in plan.tasks.items()}
    kept, network = fitted.outputs(rows), fitted.features.network
    plan = replace(plan, spec=put_heads(network, plan.spec, fitted.heads))
    assert all(task.ngrams for name, task in plan.spec.tasks.items() if name in ("mood", "pets"))
    found = run_shared(plan, network, ALONE, {name: examples.texts for name, examples in rows.items()})
    assert_close(found, kept, atol=3e-2, rtol=1e-2)  # pools are kept in 16 bits


def test_a_tasks_head_follows_from_that_task_alone(config):
    alone, beside = config(tune="heads"), config("mood", "price", tune="heads", steps=3, folds=5)
    beside["tasks"]["things"] = {
        "kind": "spans",
        "text": "text",
        "label": "things",
        "train": span_rows(40, 0),
    }
    texts = [row["text"] for row in NEW]
    first, second = (minbert.train(x).predict(texts, "mood", probabilities=True) for x in (alone, beside))
    assert [answer["prediction"] for answer in first] == [answer["prediction"] for answer in second]
    assert_close([x["confidence"] for x in first], [x["confidence"] for x in second], atol=1e-3, rtol=0)


@pytest.mark.parametrize(("texts", "copies", "is_weighed"), [(2, 1, False), (1, 9, False), (6, 1, True)])
def test_an_ngram_of_fewer_than_three_different_texts_has_no_weight(config, texts, copies, is_weighed):
    secret = [row | {"text": f"{row['text']} cow"} for row in NEW[:texts]]
    plan = toy_plan(config(rows=ROWS + secret * copies, tune="heads"))
    slots = fit(plan).weights["heads.0.ngrams.slots"]
    assert bool(slots[hashed(plan.tokenizer.inner.token_to_id("cow")) % len(slots)]) == is_weighed


@pytest.mark.parametrize("task", ["mood", "pets", "price"])
def test_the_out_of_fold_score_is_of_all_rows_and_holds_on_new_ones(config, task):
    model = minbert.train(config(task, tune="heads"))
    reported, on_new = scores(model, task)
    assert (
        model.summary["dev"]["tasks"][task]["n"] == len(ROWS) == len(model._rows.record.tasks[task].trained)
    )
    assert reported == pytest.approx(on_new, abs=0.1)
    assert on_new > model.summary["audit"]["tasks"][task]["baseline"] + 0.15


def test_labels_that_are_noise_get_no_better_score_than_chance(config):
    chance = random.Random(0)
    noise = [row | {"mood": chance.choice(["x1", "x2"])} for row in ROWS]
    model = minbert.train(config(rows=noise))
    assert model.evaluate(noise)["overall"] > 0.65 > 0.58 > model.summary["dev"]["overall"]


def test_auto_fine_tunes_where_that_pays_and_says_why(config, monkeypatch, capsys):
    monkeypatch.setattr(defaults, "AFTER_A_TRIAL", defaults.AFTER_A_TRIAL._replace(fewest_steps=60))
    # Whether two words both occur, or neither, is beyond a linear head on a random encoder.
    rows = [row | {"mood": ("cat" in row["text"]) == ("bird" in row["text"])} for row in toy_rows(400)]
    model = minbert.train(config(rows=rows))
    assert model.summary["tune"]["chosen"] == "encoder" and model.summary["steps"] == 60
    assert (
        model.summary["dev"]["overall"]
        > minbert.train(config(rows=rows, tune="heads")).summary["dev"]["overall"] + 0.05
    )
    assert "held-out rows the heads scored" in capsys.readouterr().err


@pytest.mark.parametrize("folds", [5, 1])
def test_auto_keeps_the_heads_where_fine_tuning_hurts(config, folds):
    hurt, heads = (
        minbert.train(config(learning_rate=0.5, folds=folds, tune=tune)) for tune in ("auto", "heads")
    )
    assert (hurt.summary["tune"]["chosen"], hurt.summary["steps"]) == ("heads", 0)
    assert hurt.predict(["good dog"]) == heads.predict(["good dog"])


def test_the_stored_config_of_an_automatic_run_repeats_it(config, tmp_path):
    file = str(write_csv(tmp_path / "rows.csv", ROWS[:80]))
    first = minbert.train(config(rows=file), tmp_path / "first").folder
    second = minbert.train(first / "config.toml", tmp_path / "second").folder
    assert (first / "model.safetensors").read_bytes() == (second / "model.safetensors").read_bytes()
    assert summary(first)["dev"] == summary(second)["dev"]
    minbert.train(config(rows=file), first, resume=True)


def test_time_is_a_ceiling(config):
    noisy = [row | {"mood": "calm"} if place % 5 == 0 else row for place, row in enumerate(ROWS)]
    hurried = minbert.train(config(rows=noisy, time="0.001s"))
    assert hurried.summary["tune"]["reason"] == "no time was left to try fine-tuning"
    generous, unlimited = (
        minbert.train(config(rows=ROWS[:80], **time)).summary for time in ({"time": "2h"}, {})
    )
    assert (generous["steps"], generous["dev"]) == (unlimited["steps"], unlimited["dev"])


def test_kept_features_stay_under_their_cap(config, monkeypatch, capsys):
    monkeypatch.setattr(features, "MOST_VECTOR_BYTES", 50 * 4 * 32)
    plan = toy_plan(config(tune="heads", folds=1))
    fit(plan)
    assert f"the head is fitted on 50 of {len(plan.tasks['mood'].train)} rows" in capsys.readouterr().err


def test_a_head_of_another_type_trains_on_a_frozen_encoder(config):
    plan = toy_plan(config(task={"head": {"type": "mlp"}}, tune="heads", steps=5))
    trained, encoder = fit(plan), plan.network().encoder.state_dict()
    assert trained.summary["steps"] == 5
    assert_close({key: trained.weights[f"encoder.{key}"] for key in encoder}, encoder, atol=0, rtol=0)


DESCRIBED = {
    "kind": "classification",
    "text": "text",
    "descriptions": {"1": "good great lovely", "2": "bad awful poor"},
}


def test_descriptions_alone_give_a_model_that_says_it_has_no_score(config, tmp_path, cli, serve):
    model = minbert.train(config(report=True) | {"tasks": {"mood": DESCRIBED}}, tmp_path / "model")
    texts = ["great good lovely", "awful bad poor"]
    assert [answer["prediction"] for answer in model.predict(texts)] == [1, 2]
    assert model.summary["dev"] == {"overall": None, "tasks": {}}
    assert all("has no score" in (model.folder / name).read_text() for name in ("report.html", "README.md"))
    assert "has no score" in cli("evaluate", model.folder, code=2).err
    assert model.evaluate([{"text": texts[0], "label": 1}])["overall"] == 1
    reply = serve(model.export(tmp_path / "export").folder)("/predict", {"inputs": texts})
    assert [answer["prediction"] for answer in next(iter(reply.body.values()))] == [1, 2]


def test_a_described_task_is_fitted_on_the_encoder_that_the_others_tuned(config):
    both = config(steps=20)
    both["tasks"]["tone"] = DESCRIBED
    model = minbert.train(both)
    text = DESCRIBED["descriptions"]["1"]
    assert model._predictor.run({"tone": [(text,)]}).outputs["tone"][0, 0] == pytest.approx(20, abs=1e-3)
    assert list(model.evaluate()["tasks"]) == ["mood"]


def test_a_description_adds_a_class_that_no_row_has(config):
    model = minbert.train(config(task={"descriptions": {"numbers": "one two three four"}}, tune="heads"))
    assert model.predict(["two one four three"])[0]["prediction"] == "numbers"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"descriptions": {"one": "a text"}}, "describe at least two classes"),
        ({"descriptions": {"one": "a text", "ONE": "another"}}, "only the class"),
        ({"descriptions": {"one": "a text", "two": " "}}, r"descriptions\.two"),
        ({"text": ["a", "b"]}, "pairs need a train file"),
    ],
)
def test_descriptions_that_cannot_work_are_refused(config, change, message):
    with pytest.raises(MinbertError, match=message):
        minbert.train(config() | {"tasks": {"mood": DESCRIBED | change}})


def test_tfidf_is_reported_and_named_where_it_wins(config, tmp_path, capsys):
    model = minbert.train(config("mood", "pets", "price", tune="heads", report=True), tmp_path / "model")
    assert min(model.summary["tfidf"].values()) > 0.9
    verdict = f"price: TF-IDF with a linear model wins, with {model.summary['tfidf']['price']:.3f}"
    assert verdict in capsys.readouterr().err and verdict in (model.folder / "report.html").read_text()


def test_a_diverged_run_warns_and_is_not_sure_of_itself(toy, capsys):
    # Rounding decides which one class it ends up answering, so each is as common as the others.
    dev = [row for mood in ("glad", "calm", "cross") for row in [r for r in NEW if r["mood"] == mood][:20]]
    settings = toy(["mood"], learning_rate=5, steps=30, evaluations=1)
    model = minbert.train(settings, set={"tasks.mood.dev": dev})
    assert "training diverged: lower train.learning_rate" in capsys.readouterr().err
    assert max(answer["confidence"] for answer in model.predict([row["text"] for row in NEW])) < 0.8


def test_labels_too_large_to_compute_with_are_refused(config):
    with pytest.raises(MinbertError, match=r"row 2: the label 1e\+300 .* past the limit"):
        minbert.train(config("price", rows=[row | {"price": 1e300 * i} for i, row in enumerate(ROWS)]))


@pytest.mark.parametrize(
    ("rows", "lost", "is_clear"), [(52, 5, False), (20, 1, False), (52, 12, True), (2000, 20, True)]
)
def test_a_few_rows_are_no_evidence_of_a_loss(rows, lost, is_clear):
    before, after = np.ones(rows), np.arange(rows) >= lost
    gain = Gain.between(
        *(resampled(lambda picked, own=own: own[picked].mean(), rows) for own in (before, after))
    )
    assert gain.is_clear_loss(rows) == is_clear


@pytest.mark.parametrize(
    ("lost", "keep", "kept_step"), [(4, "clear_best", 8), (4, "best", 4), (20, "clear_best", 4)]
)
def test_an_earlier_model_is_kept_only_on_evidence(toy, monkeypatch, lost, keep, kept_step):
    plan = toy_plan(toy(["mood"], steps=8, evaluations=2, keep=keep))
    task = plan.corpus.tasks["mood"]
    right = np.eye(3, dtype=np.float32)[task.kind.targets(task.dev.labels)]
    answers = iter([right, np.concatenate([np.roll(right[:lost], 1, 1), right[lost:]])])
    monkeypatch.setattr("minbert.finetune.scoring.run_shared", lambda *_: {"mood": next(answers)})
    assert fit(plan).summary["best_step"] == kept_step


@pytest.mark.parametrize("split", ["content", "position"])
def test_a_sweep_over_seeds_scores_the_same_rows(toy, tmp_path, cli, split):
    config, out = toy(["mood"], steps=2, split=split), tmp_path / "runs"
    runs = json.loads(
        cli(
            "sweep", config, "--out", out, "--grid", "train.seed=1,2", "--set", "tasks.mood.dev=[]", "--json"
        ).out
    )
    first, second = (minbert.load(run["folder"])._rows.record.tasks["mood"].scored for run in runs)
    assert len(first) and first.tolist() == second.tolist()


def test_training_leaves_the_callers_random_numbers_alone(config):
    torch.manual_seed(5)
    before = torch.get_rng_state()
    minbert.train(config(steps=2, dropout=0.1))
    assert torch.equal(torch.get_rng_state(), before)
