"""How sentence-transformers makes an encoder's vector, as the files beside the encoder say."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from minbert.errors import MinbertError
from minbert.store.encoder import Vectors

FindFile = Callable[[str], Path | None]  # the path of one of the encoder's files, or None if it has none

MODULES_FILE = "modules.json"
# Older files have a switch for each mode. The library joins the modes' vectors in this order.
_SWITCHES = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
_FAMILIES = ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta")
_UNDERSTOOD = {"max_seq_length", "do_lower_case", "modality_config", "module_output_name", "unpad_inputs"}
# Only their model cards say so. They advise "query: " for everything but the passages of a search.
_E5_ON_THE_HUB = re.compile(r"intfloat/(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")


class Step(NamedTuple):
    """A module that comes after the pooling, such as Dense."""

    module: str
    path: str
    config: dict[str, Any]


@dataclass(frozen=True)
class Pipeline:
    """The defaults are what the library does with an encoder that has none of its files."""

    modes: tuple[str, ...] = ("mean",)
    steps: tuple[Step, ...] = ()
    unknown: tuple[str, ...] = ()  # modules and settings before the pooling
    prompt: str = ""  # that the library puts before a text unasked
    training_prompt: str = ""  # that, or else the one that is meant for classification
    pools_prompt: bool = True
    lower_case: bool = False
    max_length: int | None = None
    most_dimensions: int | None = None

    @property
    def vectors(self) -> Vectors:
        """For a model that is trained on this encoder. It keeps the layers, and nothing after them."""
        left_out = [*self.unknown, *(f"{x.module} module" for x in self.steps if x.module != "Normalize")]
        if self.modes not in (("mean",), ("cls",)):
            left_out.append(f"{'+'.join(self.modes)} pooling")
        if self.training_prompt and not self.pools_prompt:
            left_out.append("setting include_prompt")
        if self.most_dimensions:
            left_out.append("setting truncate_dim")
        return Vectors(
            pooling="cls" if self.modes == ("cls",) else "mean",
            prefix=self.training_prompt,
            left_out=" and ".join(dict.fromkeys(left_out)),
        )


def read_pipeline(name: str, find: FindFile) -> Pipeline:
    with _explained(name):
        modules = [(x["type"].split(".")[-1], x["path"]) for x in _read(find, MODULES_FILE)]
        kinds = [kind for kind, _ in modules]
        if "Pooling" not in kinds:
            advice = _advised_prompt(name)
            return Pipeline(unknown=_unknown_modules(kinds), training_prompt=advice)
        place = kinds.index("Pooling")
        pooling = _read(find, f"{modules[place][1]}/config.json", required=True)
        candidates = (_read(find, f"sentence_{family}_config.json") for family in _FAMILIES)
        encoder: dict[str, Any] = next(filter(None, candidates), {})
        whole = _read(find, "config_sentence_transformers.json")
        prompts = whole.get("prompts") or {}
        prompt = prompts.get(whole.get("default_prompt_name")) or ""
        for_classes = next((text for key, text in prompts.items() if key.lower() == "classification"), "")
        return Pipeline(
            modes=_modes(pooling),
            steps=tuple(_step(find, *module) for module in modules[place + 1 :] if module[0] != "Dropout"),
            unknown=(*_unknown_modules(kinds[:place]), *_unknown_settings(encoder)),
            prompt=prompt,
            training_prompt=prompt or for_classes or _advised_prompt(name),
            pools_prompt=pooling.get("include_prompt", True),
            lower_case=bool(encoder.get("do_lower_case")),
            max_length=int(encoder.get("max_seq_length") or 0) or None,
            most_dimensions=int(whole.get("truncate_dim") or 0) or None,
        )


def tokenizer_length(name: str, find: FindFile) -> int | None:
    """Where newer versions of the library save the maximum length."""
    with _explained(name):
        return int(_read(find, "tokenizer_config.json").get("model_max_length") or 0) or None


def _advised_prompt(name: str) -> str:
    return "query: " if _E5_ON_THE_HUB.fullmatch(name) else ""


def _unknown_modules(kinds: list[str]) -> tuple[str, ...]:
    return tuple(f"{kind} module" for kind in kinds if kind != "Transformer")


def _unknown_settings(encoder: dict[str, Any]) -> list[str]:
    given = [key for key, value in encoder.items() if value and value != "feature-extraction"]
    return [f"setting {key}" for key in given if key not in _UNDERSTOOD]


def _step(find: FindFile, module: str, path: str) -> Step:
    return Step(module, path, _read(find, f"{path}/config.json", required=True) if module == "Dense" else {})


def _modes(config: dict[str, Any]) -> tuple[str, ...]:
    switched_on = [mode for switch, mode in _SWITCHES.items() if config.get(f"pooling_mode_{switch}")]
    modes = config.get("pooling_mode") or switched_on or "mean"
    return (modes,) if isinstance(modes, str) else tuple(modes)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise MinbertError(
            f"The sentence-transformers files of {name} are damaged ({error!r}). Copy the encoder again."
        ) from error


def _read(find: FindFile, file: str, *, required: bool = False) -> Any:
    if Path(file).is_absolute() or ".." in Path(file).parts:
        raise ValueError(f"{file} lies outside the encoder's folder")
    if path := find(file):
        return json.loads(path.read_bytes())
    if required:
        raise FileNotFoundError(file)
    return {}
