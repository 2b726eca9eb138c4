from pathlib import Path

import pytest
from pydantic import ValidationError

from minbert.server.requests import Question

EXPORT = Path(__file__).parents[1] / "promises/stored/1.0/export"


@pytest.mark.parametrize(
    "body", [{"inputs": [1] * 999}, {"inputs": [[1] * 999]}, {"inputs": [], "tasks": [1] * 999}]
)
def test_checking_a_list_stops_at_its_first_mistake(body):
    with pytest.raises(ValidationError) as raised:
        Question.model_validate(body)
    assert raised.value.error_count() <= 3  # an input is neither a text, a pair nor an object


def test_a_request_is_counted_before_it_is_validated(serve):
    call = serve(EXPORT)
    reply = call("/predict", {"task": "mood", "inputs": [1] * 5000})
    assert reply.status == 413 and "5,000 inputs" in reply.body["detail"]
    reply = call("/predict", dict.fromkeys(map(str, range(5000))))
    assert reply.status == 422 and "5,000 keys" in reply.body["detail"]


def test_a_reply_lists_a_few_mistakes(serve):
    call = serve(EXPORT)
    detail = call("/predict", {"task": 1, "inputs": [1], "top_k": 0, "probabilities": 2}).body["detail"]
    assert [f"{key}: " in detail for key in ("task", "inputs.0", "top_k", "probabilities")] == [1, 1, 1, 0]
    for body in (b"[]", b"\xff", b"[" * 100_000, b'{"inputs": ["\\ud800"]}', b""):
        reply = call("/predict", body)
        assert reply.status == 422 and "Send JSON like" in reply.body["detail"]
