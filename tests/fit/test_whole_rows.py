"""Extra columns, windows and ordered classes, through every command."""

import json
import pickle
import random

import numpy as np
import pandas as pd
import pytest
import tomli_w
from sklearn.metrics import cohen_kappa_score
from torch.testing import assert_close
from toy import FILLER, read_rows, toy_learner, write_csv

import minbert
from minbert.data.inputs import as_input
from minbert.data.repeats import repeat_keys

LEVELS = ["low", "medium", "high"]
TASK = {
    "kind": "classification",
    "text": "body",
    "label": "urgency",
    "extra_columns": ["subject", "tier", "amount"],
    "order": LEVELS,
}
PLAIN = {"precision": "fp32", "device": "cpu", "report": False}


def tickets(count, seed):
    chance, rows = random.Random(seed), []
    for _ in range(count):
        tier, amount = chance.choice(["gold", "basic"]), round(chance.uniform(0, 1000), 2)
        rows.append(
            {
                "body": " ".join(chance.choices(FILLER, k=chance.choice([3, 30]))),
                "subject": " ".join(chance.choices(FILLER, k=3)),
                "tier": tier,
                "amount": amount,
                "urgency": LEVELS[(tier == "gold") + (amount > 400)],
            }
        )
    return rows


def config(encoder, train, task=None, **settings):
    own = {"tune": "heads", "long_texts": "windows", "max_length": 16, **PLAIN, **settings}
    return {
        "encoder": str(encoder),
        "tasks": {"urgency": TASK | {"train": train} | (task or {})},
        "train": own,
    }


