"""The page at /docs: the routes, and for each task a request to copy with the reply that it gets."""

import json
import shlex
from contextlib import suppress
from itertools import zip_longest
from secrets import compare_digest
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from minbert.errors import MinbertError
from minbert.report.listing import Listing
from minbert.report.rendering import render
from minbert.server.batcher import Batcher, Overloaded
from minbert.server.requests import Question, as_query, read_body
from minbert.store.model import TaskSpec

EXAMPLE_TEXTS = ("The staff were kind, but I waited an hour.", "I had a long wait.")


class Example(NamedTuple):
    task: str
    command: str
    reply: str  # empty if the server was too busy to give one


class Route(NamedTuple):
    title: str
    description: str
    needs_key: bool
    tables: list[Listing]


def docs_routes(batcher: Batcher, api_key: str | None, policy: str) -> APIRouter:
    """A key guards the tasks' names too, so the page shows their requests once it is given the key."""
    router = APIRouter(include_in_schema=False)

    async def page(request: Request, given_key: str) -> Response:
        is_open = not api_key or compare_digest(given_key.strip().encode(), api_key.encode())
        curl = "curl" + ' -H "Authorization: Bearer $MINBERT_API_KEY"' * bool(api_key)
        tasks = batcher.predictor.spec.tasks if is_open else {}
        start = f"{curl} {shlex.quote(f'{request.base_url}predict')}"
        html = render(
            "docs.html",
            package="minbert.server",
            has_key=bool(api_key),
            is_wrong_key=bool(given_key) and not is_open,
            tasks_command=f"{curl} {shlex.quote(f'{request.base_url}tasks')}",
            examples=[await _example(batcher, name, task, start) for name, task in tasks.items()],
            routes=_routes(request.app.openapi()),
        )
        return HTMLResponse(html, headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"})

    @router.get("/docs")
    async def with_a_header(request: Request) -> Response:
        return await page(request, request.headers.get("authorization", "").partition(" ")[2])

    @router.post("/docs")
    async def with_the_form(request: Request) -> Response:
        form = parse_qs((await read_body(request)).decode(errors="replace"))
        return await page(request, form.get("key", [""])[0])

    return router


async def _example(batcher: Batcher, name: str, task: TaskSpec, curl: str) -> Example:
    texts = list(EXAMPLE_TEXTS[: len(task.text)])
    by_name = dict(zip_longest(map(str, task.columns), texts))
    body = {"task": name, "inputs": [by_name if task.extras.names else texts if texts[1:] else texts[0]]}
    reply = ""
    with suppress(Overloaded, MinbertError):
        answers = await batcher.ask(as_query(Question.model_validate(body), batcher.predictor.spec))
        reply = json.dumps({"predictions": answers[name]}, ensure_ascii=False)
    data = shlex.quote(json.dumps(body, ensure_ascii=False))
    return Example(name, f"{curl} \\\n  -H 'Content-Type: application/json' \\\n  -d {data}", reply)


def _routes(api: dict[str, Any]) -> list[Route]:
    return [
        Route(f"{method.upper()} {path}", route.get("description", ""), "security" in route, _tables(route))
        for path, methods in api["paths"].items()
        for method, route in methods.items()
    ]


def _tables(route: dict[str, Any]) -> list[Listing]:
    if "requestBody" not in route:
        return []
    keys = route["requestBody"]["content"]["application/json"]["schema"].get("properties", {})
    statuses = sorted(route["responses"].items())
    return [
        Listing("", ("Key", "Meaning"), [(key, _meaning(about)) for key, about in keys.items()]),
        Listing("", ("Status", "Meaning"), [(status, _meaning(about)) for status, about in statuses]),
    ]


def _meaning(about: dict[str, Any]) -> str:
    return about.get("description", "").replace("`", "")  # OpenAPI's texts are Markdown
