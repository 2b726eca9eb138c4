"""Configs as users write them: TOML files and recipes, `extends`, `--set`, and relative paths."""

import difflib
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from minbert.config import schema
from minbert.config.migrations import CONFIG_VERSION, VERSION_KEY, migrated
from minbert.config.schema import BUDGET_KEYS, Config, Source, TaskConfig
from minbert.errors import MinbertError, has_escapes, no_such_file, quoted
from minbert.runtime.home import expanded

RECIPES = Path(__file__).parent.parent / "recipes"
Tree = dict[str, Any]

_SPLITS = ("train", "dev", "test")
_SECTIONS: dict[str, type[schema.Settings]] = {
    "head": schema.HeadConfig,
    "branch": schema.Branch,
    "sampler": schema.SamplerConfig,
    "weighting": schema.WeightingConfig,
    "stages": schema.Stage,
}


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


class _Inherited(str):
    """A path written in a config that another extends. It stays relative to the file that holds it."""

    folder: Path


@dataclass(frozen=True)
class Draft:
    """A config that has been read but not yet checked, so that keys can still be changed."""

    tree: Tree
    name: str
    folder: Path

    def updated(self, changes: Mapping[str, Any]) -> "Draft":
        """Set dotted keys such as `train.steps`, `train.stages.0.epochs` or `tasks.*.head.type`."""
        tree = self.tree
        for key, value in changes.items():
            tree = _assign(tree, key.split("."), value, key)
            if key in (f"train.{budget}" for budget in BUDGET_KEYS):
                tree["train"] = _merge(tree["train"], {key.split(".")[1]: value}, "train")
        return replace(self, tree=tree)

    def validate(self, data: Path | None = None) -> Config:
        """Check every setting, and make paths absolute: from `data`, or else the config's folder."""
        if "sweep" in self.tree:
            raise MinbertError(f"{self.name} has a [sweep] table. Run it with: minbert sweep")

        def located(path: str) -> str:
            home = path.folder if isinstance(path, _Inherited) else self.folder
            file = (data or home) / expanded(path)
            _refuse_escapes(path, file)
            return _absolute(file)

        def encoder(name: str) -> str:
            home = name.folder if isinstance(name, _Inherited) else self.folder
            folders = [base / expanded(name) for base in (data or home, home, Path())]
            _refuse_escapes(name, *folders)
            return next((str(folder.resolve()) for folder in folders if folder.is_dir()), str(name))

        tree = _with_paths(self._with_depth(), located, encoder)
        try:
            return Config.model_validate({k: v for k, v in tree.items() if k != "dataset"})
        except ValidationError as error:
            raise MinbertError(f"{self.name}: {_explain(error)}") from None

    def _with_depth(self) -> Tree:
        """Layer counts that suit one encoder stay out of the way of another encoder, or another cut."""
        tree = dict(self.tree)
        depths = tree.pop("depth_of", {})
        if not isinstance(depths, dict) or not all(isinstance(depth, dict) for depth in depths.values()):
            raise MinbertError(f'{self.name}: write depth_of as a table for each encoder: [depth_of."NAME"].')
        return tree if "encoder_layers" in tree else _merge(depths.get(str(tree.get("encoder")), {}), tree)


def read_draft(source: str | os.PathLike[str] | Mapping[str, Any]) -> Draft:
    """Read a TOML file, a shipped recipe by name, or the same keys in a dict."""
    if isinstance(source, Mapping):
        return Draft(_extended(dict(source), Path(), ()), "the config", Path())
    path = _locate(os.fspath(source), Path())
    return Draft(_extended(_read_toml(path), path.parent, (path.resolve(),)), os.fspath(source), path.parent)


