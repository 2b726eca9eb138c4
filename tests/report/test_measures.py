import numpy as np
import pytest

from minbert.report import measures
from minbert.tasks.regression import Regression
from minbert.tasks.resampling import resampled


def test_the_interval_of_an_accuracy_is_the_binomial_one():
    right = np.arange(1000) < 800
    half = 1.96 * (0.8 * 0.2 / 1000) ** 0.5
    found = np.quantile(resampled(lambda rows: right[rows].mean(), 1000, measures.RESAMPLES), [0.025, 0.975])
    assert found == pytest.approx((0.8 - half, 0.8 + half), abs=0.004)
    assert measures.accuracy_interval(1.0, 32) == pytest.approx((32 / (32 + 1.96**2), 1), abs=1e-4)


def test_no_row_is_calibrated_on_itself():
    labels = [100.0] + [1.0] * 4
    answers = measures.cross_fitted(Regression(spread=1), np.zeros((5, 1), np.float32), labels)
    assert [answer["high"] for answer in answers] == [1, 100, 100, 100, 100]


def test_the_calibration_gap():
    confidences, right = np.repeat([0.9, 0.6], 20), np.r_[np.arange(20) < 10, np.arange(20) < 14]
    found = measures.reliability(confidences, right)
    assert (found.accuracy.tolist(), found.gap) == ([0.7, 0.5], pytest.approx((0.1 + 0.4) / 2))


def test_rows_of_equal_confidence_are_kept_together():
    shares, accuracies = measures.kept_rows(np.array([0.5, 0.9, 0.9, 0.7]), np.array([0, 1, 0, 1], bool))
    assert (shares.tolist(), accuracies.tolist()) == ([0.5, 0.75, 1], [0.5, 2 / 3, 0.5])


def test_scores_by_class():
    truth, guesses = np.eye(4, dtype=bool)[[0, 0, 1, 2]], np.eye(4, dtype=bool)[[0, 1, 1, 1]]
    assert measures.class_scores(list("abcd"), truth, guesses) == [
        (None, "d", None, None, 0),  # the rows say nothing of it, which a reader must see
        (0, "c", None, 0, 1),
        (0.5, "b", 1 / 3, 1, 1),
        (2 / 3, "a", 1, 0.5, 2),
    ]
