"""Pretrained encoders, by Hub name or from a folder: their shape and tokenizer first, weights on demand."""

import json
import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from torch import Tensor

from minbert.encoder.families import FAMILIES, USUAL
from minbert.encoder.hub import fetch_description, fetch_optional, fetch_weights
from minbert.encoder.pooling import published_length, published_vectors
from minbert.errors import MinbertError, quoted
from minbert.runtime.console import warn
from minbert.spec.encoder import EncoderShape, Vectors
from minbert.spec.stored import SPEC_FILE, WEIGHTS_FILE, first_problem, read_spec

# Published names to ours, applied in order.
_RENAMES = {
    r"^(bert|roberta|distilbert|mpnet|model|encoder(?=\.(embeddings|layers|final_norm|pooler)\.))\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^(encoder|transformer)\.layer\.": "layers.",
    r"\.(word|tok)_embeddings\.": ".words.",
    r"\.position_embeddings\.": ".positions.",
    r"\.token_type_embeddings\.": ".types.",
    r"^encoder\.relative_attention_bias\.": "embeddings.distances.",
    r"^embeddings\.LayerNorm\.": "embeddings.norm.",
    r"\.attention\.(self\.query|q_lin|attn\.q)\.": ".q.",
    r"\.attention\.(self\.key|k_lin|attn\.k)\.": ".k.",
    r"\.attention\.(self\.value|v_lin|attn\.v)\.": ".v.",
    r"\.attn\.Wqkv\.": ".qkv.",
    r"\.(attention\.output\.dense|attention\.out_lin|attention\.attn\.o|attn\.Wo)\.": ".attention_out.",
    r"\.(attention\.(output\.)?LayerNorm|sa_layer_norm|attn_norm)\.": ".attention_norm.",
    r"\.(intermediate\.dense|ffn\.lin1|mlp\.Wi)\.": ".up.",
    r"\.(output\.dense|ffn\.lin2|mlp\.Wo)\.": ".down.",
    r"\.(output\.LayerNorm|output_layer_norm)\.": ".output_norm.",
    r"\.mlp_norm\.": ".feed_forward_norm.",
    r"^pooler\.dense\.": "pooler.",
}
_INDEX_BUFFERS = ("embeddings.position_ids", "embeddings.token_type_ids")


