"""Scores and thresholds on tables with copies, groups, hard rows and off-topic rows."""

import logging
import random

import numpy as np
import pandas
import pytest
from toy import NUMBERS, STRAYS, heads_model, toy_rows

import minbert
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_split
from minbert.evaluate.intervals import interval
from minbert.evaluate.remarks import remarks
from minbert.review.novelty import distances, distances_between
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.resampling import design_effect, resampled

ROWS = toy_rows(160, seed=5)


def scores_of(model, task="mood"):
    return model.summary["dev"]["tasks"][task]


def said(model, task="mood"):
    return " ".join(remark.text for remark in remarks(scores_of(model, task)))


def width(scores):
    return scores["interval"][1] - scores["interval"][0]


def test_rows_that_agree_are_worth_one():
    values, groups = np.repeat([0.0, 1, 1, 0, 1], 4), np.repeat(np.arange(5), 4)
    assert design_effect(values, groups) == pytest.approx(4) == design_effect(np.ones(20), groups)
    assert design_effect(values, np.arange(20)) == design_effect(values, np.arange(20) % 4) == 1
    assert design_effect(values, groups, np.full(20, 0.25)) == pytest.approx(1)
    apart, together = (
        resampled(lambda rows: values[rows].mean(), 20, 500, g)[1:].std() for g in (None, groups)
    )
    assert together == pytest.approx(2 * apart, rel=0.15)


def test_a_rare_class_that_was_never_found_may_yet_be():
    """Resampling alone would say that macro-F1 is at most the half that it is here."""
    kind = Multilabel(classes=["common", "rare"], thresholds=[0.5, 0.5], at_least_one=False)
    table = [
        {"text": row["text"], "label": "common" + ",rare" * (i < 10)} for i, row in enumerate(ROWS[:100])
    ]
    task = {"kind": "multilabel", "text": "text", "label": "label", "train": table}
    rows = read_split(read_draft({"tasks": {"t": task}}).validate().tasks["t"], "train")
    outputs = np.tile(np.float32([9, -9]), (100, 1))
    low, high = interval(kind, outputs, rows)
    assert low <= 0.5 and 0.55 < high < 0.7
    assert interval(kind, outputs, rows, out_of_fold=True) == pytest.approx((low, high + 0.018), abs=0.003)


def test_copies_neither_flatter_a_score_nor_narrow_its_interval_nor_support_a_target(tiny_encoder):
    """The labels are random, so all that a model can do is to remember."""
    chance = random.Random(0)
    texts = [{"text": row["text"] + " a the is", "mood": chance.choice("ab")} for row in ROWS[:60]]
    copies = [
        row | {"text": f"{row['text']} #{9000 + 7 * i + n}"} for i, row in enumerate(texts) for n in range(4)
    ]
    model = heads_model(tiny_encoder, copies, task={"target_precision": 0.7})
    scores, review = scores_of(model), model.summary["review"]["mood"]
    assert scores["interval"][0] < 0.5 < scores["interval"][1] and width(scores) > 0.2
    assert review["rows"] <= 60 and review["threshold"] is None
    repeats = scores["repeats"]
    assert repeats["on_new_texts"]["accuracy"] == scores["score"] < repeats["on_like_rows"]["accuracy"]
    assert "240 of the 240 labelled rows are copies" in said(model)


def test_a_text_that_is_sure_to_come_again_is_no_failure_and_no_novelty(tiny_encoder):
    rows = ROWS + [{"text": "cow cow", "mood": "silent"}] * 30
    model = heads_model(tiny_encoder, rows, task={"target_precision": 0.7})
    assert model.evaluate(details=True)["tasks"]["mood"]["classes"]["silent"]["recall"] == 1
    assert model.predict(["cow cow"])[0]["novelty"] < 0.1
    repeats = scores_of(model)["repeats"]
    assert repeats["rows"] >= 30 and repeats["on_new_texts"]["accuracy"] <= scores_of(model)["score"]


