"""Programs written against a release keep working. `surface/` lists what they may rely on, one a line.

A line is never changed or removed. Whatever is new gets a line, and is promised from then on.
"""

import inspect
import json
from pathlib import Path

import pytest
import typer
from toy import summary

import minbert
import minbert.sklearn
from minbert.cli import app
from minbert.config import Config
from minbert.config.files import recipe_names
from minbert.predict.loading import open_predictor
from minbert.server.app import make_app


@pytest.fixture
def pinned(request):
    def check(lines):
        path = Path(__file__).parent / "surface" / f"{request.node.name.removeprefix('test_')}.txt"
        promised, found = set(path.read_text(encoding="utf-8").splitlines()), set(lines)
        # An argument that was required may have become optional.
        found |= {
            line.removesuffix("None") + "required" for line in found if line.endswith(", None")
        } & promised
        assert not promised - found, "a promise is broken"
        assert not found - promised, f"add to {path.name}:\n" + "\n".join(sorted(found - promised))

    return check


def parameters(name, function):
    for place, own in enumerate(inspect.signature(function).parameters.values()):
        how = "by name" if own.kind is own.KEYWORD_ONLY else f"at {place}"
        yield f"{name}: {own.name}, {how}, {'required' if own.default is own.empty else repr(own.default)}"


def test_python(pinned, trained):
    model = minbert.load(trained)
    lines = [*minbert.__all__, *parameters("train", minbert.train), *parameters("load", minbert.load)]
    for name in (name for name in dir(model) if not name.startswith("_")):
        own = getattr(model, name)
        lines += parameters(f"Model.{name}", own) if callable(own) else [f"Model.{name}"]
    for name in ("init", "check", "add_task", "distill", "compare", "update"):
        lines += parameters(name, getattr(minbert, name))
    for name in minbert.sklearn.__all__:
        lines += parameters(f"sklearn.{name}", getattr(minbert.sklearn, name))
    pinned(lines)


def options(name, command):
    yield name
    for place, own in enumerate(p for p in command.params if p.param_type_name == "argument"):
        yield f"{name}: argument {place}" + ", required" * own.required + ", several" * (own.nargs != 1)
    for own in (p for p in command.params if p.param_type_name == "option"):
        traits = {"required": own.required, "flag": own.is_flag, "repeated": own.multiple}
        for flag in (*own.opts, *own.secondary_opts):
            yield ", ".join([f"{name}: {flag}", *(trait for trait, has in traits.items() if has)])
    for word, child in getattr(command, "commands", {}).items():
        yield from options(f"{name} {word}", child)


def test_commands(pinned):
    pinned([*options("minbert", typer.main.get_command(app)), *(f"recipe {name}" for name in recipe_names())])


def keys(schema, definitions, path):
    schema = definitions[schema["$ref"].split("/")[-1]] if "$ref" in schema else schema
    choices = [schema["const"]] if "const" in schema else schema.get("enum", ())
    yield from (f"{path} = {json.dumps(choice)}" for choice in choices)
    for key, own in schema.get("properties", {}).items():
        yield f"{path}.{key}" + ", required" * (key in schema.get("required", ()))
        yield from keys(own, definitions, f"{path}.{key}")
    for own in (*schema.get("anyOf", ()), *schema.get("allOf", ())):
        yield from keys(own, definitions, path)
    for own in (schema.get("items"), schema.get("additionalProperties")):
        yield from keys(own, definitions, f"{path}.*") if isinstance(own, dict) else ()


def test_config(pinned):
    schema = Config.model_json_schema()
    pinned(line for line in keys(schema, schema["$defs"], "config") if not line.endswith(".rows"))


def shape(value, path):
    if isinstance(value, dict):
        named_by_data = path.endswith((".classes", ".probabilities"))
        for key, own in value.items():
            yield from shape(own, f"{path}.{'*' if named_by_data else key}")
    elif isinstance(value, list):
        yield f"{path}: list"
        for own in value:
            yield from shape(own, f"{path}[]")
    else:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


def test_json(pinned, trained, toy, tmp_path, cli):
    asked = ["--text", "good dog", "--top-k", 1, "--probabilities"]
    commands = {
        "evaluate": ["evaluate", trained, "--json"],
        "predict": ["predict", trained, *asked],
        "predict a pair": ["predict", trained, "--text", "good dog", "--text", "two"],
        "check": ["check", toy(), "--json", "--set", "train.max_length=8"],
        "sweep": ["sweep", toy(), "--out", tmp_path / "runs", "--grid", "train.seed=1", "--json"],
        "compare": ["compare", trained, trained, "--json", "--out", tmp_path / "page.html"],
    }
    found = {name: json.loads(cli(*words).out) for name, words in commands.items()}
    found["summary.json"] = summary(trained) | {"audit": {}}  # the audit is that of check
    found["metrics.jsonl"] = json.loads((trained / "metrics.jsonl").read_text().splitlines()[-1])
    pinned(line for name, value in found.items() for line in shape(value, name))


def test_routes(pinned, trained, serve):
    api = make_app(open_predictor(trained), 1).openapi()
    lines = [f"{method.upper()} {path}" for path, own in api["paths"].items() for method in own]
    question = api["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    lines += keys(question, {}, "request")
    client = serve(trained)
    bodies = {
        "one task": {"task": "price", "inputs": [["good dog", "two"]]},
        "several": {"tasks": ["mood", "pets"], "inputs": ["good dog"], "top_k": 1, "probabilities": True},
        "refused": {"task": "none", "inputs": []},
    }
    replies = {path: client(path) for path in ("/health", "/tasks")}
    for name, reply in (replies | {name: client("/predict", body) for name, body in bodies.items()}).items():
        lines += [f"{name}: {reply.status}", *shape(reply.body, name)]
    lines += [f"{path}: {client(path).status}" for path in ("/", "/docs", "/openapi.json")]
    metrics = [
        line.split()[2] for line in client("/metrics").body.splitlines() if line.startswith("# TYPE minbert")
    ]
    pinned([*lines, *(name for name in metrics if not name.endswith("_created"))])
