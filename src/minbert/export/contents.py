"""All that an export says besides its graph. It is handed to others, so only what is listed here goes in.

No list lets through a text, a path, a row's hash or a cell other than the name of a class or a column.
"""

import json
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel

from minbert.evaluate.scores import overall
from minbert.runtime import atomic
from minbert.store.card import write_card
from minbert.store.model import ModelSpec
from minbert.store.stored import METRICS_FILE, SUMMARY_FILE, TOKENIZER_FILE, read_summary
from minbert.tasks.round_numbers import round_knots, round_range

Part = TypeVar("Part", bound=BaseModel)

# The fields of minbert.json that may hold words. Any other that can is set back to its default.
_WORDS = {
    *("encoder", "encoder_revision", "prefix", "left_out", "tasks"),
    *("kept_in_float", "scores", "source"),  # of the export
    *("text", "label", "label_separator", "column"),  # the names of columns
    *("classes", "types", "parents"),
    *("categories", "salt", "centres"),  # hashes, and means of several rows
}
_CHANGED: dict[str, Callable[[Any], Any]] = {
    "config": lambda published: {"model_type": published["model_type"]},  # the rest may name a folder
    # Formats 1 and 2 kept these numbers as they stood in the cells.
    "bounds": lambda ends: round_range(*ends),
    "knots": round_knots,
}

# What is kept of summary.json and metrics.jsonl. "*" stands for any other key, and `float` for no words.
_NUMBERS: dict[str, Any] = {"*": float}
_REPEATS = _NUMBERS | {"on_new_texts": _NUMBERS, "on_like_rows": _NUMBERS}
_TASK_SCORES = _NUMBERS | {"metric": str, "repeats": _REPEATS, "hard_rows": _NUMBERS}
_SCORES = _NUMBERS | {"tasks": {"*": _TASK_SCORES}}
_AUDITED = _NUMBERS | {"kind": str, "metric": str, "rows": _NUMBERS}
_SUMMARY = _NUMBERS | {
    "tune": {"chosen": str, "reason": str},
    "hardware": str,
    "minbert_version": str,
    "examples_by_task": _NUMBERS,
    "dev": _SCORES,
    "test": _SCORES,
    "tfidf": _NUMBERS,
    "tfidf_metrics": {"*": _NUMBERS},
    "review": {"*": _NUMBERS | {"threshold": _NUMBERS}},
    "audit": _NUMBERS | {"tasks": {"*": _AUDITED}},
    "added_to": str,
    "updates": {"of": str, "renamed": {"*": {"*": str}}},
}
_STEP = _NUMBERS | {"loss": _NUMBERS, "weight": _NUMBERS, "gradient_cosine": _NUMBERS, "dev": _SCORES}


def shareable(spec: ModelSpec) -> ModelSpec:
    named = spec.model_copy(update={"encoder": spec.encoder if spec.encoder_revision else "a local encoder"})
    return _listed_fields(named)


def _listed_fields(part: Part) -> Part:
    fields = {}
    for name, field in type(part).model_fields.items():
        if name in _CHANGED and (value := getattr(part, name)):
            fields[name] = _CHANGED[name](value)
        elif name in _WORDS or not _may_hold_words(field.annotation):
            fields[name] = _within(getattr(part, name))
    return type(part)(**fields)


def _within(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return _listed_fields(value)
    if isinstance(value, dict):
        return {key: _within(item) for key, item in value.items()}
    return list(map(_within, value)) if isinstance(value, list | tuple) else value


def _may_hold_words(annotation: Any) -> bool:
    if get_origin(annotation) is Literal:
        return False
    return annotation in (str, bytes, Path, Any) or any(map(_may_hold_words, get_args(annotation)))


def write_contents(model: Path, draft: Path, spec: ModelSpec, dev: Mapping[str, Any]) -> None:
    """The tokenizer, the figures of training and a card. `dev` has scores that replace the model's."""
    shutil.copyfile(model / TOKENIZER_FILE, draft / TOKENIZER_FILE)
    with suppress(FileNotFoundError):  # a model does without its history
        steps = (json.loads(line) for line in (model / METRICS_FILE).read_bytes().splitlines())
        atomic.write_text(draft / METRICS_FILE, "".join(json.dumps(_listed(x, _STEP)) + "\n" for x in steps))
    with suppress(FileNotFoundError):
        summary = _listed(read_summary(model), _SUMMARY)
        summary["audit"]["findings"] = []
        for name, scores in dev.items():
            summary["dev"]["tasks"][name] = _listed(scores, _TASK_SCORES)
        if dev:
            summary["dev"]["overall"] = overall(spec, summary["dev"]["tasks"])
        atomic.write_text(draft / SUMMARY_FILE, json.dumps(summary, indent=2) + "\n")
        write_card(draft, spec, summary)


def _listed(tree: Any, allowed: Any) -> Any:
    if isinstance(tree, list):
        return [_listed(item, allowed) for item in tree]
    if not isinstance(tree, dict):
        return tree
    rules = {key: allowed.get(key, allowed.get("*")) for key in tree}
    return {key: _listed(tree[key], rule) for key, rule in rules.items() if _fits(tree[key], rule)}


def _fits(value: Any, allowed: Any) -> bool:
    if allowed is None:
        return False
    if isinstance(value, list):
        return all(_fits(item, allowed) for item in value) and (bool(value) or allowed is not float)
    if isinstance(value, dict):
        return isinstance(allowed, dict)
    return allowed is str or not isinstance(value, str)
