"""Each fast path against the plain one, outputs and gradients."""

import shutil
import subprocess
import sys
from itertools import accumulate
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from tiny import write_encoder
from torch.testing import assert_close

from minbert.encoders.attention import padded_attention, variable_length_attention
from minbert.encoders.families import make_encoder
from minbert.encoders.grouped_attention import grouped_attention
from minbert.encoders.kernels import library
from minbert.encoders.kernels.attention import compiled_attention
from minbert.encoders.layout import Layout
from minbert.encoders.linear import Linear, feed_forward
from minbert.encoders.norm import LayerNorm
from minbert.encoders.published import Published
from minbert.text.packing import Packed

needs_kernels = pytest.mark.skipif(library.load() is None, reason="needs AVX512-BF16 and a C compiler")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs MPS")

# Lengths on both sides of every tile, block and vector size.
LENGTHS = [[1], [2, 2, 3, 5, 6, 7, 15, 16, 17, 31, 33], [47, 48, 49, 64, 65, 130], [9, 3, 120, 3]]
TOLERANCE = {torch.float32: 1e-5, torch.bfloat16: 1e-2}
PRECISIONS = pytest.mark.parametrize("dtype", TOLERANCE, ids=["fp32", "bf16"])


@pytest.fixture(autouse=True, params=[1, 3], ids=["1-thread", "3-threads"])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(before)


def results(compute, inputs, parameters=()):
    """The output, and the gradients of a random projection of it."""
    inputs = [x.detach().requires_grad_() for x in inputs]
    output = compute(*inputs).float().cpu()
    direction = torch.randn(output.shape, generator=torch.Generator().manual_seed(1)).bfloat16().float()
    return [output, *torch.autograd.grad((output * direction).sum(), [*inputs, *parameters])]


def assert_near(found, expected, tolerance):
    for ours, plain in zip(found, expected, strict=True):
        assert (ours.float().cpu() - plain.float().cpu()).norm() <= tolerance * plain.float().norm().cpu()


@pytest.mark.parametrize("lengths", LENGTHS, ids=str)
@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize(
    ("attention", "device", "dtype"),
    [
        (grouped_attention, "cpu", torch.float32),
        (grouped_attention, "cpu", torch.bfloat16),
        pytest.param(compiled_attention, "cpu", torch.bfloat16, marks=needs_kernels),
        pytest.param(variable_length_attention, "cuda", torch.bfloat16, marks=needs_cuda),
    ],
)
def test_attention(attention, device, dtype, width, lengths):
    layout, on_cpu = (Layout(np.array(lengths), torch.device(name)) for name in (device, "cpu"))
    qkv = torch.randn(sum(lengths), 3, 3, width).to(device, dtype)
    expected = results(lambda x: padded_attention(x, on_cpu, 0), [qkv.float().cpu()])
    assert_near(results(lambda x: attention(x, layout, 0), [qkv]), expected, TOLERANCE[dtype])
    with torch.no_grad():
        assert_near([attention(qkv, layout, 0)], expected[:1], TOLERANCE[dtype])


@pytest.mark.parametrize(
    "attention", [grouped_attention, pytest.param(compiled_attention, marks=needs_kernels)]
)
def test_attention_drops_the_same_weights_both_ways(attention):
    """Values that are rows of the identity make the output show the weights, and so the mask."""
    lengths, heads, width, rate = [50, 64, 7], 2, 64, 0.25
    layout = Layout(np.array(lengths), torch.device("cpu"))
    qkv = torch.randn(sum(lengths), 3, heads, width).bfloat16()
    qkv[:, 2] = torch.eye(width)[layout.positions][:, None]
    found = results(lambda x: attention(x, layout, rate), [qkv])
    kept = found[0].detach().unflatten(1, (heads, width)) > 0

    def plain(x):
        outputs = []
        for end, length in zip(accumulate(lengths), lengths, strict=True):
            q, k, v = x[end - length : end].permute(1, 2, 0, 3)
            mask = kept[end - length : end, :, :length].transpose(0, 1) / (1 - rate)
            outputs.append((((q @ k.mT / width**0.5).softmax(-1) * mask) @ v).transpose(0, 1).flatten(1))
        return torch.cat(outputs)

    assert_near(found, results(plain, [qkv.float()]), 2e-2)
    assert kept.sum().item() / (heads * sum(n * n for n in lengths)) == pytest.approx(1 - rate, abs=0.015)
    assert not torch.equal(kept[:50, 0], kept[:50, 1])


@PRECISIONS
@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("size", [(1, 16, 16), (7, 48, 80), (49, 64, 208), (133, 272, 96), (5, 20, 36)])
def test_linear_and_feed_forward(size, frozen, dtype):
    tokens, narrow, wide = size
    up, down = Linear(narrow, wide).requires_grad_(not frozen), Linear(wide, narrow)
    x = (2 * torch.randn(tokens, narrow)).to(dtype)
    trained = [p for p in (*up.parameters(), *down.parameters()) if p.requires_grad]

    def plain(x):
        return F.linear(F.gelu(F.linear(x, up.weight, up.bias)), down.weight, down.bias)

    expected = results(plain, [x.float()], trained)
    assert_near(results(lambda x: feed_forward(x, up, down), [x], trained), expected, TOLERANCE[dtype])
    assert_near(results(lambda x: down(F.gelu(up(x))), [x], trained), expected, TOLERANCE[dtype])
    with torch.no_grad():
        assert_near([feed_forward(x, up, down)], expected[:1], TOLERANCE[dtype])


