"""The estimators on texts, inside the tools that people put them in."""

import logging

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from toy import MOODS, toy_rows

from minbert import MinbertError
from minbert.sklearn import Classifier, Regressor

ROWS, NEW = pd.DataFrame(toy_rows(150)), pd.DataFrame(toy_rows(60, seed=9))
EXACT = {"train.precision": "fp32", "train.device": "cpu"}


@pytest.fixture
def classifier(tiny_encoder):
    return Classifier(tiny_encoder, set=EXACT)


@pytest.fixture
def regressor(tiny_encoder):
    return Regressor(tiny_encoder, set=EXACT)


def test_cross_validation_learns_and_leaves_no_trace(classifier, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for unread in ("minbert.workflows.train.tfidf_summary", "minbert.api.model.write_model"):
        monkeypatch.setattr(unread, lambda *arguments, **options: pytest.fail("nobody reads this"))
    scores = cross_val_score(classifier, ROWS.text, ROWS.mood, cv=3, error_score="raise")
    assert scores.mean() > 0.6
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
    assert logging.getLogger("minbert").level == logging.INFO


def test_verbose_shows_the_training(classifier, capfd):
    classifier.set_params(verbose=True).fit(ROWS.text, ROWS.mood).predict(["good " * 500])
    said = capfd.readouterr().err
    assert "Fitting the heads" in said and "was cut" in said


def test_a_fit_fine_tunes_once(classifier, monkeypatch):
    from minbert.finetune.loop import Loop

    loops, run = [], Loop.run
    monkeypatch.setattr(Loop, "run", lambda loop: loops.append(loop) or run(loop))
    monkeypatch.setattr("minbert.plan.defaults.MOST_STEPS", 2)
    classifier.set_params(tune="encoder").fit(ROWS.text, ROWS.mood)
    assert len(loops) == 1 and classifier.model_.summary["steps"] == 2


def test_a_grid_search_goes_through_a_pipeline(classifier):
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["text"])), classifier)
    smaller = EXACT | {"train.max_length": 8, "encoder_layers": 1}
    grid = {"classifier__set": [smaller, EXACT]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=2, error_score="raise")
    search.fit(ROWS, ROWS.mood)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert (search.predict(NEW) == NEW.mood).mean() > 0.6 and list(search.classes_) == sorted(MOODS)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_probabilities_can_be_calibrated_again(classifier, method):
    calibrated = CalibratedClassifierCV(classifier, method=method, cv=2).fit(list(ROWS.text), ROWS.mood)
    assert calibrated.predict_proba(list(NEW.text)).sum(1) == pytest.approx(1)
    assert calibrated.score(list(NEW.text), NEW.mood) > 0.5


def test_probabilities_are_those_of_the_model(classifier):
    classifier.fit(ROWS.text, ROWS.mood)
    answers = classifier.model_.predict(NEW.text, probabilities=True)
    theirs = [[own["probabilities"][name] for name in classifier.classes_] for own in answers]
    assert classifier.predict_proba(NEW.text) == pytest.approx(np.array(theirs), abs=1e-6)


def test_class_weights_reach_the_task(classifier):
    is_glad = (ROWS.mood == "glad") & (ROWS.dear == 1)
    plain = classifier.fit(ROWS.text, is_glad).predict(NEW.text).sum()
    classifier.set_params(set=EXACT | {"tasks.label.class_weights": "balanced"})
    assert classifier.fit(ROWS.text, is_glad).predict(NEW.text).sum() > plain


def test_joblib_keeps_a_fit_and_clone_drops_it(classifier, regressor, tmp_path):
    for estimator, labels in ((classifier, ROWS.mood), (regressor, ROWS.price)):
        joblib.dump(estimator.fit(ROWS.text, labels), tmp_path / "fitted")
        assert (joblib.load(tmp_path / "fitted").predict(NEW.text) == estimator.predict(NEW.text)).all()
        assert clone(estimator).get_params() == estimator.get_params()
        with pytest.raises(NotFittedError):
            clone(estimator).predict(NEW.text)


def test_threads_give_the_scores_of_one(classifier):
    alone = cross_val_score(classifier, ROWS.text, ROWS.mood, cv=2)
    with joblib.parallel_config("threading"):
        assert (cross_val_score(classifier, ROWS.text, ROWS.mood, cv=2, n_jobs=2) == alone).all()


