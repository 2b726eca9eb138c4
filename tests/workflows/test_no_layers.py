"""A student with no layers is a model like any other, and says what it lost."""

import numpy as np
import pytest
import torch
from toy import TASKS, heads_model, summary, toy_rows, weights, write_csv

import minbert
from minbert.encoders.bag import EMPTY
from minbert.store.stored import read_spec, read_tokenizer
from minbert.text.ngrams import hashed

QUICK = {"train.steps": 80, "train.report": False}
NEW = toy_rows(30, 9)


@pytest.fixture(scope="module")
def student(trained, tmp_path_factory):
    folder, rare = tmp_path_factory.mktemp("bag"), [{"text": "z q", "other": "one"}] * 5
    inbox = [{"text": row["text"], "other": row["other"]} for row in toy_rows(1200, 55)]
    return minbert.distill(trained, folder / "student", layers=0, unlabelled=[inbox + rare], set=QUICK)


def inputs(task):
    return [(row["text"], row["other"]) if task == "price" else row["text"] for row in NEW]


def test_it_learns_every_kind_and_agrees_with_its_teacher(student):
    assert {task: scores["score"] > 0.9 for task, scores in student.summary["dev"]["tasks"].items()} == {
        "mood": True,
        "pets": True,
        "price": True,
    }
    for scores in student.summary["teacher"]["agreement"].values():
        assert scores["n"] >= 50 and scores[scores["metric"]] > 0.9
    assert not any(".layers." in key for key in weights(student.folder))


def test_it_learns_nothing_of_a_phrase_that_one_text_has(student, trained):
    tokenizer = read_tokenizer(student.folder, read_spec(student.folder))
    rare, common = tokenizer.pieces(["z q", "the dog"])
    stored = weights(student.folder)
    keys = set(stored["encoder.embeddings.keys"].tolist()) - {EMPTY}
    assert hashed(*common) in keys and hashed(*rare) not in keys
    untaught = minbert.distill(trained, layers=0, set=QUICK | {"train.steps": 1})._trained.weights
    assert torch.equal(*(table["encoder.embeddings.words.weight"][rare] for table in (stored, untaught)))


@pytest.mark.parametrize("int8", [False, True])
def test_its_export_answers_as_it_does_in_any_batch(student, tmp_path, int8):
    export = minbert.load(student.export(tmp_path / "export", int8=int8).folder)
    for task in ("mood", "pets"):
        found = export.predict(inputs(task), task)
        assert [a["prediction"] for a in found] == [
            a["prediction"] for a in student.predict(inputs(task), task)
        ]
    texts = [*inputs("mood")[:4], ""]
    alone = np.concatenate([export.embed([text]) for text in texts])
    np.testing.assert_allclose(export.embed(texts), alone, atol=1e-5)


def test_it_can_be_explained_and_updated_but_not_grown(student, tmp_path):
    (answer,) = student.predict(["the awful dog"], "mood", explain=True)
    assert answer["explanation"]
    better = minbert.update(
        student.folder, write_csv(tmp_path / "new.csv", NEW), tmp_path / "better", set=QUICK
    )
    assert better.evaluate(toy_rows(50, 3), "mood")["overall"] > 0.9
    more = {"tasks": {"again": TASKS["mood"] | {"train": toy_rows(60, 4)}}, "train": {"report": False}}
    with pytest.raises(minbert.MinbertError, match="Add the task to its teacher"):
        minbert.add_task(student.folder, more, tmp_path / "grown")


def test_a_model_with_no_layers_can_be_trained_without_a_teacher(tiny_encoder):
    config = {"encoder": str(tiny_encoder), "encoder_layers": 0, "train": {"report": False}}
    model = minbert.train(config | {"tasks": {"mood": TASKS["mood"] | {"train": toy_rows(100)}}})
    assert model.evaluate(NEW, "mood")["overall"] > 0.9


@pytest.mark.parametrize("has_test", [False, True])
def test_rows_that_the_teacher_learned_give_no_verdict(tiny_encoder, tmp_path, cli, has_test):
    train = str(write_csv(tmp_path / "rows.csv", toy_rows(150)))
    task = {"test": str(write_csv(tmp_path / "test.csv", NEW))} if has_test else None
    heads_model(tiny_encoder, train, tmp_path / "teacher", task=task)
    inbox, out = write_csv(tmp_path / "inbox.csv", toy_rows(1200, 55)), tmp_path / "student"
    changes = ["--set", "train.steps=20", "--set", "train.report=false"]
    ran = cli("distill", tmp_path / "teacher", "--out", out, "--layers", 0, "--unlabelled", inbox, *changes)
    assert "the student gives the teacher's answer on" in ran.err and "0 layers" in ran.out
    assert summary(out)["dev"]["tasks"]["mood"]["trained_on"]
    assert ("Verdict" in ran.out) == (out / "comparison.html").exists() == has_test
