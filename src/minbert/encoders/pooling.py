"""The pooling, prefix and length that an encoder was published with, from sentence-transformers' files."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from minbert.errors import MinbertError
from minbert.runtime.console import warn
from minbert.store.encoder import Vectors

FindFile = Callable[[str], Path | None]

_MODES = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}
_KNOWN_MODULES = {"Transformer", "Pooling", "Normalize"}
# Only their model cards say so. They advise "query: " for everything but the passages of a search.
_E5 = re.compile(r"\be5-(small|base|large)(-v2|-unsupervised)?(/snapshots/\w+)?$")


def published_vectors(name: str, find: FindFile) -> Vectors:
    """`find` gives the path of one of the encoder's files, or None if it has no such file."""
    prefix = "query: " if _E5.search(Path(name).as_posix()) else ""
    with _explained(name):
        modules = {entry["type"].split(".")[-1]: entry["path"] for entry in _read(find, "modules.json")}
        if "Pooling" not in modules:
            return Vectors(prefix=prefix)
        pooling = _pooling(_read(find, f"{modules['Pooling']}/config.json"))
        if pooling is None or modules.keys() - _KNOWN_MODULES:
            warn(f"{name} was published with a pooling that minbert lacks, so its vectors here will differ.")
        prompt = _prompt(_read(find, "config_sentence_transformers.json"))
        return Vectors.model_validate({"pooling": pooling or "mean", "prefix": prompt or prefix})


def published_length(name: str, find: FindFile, most: int) -> int:
    """How many tokens of a text count towards its vector."""
    with _explained(name):
        return min(int(_read(find, "sentence_bert_config.json").get("max_seq_length") or most), most)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise MinbertError(
            f"The sentence-transformers files of {name} are damaged ({error!r}). Copy the encoder again."
        ) from error


def _read(find: FindFile, file: str) -> Any:
    if Path(file).is_absolute() or ".." in Path(file).parts:
        raise ValueError(f"{file} lies outside the encoder's folder")
    path = find(file)
    return json.loads(path.read_bytes()) if path else {}


def _pooling(config: dict[str, Any]) -> str | None:
    """Newer files name the mode, and older ones have a switch for each."""
    switched_on = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or [key.removeprefix("pooling_mode_") for key in switched_on]
    return _MODES.get(modes if isinstance(modes, str) else "+".join(modes))


def _prompt(config: dict[str, Any]) -> str:
    """The one that sentence-transformers uses unasked, or else the one meant for classification."""
    prompts = {name.lower(): prompt for name, prompt in (config.get("prompts") or {}).items()}
    return prompts.get((config.get("default_prompt_name") or "classification").lower(), "")
