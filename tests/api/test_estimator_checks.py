"""scikit-learn's own checks. They feed matrices of numbers, so each row is spelled as a text on its way in.

Those that cannot apply to text must fail, and no others.
"""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator
from tiny import WORDS, write_encoder

from minbert import sklearn as estimators
from minbert.sklearn import Classifier, Regressor

NOT_FOR_TEXT = {
    "check_n_features_in": "It counts columns of numbers.",
    "check_n_features_in_after_fitting": "It expects four features, and a row has at most two texts.",
    "check_dtype_object": "It fits on ten columns of objects.",
    "check_estimators_empty_data_messages": "It wants the wording for a matrix with no features.",
    "check_fit2d_predict1d": "It wants one-dimensional input refused, which is how texts come.",
}


def checks():
    for kind in (Classifier, Regressor):
        for _, check in estimator_checks_generator(kind()):
            name = check.func.__name__
            fails = pytest.mark.xfail(name in NOT_FOR_TEXT, reason=NOT_FOR_TEXT.get(name, ""), strict=True)
            yield pytest.param(kind, check, id=f"{kind.__name__}-{name}", marks=fails)


def spelled(X):
    """A word for each number, which says its column and its rough size. Anything else stays as it is."""
    try:
        numbers = np.nan_to_num(np.asarray(X).astype(float, casting="same_kind"))
    except (TypeError, ValueError):
        return X
    if numbers.ndim != 2 or not numbers.size or numbers.shape[1] > len(WORDS):
        return X
    steps = len(WORDS) // numbers.shape[1]
    sizes = np.floor(numbers * steps / 6).astype(int) % steps  # six standard deviations, and round again
    return [" ".join(WORDS[column * steps + size] for column, size in enumerate(row)) for row in sizes]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return str(write_encoder(tmp_path_factory.mktemp("encoder"), layers=1, hidden=64))


@pytest.mark.parametrize("kind, check", list(checks()))
def test_a_check_of_scikit_learn(kind, check, encoder, monkeypatch):
    texts, tags = estimators._texts, kind().__sklearn_tags__()
    tags.input_tags.one_d_array = False  # or the checks would keep only the first column
    monkeypatch.setattr(kind, "__sklearn_tags__", lambda self: tags)
    monkeypatch.setattr(estimators, "_texts", lambda X: texts(spelled(X)))
    check(kind(encoder, set={"train.precision": "fp32", "train.device": "cpu", "train.folds": 2}))
