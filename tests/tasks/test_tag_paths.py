"""The sums over paths of tags, against every path written out."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch

from minbert.model.losses import path_loss
from minbert.tasks.tag_paths import Rules, paths_of

TAGS = 5


def is_allowed(path, is_joined, is_filled):
    for (before, tag), joined, filled in zip(pairwise((0, *path)), is_joined, is_filled, strict=True):
        goes_on = tag > 0 and tag % 2 == 0
        if goes_on and before not in (tag - 1, tag):
            return False
        if (tag % 2 and (joined or not filled)) or (tag == 0 and joined and before):
            return False
    return True


def log_total(logits, rules):
    total, first = 0, 0
    for length in rules.lengths[rules.lengths > 0]:
        own = slice(first, first + length)
        every = product(range(TAGS), repeat=length)
        paths = [path for path in every if is_allowed(path, rules.is_joined[own], rules.is_filled[own])]
        total += logits[own].gather(1, torch.tensor(paths).T).sum(0).logsumexp(0)
        first += length
    return total


@pytest.mark.parametrize("seed", range(8))
def test_chances_and_total_are_those_of_every_path_written_out(seed):
    chance = np.random.default_rng(seed)
    rules = Rules(chance.permutation([0, 1, 3, 4, 4]), chance.random(12) < 0.3, chance.random(12) < 0.8)
    logits = torch.tensor(3 * chance.normal(size=(12, TAGS)), dtype=torch.float32, requires_grad=True)
    wanted = log_total(logits, rules)
    wanted.backward()
    paths = paths_of(logits.detach().numpy(), rules)
    assert paths.log_total == pytest.approx(wanted.item(), abs=1e-4)
    np.testing.assert_allclose(paths.chances, logits.grad, atol=1e-5)


def test_a_labelled_span_that_splits_a_word_still_has_a_chance():
    tags = np.array([0, 1, 0, 3])
    in_one_word = Rules(np.array([4]), np.array([False, True, True, True]), np.ones(4, bool))
    logits = torch.randn(4, TAGS, generator=torch.Generator().manual_seed(0), requires_grad=True)
    loss = path_loss(logits, tags, in_one_word)
    wanted = (
        log_total(logits, in_one_word._replace(is_joined=np.zeros(4, bool))) - logits[range(4), tags].sum()
    )
    torch.testing.assert_close(loss, wanted)
    torch.testing.assert_close(*(torch.autograd.grad(own, logits) for own in (loss, wanted)))


def test_a_long_text_whose_logits_all_break_the_rules_keeps_finite_chances():
    logits = np.tile(np.float32([[0, 0, 900, 0, 0], [0, 0, 0, 0, 900]]), (1000, 1))
    paths = paths_of(logits, Rules(np.array([2000]), np.arange(2000) % 50 > 0, np.ones(2000, bool)))
    np.testing.assert_allclose(paths.chances.sum(1), 1)


def test_texts_without_tokens_have_one_path():
    nothing = np.zeros(0, bool)
    assert paths_of(np.zeros((0, TAGS), np.float32), Rules(np.array([0, 0]), nothing, nothing)).log_total == 0
