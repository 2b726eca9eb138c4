"""The page at /docs. It is made from the OpenAPI description, and loads nothing from elsewhere."""

import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import zip_longest
from typing import Any

from minbert.store.model import ModelSpec

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>The model's API</title>
<style>
  body { font: 16px/1.45 system-ui, sans-serif; color: #1c2430; background: white; }
  body { max-width: 48rem; margin: 2rem auto; padding: 0 1rem; }
  h2 { font: 600 1.15rem ui-monospace, monospace; margin: 2.2rem 0 0; }
  table { border-collapse: collapse; width: 100%; margin: 1rem 0; }
  th, td { border-top: 1px solid #ccd3dc; padding: .3rem 1rem .3rem 0; text-align: left; }
  pre { background: #f1f4f8; padding: .6rem; white-space: pre-wrap; overflow-wrap: anywhere; }
</style>
<h1>The model's API</h1>
<p><a href="./">Try the model</a>, or give <a href="openapi.json">openapi.json</a> to your API client.</p>
"""


def docs_page(api: dict[str, Any], spec: ModelSpec | None) -> str:
    """With a `spec`, the page has a request for each of its tasks."""
    parts = [_HEAD]
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            parts += [f"<h2>{method.upper()} {escape(path)}</h2>", *_route(route)]
            if path == "/predict":
                parts += [
                    f"<pre>{escape(json.dumps(body, ensure_ascii=False))}</pre>" for body in _examples(spec)
                ]
    return "\n".join(parts)


def _route(route: dict[str, Any]) -> Iterator[str]:
    yield f"<p>{escape(route.get('description', ''))}</p>"
    if "security" in route:
        yield "<p>It needs the header <code>Authorization: Bearer KEY</code>.</p>"
    if "requestBody" in route:
        body = route["requestBody"]["content"]["application/json"]["schema"]
        keys = body.get("properties", {}).items()
        yield _table(("Key", "Meaning"), ((key, own.get("description", "")) for key, own in keys))
        yield _table(
            ("Status", "Meaning"), ((s, own["description"]) for s, own in route["responses"].items())
        )


def _examples(spec: ModelSpec | None) -> Iterator[dict[str, Any]]:
    if spec is None:
        yield {"task": "NAME", "inputs": ["A text."]}
    for name, task in spec.tasks.items() if spec else ():
        texts = ["A text.", "Another."][: len(task.text)]
        by_name = dict(zip_longest(map(str, task.columns), texts))
        yield {"task": name, "inputs": [by_name if task.extras.names else texts if texts[1:] else texts[0]]}


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["".join(f"<th>{heading}</th>" for heading in headings)]
    lines += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
