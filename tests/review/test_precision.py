import numpy as np
import pytest

from minbert.review import precision
from minbert.review.precision import RISK, Evidence, fewest_rows


def lowest_safe_confidence(confidences, right, target, **more):
    return precision.lowest_safe_confidence(
        Evidence(confidences, 1.0 - right, np.ones(len(right))), target, **more
    )


def calibrated_rows(count, seed):
    """Confidences are even from 0.7 to 1, so the true precision from a threshold t is (1 + t) / 2."""
    chance = np.random.default_rng(seed)
    confidences = chance.uniform(0.7, 1, count)
    return confidences, chance.random(count) < confidences


@pytest.mark.parametrize("count", [150, 500, 3000])
def test_a_threshold_seldom_misses_its_target(count):
    found = [lowest_safe_confidence(*calibrated_rows(count, seed), 0.95) for seed in range(300)]
    thresholds = np.array([least for least in found if least is not None])
    assert len(thresholds) > 10
    assert ((1 + thresholds) / 2 < 0.95).sum() <= RISK * len(found)


def test_the_margin_shrinks_as_rows_grow():
    few, many = (
        np.mean([lowest_safe_confidence(*calibrated_rows(count, seed), 0.9) or 1 for seed in range(30)])
        for count in (200, 20_000)
    )
    assert few > many + 0.03 and many == pytest.approx(0.8, abs=0.015)


def test_too_few_rows_show_nothing_even_if_all_are_right():
    assert fewest_rows(0.95) == 45
    for count, expected in ((0, None), (44, None), (45, 0.99)):
        assert lowest_safe_confidence(np.linspace(0.99, 1, count), np.ones(count, bool), 0.95) == expected


def test_confidence_that_says_nothing_supports_no_target():
    assert lowest_safe_confidence(np.linspace(0.99, 1, 1000), np.arange(1000) % 5 > 0, 0.95) is None


def test_one_confident_mistake_does_not_end_the_search():
    assert lowest_safe_confidence(np.linspace(1, 0.98, 500), np.arange(500) > 0, 0.95) == 0.98


def test_rows_of_equal_confidence_pass_or_fail_together():
    confidences = np.repeat([0.999, 0.9], 200)
    assert lowest_safe_confidence(confidences, np.arange(400) < 300, 0.95) == 0.999


def test_a_precision_just_under_the_target_is_seldom_passed():
    """The worst case for a search: no threshold is safe, and every one comes close."""
    rights = np.random.default_rng(0).random((1500, 500)) < 0.9495
    found = [lowest_safe_confidence(np.linspace(1, 0.8, 500), right, 0.95) for right in rights]
    assert sum(least is not None for least in found) <= RISK * len(found)


def test_mistakes_among_the_less_confident_leave_the_surest_rows_a_threshold():
    right = (np.arange(500) < 150) | (np.arange(500) % 5 > 0)
    assert lowest_safe_confidence(np.linspace(1, 0.85, 500), right, 0.95) > 0.94
