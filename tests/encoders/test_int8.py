"""The frozen pass in int8: near the floats, the same in any batch, and never in the way of a gradient."""

import numpy as np
import pytest
import torch
from tiny import WORDS, write_encoder

import minbert
from minbert.encoders import int8
from minbert.encoders.layout import Layout
from minbert.encoders.linear import Linear
from minbert.predict.torch_backend import load_encoder
from minbert.runtime.hardware import int8_is_faster
from minbert.store.model import EMBEDDING
from minbert.text.packing import Packed

CPU = torch.device("cpu")
TEXTS = [" ".join(WORDS[start : start + length]) for start, length in enumerate([0, 1, 3, 3, 7, 20, 20, 41])]
DTYPES = (torch.float32, torch.bfloat16)

pytestmark = pytest.mark.skipif(not int8_is_faster(CPU), reason="this CPU computes in floats")


@pytest.fixture(autouse=True)
def _tiny_layers_count(monkeypatch):
    monkeypatch.setattr(int8, "NARROWEST", 64)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    families = ("bert", "modernbert", "mpnet")
    return {name: str(write_encoder(tmp_path_factory.mktemp(name), name, hidden=64)) for name in families}


def vectors(predictor, texts):
    return predictor.run({EMBEDDING: [(text,) for text in texts]}).outputs[EMBEDDING]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("tokens", [1, 7, 203])
def test_a_product_is_near_the_exact_one_though_some_inputs_are_huge(dtype, tokens):
    torch.manual_seed(0)
    weight, bias, sizes = torch.randn(128, 80), torch.randn(128), torch.ones(80)
    weight[:, :2] /= 50
    sizes[:2] = 50
    product = int8.Int8Product(weight, bias, torch.randn(40, 80) * sizes)
    x = (torch.randn(tokens, 80) * sizes * torch.logspace(0, 3, tokens)[:, None]).to(dtype)
    exact = x.float() @ weight.T + bias
    for found, wanted in ((product(x), exact), (product(x, gelu=True), torch.nn.functional.gelu(exact))):
        assert ((found - wanted).norm(dim=1) / wanted.norm(dim=1)).max() < 0.03
    assert torch.equal(product(torch.zeros_like(x))[0], bias.to(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("family", ["bert", "modernbert", "mpnet"])
def test_a_vector_is_near_the_exact_one_and_the_same_in_any_batch(folders, family, dtype):
    fast = load_encoder(folders[family], "cpu", "int8")
    fast.backend.network.dtype = dtype
    together, exact = vectors(fast, TEXTS), vectors(load_encoder(folders[family], "cpu"), TEXTS)
    assert 1e-6 < (1 - (together * exact).sum(1)).max() < 0.003
    alone = np.concatenate([vectors(fast, [text]) for text in TEXTS])
    assert np.abs(alone - together).max() < 1e-6


def test_a_layer_that_int8_would_spoil_stays_in_floats():
    layer, x = Linear(64, 64, bias=False).requires_grad_(False), torch.randn(30, 64)
    x[:, :2] = 1e4 * torch.randn(30, 1)  # these cancel, and leave the others no digits
    layer.weight[:, 0], layer.weight[:, 1] = 1, -1
    layer.calibrate(x, layer(x))
    assert layer.int8_for(x) is None


def test_trained_layers_get_gradients_and_then_answer_with_their_new_weights(folders):
    predictor = load_encoder(folders["bert"], "cpu", "int8")
    network, before = predictor.backend.network, vectors(predictor, TEXTS)
    frozen, trained = network.encoder.layers
    trained.requires_grad_()
    tokens = Packed.of(predictor.tokenizer.encode([(text,) for text in TEXTS]))
    layout = Layout(tokens.lengths, CPU)
    states = network.train().encoder.run(network.encoder.embed(tokens, layout, network.dtype), layout)
    states[:, 0].sum().backward()
    assert frozen.up.int8_for(states.detach()) and trained.qkv.weight.grad.any()
    torch.optim.Adam(trained.parameters(), 0.02).step()
    network.weights_changed()

    fresh = load_encoder(folders["bert"], "cpu", "int8")
    fresh.backend.network.load_state_dict(network.state_dict())
    fresh.backend.network.weights_changed(frozen_too=True)
    after = vectors(predictor, TEXTS)
    assert np.array_equal(after, vectors(fresh, TEXTS)) and np.abs(after - before).max() > 0.05


def test_a_new_model_answers_in_int8_and_one_that_was_stored_in_floats_stays_so(folders, tmp_path):
    rows = [{"text": f"{a} {b}", "label": str(i < 6)} for i, a in enumerate(WORDS[:12]) for b in WORDS[12:15]]
    task = {"kind": "classification", "train": rows, "text": "text", "label": "label"}
    settings = {"tune": "heads", "device": "cpu", "report": False}
    trained = minbert.train({"encoder": folders["bert"], "tasks": {"t": task}, "train": settings}, tmp_path)
    in_floats = minbert.load(tmp_path, device="cpu", precision="auto").embed(TEXTS)
    assert np.array_equal(minbert.load(tmp_path, device="cpu").embed(TEXTS), trained.embed(TEXTS))
    assert not np.allclose(trained.embed(TEXTS), in_floats, atol=1e-4)

    spec = tmp_path / "minbert.json"
    spec.write_text(spec.read_text().replace('"precision": "int8"', '"precision": "auto"'))
    assert np.array_equal(minbert.load(tmp_path, device="cpu").embed(TEXTS), in_floats)


def test_without_the_operator_nothing_is_in_int8(monkeypatch):
    int8.int8_works.cache_clear()
    monkeypatch.setattr(torch.ops, "onednn", object())
    weight = torch.eye(64)
    found = int8.in_int8(weight, None, weight, weight)
    int8.int8_works.cache_clear()
    assert found is None