LABELS = {
    "whole numbers": np.array([10, -1, 2], np.int8),
    "floats": np.array([1.0, 0.5, 2.0]),
    "flags": np.array([True, False, False]),
    "digits": np.array(["10", "007", "7"]),
    "words that minbert reads as one": np.array(["Yes", "yes", " yes"]),
    "words that mean nothing in a file": np.array(["", "NA", '{"a": 1}']),
    "dates": np.array(["2024-03-01", "2024-01-01", "2024-02-01"], "datetime64[D]"),
}


@pytest.mark.parametrize("name", LABELS)
def test_classes_are_the_callers_own(classifier, name):
    def relabelled(frame):
        return LABELS[name][[list(MOODS).index(mood) for mood in frame.mood]]

    predicted = classifier.fit(ROWS.text, relabelled(ROWS)).predict(NEW.text)
    assert classifier.classes_.tolist() == np.unique(LABELS[name]).tolist()
    assert predicted.dtype == classifier.classes_.dtype == LABELS[name].dtype
    assert (predicted == relabelled(NEW)).mean() > 0.6


def test_every_container_gives_the_same_fit(classifier):
    wanted = classifier.fit(list(ROWS.text), list(ROWS.mood)).predict_proba(list(NEW.text))
    polar = pl.DataFrame(toy_rows(150))
    for texts, labels in (
        (ROWS.text.to_numpy(str), ROWS.mood.astype("category")),
        (ROWS[["text"]].set_axis(ROWS.index[::-1]), ROWS.mood.astype("string")),
        (polar["text"], polar["mood"]),
        (polar[["text"]], polar["mood"]),
    ):
        assert classifier.fit(texts, labels).predict_proba(NEW.text) == pytest.approx(wanted)


def test_a_regressor_learns_pairs_in_the_callers_units(regressor):
    pair = ["text", "other"]
    regressor.fit(ROWS[pair], ROWS.price)
    assert regressor.score(NEW[pair], NEW.price) > 0.3
    assert (regressor.n_features_in_, list(regressor.feature_names_in_)) == (2, pair)
    assert (
        regressor.predict(list(zip(NEW.text, NEW.other, strict=True))) == regressor.predict(NEW[pair])
    ).all()
    for words, texts in {"expecting 2 features": NEW.text, "but fit had": NEW[pair[::-1]]}.items():
        with pytest.raises(ValueError, match=words):
            regressor.predict(texts)


WRONG = {
    "not one of shape": (ROWS, ROWS.mood),
    "not 'good dog'": ("good dog", ["glad", "cross"]),
    "sparse matrix": (csr_array(np.eye(150)), ROWS.mood),
    "has no text": (ROWS[["price"]], ROWS.mood),
    "Give one label a row": (ROWS.text[:100], ROWS.mood),
    "missing.*position 3": (ROWS.text, ROWS.mood.mask(ROWS.index == 3)),
    "missing.*position 1": (ROWS.text[:3], ["glad", np.nan, "cross"]),
    'mixes "int"': (ROWS.text[:4], ["glad", 1, "glad", 1]),
    "one class": (ROWS.text, ["glad"] * 150),
    "use Regressor": (ROWS.text, np.linspace(0, 1, 150)),
    "1d array": (ROWS.text, ROWS[["mood", "dear"]]),
}


@pytest.mark.parametrize("words", WRONG)
def test_wrong_data_is_both_kinds_of_error(classifier, words):
    with pytest.raises(MinbertError, match=words) as raised:
        classifier.fit(*WRONG[words])
    assert isinstance(raised.value, ValueError)


@pytest.mark.parametrize(
    "words, parameters",
    {
        "tune": {"tune": "all"},
        "time must be": {"time": 60},
        "set must be": {"set": "train.seed=1"},
        "seed": {"random_state": "one"},
        "encoder": {"encoder": 3},
    }.items(),
)
def test_a_wrong_parameter_is_named_by_fit(classifier, words, parameters):
    with pytest.raises(MinbertError, match=words):
        classifier.set_params(**parameters).fit(ROWS.text, ROWS.mood)
