"""Neither dropout shortcut draws a number for each value, so each is tested for its rate and independence."""

import pytest
import torch

from minbert.encoders.dropout import STRETCH, dropout
from minbert.encoders.kernels import library
from minbert.encoders.norm import LayerNorm

ROWS, WIDTH = 600, 768
NOISE = 4.5 / (ROWS * WIDTH) ** 0.5  # of a correlation between independent masks


def sliced(rate):
    return dropout(torch.ones(ROWS, WIDTH), rate) != 0


def hashed(rate):
    zeros = torch.zeros(ROWS, WIDTH, dtype=torch.bfloat16)
    return LayerNorm(WIDTH).of_sum(zeros, zeros + 1, rate) > 0


@pytest.fixture(params=[sliced, hashed])
def kept(request):
    if request.param is hashed and library.load() is None:
        pytest.skip("needs AVX512-BF16 and a C compiler")
    torch.manual_seed(0)
    return request.param


def correlation(a, b):
    return abs(torch.corrcoef(torch.stack([a.flatten(), b.flatten()]).double())[0, 1])


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_the_rate_holds_in_all_and_in_every_row_and_column(kept, rate):
    dropped = (~kept(rate)).double()
    assert dropped.mean().item() == pytest.approx(rate, abs=NOISE / 2)
    for axis, count in enumerate((ROWS, WIDTH)):
        assert dropped.mean(axis).var().item() == pytest.approx(rate * (1 - rate) / count, rel=0.25)


def test_values_are_independent_of_their_neighbours(kept):
    mask = kept(0.1).flatten()
    assert max(correlation(mask, mask.roll(lag)) for lag in (1, 2, 3, 16, 64, WIDTH, 65536)) < NOISE


def test_calls_are_independent_and_repeat_with_the_seed(kept):
    first, *later = (kept(0.1) for _ in range(8))
    assert max(correlation(first, mask) for mask in later) < NOISE
    torch.manual_seed(0)
    assert torch.equal(kept(0.1), first)


def test_a_tensor_longer_than_a_stretch_keeps_its_mean_and_does_not_repeat():
    torch.manual_seed(0)
    values = dropout(torch.ones(2 * STRETCH + 5), 0.2)
    assert values.mean() == pytest.approx(1, abs=2e-3)
    assert correlation(values[:STRETCH], values[STRETCH : 2 * STRETCH]) < NOISE
