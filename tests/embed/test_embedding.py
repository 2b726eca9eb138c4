"""The embedding as one more thing to ask of the predictor."""

import numpy as np
import pytest
import torch
import transformers

from minbert.config import HeadConfig
from minbert.encoders.published import Published
from minbert.errors import MinbertError
from minbert.model.heads import vector_features
from minbert.model.network import Network
from minbert.predict.predictor import Predictor
from minbert.predict.torch_backend import TorchBackend
from minbert.store.encoder import Vectors
from minbert.store.model import EMBEDDING, ModelSpec, TaskSpec
from minbert.tasks.regression import Regression
from minbert.text.tokenizer import Tokenizer

TEXTS = ["a good dog", "", "the film was slow and boring", "cat " * 50]
ROWS = [(text,) for text in TEXTS]


def predictor_of(encoder, vectors, branch=None, **head):
    published = Published.find(str(encoder))
    columns = {"text": ["text"], "label": ["size"], "label_separator": None, "header": None}
    task = TaskSpec(
        labels=Regression(spread=1), symmetric=False, head=HeadConfig(**head), branch=branch, **columns
    )
    spec = ModelSpec(
        encoder=str(encoder),
        encoder_revision=None,
        shape=published.shape,
        max_length=24,
        precision="fp32",
        vectors=vectors,
        tasks={"size": task},
    )
    network = Network(spec, torch.float32)
    network.encoder.load_state_dict(published.weights(network.encoder.state_dict()), assign=True)
    return Predictor(spec, Tokenizer.from_folder(encoder, 24, vectors.prefix), TorchBackend(network))


@pytest.mark.parametrize("vectors", [Vectors(), Vectors(pooling="cls", prefix="this is: ")], ids=str)
@torch.no_grad()
def test_an_embedding_is_the_trunks_pooled_states_at_unit_length(tiny_encoder, vectors):
    predictor = predictor_of(tiny_encoder, vectors, branch={"layers": 1})
    for parameter in predictor.backend.network.branches.parameters():
        parameter.normal_()
    found = predictor.run({"size": ROWS[:2], EMBEDDING: ROWS}).outputs[EMBEDDING]
    assert found.dtype == np.float32

    theirs = transformers.AutoModel.from_pretrained(tiny_encoder)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(tiny_encoder / "tokenizer.json"))
    for text, vector in zip(TEXTS, found, strict=True):
        ids = tokenizer(vectors.prefix + text, truncation=True, max_length=24, return_tensors="pt").input_ids
        states = theirs(ids).last_hidden_state[0]
        pooled = states.mean(0) if vectors.pooling == "mean" else states[0]
        assert vector == pytest.approx((pooled / pooled.norm()).numpy(), abs=1e-5)


@pytest.mark.parametrize("pair", ["joint", "apart"])
@torch.no_grad()
def test_a_vector_head_gives_the_same_on_kept_embeddings(tiny_encoder, pair):
    predictor = predictor_of(tiny_encoder, Vectors(), type="vector", pooling="mean", pair=pair)
    kept = torch.from_numpy(predictor.run({EMBEDDING: ROWS}).outputs[EMBEDDING])
    rows, vectors = ROWS, kept[:, None]
    if pair == "apart":
        rows, vectors = [tuple(TEXTS[:2]), tuple(TEXTS[2:])], kept.unflatten(0, (2, 2))
    expected = predictor.backend.network.head_of["size"].scorer(vector_features(vectors))
    assert predictor.run({"size": rows}).outputs["size"] == pytest.approx(expected.numpy(), abs=1e-6)


def test_the_features_of_vectors():
    half = 0.5**0.5
    assert vector_features(torch.tensor([[[7.0, 5.0, 3.0]]]))[0].tolist() == pytest.approx([half, 0, -half])
    pair = vector_features(torch.tensor([[[7.0, 5.0, 3.0], [1.0, -1.0, 0.0]]]))
    assert pair[0].tolist() == pytest.approx([0.5, 0, 0, 0, half, half, 0.5], abs=1e-6)


@pytest.mark.parametrize("asked", ["size", EMBEDDING])
def test_an_output_that_is_not_finite_is_never_an_answer(tiny_encoder, asked):
    predictor = predictor_of(tiny_encoder, Vectors())
    predictor.backend.network.encoder.layers[1].down.bias.data[0] = torch.nan
    with pytest.raises(MinbertError, match=r"damaged.*diverged"):
        predictor.run({asked: ROWS})
