"""The routes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from importlib.resources import files
from secrets import compare_digest
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.requests import ClientDisconnect

from minbert.errors import MinbertError
from minbert.predict.predictor import Predictor
from minbert.server import embeddings
from minbert.server.batcher import Batcher, Overloaded
from minbert.server.docs import docs_routes
from minbert.server.hosts import KnownHosts
from minbert.server.metrics import Counted, Metrics
from minbert.server.requests import Question, Reply, as_query, read_question
from minbert.store.model import EMBEDDING, TaskSpec
from minbert.tasks.classes import Classes
from minbert.tasks.spans import Spans

_PAGE_POLICY = "default-src 'none'; connect-src 'self'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
_NO_KEY: dict[int | str, dict[str, Any]] = {401: {"description": "The API key is missing or wrong."}}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    413: {"description": "The body or the number of inputs is over its limit."},
    422: {"description": "A wrong task or shape. `detail` names the fix."},
    503: {"description": "The queue is full. Try again after `Retry-After` seconds."},
}


def make_app(
    predictor: Predictor, capacity: int, api_key: str | None = None, hosts: Collection[str] | None = ()
) -> FastAPI:
    """It answers to `hosts`, besides localhost and addresses. With None it answers to any name."""
    app = FastAPI(title="minbert", version=version("minbert"), docs_url=None, redoc_url=None)
    spec = predictor.spec
    metrics = Metrics(spec)
    batcher = Batcher(predictor, capacity, metrics.batches.observe)
    metrics.queue.set_function(lambda: batcher.load)
    if hosts is not None:
        app.add_middleware(KnownHosts, names=hosts)
    app.add_middleware(Counted, metrics=metrics, paths=("/predict", embeddings.PATH))
    app.exception_handler(AnyHTTPException)(embeddings.refusal)
    guarded = APIRouter(dependencies=[_key_check(api_key)], responses=_NO_KEY) if api_key else APIRouter()
    page = files("minbert.server").joinpath("page.html").read_text(encoding="utf-8")

    @guarded.post("/predict", response_model=Reply, responses=_REFUSALS, openapi_extra=_body(Question))
    async def predict(request: Request) -> Response:
        """Answer one task, or several, for each input. The reply is {"predictions": [...]}, one an input."""
        with _as_statuses():
            question = await read_question(request)
            answers = await batcher.ask(as_query(question, spec))
        for task, task_answers in answers.items():
            metrics.answered(task, task_answers)
        rows = zip(*answers.values(), strict=True)
        keyed = question.tasks is not None
        return JSONResponse(
            {"predictions": [dict(zip(answers, r, strict=True)) if keyed else r[0] for r in rows]}
        )

    @guarded.post(embeddings.PATH, responses=_REFUSALS, openapi_extra=_body(embeddings.EmbeddingRequest))
    async def embed(request: Request) -> Response:
        """One unit vector for each input. Requests and replies have the shape of OpenAI's."""
        with _as_statuses():
            asked = await embeddings.read_embedding_request(request, spec)
            answers = (await batcher.ask(asked.query))[EMBEDDING]
        metrics.answered(EMBEDDING, answers)
        return JSONResponse(asked.reply(answers))

    @guarded.get("/tasks")
    async def tasks() -> dict[str, Any]:
        """Each task's kind, number of texts and labels, in the model's order."""
        return {
            "tasks": {name: _described(task) for name, task in spec.tasks.items()},
            "max_length": spec.max_length,
            "long_texts": spec.long_texts,
        }

    @guarded.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        """Requests, times, batches and the queue, in Prometheus's format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """The model is loaded before the server listens, so any answer means that it is ready."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def try_it() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    app.include_router(docs_routes(batcher, api_key, _PAGE_POLICY))
    app.include_router(guarded)
    return app


def _body(model: type[BaseModel]) -> dict[str, Any]:
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


@contextmanager
def _as_statuses() -> Iterator[None]:
    try:
        yield
    except Overloaded:
        raise HTTPException(503, "The queue is full. Try again shortly.", {"Retry-After": "1"}) from None
    except ClientDisconnect:
        raise HTTPException(400, "The body ended early.") from None
    except MinbertError as error:
        raise HTTPException(500, str(error)) from error


def _described(task: TaskSpec) -> dict[str, Any]:
    labels = {"labels": task.labels.classes} if isinstance(task.labels, Classes) else {}
    target = {"target_precision": task.review.target_precision} if task.review else {}
    if isinstance(task.labels, Spans):
        labels = {"labels": list(task.labels.types)}
    ordered = {"ordered": True} if getattr(task.labels, "ordered", False) else {}
    extras = [extra.model_dump(include={"column", "type"}) for extra in task.extras.columns]
    columns = {"text_columns": task.text, "extra_columns": extras} if extras else {}
    return {"kind": task.labels.kind, "texts": len(task.text), **labels, **ordered, **target, **columns}


def _key_check(api_key: str) -> Any:
    bearer = HTTPBearer(auto_error=False)

    async def check(given: Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]) -> None:
        if given is None or not compare_digest(given.credentials.encode("latin-1"), api_key.encode()):
            message = "Send the API key in the header Authorization: Bearer KEY."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    return Depends(check)
