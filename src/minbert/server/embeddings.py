"""/v1/embeddings: requests and replies in the shape of OpenAI's, so that their clients work."""

from base64 import b64encode
from typing import Any, Literal

from fastapi.exception_handlers import http_exception_handler
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from minbert.errors import MinbertError
from minbert.server.batcher import Query
from minbert.server.requests import MOST_INPUTS, Items, read_json, validated
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.tasks.detail import PLAIN, Answer

PATH = "/v1/embeddings"
_SHAPE = 'Send JSON like {"input": [TEXT, ...]}.'


class EmbeddingRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    input: str | Items[str] = Field(description=f"A text, or at most {MOST_INPUTS:,} of them.")
    model: str = Field("minbert", description="Any name. The reply repeats it.")
    encoding_format: Literal["float", "base64"] | None = Field(None, description="`float` or `base64`.")
    dimensions: int | None = Field(None, description="Only the model's own number.")
    user: str | None = Field(None, description="Not used.")

    @property
    def query(self) -> Query:
        texts = [self.input] if isinstance(self.input, str) else self.input
        return Query({EMBEDDING: [(text,) for text in texts]}, PLAIN)

    def reply(self, answers: list[Answer]) -> dict[str, Any]:
        tokens = sum(answer["tokens"] for answer in answers)
        return {
            "object": "list",
            "data": [self._item(index, answer) for index, answer in enumerate(answers)],
            "model": self.model,
            "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
        }

    def _item(self, index: int, answer: Answer) -> dict[str, Any]:
        vector = answer["vector"].astype("<f4")
        encoded = (
            b64encode(vector.tobytes()).decode() if self.encoding_format == "base64" else vector.tolist()
        )
        item = {"object": "embedding", "index": index, "embedding": encoded}
        return item | {"cut": True} if answer["cut"] else item


async def read_embedding_request(request: Request, spec: ModelSpec) -> EmbeddingRequest:
    tree = await read_json(request, _SHAPE)
    given = tree.get("input")
    if isinstance(given, list) and given and isinstance(given[0], int | list):
        raise HTTPException(
            422, f"input: Send texts, not arrays of tokens. This model has a tokenizer of its own. {_SHAPE}"
        )
    if isinstance(given, list) and len(given) > MOST_INPUTS:
        raise HTTPException(
            413, f"{len(given):,} inputs are over the limit of {MOST_INPUTS:,}. Send them in parts."
        )
    asked = validated(tree, EmbeddingRequest, _SHAPE)
    if asked.dimensions not in (None, spec.shape.hidden):
        raise HTTPException(
            422,
            f"This model's vectors have {spec.shape.hidden} dimensions and no other. Leave out dimensions.",
        )
    try:
        spec.require_embedding()
        spec.vectors.require_as_published()
    except MinbertError as error:
        raise HTTPException(422, str(error)) from None
    return asked


async def refusal(request: Request, error: HTTPException) -> Response:
    """OpenAI's clients look for the message under "error"."""
    if request.scope["path"] != PATH:
        return await http_exception_handler(request, error)
    kind = "invalid_request_error" if error.status_code < 500 else "server_error"
    theirs = {"message": error.detail, "type": kind, "param": None, "code": None}
    return JSONResponse({"detail": error.detail, "error": theirs}, error.status_code, error.headers)