def parse_value(text: str) -> Any:
    """A value typed on the command line: TOML where it parses, else plain text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return {"true": True, "false": False}.get(text.strip().lower(), text.strip())


def split_assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise MinbertError(f'"{text}" is not KEY=VALUE. Write it like train.steps=500')
    return key.strip(), value


def to_toml(config: Config) -> str:
    tree = config.model_dump(mode="json", exclude_none=True)
    for task in tree["tasks"].values():
        for split in _SPLITS:
            task[split] = [file["path"] if len(file) == 1 else file for file in task[split]]
    return tomli_w.dumps({VERSION_KEY: CONFIG_VERSION} | tree)


def _locate(name: str, folder: Path) -> Path:
    path = folder / expanded(name)
    _refuse_escapes(name, path)
    if path.is_file():
        return path
    if name in recipe_names():
        return RECIPES / f"{name}.toml"
    raise MinbertError(
        f'"{name}" is neither a config file nor a recipe ({", ".join(recipe_names())}). '
        "To write a config for your files, run: minbert init FILE..."
    )


def _refuse_escapes(written: str, *places: Path) -> None:
    if has_escapes(written) and not any(map(os.path.lexists, places)):
        raise no_such_file(written)


def _read_toml(path: Path) -> Tree:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise MinbertError(f"{path} is not a config: a config is a TOML file saved as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise MinbertError(f"{path} is not valid TOML: {error}.{_toml_fix(text, str(error))}") from None
    except OSError as error:
        raise MinbertError(f"Cannot read {path}: {error.strerror}.") from None


def _toml_fix(text: str, error: str) -> str:
    if any(words in error for words in ("Unescaped", "hex value", "Escaped character")):
        return ' A backslash is special between double quotes: write a path like "C:/data/train.csv".'
    place = re.search(r"at line (\d+), column (\d+)", error)
    if not place:
        return ""
    # Text from a web page or a word processor has spaces and quotes that only look like TOML's.
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    name = unicodedata.name(found, "") if found else ""
    return f" Found the character {name}." if name and not found.isascii() else ""


def _extended(tree: Tree, folder: Path, seen: tuple[Path, ...]) -> Tree:
    tree = migrated(tree)
    if "extends" not in tree:
        return tree
    path = _locate(str(tree.pop("extends")), folder).resolve()
    if path in seen:
        raise MinbertError(f"{path} extends itself. Remove one of the `extends` keys.")

    def inherited(text: str) -> str:
        marked = _Inherited(text)
        marked.folder = path.parent
        return marked

    base = _read_toml(path)
    if path.parent != RECIPES.resolve():  # a recipe names files that the user holds
        base = _with_paths(base, inherited, inherited)
    return _merge(_extended(base, path.parent, (*seen, path)), tree)


def _merge(base: Tree, top: Tree, section: str = "") -> Tree:
    merged = dict(base)
    if section == "train" and any(top.get(key) is not None for key in BUDGET_KEYS):  # replaces the old one
        merged = {key: value for key, value in base.items() if key not in BUDGET_KEYS}
    for key, value in top.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value, f"{section}.{key}".lstrip(".")) if nested else value
    return merged


def _assign(node: Any, path: list[str], value: Any, key: str) -> Any:
    if not path:
        return value
    first, rest = path[0], path[1:]
    if isinstance(node, list) and first in ("*", *map(str, range(len(node)))):
        return [_assign(v, rest, value, key) if first in ("*", str(i)) else v for i, v in enumerate(node)]
    if not isinstance(node, dict) or (first == "*" and not node):
        raise MinbertError(f'Cannot set {key}: the config has no "{first}" there.')
    if key.startswith(f"tasks.{first}.") and len(path) == key.count(".") and first not in ("*", *node):
        raise MinbertError(f'Cannot set {key}: there is no task "{first}". The tasks are {quoted(node)}.')
    names = list(node) if first == "*" else [first]
    return node | {name: _assign(node.get(name, {}), rest, value, key) for name in names}


def _absolute(file: Path) -> str:
    """A link keeps its own name, since the extension tells the format."""
    return str(file.parent.resolve() / file.name)


def _with_paths(tree: Tree, file: Callable[[str], str], encoder: Callable[[str], str]) -> Tree:
    """Map every path of an unchecked tree. Whatever is malformed is left for validation to explain."""

    def changed(value: Any, change: Callable[[str], str]) -> Any:
        return change(os.fspath(value)) if isinstance(value, str | os.PathLike) and value else value

    def source(value: Any) -> Any:
        if isinstance(value, Source):
            return value.model_copy(update={"path": changed(value.path, file)})
        if schema.names_a_file(value):
            return value | {"path": changed(value["path"], file)}
        return changed(value, file)

    def setting(key: str, value: Any) -> Any:
        if key in _SPLITS:
            return [source(item) for item in value] if isinstance(value, list | tuple) else source(value)
        return changed(value, file) if key in ("label_names", "codebook") else value

    result = {key: changed(value, encoder) if key == "encoder" else value for key, value in tree.items()}
    if isinstance(tree.get("tasks"), dict):
        result["tasks"] = {
            name: {key: setting(key, value) for key, value in task.items()}
            if isinstance(task, dict)
            else task
            for name, task in tree["tasks"].items()
        }
    return result


def _keys_beside(location: tuple[str | int, ...]) -> list[str]:
    parents = [part for part in location[:-1] if isinstance(part, str)]
    if not parents:
        return [*Config.model_fields, "extends", "dataset"]
    if parents[0] == "tasks" and len(parents) == 2:
        return list(TaskConfig.model_fields)
    section = _SECTIONS.get(parents[-1], schema.TrainConfig if parents[0] == "train" else Source)
    return [key for key in section.model_fields if key != "rows"]


def _explain(error: ValidationError) -> str:
    """One problem, unknown keys first: a misspelt key also makes the right one missing.

    Then the deepest: where a setting has several forms, that is the form that the user meant.
    """
    problem = min(error.errors(), key=lambda item: (item["type"] != "extra_forbidden", -len(item["loc"])))
    key = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
    if problem["type"] == "extra_forbidden":
        name, valid = str(problem["loc"][-1]), _keys_beside(problem["loc"])
        close = difflib.get_close_matches(name, valid, n=1)
        if name in schema.TrainConfig.model_fields and len(problem["loc"]) == 1:
            close = [f"train.{name}"]
        hint = f'Did you mean "{close[0]}"?' if close else f"The keys here are {', '.join(valid)}."
        return f'unknown key "{key}". {hint}'
    if problem["type"] == "missing":
        return f'the key "{key}" is missing.'
    if problem["type"] == "value_error":
        return f"{key}: {problem['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
    if key == "train.time":
        return f'{key} = {problem["input"]} needs a unit. Write it like "90s", "10m" or "2h".'
    return f"{key} = {problem['input']!r:.60}: {problem['msg'][0].lower()}{problem['msg'][1:]}."
