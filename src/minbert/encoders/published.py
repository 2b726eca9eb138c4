"""Pretrained encoders, by Hub name or from a folder: their shape and tokenizer first, weights on demand."""

import json
import re
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from pydantic import ValidationError
from tokenizers import normalizers
from torch import Tensor

from minbert.encoders.bag import bag_shape, starting_weights
from minbert.encoders.families import shape_of
from minbert.encoders.hub import fetch_description, fetch_optional, fetch_options
from minbert.encoders.pooling import MODULES_FILE, Pipeline, read_pipeline, tokenizer_length
from minbert.encoders.transformers_model import renamed_weights
from minbert.encoders.weight_files import FORMS, read_tensors, weight_files
from minbert.errors import MinbertError, quoted
from minbert.runtime.console import warn
from minbert.store.encoder import EncoderShape, Vectors
from minbert.store.stored import SPEC_FILE, TOKENIZER_FILE, first_problem, read_spec
from minbert.text.tokenizer import Tokenizer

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

    def without_layers(self) -> "Published":
        """A bag of its tokens' vectors."""
        return replace(self, shape=bag_shape(self.shape))

    @cached_property
    def pipeline(self) -> Pipeline:
        return read_pipeline(self.name, self._optional_file)

    @cached_property
    def vectors(self) -> Vectors:
        """The pooling and the prefix of a model that is trained on it."""
        if self.shape.family == "bag":
            return Vectors()
        return (
            read_spec(self.folder).vectors if (self.folder / SPEC_FILE).is_file() else self.pipeline.vectors
        )

    @property
    def max_length(self) -> int:
        """The tokens that it was published to read, which may be fewer than it can."""
        published = self.pipeline.max_length or tokenizer_length(self.name, self._optional_file)
        return min(published or self.shape.max_length, self.shape.max_length)

    def tokenizer(self, max_length: int, prefix: str = "") -> Tokenizer:
        if (self.folder / SPEC_FILE).is_file():
            return Tokenizer.from_file(self.folder / TOKENIZER_FILE, max_length, prefix)
        tokenizer = self._tokenizer(max_length, prefix)
        if not self.pipeline.lower_case:
            return tokenizer
        inner = tokenizer.inner
        inner.normalizer = normalizers.Sequence([*filter(None, [normalizers.Lowercase(), inner.normalizer])])
        return Tokenizer(inner, max_length, prefix)

    def _tokenizer(self, max_length: int, prefix: str) -> Tokenizer:
        if not Path(self.name).is_dir():
            try:
                fetch_options(self.name, self.folder)
            except MinbertError:  # release 1.0.0 downloaded none, and what it did must stay usable offline
                if (self.folder / TOKENIZER_FILE).is_file():
                    warn(f"Could not ask the Hub for the options of the tokenizer of {self.name}.")
                    return Tokenizer.from_file(self.folder / TOKENIZER_FILE, max_length, prefix)
        return Tokenizer.from_folder(self.folder, max_length, prefix)

    def _file(self, file: str) -> Path | None:
        if Path(self.name).is_dir():
            return self.folder / file if (self.folder / file).is_file() else None
        return fetch_optional(self.name, file, self.folder)

    def _optional_file(self, file: str) -> Path | None:
        try:
            return self._file(file)
        except MinbertError as error:
            is_whole = (self.folder / ".gitattributes").exists()  # only a download of every file brings it
            if is_whole or (file == MODULES_FILE and self._is_only_pretrained):
                return None
            raise MinbertError(
                f"The Hub cannot be asked for {file} of {self.name}, which says how it reads a text. Run "
                f"this once with the network. If {self.folder} has all of its files, name that folder as "
                "the encoder."
            ) from error

    @property
    def _is_only_pretrained(self) -> bool:
        """sentence-transformers saves a bare model, such as BertModel. Its own oldest ones are not bare."""
        saved_as = json.loads((self.folder / "config.json").read_bytes()).get("architectures") or []
        return not self.name.startswith("sentence-transformers/") and not any(
            x.endswith("Model") for x in saved_as
        )

    def module_weights(self, path: str) -> dict[str, Tensor]:
        """Of a sentence-transformers module, in its own folder."""
        name = f"{self.name}/{path}"
        here = next((form for form in FORMS if (self.folder / path / form).is_file()), FORMS[0])
        return read_tensors(
            name, weight_files(name, lambda x: self._file(f"{path}/{x}"), FORMS[FORMS.index(here) :])
        )

    def _weight_files(self) -> list[Path]:
        """A form that is here already is taken without asking the Hub for a better one."""
        here = next((form for form in FORMS if (self.folder / form).is_file()), FORMS[0])
        return weight_files(self.name, self._file, FORMS[FORMS.index(here) :])

    def weights(self, wanted: dict[str, Tensor]) -> dict[str, Tensor]:
        """Exactly the tensors of `wanted`, a state dict of ours, in its shapes."""
        tensors = read_tensors(self.name, self._weight_files())
        if self.shape.family == "transformers":
            return self._wrapped_weights(tensors, wanted)
        if self.shape.family == "bag":
            return self._bag_weights(tensors, wanted)
        names = {_our_name(key): key for key in tensors}
        self._check_names(set(names), set(wanted))
        return {
            key: self._joined({names[part]: tensors[names[part]] for part in _parts(key, names)}, like)
            for key, like in wanted.items()
        }

    def _wrapped_weights(self, tensors: dict[str, Tensor], wanted: dict[str, Tensor]) -> dict[str, Tensor]:
        if (self.folder / SPEC_FILE).is_file():
            tensors = {key.removeprefix("encoder.model."): tensor for key, tensor in tensors.items()}
        found = {f"model.{key}": t for key, t in renamed_weights(self.name, tensors, self.shape).items()}
        return {key: found[key] for key in wanted}

    def _bag_weights(self, tensors: dict[str, Tensor], wanted: dict[str, Tensor]) -> dict[str, Tensor]:
        if all(f"encoder.{key}" in tensors for key in wanted):  # a model that is a bag already
            return {key: tensors[f"encoder.{key}"].clone() for key in wanted}
        for key, table in tensors.items():
            if _our_name(key).endswith(".words.weight") and len(table) == self.shape.vocabulary:
                return starting_weights(table)
        raise MinbertError(f"The weights of {self.name} have no table of token vectors. Choose another.")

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
        return shape_of(name, json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        detail = first_problem(error) if isinstance(error, ValidationError) else error
        raise MinbertError(
            f"{name} is not an encoder: its config.json is missing or damaged ({detail})."
        ) from error
