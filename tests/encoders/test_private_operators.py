"""The two private operators of torch that we call may refuse, change or be gone."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from minbert.encoders import attention, linear
from minbert.encoders.layout import Layout

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def _nothing_is_remembered():
    caches = attention.flash_works, linear._onednn_is_faster
    for remembered in caches:
        remembered.cache_clear()
    yield
    for remembered in caches:
        remembered.cache_clear()


def refusing(message):
    def operator(*arguments):
        raise RuntimeError(message)

    return operator


def offer(monkeypatch, space, name, operator):
    monkeypatch.setattr(torch.ops, space, SimpleNamespace(**({name: operator} if operator else {})))


def attend(width):
    """What CUDA in bf16 would choose, run on the CPU, and what plain attention gives."""
    layout = Layout(np.array([2, 7, 11]), CPU)
    qkv = torch.randn(20, 3, 2, width, generator=torch.Generator().manual_seed(0)).bfloat16()
    chosen = attention.fastest_attention(torch.device("cuda"), torch.bfloat16)
    with torch.inference_mode():
        return chosen(qkv, layout, 0.0), attention.padded_attention(qkv, layout, 0.0)


@pytest.mark.parametrize(
    "operator",
    [
        refusing("USE_FLASH_ATTENTION was not enabled for build."),
        refusing("FlashAttention only supports Ampere GPUs or newer."),
        None,
        lambda q, k, v: [q],
        lambda q, *rest: [q],
    ],
    ids=["windows", "t4", "gone", "other arguments", "other meaning"],
)
def test_plain_attention_stands_in_for_flash_attention(monkeypatch, operator):
    offer(monkeypatch, "aten", "_flash_attention_forward", operator)
    assert torch.equal(*attend(16))


@pytest.mark.parametrize(("width", "is_used"), [(16, True), (26, False)])
def test_flash_attention_is_used_for_the_head_sizes_that_it_takes(monkeypatch, width, is_used):
    tokens_seen = []

    def flash(q, k, v, bounds, key_bounds, longest, longest_key, dropout, is_causal, debug):
        if q.shape[-1] % 8:
            raise RuntimeError("head_size should be a multiple of 8")
        tokens_seen.append(len(q))
        parts = zip(*(x.transpose(0, 1).split(bounds.diff().tolist(), 1) for x in (q, k, v)), strict=True)
        outputs = [F.scaled_dot_product_attention(*part, dropout_p=dropout) for part in parts]
        return [torch.cat(outputs, 1).transpose(0, 1)]

    offer(monkeypatch, "aten", "_flash_attention_forward", flash)
    before = torch.get_rng_state()
    assert torch.allclose(*attend(width), atol=0.03)
    assert (20 in tokens_seen) == is_used
    assert torch.equal(torch.get_rng_state(), before)


def pretend_cpu(monkeypatch, name, vectors):
    monkeypatch.setattr(linear, "cpu_name", lambda: name)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)


@pytest.mark.parametrize("operator", [None, refusing("no such overload"), lambda x, weight, *_: x @ weight.T])
def test_the_public_product_stands_in_for_onednn(monkeypatch, operator):
    pretend_cpu(monkeypatch, "AMD EPYC", "AVX512")
    offer(monkeypatch, "mkldnn", "_linear_pointwise", operator)
    x, weight, bias = torch.randn(5, 4), torch.randn(3, 4), torch.randn(3)
    assert torch.equal(linear.product(x, weight, bias), F.linear(x, weight, bias))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize(
    ("name", "vectors", "is_used"),
    [("AMD EPYC", "AVX512", True), ("AMD Ryzen 7", "AVX2", False), ("Intel Xeon", "AVX512", False)],
)
def test_onednn_is_used_only_where_mkl_leaves_avx512_idle(monkeypatch, name, vectors, is_used):
    pretend_cpu(monkeypatch, name, vectors)
    assert linear._onednn_is_faster() == is_used