@pytest.fixture(scope="module")
def model(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    train = str(write_csv(folder / "tickets.csv", tickets(300, 0)))
    return minbert.train(
        config(tiny_encoder, train, {"target_precision": 0.9}, report=True), folder / "model"
    )


NEW = tickets(100, 1)


def test_a_category_and_a_number_decide_and_the_score_is_true(model):
    assert model.evaluate(NEW)["overall"] > 0.95
    assert model.summary["dev"]["overall"] == pytest.approx(model.evaluate(NEW)["overall"], abs=0.04)
    assert model.evaluate()["overall"] == model.summary["dev"]["overall"]
    assert model.summary["tfidf"]["urgency"] > 0.6  # the baseline gets the columns too


def test_dicts_frames_files_and_the_server_answer_alike(model, cli, serve, tmp_path):
    answers = model.predict(NEW)
    expected = pytest.approx([answer["confidence"] for answer in answers], abs=1e-4)
    assert model.predict_table(pd.DataFrame(NEW))["urgency_confidence"].tolist() == expected
    assert [own["confidence"] for own in model.predict(pd.DataFrame(NEW))] == expected
    cli("predict", model.folder, write_csv(tmp_path / "new.csv", NEW), "--out", tmp_path / "out.csv")
    assert [float(row["urgency_confidence"]) for row in read_rows(tmp_path / "out.csv")] == expected
    client = serve(model.folder)
    assert [own["confidence"] for own in client("/predict", {"inputs": NEW}).body["predictions"]] == expected
    described = client("/tasks").body["tasks"]["urgency"]
    assert (described["labels"], described["ordered"]) == (LEVELS, True)
    assert [own["type"] for own in described["extra_columns"]] == ["text", "category", "number"]
    assert '"tier"' in client("/predict", {"inputs": ["a text"]}).body["detail"]
    assert client("/predict", {"inputs": [NEW[0] | {"amount": "much"}]}).status == 422


def test_the_served_page_asks_for_the_columns(model, serve, page):
    page.goto(serve(model.folder).address)
    page.get_by_label("tier").fill("gold")
    page.get_by_label("amount").fill("900")
    page.get_by_label("Text", exact=True).fill("the red car")
    page.get_by_role("button").click()
    assert page.locator(".answer b").inner_text() == "high"
    assert page.locator(".rank span").all_inner_texts() == LEVELS and not page.errors


def test_blanks_and_unseen_categories_work_and_other_faults_are_named(model, cli, tmp_path):
    row = NEW[0] | {"amount": 900}
    blank, unseen = model.predict([row | {"tier": None}, row | {"tier": "tin"}])
    assert blank == unseen
    assert model.predict([row | {"tier": " GOLD", "amount": "900.00"}])[0]["prediction"] == "high"
    assert model.predict([row | {"amount": "n/a"}]) == model.predict([row | {"amount": float("nan")}])
    with pytest.raises(minbert.MinbertError, match=r'inputs\[0\] lacks "tier"'):
        model.predict([{key: value for key, value in row.items() if key != "tier"}])
    short = write_csv(tmp_path / "short.csv", [{"body": "a car", "subject": "", "amount": 1}] * 2)
    assert "extra_columns" in cli("predict", model.folder, short, code=2).err
    wrong = write_csv(tmp_path / "wrong.csv", [row, row | {"amount": "lots"}])
    assert 'line 3: "lots" in column "amount"' in cli("predict", model.folder, wrong, code=2).err
    assert "Give a FILE" in cli("predict", model.folder, "--text", "a car", code=2).err


def test_decimal_commas_are_read_as_training_had_them(tiny_encoder, model):
    def german(rows):
        return [row | {"amount": str(row["amount"]).replace(".", ",")} for row in rows]

    other = minbert.train(config(tiny_encoder, german(tickets(300, 0))))
    row = NEW[0] | {"tier": "basic"}
    found = other.predict([row | {"amount": amount} for amount in ("1.250", "1,250", 1.251)])
    assert [answer["prediction"] for answer in found] == ["medium", "low", "low"]


def test_rows_that_differ_only_in_an_extra_are_different_rows():
    rows = [as_input(cells, 1) for cells in (["a", 1.5], ["a", 15], ["A!", "1.50"], ["a"])]
    first, second, third, plain = repeat_keys(rows)
    assert first == third and len({first, second, plain}) == 3
    assert pickle.loads(pickle.dumps(rows)) == rows and rows[0] != rows[1] != rows[3]


@pytest.mark.parametrize("int8", [False, True])
def test_an_export_reads_windows_and_extras(model, tmp_path, int8):
    exported = minbert.load(model.export(tmp_path / "export", int8=int8).folder)
    theirs, ours = ([own["confidence"] for own in m.predict(NEW)] for m in (exported, model))
    assert theirs == pytest.approx(ours, abs=0.05 if int8 else 1e-4)
    texts = [row["body"] for row in NEW]
    np.testing.assert_allclose(exported.embed(texts), model.embed(texts), atol=0.05 if int8 else 1e-4)
    (tmp_path / "export/head-1.onnx").write_bytes(b"")
    with pytest.raises(minbert.MinbertError, match="damaged"):
        minbert.load(tmp_path / "export")


def test_an_update_keeps_the_columns_and_the_order(model, cli, tmp_path):
    cli(
        "predict",
        model.folder,
        write_csv(tmp_path / "new.csv", NEW),
        "--worksheet",
        "--out",
        tmp_path / "w.xlsx",
    )
    cli("update", model.folder, tmp_path / "w.xlsx", "--out", tmp_path / "next", "--rename", "medium=usual")
    again = minbert.update(tmp_path / "next", tickets(10, 2))
    assert again.summary["dev"]["tasks"]["urgency"]["n"] == 410
    assert list(again.predict(NEW[:1], probabilities=True)[0]["probabilities"]) == ["low", "usual", "high"]


def test_a_model_with_extras_is_compared_fairly_with_one_without(model, tiny_encoder):
    plain = minbert.train(
        config(tiny_encoder, str(model.folder.with_name("tickets.csv")), {"extra_columns": []})
    )
    expected = {own.summary["dev"]["overall"] for own in (plain, model)}
    for pair in ((plain, model), (model, plain)):
        assert sorted(own.overall for own in minbert.compare(*pair).entries) == pytest.approx(
            sorted(expected)
        )


def test_an_added_task_and_a_student_read_extras(model):
    task = TASK | {"train": NEW, "label": "tier", "extra_columns": ["amount"], "order": []}
    grown = minbert.add_task(model, {"tasks": {"tier": task}, "train": {"steps": 2, **PLAIN}}, layers=1)
    assert grown.predict(NEW, "urgency") == model.predict(NEW)
    student = minbert.distill(model, unlabelled=NEW, set={"train.steps": 2, "train.report": False})
    one, other = student.predict([NEW[0] | {"amount": 1}, NEW[0] | {"amount": 999}])
    assert one["confidence"] != other["confidence"]


def test_ordered_classes_are_scored_by_distance(model):
    rows = [row | {"urgency": LEVELS[i % 3]} if i % 2 else row for i, row in enumerate(NEW)]
    truth = np.array([LEVELS.index(row["urgency"]) for row in rows])
    guesses = np.array([LEVELS.index(answer["prediction"]) for answer in model.predict(rows)])
    scores = model.evaluate(rows, details=True)["tasks"]["urgency"]
    assert scores["quadratic_kappa"] == pytest.approx(cohen_kappa_score(truth, guesses, weights="quadratic"))
    assert scores["mean_distance"] == pytest.approx(abs(truth - guesses).mean())
    assert scores["confusion"]["classes"] == LEVELS
    assert "Classes, in order" in (model.folder / "report.html").read_text()


def test_a_class_outside_the_order_is_refused(tiny_encoder):
    with pytest.raises(minbert.MinbertError, match='order lacks "high"'):
        minbert.train(config(tiny_encoder, NEW, {"order": LEVELS[:2]}))


def test_check_shows_the_types_and_warns_of_a_column_that_gives_the_label_away(tiny_encoder, cli, tmp_path):
    rows = [row | {"queue": f"for {row['urgency']}", "zip": 100 + i % 7} for i, row in enumerate(NEW)]
    task = {"extra_columns": ["tier", "amount", "queue", "zip"], "extra_types": {"zip": "category"}}
    tree = config(tiny_encoder, str(write_csv(tmp_path / "rows.csv", rows)), task)
    (tmp_path / "minbert.toml").write_text(tomli_w.dumps(tree))
    found = json.loads(cli("check", tmp_path / "minbert.toml", "--json").out)
    types = [own["type"] for own in found["tasks"]["urgency"]["extra_columns"]]
    assert types == ["category", "number", "category", "category"]
    (warning,) = [own["message"] for own in found["findings"] if own["code"] == "gives_label_away"]
    assert warning.startswith('"queue" by itself gives 100%')


def test_init_offers_further_columns_but_no_ids_and_reads_long_texts_whole(tmp_path):
    rows = [{"id": i, "ref": f"X{i * 7919:x}q", **row, "body": row["body"] * 12} for i, row in enumerate(NEW)]
    proposal = minbert.init(write_csv(tmp_path / "rows.csv", rows), text="body", label="urgency")
    assert '# extra_columns = ["subject", "tier", "amount"]' in proposal.toml
    assert proposal.config["train"]["long_texts"] == "windows"


def test_only_windows_read_the_end_of_a_long_text(tiny_encoder, cli, tmp_path):
    def rows(count, seed):
        chance = random.Random(seed)
        ends = chance.choices(["good", "awful"], k=count)
        return [
            {"body": " ".join([*chance.choices(FILLER, k=40), *[end] * 3]), "urgency": end} for end in ends
        ]

    task = {"extra_columns": [], "order": []}
    whole, cut = (
        minbert.train(config(tiny_encoder, rows(200, 0), task, long_texts=way), tmp_path / way)
        for way in ("windows", "cut")
    )
    assert whole.evaluate(rows(100, 1))["overall"] > 0.95 > 0.7 > cut.evaluate(rows(100, 1))["overall"]
    texts = ["a car", rows(1, 2)[0]["body"]]
    assert [answer.get("cut") for answer in cut.predict(texts)] == [None, True]
    (answer,) = whole.predict(texts[1:], explain=True)
    assert "cut" not in answer and answer["explanation"][0]["text"] in ("good", "awful")
    table = write_csv(tmp_path / "new.csv", [{"body": text, "n": 1} for text in texts])
    assert "line 3" in cli("predict", cut.folder, table, "--mark-cut", "--out", tmp_path / "out.jsonl").err
    assert [row["urgency_cut"] for row in read_rows(tmp_path / "out.jsonl")] == [False, True]


@pytest.mark.parametrize("head", [{}, {"pair": "apart", "type": "mlp"}], ids=["joint", "apart"])
def test_a_text_longer_than_a_pass_gets_the_same_gradients_in_parts(tiny_encoder, head):
    task = {"text": ["body", "subject"], "extra_columns": ["amount"], "head": head}
    tree = config(tiny_encoder, NEW, task, tune="encoder", steps=1, batch_size=8)

    def gradients(pass_tokens):
        learner, sizes = toy_learner(tree, {"train.pass_tokens": pass_tokens}), []
        learner.network.encoder.layers[0].register_forward_pre_hook(
            lambda _, given: sizes.append(len(given[0]))
        )
        for part in learner.objective.passes({"urgency": np.arange(8)}, 0, (0, 1)):
            part.losses["urgency"].backward()
        assert max(sizes) <= pass_tokens
        return {name: own.grad for name, own in learner.optimizer.parameters.items()}

    assert_close(gradients(20), gradients(2000), atol=1e-5, rtol=1e-3)
