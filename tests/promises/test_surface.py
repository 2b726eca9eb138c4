"""Programs that follow the docs keep working. `surface/` lists what the docs show, one thing a line.

Whatever the docs newly show gets a line. Removing one needs an upgrade step in the changelog.
Other tests keep the docs' lists of functions, commands and config keys whole, so all of those are here.
"""

import inspect
import json
import re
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
from minbert.tasks import KINDS

DOCS = Path(__file__).parent.parent.parent / "docs"
NAMES_IN_DATA = {"mood|pets|price": "TASK", "calm|cross|glad|bird|cat|dog": "LABEL"}


@pytest.fixture
def pinned(request):
    def check(lines):
        path = Path(__file__).parent / "surface" / f"{request.node.name.removeprefix('test_')}.txt"
        promised, found = set(path.read_text(encoding="utf-8").splitlines()), set(lines)
        assert not promised - found, "a promise is broken, or the docs no longer show it"
        assert not found - promised, f"add to {path.name}:\n" + "\n".join(sorted(found - promised))

    return check


def parameters(name, function):
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        how = "by name" if one.kind is one.KEYWORD_ONLY else f"at {place}"
        yield f"{name}: {one.name}, {how}, {'required' if one.default is one.empty else repr(one.default)}"


def test_python(pinned, trained):
    model, lines = minbert.load(trained), list(minbert.__all__)
    for name in (name for name in dir(model) if not name.startswith("_")):
        member = getattr(model, name)
        lines += parameters(f"Model.{name}", member) if callable(member) else [f"Model.{name}"]
    for name in filter(str.islower, minbert.__all__):
        lines += parameters(name, getattr(minbert, name))
    for name in minbert.sklearn.__all__:
        lines += parameters(f"sklearn.{name}", getattr(minbert.sklearn, name))
    pinned(lines)


def options(name, command):
    yield name
    for place, one in enumerate(p for p in command.params if p.param_type_name == "argument"):
        yield f"{name}: argument {place}" + ", required" * one.required + ", several" * (one.nargs != 1)
    for one in (p for p in command.params if p.param_type_name == "option"):
        traits = {"required": one.required, "flag": one.is_flag, "repeated": one.multiple}
        for flag in (*one.opts, *one.secondary_opts):
            yield ", ".join([f"{name}: {flag}", *(trait for trait, has in traits.items() if has)])
    for word, child in getattr(command, "commands", {}).items():
        yield from options(f"{name} {word}", child)


def test_commands(pinned):
    pinned([*options("minbert", typer.main.get_command(app)), *(f"recipe {name}" for name in recipe_names())])


def keys(schema, definitions, path):
    schema = definitions[schema["$ref"].split("/")[-1]] if "$ref" in schema else schema
    choices = [schema["const"]] if "const" in schema else schema.get("enum", ())
    yield from (f"{path} = {json.dumps(choice)}" for choice in choices)
    for key, inner in schema.get("properties", {}).items():
        yield f"{path}.{key}" + ", required" * (key in schema.get("required", ()))
        yield from keys(inner, definitions, f"{path}.{key}")
    for inner in (*schema.get("anyOf", ()), *schema.get("allOf", ())):
        yield from keys(inner, definitions, path)
    for inner in (schema.get("items"), schema.get("additionalProperties")):
        yield from keys(inner, definitions, f"{path}.*") if isinstance(inner, dict) else ()


def test_config(pinned):
    schema = Config.model_json_schema()
    lines = [line for line in keys(schema, schema["$defs"], "config") if not line.endswith(".rows")]
    pinned([*lines, *(f'config.tasks.*.kind = "{kind}"' for kind in KINDS)])


def shape(value, path, shown):
    """The type at each path whose keys are all `shown`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            for names, stand_in in NAMES_IN_DATA.items():
                key = re.sub(rf"(?<![a-z])({names})(?![a-z])", stand_in, key)
            if key in shown or key in NAMES_IN_DATA.values():
                yield from shape(inner, f"{path}.{key}", shown)
    elif isinstance(value, list):
        yield f"{path}: list"
        for inner in value:
            yield from shape(inner, f"{path}[]", shown)
    else:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"


def shown_in(*pages):
    """The words that these pages set as code."""
    text = "".join((DOCS / f"{page}.md").read_text(encoding="utf-8") for page in pages)
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def test_json(pinned, trained, toy, tmp_path, cli):
    def printed(*words):
        return json.loads(cli(*words).out)

    last_step = (trained / "metrics.jsonl").read_text().splitlines()[-1]
    outputs = {
        "evaluate": printed("evaluate", trained, "--json"),
        "predict": printed("predict", trained, "--text", "good dog", "--top-k", 1, "--probabilities"),
        "predict a pair": printed("predict", trained, "--text", "good dog", "--text", "two"),
        "summary.json": summary(trained) | {"audit": {}},  # the audit is that of check
        "metrics.jsonl": json.loads(last_step),
    }
    compared = printed("compare", trained, trained, "--json", "--out", tmp_path / "page.html")
    checked = printed("check", toy(), "--json", "--set", "train.max_length=8")
    pinned(
        [
            *(line for name, value in outputs.items() for line in shape(value, name, shown_in("using"))),
            *shape(compared, "compare", shown_in("compare")),
            *shape(checked, "check", shown_in("check")),
        ]
    )


def test_routes(pinned, trained, serve):
    api = make_app(open_predictor(trained), 1).openapi()
    lines = [f"{method.upper()} {path}" for path, methods in api["paths"].items() for method in methods]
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
        lines += [f"{name}: {reply.status}", *shape(reply.body, name, shown_in("serve", "python"))]
    pinned([*lines, *(f"{path}: {client(path).status}" for path in ("/", "/docs", "/openapi.json"))])
