"""Coverage, on simulated models whose true difference is known."""

import numpy as np
import pytest

from minbert.compare import differences as module
from minbert.compare.differences import Paired, differences
from minbert.tasks.classification import Classification
from minbert.tasks.regression import Regression

TRIALS, ROWS = 150, 300
CLASSES, NUMBERS = Classification(classes=[0, 1]), Regression(spread=1.0)


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(module, "RESAMPLES", 200)


def classifier(chance, hardness, accuracy):
    """Right on `accuracy` of rows, and mostly on the same ones as any other."""
    right = np.where(chance.random(ROWS) < 0.7, hardness, chance.random(ROWS)) < accuracy
    return lambda rows: float(right[rows].mean())


def coverage(make, truth):
    found = [differences({"task": make(np.random.default_rng(trial))})[0] for trial in range(TRIALS)]
    return np.mean([gap.low <= truth <= gap.high for gap in found])


def test_a_difference_of_accuracies_is_covered():
    def make(chance):
        hardness = chance.random(ROWS)
        return Paired(
            CLASSES, ROWS, [classifier(chance, hardness, 0.8)], [classifier(chance, hardness, 0.85)]
        )

    assert 0.9 <= coverage(make, 0.05) <= 0.99
    assert coverage(make, 0.0) < 0.5  # an unpaired interval would be too wide to tell


def test_a_difference_of_correlations_is_covered(monkeypatch):
    monkeypatch.setattr(module, "RESAMPLES", 100)

    def make(chance):
        truth, first, second = chance.normal(size=(3, ROWS))
        sides = ([NUMBERS.scorer((truth + noise)[:, None], truth.tolist())] for noise in (first, second / 2))
        return Paired(NUMBERS, ROWS, *sides)

    assert 0.89 <= coverage(make, 1.25**-0.5 - 2**-0.5) <= 0.99


def test_the_luck_of_training_is_covered_with_seeds_and_not_without():
    def maker(seeds):
        def make(chance):
            hardness = chance.random(ROWS)
            sides = (
                [classifier(chance, hardness, chance.normal(0.7, 0.06)) for _ in range(seeds)] for _ in "ab"
            )
            return Paired(CLASSES, ROWS, *sides)

        return make

    assert coverage(maker(3), 0.0) >= 0.92
    assert coverage(maker(1), 0.0) < 0.7


def test_a_correlation_counts_half_towards_the_overall_difference():
    def constant(kind, baseline, candidate):
        return Paired(kind, 5, [lambda rows: baseline], [lambda rows: candidate])

    overall = differences({"a": constant(CLASSES, 0.5, 0.6), "b": constant(NUMBERS, 0.2, 0.6)})[-1]
    assert (overall.task, overall.n, overall.sign) == (None, 10, 1)
    assert (overall.baseline, overall.difference) == pytest.approx((0.55, 0.15))
