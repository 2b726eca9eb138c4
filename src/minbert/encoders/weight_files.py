"""The files that published weights come in: safetensors or torch's own format, whole or in shards."""

import json
import pickle
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from minbert.errors import MinbertError

# In order of preference, which is that of transformers.
FORMS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def weight_files(name: str, find: Callable[[str], Path | None], forms: Sequence[str]) -> list[Path]:
    """`find` gives the path of one of the encoder's files, or None if it has no such file."""
    first = next(filter(None, map(find, forms)), None)
    if first is None:
        raise MinbertError(f"{name} has no weights: neither {FORMS[0]} nor {FORMS[2]}, whole or in shards.")
    if first.suffix != ".json":
        return [first]
    paths = {shard: find(shard) for shard in _shards(first)}
    if missing := [shard for shard, path in paths.items() if path is None]:
        raise MinbertError(f"{name} lacks {missing[0]}, a shard of its weights. Copy the encoder again.")
    return list(filter(None, paths.values()))


def _shards(index: Path) -> list[str]:
    try:
        shards = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
        if any(Path(shard).name != shard for shard in shards):
            raise ValueError("it names a file outside its folder")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise MinbertError(f"{index} is damaged ({error}). Copy the encoder again.") from error
    return shards


def read_tensors(name: str, paths: list[Path]) -> dict[str, Tensor]:
    """The files are mapped where they can be, so a tensor that is not used costs no memory."""
    tensors: dict[str, Tensor] = {}
    for path in paths:
        try:
            tensors |= load_file(path) if path.suffix == ".safetensors" else _unpickled(path)
        except (OSError, SafetensorError, ValueError) as error:
            raise MinbertError(f"Cannot read the weights of {name} from {path}: {error}.") from error
    return tensors


def _unpickled(path: Path) -> dict[str, Tensor]:
    try:  # weights_only builds tensors and plain containers, and calls nothing else
        found = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError as error:  # torch's message advises turning the guard off
        raise ValueError("it is damaged, or holds more than tensors, which could run code") from error
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"it is damaged ({type(error).__name__})") from error
    if not isinstance(found, dict) or not all(isinstance(value, Tensor) for value in found.values()):
        raise ValueError("it is not a table of named tensors")
    return found
