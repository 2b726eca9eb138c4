"""Tables with off-topic rows, simulated so that the true precision is known."""

import numpy as np
import pytest
from scipy.special import expit

from minbert.review.drift import Drift
from minbert.review.novelty import ranked
from minbert.review.precision import Evidence, lowest_safe_confidence
from minbert.review.shift import Signals, cut_offs_under_shift
from minbert.review.threshold import reason
from minbert.store.review import NOVEL, Review, Threshold

TARGET = 0.9


def table(chance, count, off_topic=0.0, offset=2.0):
    """Distances, confidences, and whether each answer is right. An off-topic row is wrong, yet quite sure."""
    is_off = chance.random(count) < off_topic
    distances = 0.8 + 0.1 * (chance.normal(size=count) + np.resize(offset, count) * is_off)
    confidences = expit(chance.normal(3 - is_off, 1.5))
    return distances, confidences, (chance.random(count) < confidences) & ~is_off


def fitted(seed, **unlabelled):
    chance = np.random.default_rng(seed)
    distances, confidences, right = table(chance, 600)
    quantiles = tuple(np.quantile(distances, np.arange(1, 200) / 200))
    review = Review(target_precision=TARGET, rows=600, distances=quantiles, centres=b"..")
    evidence = Evidence(confidences, 1.0 - right, np.ones(600))
    found = cut_offs_under_shift(
        review,
        evidence,
        Signals(distances, confidences, 600),
        Signals(*table(chance, 1500, **unlabelled)[:2], 1500),
    )
    least = found.confidence if found else lowest_safe_confidence(evidence, TARGET)
    threshold = least and Threshold(
        confidence=least, answered=0.5, precision=right[confidences >= least].mean()
    )
    shift = {"most_novelty": found.novelty, "shift": found.shift} if found else {}
    return review.model_copy(update={"threshold": threshold} | shift)


def answers(review, count=2000, **later):
    distances, confidences, right = table(np.random.default_rng(99), count, **later)
    novelty = ranked(review, distances).tolist()
    reasons = [reason(review, *signals) for signals in zip(confidences, novelty, strict=True)]
    return [
        {"novelty": novel, "review": bool(why), "review_reason": why, "right": is_right}
        for novel, why, is_right in zip(novelty, reasons, right, strict=True)
    ]


def precision(found):
    return np.mean([answer["right"] for answer in found if not answer["review"]])


@pytest.mark.parametrize(
    ("offset", "least_answered"), [(2.0, 0.1), (3.5, 0.2), (np.array([1.25, *[3.5] * 5]), 0.15)]
)
def test_the_target_is_kept_where_half_of_the_table_is_off_topic(offset, least_answered):
    """In the last case a few off-topic rows lie near, and hide among the ordinary ones."""
    kept, answered = [], []
    for seed in range(10):
        review = fitted(seed, off_topic=0.5, offset=offset)
        found = answers(review, 4000, off_topic=0.5, offset=offset)
        assert 0.45 < review.shift.off_topic < 0.65
        answered.append(np.mean([not answer["review"] for answer in found]))
        kept.append(precision(found) >= TARGET)
    assert sum(kept) >= 9 and np.mean(answered) > least_answered


def test_without_unlabelled_rows_like_it_the_same_table_breaks_the_target():
    assert precision(answers(fitted(0), off_topic=0.5)) < TARGET - 0.1


def test_unlabelled_rows_like_the_labelled_ones_change_nothing():
    reviews = [fitted(seed) for seed in range(30)]
    assert sum(review.shift is not None for review in reviews) <= 1 and reviews[0].most_novelty == NOVEL


def test_a_table_that_cannot_be_told_apart_supports_no_target():
    review = fitted(0, off_topic=1.0, offset=1.25)
    assert review.threshold is None and review.shift.off_topic > 0.8


@pytest.mark.parametrize(
    ("in_training", "later", "is_void"),
    [(0, 0, False), (0, 0.25, True), (0.5, 0.5, False), (0.5, 0.85, True)],
)
def test_the_promise_is_void_only_past_what_training_allowed_for(in_training, later, is_void):
    review = fitted(1, off_topic=in_training)
    drift, found = Drift("task", review), answers(review, off_topic=later)
    drift.add(found)
    assert drift.is_alarming == is_void and (is_void or precision(found) >= TARGET)


def test_a_long_table_is_judged_as_a_whole_in_bounded_memory(monkeypatch):
    monkeypatch.setattr("minbert.review.drift.SAMPLE", 100)
    drift = Drift("task", Review(target_precision=TARGET))
    for novelty, count in ((1.0, 3000), (0.5, 1000)):
        drift.add([{"novelty": novelty, "review": False, "review_reason": ""}] * count)
    assert len(drift._kept) < 200 and drift.share == pytest.approx(0.75, abs=0.02)