@pytest.mark.parametrize("folds", [1, 5])
def test_hard_rows_train_but_are_not_scored(tiny_encoder, folds):
    rows = [row | {"how": "hard" if i % 2 else "", "who": i // 2} for i, row in enumerate(toy_rows(500))]
    model = heads_model(tiny_encoder, rows, task={"chosen": "how", "group": "who"}, folds=folds)
    scores = scores_of(model)
    assert scores["n"] == 250 if folds > 1 else 20 <= scores["n"] <= 30
    assert scores["hard_rows"] == {"rows": 250, "scored": False} and "rests on the other rows" in said(model)


def test_with_too_few_fair_rows_the_score_says_that_it_is_low(tiny_encoder):
    rows = [row | {"how": "hard" * (i > 5)} for i, row in enumerate(ROWS)]
    assert "probably too low" in said(heads_model(tiny_encoder, rows, task={"chosen": "how"}))


def test_unlabelled_rows_tell_training_what_predict_will_meet(tiny_encoder, caplog):
    later = [row["text"] for row in toy_rows(60, seed=6)] + STRAYS * 2
    unlabelled = [{"text": text, "mood": None} for text in later]
    for rows, is_void in ((ROWS, True), (ROWS + unlabelled, False)):
        model = heads_model(tiny_encoder, rows, task={"target_precision": 0.5})
        caplog.clear()
        with caplog.at_level(logging.WARNING):
            model.predict(later)
        assert ("precision is void" in caplog.text) == is_void
    assert model.summary["review"]["mood"]["shift"]["off_topic"] == pytest.approx(0.5, abs=0.15)
    assert "of the unlabelled rows are unlike" in model._repr_html_()


def test_a_text_near_the_unlabelled_rows_alone_counts_as_farther():
    """Both texts are equally far from the labelled rows' centre."""
    axes = np.array([[1, -1, 0, 0], [0, 0, 1, -1], [1, 1, -1, -1]], np.float32)
    labelled, usual, odd = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    texts = np.stack([labelled + usual, labelled + odd])[:, None]
    assert np.ptp(distances(texts, labelled[None])) < 1e-6
    assert np.argmax(distances_between(texts, labelled[None], odd[None])) == 1


@pytest.mark.parametrize("settings", [{}, {"tune": "encoder", "steps": 2, "folds": 2}])
def test_unlabelled_rows_of_another_topic_get_centres(tiny_encoder, tmp_path, settings):
    chance = random.Random(0)
    strays = [" ".join(chance.choices([*NUMBERS, "cow"], k=chance.randint(3, 7))) for _ in range(350)]
    usual = [row["text"] for row in toy_rows(350, seed=6)]
    rows = ROWS + [{"text": text, "mood": None} for text in strays[:300] + usual[:300]]
    model = heads_model(tiny_encoder, rows, tmp_path / "model", task={"target_precision": 0.5}, **settings)
    review = model.summary["review"]["mood"]
    assert review["unlabelled_centres"] > 0 and review["shift"]["off_topic"] == pytest.approx(0.5, abs=0.15)
    answers = minbert.load(tmp_path / "model").predict(strays[300:] + usual[300:])
    of_strays, of_usual = np.reshape([answer["novelty"] for answer in answers], (2, -1)).mean(1)
    assert of_strays > 0.85 and of_usual == pytest.approx(0.5, abs=0.15)


def test_unlabelled_rows_like_the_labelled_ones_get_no_centres(tiny_encoder):
    rows = ROWS + [row | {"mood": None} for row in toy_rows(500, seed=6)]
    review = heads_model(tiny_encoder, rows, task={"target_precision": 0.5}).summary["review"]["mood"]
    assert review["unlabelled_centres"] == 0 and review["shift"] is None


def dated(rows):
    """Day first, and a row a day."""
    days = pandas.date_range("2024-01-01", periods=len(rows)).strftime("%d/%m/%Y")
    return [row | {"day": day} for row, day in zip(rows, days, strict=True)]


@pytest.mark.parametrize("folds", [1, 5])
@pytest.mark.parametrize("has_changed", [False, True])
def test_the_latest_rows_show_whether_the_labels_have_changed(tiny_encoder, folds, has_changed):
    later = [row | {"mood": "calm"} if has_changed else row for row in ROWS[128:]]
    model = heads_model(tiny_encoder, dated(ROWS[:128] + later)[::-1], task={"date": "day"}, folds=folds)
    latest = scores_of(model)["latest"]
    assert latest["is_worse"] == has_changed == ("The latest are clearly worse" in said(model))
    assert folds == 1 or (latest["n"], latest["from"]) == (32, "2024-05-08")


def test_rows_of_one_day_have_no_latest(tiny_encoder):
    model = heads_model(tiny_encoder, [row | {"day": "2024-03-01"} for row in ROWS], task={"date": "day"})
    assert "no score of their own" in said(model)


def test_remarks_on_a_set_of_labels_give_both_f1s(tiny_encoder):
    rows = dated(ROWS + [{"text": "cow cow", "pets": "cat"}] * 30)
    text = said(heads_model(tiny_encoder, rows, tasks=["pets"], task={"date": "day"}), "pets")
    assert text.count("micro-F1") == text.count("macro-F1") == 3


def test_a_set_of_labels_is_judged_a_label_at_a_time(tiny_encoder):
    model = heads_model(tiny_encoder, toy_rows(300), tasks=["pets"], task={"target_precision": 0.97})
    least, later = model.summary["review"]["pets"]["threshold"]["confidence"], toy_rows(300, seed=9)
    answers = model.predict([row["text"] for row in later], probabilities=True)
    for answer in (answer for answer in answers if answer["novelty"] <= 0.95):
        doubtful = [label for label in answer["prediction"] if answer["probabilities"][label] < least]
        assert answer["review_labels"] == doubtful and answer["review"] == bool(doubtful)
    passed = [
        (a["prediction"], row["pets"]) for a, row in zip(answers, later, strict=True) if not a["review"]
    ]
    assert 50 < len(passed) < 300 and np.mean([x in truth for given, truth in passed for x in given]) > 0.95
    frame = model.predict_table(pandas.DataFrame(later)[["text"]])
    assert frame["pets_review_labels"].tolist() == [answer["review_labels"] for answer in answers]