@dataclass(frozen=True)
class Published:
    name: str
    revision: str | None  # the Hub commit that the weights descend from
    folder: Path  # holds the tokenizer
    shape: EncoderShape  # of the whole encoder
    origin: str  # the name, or for a minbert model that of the encoder which it started from

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> "Published":
        """Downloads no weights, so that mistakes in the config and data show first."""
        folder = Path(name)
        if (folder / SPEC_FILE).is_file():
            spec = read_spec(folder)
            if spec.export:
                raise MinbertError(
                    f"{name} is an export, which cannot be trained. Name the model that it came from."
                )
            return cls(name, spec.encoder_revision, folder, spec.shape, spec.encoder)
        if folder.is_dir():
            return cls(name, None, folder, _read_shape(folder, name), name)
        folder = fetch_description(name, revision)
        return cls(name, folder.name, folder, _read_shape(folder, name), name)

    @cached_property
    def vectors(self) -> Vectors:
        """The pooling and the prefix that it was published with."""
        if (self.folder / SPEC_FILE).is_file():
            return read_spec(self.folder).vectors
        return published_vectors(self.name, self._optional_file)

    @property
    def max_length(self) -> int:
        """The tokens that it was published to read, which may be fewer than it can."""
        return published_length(self.name, self._optional_file, self.shape.max_length)

    def _optional_file(self, file: str) -> Path | None:
        if Path(self.name).is_dir():
            return self.folder / file if (self.folder / file).is_file() else None
        try:
            return fetch_optional(self.name, file, self.folder)
        except MinbertError:  # an encoder that is already downloaded must stay usable offline
            warn(f"Could not ask the Hub for {file} of {self.name}, so the usual values are assumed.")
            return None

    def weights(self, wanted: dict[str, Tensor]) -> dict[str, Tensor]:
        """Exactly the tensors of `wanted`, a state dict of ours, in its shapes."""
        local = Path(self.name).is_dir()
        path = self.folder / WEIGHTS_FILE if local else fetch_weights(self.name, self.revision)
        if not path.is_file():
            raise MinbertError(f"{self.name} has no {WEIGHTS_FILE} (pickled weights are not read).")
        try:
            with safe_open(path, "pt") as file:
                names = {_our_name(key): key for key in file.keys()}  # noqa: SIM118 (not a dict)
                self._check_names(set(names), set(wanted))
                return {
                    key: self._joined({names[p]: file.get_tensor(names[p]) for p in _parts(key, names)}, like)
                    for key, like in wanted.items()
                }
        except (OSError, SafetensorError) as error:
            raise MinbertError(f"Cannot read the weights of {self.name} from {path}: {error}.") from error

    def _joined(self, parts: dict[str, Tensor], like: Tensor) -> Tensor:
        shape = [len(like) // len(parts), *like.shape[1:]]
        for key, part in parts.items():
            if list(part.shape) != shape:
                raise MinbertError(
                    f"{self.name}: {key} has shape {list(part.shape)}, but its config.json implies {shape}."
                )
        return torch.cat(list(parts.values())).float()

    def _check_names(self, present: set[str], wanted: set[str]) -> None:
        needed = {part for key in wanted for part in _parts(key, present)}
        if missing := sorted(needed - present):
            fix = ' Set head.pooling = "cls" or "mean".' if missing[0].startswith("pooler") else ""
            raise MinbertError(f"The weights of {self.name} lack {quoted(missing, 4)}.{fix}")
        kept = {".".join(key.split(".")[:2]) + "." for key in needed if key.startswith("layers.")}
        unknown = sorted(key for key in present - needed if key.startswith(("embeddings.", *kept)))
        if unknown := [key for key in unknown if key not in _INDEX_BUFFERS]:
            raise MinbertError(
                f"{self.name} has weights that its family has no place for: {quoted(unknown, 4)}."
            )
        numbers = [int(match[1]) for key in present if (match := re.match(r"layers\.(\d+)\.", key))]
        if (layers := max(numbers, default=-1) + 1) > self.shape.layers:
            raise MinbertError(
                f"{self.name} has weights for {layers} layers, but its config.json says {self.shape.layers}. "
                "Correct that file; to keep only the first layers, set encoder_layers."
            )


def _our_name(key: str) -> str:
    for pattern, replacement in _RENAMES.items():
        key = re.sub(pattern, replacement, key)
    return key


def _parts(key: str, present: Container[str]) -> list[str]:
    """We keep queries, keys and values in one matrix; published files keep three."""
    return [key.replace("qkv", part) for part in "qkv"] if ".qkv." in key and key not in present else [key]


def _read_shape(folder: Path, name: str) -> EncoderShape:
    try:
        config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        family = config.get("model_type")
        if not isinstance(family, str) or family not in FAMILIES:
            found = f'is a "{family}" model' if family else "has no model_type in its config.json"
            raise MinbertError(
                f"{name} {found}. minbert knows these architectures: {', '.join(FAMILIES)} "
                "(MiniLM models are bert)."
            )
        for key, usual in USUAL.items():
            if config.get(key, usual) != usual:
                raise MinbertError(f'{name} has {key} = "{config[key]}", and minbert knows only "{usual}".')
        return EncoderShape.model_validate({"family": family, **FAMILIES[family].shape(config)})
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        detail = first_problem(error) if isinstance(error, ValidationError) else error
        raise MinbertError(
            f"{name} is not an encoder: its config.json is missing or damaged ({detail})."
        ) from error
