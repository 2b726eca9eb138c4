import numpy as np
import pytest

from minbert import MinbertError
from minbert.tasks.calibration import fit_margin
from minbert.tasks.classification import Classification
from minbert.tasks.detail import Detail, cells
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.regression import Regression

ABC = Classification(classes=["a", "b", "c"])
SETS = Multilabel(classes=["a", "b", "c"], thresholds=[0.3, 0.5, 0.7], at_least_one=False)


def test_a_model_three_times_too_sure_gets_a_temperature_of_three():
    chance = np.random.default_rng(0)
    logits = chance.normal(size=(5000, 3)).astype(np.float32)
    one = ["abc"[i] for i in (logits + chance.gumbel(size=logits.shape)).argmax(1)]
    some = [tuple(np.array(list("abc"))[row]) for row in logits + chance.logistic(size=logits.shape) > 0]
    for kind, labels in ((ABC, one), (SETS, some)):
        fitted = kind.calibrated(3 * logits, labels)
        assert fitted.temperature == pytest.approx(3, rel=0.07)
        before, after = ([a["prediction"] for a in own.predictions(3 * logits)] for own in (kind, fitted))
        assert before == after


def test_a_sets_confidence_allows_for_classes_that_go_together():
    chance = np.random.default_rng(0)
    logits = chance.normal(scale=2, size=(4000, 1)).astype(np.float32)
    labels = [("a", "b", "c") if has else () for has in logits[:, 0] + chance.logistic(size=4000) > 0]
    kind, outputs = SETS.model_copy(update={"thresholds": [0.5] * 3}), logits.repeat(3, 1)
    answers = kind.calibrated(outputs[:2000], labels[:2000]).predictions(outputs[2000:])
    right = [tuple(a["prediction"]) == label for a, label in zip(answers, labels[2000:], strict=True)]
    assert np.mean([a["confidence"] for a in answers]) == pytest.approx(np.mean(right), abs=0.03)


def test_a_few_rows_that_are_all_right_do_not_make_a_model_certain():
    logits = np.eye(3, dtype=np.float32)
    assert ABC.calibrated(logits, ["a", "b", "c"]).predictions(logits)[0]["confidence"] < 0.8


def test_an_interval_holds_nine_tenths_of_new_rows():
    chance = np.random.default_rng(0)
    outputs = chance.normal(size=(6000, 1)).astype(np.float32)
    labels = (50 + 10 * outputs[:, 0] + chance.standard_t(3, 6000)).tolist()
    kind = Regression(spread=10, shift=50, scale=10).calibrated(outputs[:2000], labels[:2000])
    held = [
        a["low"] <= y <= a["high"]
        for a, y in zip(kind.predictions(outputs[2000:]), labels[2000:], strict=True)
    ]
    assert np.mean(held) == pytest.approx(0.9, abs=0.02)
    assert fit_margin(-np.arange(1.0, 20)) == 18  # the ceil(20 × 0.9)th of 19


def test_an_interval_stays_within_the_labels_range():
    kind = Regression(spread=1, bounds=(0, 5), margin=1)
    assert kind.predictions(np.array([[4.5]], np.float32)) == [{"prediction": 4.5, "low": 3.5, "high": 5}]


def test_top_classes_and_probabilities():
    detail, outputs = Detail(top_k=2, probabilities=True), np.log(np.array([[0.2, 0.5, 0.3]], np.float32))
    (answer,) = ABC.predictions(outputs, detail)
    assert answer["top"] == [{"label": "b", "probability": 0.5}, {"label": "c", "probability": 0.3}]
    assert dict(zip(ABC.columns(detail), cells(answer, detail, ABC.cells), strict=True)) == {
        **{"prediction": "b", "confidence": 0.5},
        **{"top1": "b", "top1_probability": 0.5, "top2": "c", "top2_probability": 0.3},
        **{"probability_a": 0.2, "probability_b": 0.5, "probability_c": 0.3},
    }
    many = Detail(top_k=9)
    assert len(ABC.columns(many)) == len(list(cells(ABC.predictions(outputs, many)[0], many, ABC.cells)))
    with pytest.raises(MinbertError, match="from 1 up"):
        Detail(top_k=0)


def test_a_sets_confidence_is_the_chance_that_all_of_it_is_right():
    chances = np.array([[0.4, 0.9, 0.6]])
    (answer,) = SETS.predictions(np.log(chances / (1 - chances)).astype(np.float32))
    assert answer == {"prediction": ["a", "b"], "confidence": pytest.approx(0.4 * 0.9 * 0.4)}


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        (ABC, list("abcaz")),
        (SETS, [("a",), ("b", "c"), (), ("z",), ("a",)]),
        (Regression(spread=1), [1, 2, 4, 3, 0]),
    ],
)
def test_the_quick_scorer_equals_the_metric(kind, labels):
    outputs, rows = np.random.default_rng(1).normal(size=(5, kind.width)).astype(np.float32), [0, 0, 1, 3, 4]
    expected = kind.metrics(outputs[rows], [labels[row] for row in rows])[kind.metric]
    assert kind.scorer(outputs, labels)(np.array(rows)) == pytest.approx(expected)