@PRECISIONS
def test_a_kept_copy_of_a_weight_follows_it(dtype):
    layer, x = Linear(32, 48), torch.randn(5, 32).to(dtype)
    with torch.no_grad():
        layer(x)
        layer.weight.mul_(-3)
        layer.weight_changed()
        assert_near([layer(x)], [F.linear(x.float(), layer.weight, layer.bias)], TOLERANCE[dtype])


@PRECISIONS
@pytest.mark.parametrize("rate", [0, 0.3])
def test_dropout_sum_and_norm(rate, dtype):
    norm = LayerNorm(80, 1e-12)
    torch.nn.init.normal_(norm.weight), torch.nn.init.normal_(norm.bias)
    inputs, parameters = list(torch.randn(2, 37, 80).to(dtype)), list(norm.parameters())
    found = results(lambda residual, x: norm.of_sum(residual, x, rate), inputs, parameters)
    mask = ((found[2] != 0) | (found[1] == 0)) / (1 - rate)

    def plain(residual, x):
        return F.layer_norm(residual + x * mask, (80,), *parameters, 1e-12)

    assert_near(found, results(plain, [x.float() for x in inputs], parameters), 2 * TOLERANCE[dtype])
    assert (mask == 0).float().mean() == pytest.approx(rate, abs=0.03)


@pytest.mark.parametrize("family", ["bert", "modernbert"])
@pytest.mark.parametrize("cls_only", [False, True])
@pytest.mark.parametrize(
    ("device", "dtype", "tolerance"),
    [
        ("cpu", torch.float32, 1e-4),
        ("cpu", torch.bfloat16, 5e-2),
        pytest.param("cuda", torch.float32, 1e-4, marks=needs_cuda),
        pytest.param("cuda", torch.bfloat16, 5e-2, marks=needs_cuda),
        pytest.param("mps", torch.float32, 1e-3, marks=needs_mps),
    ],
)
def test_the_whole_encoder(tmp_path, device, dtype, tolerance, cls_only, family):
    published = Published.find(str(write_encoder(tmp_path, family, hidden=64)))
    lengths = np.array([2, 9, 9, 20, 70])
    ids = np.random.default_rng(0).integers(100, size=lengths.sum())
    packed = Packed(ids, ids % 2, lengths)

    def run(device, dtype, attention):
        encoder = make_encoder(published.shape.model_copy(update={"pooler": False}))
        encoder.load_state_dict(published.weights(encoder.state_dict()))
        encoder.to(device).attention, layout = attention, Layout(lengths, torch.device(device))
        states = encoder.run(
            encoder.embed(packed, layout, dtype), layout, cls_only=cls_only and not attention
        )
        states = states[layout.first_tokens] if cls_only and attention else states
        return [r.to_dense() for r in results(lambda: states, [], list(encoder.parameters()))]

    assert_near(run(device, dtype, None), run("cpu", torch.float32, padded_attention), tolerance)


@needs_kernels
def test_a_nan_is_not_hidden_by_the_kernels():
    up, down, x = Linear(16, 32), Linear(32, 16), torch.randn(3, 16).bfloat16()
    x[1, 4] = torch.nan
    assert_close(feed_forward(x, up, down).isnan().all(1), torch.tensor([False, True, False]))


@pytest.mark.parametrize(
    "failure", [FileNotFoundError("cc"), subprocess.CalledProcessError(1, "cc")], ids=["none", "broken"]
)
def test_without_a_compiler_torch_does_the_work(monkeypatch, tmp_path, failure):
    compiler = Mock(side_effect=failure)
    monkeypatch.setattr(
        library, "subprocess", Mock(run=compiler, CalledProcessError=subprocess.CalledProcessError)
    )
    monkeypatch.setenv("MINBERT_CACHE", str(tmp_path))
    monkeypatch.setattr(library, "_worth_trying", lambda _: True)  # or most CPUs would never look for one
    monkeypatch.setattr(library, "load", library.load.__wrapped__)
    layer, x = Linear(32, 32), torch.randn(4, 32).bfloat16()
    assert not library.suits(x, 32)
    compiler.assert_called_once()
    assert_near([layer(x)], [F.linear(x.float(), layer.weight, layer.bias)], 1e-2)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and a C compiler")
@pytest.mark.parametrize("kept", [0, 0.3], ids=["empty", "cut"])
def test_a_damaged_kernel_file_is_compiled_again(monkeypatch, tmp_path, kept):
    (tmp_path / "plain.c").write_text("int answer(void) { return 42; }")  # any CPU can run this one
    monkeypatch.setenv("MINBERT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(library, "_worth_trying", lambda _: True)
    monkeypatch.setattr(library, "SOURCES", tmp_path)
    monkeypatch.setattr(library, "FLAGS", ("-shared", "-fPIC"))
    plain = library.Kernels("*.c", (), ())
    path = library._compiled(plain)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert library.load.__wrapped__(plain).answer() == 42
    monkeypatch.setenv("PATH", "")  # a whole file needs no compiler
    assert library.load.__wrapped__(plain).answer() == 42
