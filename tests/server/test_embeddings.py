"""/v1/embeddings, through OpenAI's own client."""

from pathlib import Path

import numpy as np
import openai
import pytest

from minbert.embed.vectors import embed
from minbert.predict.loading import open_predictor

STORED = Path(__file__).parent.parent / "promises/stored/1.0"
MODEL, TEXTS = STORED / "model", ["good dog", "", "a bad cat"]


def embeddings_of(server, key="none"):
    local = openai.DefaultHttpxClient(trust_env=False)  # no proxy
    return openai.OpenAI(
        base_url=f"{server.address}v1", api_key=key, max_retries=0, http_client=local
    ).embeddings


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
def test_their_client_gets_the_models_vectors(serve, options):
    client = embeddings_of(serve(MODEL))
    expected = embed(open_predictor(MODEL), TEXTS)
    reply = client.create(model="any", input=TEXTS, **options)
    assert [item.index for item in reply.data] == [0, 1, 2]
    np.testing.assert_allclose([item.embedding for item in reply.data], expected, atol=1e-6)
    assert (reply.model, reply.usage.prompt_tokens, reply.usage.total_tokens) == ("any", 11, 11)
    (alone,) = client.create(model="any", input=TEXTS[0], dimensions=expected.shape[1], **options).data
    np.testing.assert_allclose(alone.embedding, expected[0], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ({"input": [1, 2]}, 422, "not arrays of tokens"),
        ({"input": [[1, 2]]}, 422, "not arrays of tokens"),
        ({"input": ["a", None]}, 422, "input"),
        ({"input": "a", "dimensions": 3}, 422, "Leave out dimensions"),
        ({"input": "a", "encoding_format": "int8"}, 422, "'float' or 'base64'"),
        ({"input": ["a"] * 1001}, 413, "Send them in parts"),
        ({"input": "a" * 2_000_000}, 413, "bytes"),
    ],
)
def test_a_refusal_reaches_their_client(serve, options, status, said):
    with pytest.raises(openai.APIStatusError) as caught:
        embeddings_of(serve(MODEL)).create(model="any", **options)
    assert caught.value.status_code == status
    assert said in caught.value.body["message"]


def test_the_key_guards_it(serve):
    server = serve(MODEL, key="secret")
    assert embeddings_of(server, "secret").create(model="any", input="a").data
    with pytest.raises(openai.AuthenticationError):
        embeddings_of(server, "wrong").create(model="any", input="a")


def test_an_export_without_vectors_says_what_to_do(serve):
    reply = serve(STORED / "export")("/v1/embeddings", {"input": "a"})
    assert reply.status == 422
    assert "export that model again" in reply.body["detail"]


def test_a_cut_text_is_marked_and_the_requests_are_counted(serve):
    server = serve(MODEL)
    reply = embeddings_of(server).create(model="any", input=["good dog", "very " * 300])
    assert [item.model_extra for item in reply.data] == [{}, {"cut": True}]
    server("/v1/embeddings", {"input": [1]})
    assert {
        'minbert_requests_total{status="200"} 1.0',
        'minbert_requests_total{status="422"} 1.0',
        "minbert_request_seconds_count 2.0",
        'minbert_cut_inputs_total{task="<embedding>"} 1.0',
    } <= set(server("/metrics").body.splitlines())
