"""Tensors and JSON in one safetensors file, written whole or not at all, and checked when it is read."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from minbert.errors import MinbertError
from minbert.runtime import atomic


def _checksum(tensors: Mapping[str, Tensor], state: str) -> str:
    """safetensors notices a file that is cut short, but not one with changed bytes."""
    crc = zlib.crc32(state.encode())
    for name in sorted(tensors):
        crc = zlib.crc32(tensors[name].reshape(-1).numpy().data, zlib.crc32(name.encode(), crc))
    return str(crc)


def write_tensors(path: Path, tensors: Mapping[str, Tensor], state: Any = None) -> None:
    plain, text = {name: t.detach().cpu().contiguous() for name, t in tensors.items()}, json.dumps(state)
    with atomic.replacing(path) as scratch:
        save_file(plain, scratch, {"state": text, "crc32": _checksum(plain, text)})


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            metadata = file.metadata()
        if _checksum(tensors, metadata["state"]) != metadata["crc32"]:
            raise ValueError("its checksum is wrong")
        return tensors, json.loads(metadata["state"])
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error


def damaged(path: Path, reason: object) -> MinbertError:
    return MinbertError(
        f"The checkpoint {path} is damaged ({reason}), and nothing was changed. Put back a copy of it, or "
        "start again with another --out."
    )
