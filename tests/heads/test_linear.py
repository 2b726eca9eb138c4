import numpy as np
import pytest

from minbert.heads.linear import FITS, Problem
from minbert.tasks.classes import in_words


def clusters(sizes, seed, noise=0.25):
    centres = np.random.default_rng(0).normal(size=(len(sizes), 24))
    labels = np.repeat(np.arange(len(sizes)), sizes)
    points = centres[labels] + 4 * noise * np.random.default_rng(seed).normal(size=(len(labels), 24))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32), labels


def fit(kind, features, targets, class_weights=None):
    return FITS[kind](
        Problem(features, targets.astype(np.float32), np.ones(len(features), bool), class_weights, False)
    )


def test_a_class_of_one_row_is_learned_and_a_class_of_none_is_never_given():
    features, labels = clusters([30, 30, 1, 0], seed=1, noise=0.15)
    head = fit("softmax", features, np.eye(4)[labels])
    new, truth = clusters([50, 50, 50, 0], seed=2, noise=0.15)
    guesses = head.outputs(new).argmax(1)
    assert (guesses == truth).mean() > 0.9 and 3 not in guesses


def test_texts_that_are_all_the_same_give_a_finite_head():
    features = np.ones((6, 24), np.float32) / 24**0.5
    for kind, targets in {
        "softmax": np.eye(2)[[0, 1] * 3],
        "sigmoid": np.eye(2)[[0, 1] * 3],
        "squared": np.arange(6),
    }.items():
        assert np.isfinite(fit(kind, features, targets).outputs(features)).all()


@pytest.mark.parametrize("kind", ["softmax", "sigmoid"])
def test_a_class_weight_makes_its_class_likelier(kind):
    features, labels = clusters([100, 100], seed=1, noise=1)
    plain, weighted = (fit(kind, features, np.eye(2)[labels], np.float32([1, weight])) for weight in (1, 5))
    assert (weighted.outputs(features).argmax(1) == 1).sum() > (
        plain.outputs(features).argmax(1) == 1
    ).sum() + 10


def test_a_linear_quantity_is_recovered():
    features, _ = clusters([200], seed=1)
    new, _ = clusters([50], seed=2)
    direction = np.linspace(-1, 1, 24)
    np.testing.assert_allclose(
        fit("squared", features, features @ direction).outputs(new)[:, 0], new @ direction, atol=0.02
    )


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("card_arrival", "card arrival"),
        ("cardArrival", "card arrival"),
        ("退款", "退款"),
        (3, ""),
        ("2.10", ""),
        ("A", ""),
        ("c17", ""),
        (True, ""),
    ],
)
def test_only_a_name_in_words_is_an_example(name, words):
    assert in_words(name) == words
