"""A model folder: safetensors, a tokenizer and JSON. It needs nothing outside itself."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from minbert.errors import MinbertError, quoted
from minbert.model.network import Network
from minbert.runtime import atomic
from minbert.spec.model import ModelSpec
from minbert.spec.stored import SPEC_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from minbert.text.tokenizer import Tokenizer


def save_model(
    folder: Path, spec: ModelSpec, tokenizer: Tokenizer, weights: Mapping[str, torch.Tensor]
) -> None:
    with atomic.replacing(folder / WEIGHTS_FILE) as scratch:
        save_file({key: tensor.cpu().contiguous() for key, tensor in weights.items()}, scratch)
    atomic.write_text(folder / TOKENIZER_FILE, tokenizer.inner.to_str())
    # Last, since a folder with this file counts as a finished model.
    atomic.write_text(folder / SPEC_FILE, spec.model_dump_json(indent=2) + "\n")


def load_network(folder: Path, spec: ModelSpec, dtype: torch.dtype = torch.float32) -> Network:
    with torch.device("meta"):
        network = Network(spec, dtype)
    path = folder / WEIGHTS_FILE
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise MinbertError(f"{path} is missing or damaged ({error}). Copy the model folder again.") from error
    found, wanted = ({k: (t.shape, t.dtype) for k, t in d.items()} for d in (weights, network.state_dict()))
    if odd := sorted(key for key in found | wanted if found.get(key) != wanted.get(key)):
        raise MinbertError(
            f"{path} does not match {SPEC_FILE} in {quoted(odd, 3)}. Copy the model folder again."
        )
    # Copies are aligned alike. In the mapped file a weight's place depends on what else the model holds,
    # and MKL rounds differently by address, which would change old tasks' outputs when a model grows.
    network.load_state_dict({key: tensor.clone() for key, tensor in weights.items()}, assign=True)
    return network.requires_grad_(False)
