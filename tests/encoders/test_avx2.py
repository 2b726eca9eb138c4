"""The kernels for CPUs with AVX2 alone. Any newer x86 CPU can run them too."""

import numpy as np
import pytest
import torch

from minbert.encoders.attention import padded_attention
from minbert.encoders.int8 import Int8Product
from minbert.encoders.kernels import avx2, library
from minbert.encoders.layout import Layout


@pytest.fixture(autouse=True, params=[1, 3], ids=["1-thread", "3-threads"])
def _kernels(request, monkeypatch):
    monkeypatch.setattr(library, "AVX2", library.AVX2._replace(beaten_with=()))
    if library.load(library.AVX2) is None:
        pytest.skip("needs AVX2, Linux and a C compiler")
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("zero", [16, 128, 239])
def test_no_lane_overflows_on_the_worst_inputs(zero):
    """Those are a weight's own rows, which meet the Cauchy-Schwarz bound."""
    signs = torch.randn(8, 96).sign()
    weight = torch.cat([torch.ones(4, 96), -torch.ones(4, 96), signs, torch.randn(16, 96), torch.eye(16, 96)])
    product = Int8Product(weight, None, torch.ones(2, 96))
    product.zero = zero
    x = torch.cat([weight / product.evening**2, -weight / product.evening**2])
    exact, found = x @ weight.T, product(x)
    assert product._for_avx2 is not None
    assert ((found - exact).abs().amax(1) / exact.abs().amax(1)).max() < 0.08


@pytest.mark.parametrize("gelu", [False, True])
def test_a_product_is_as_exact_as_onednns_and_the_same_in_any_batch(gelu):
    weight, bias, x = torch.randn(48, 160) / 8, torch.randn(48), torch.randn(203, 160)
    product, finish = Int8Product(weight, bias, x), torch.nn.functional.gelu if gelu else torch.clone
    exact, found = finish(x @ weight.T + bias), product(x, gelu)
    assert (found - exact).norm() < 1.2 * (finish(product.by_onednn(x)) - exact).norm()
    assert torch.equal(torch.cat([product(part, gelu) for part in x.split([1, 5, 97, 100])]), found)


@pytest.mark.parametrize("width", [32, 64])
def test_attention_is_the_plain_one_and_the_same_in_any_batch(width):
    lengths, cpu = [1, 130, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33], torch.device("cpu")
    qkv, layout = 2 * torch.randn(sum(lengths), 3, 3, width), Layout(np.array(lengths), cpu)
    found = avx2.attention(qkv, layout)
    torch.testing.assert_close(found, padded_attention(qkv, layout, 0.0), atol=3e-5, rtol=1e-5)
    alone = [avx2.attention(part, Layout(np.array([len(part)]), cpu)) for part in qkv.split(lengths)]
    assert torch.equal(torch.cat(alone), found)
