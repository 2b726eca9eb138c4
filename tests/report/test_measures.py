import numpy as np
import pytest

from minbert.report import measures
from minbert.tasks.regression import Regression


def test_no_row_is_calibrated_on_itself():
    labels = [100.0] + [1.0] * 4
    answers = measures.cross_fitted(Regression(spread=1), np.zeros((5, 1), np.float32), labels)
    assert [answer["high"] for answer in answers] == [1, 100, 100, 100, 100]


def test_the_calibration_gap():
    confidences, right = np.repeat([0.9, 0.6], 20), np.r_[np.arange(20) < 10, np.arange(20) < 14]
    found = measures.reliability(confidences, right)
    assert (found.accuracy.tolist(), found.gap) == ([0.7, 0.5], pytest.approx((0.1 + 0.4) / 2))


def test_scores_by_class():
    truth, guesses = np.eye(4, dtype=bool)[[0, 0, 1, 2]], np.eye(4, dtype=bool)[[0, 1, 1, 1]]
    scores = measures.class_scores(list("abcd"), truth, guesses)
    assert [(s.f1, s.precision, s.recall, s.missed, s.wrongly_given) for s in scores] == [
        (2 / 3, 1, 0.5, 1, 0),
        (0.5, 1 / 3, 1, 0, 2),
        (0, None, 0, 1, 0),
        (None, None, None, 0, 0),  # the rows say nothing of it, which a reader must see
    ]
