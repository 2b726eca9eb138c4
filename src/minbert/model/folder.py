"""A model folder: safetensors, a tokenizer and JSON. It needs nothing outside itself."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from minbert.errors import MinbertError, quoted
from minbert.model.network import Network
from minbert.runtime import atomic
from minbert.store.model import ModelSpec
from minbert.store.stored import SPEC_FILE, TOKENIZER_FILE, WEIGHTS_FILE, require_whole
from minbert.text.tokenizer import Tokenizer


def save_weights(folder: Path, tokenizer: Tokenizer, weights: Mapping[str, torch.Tensor]) -> None:
    with atomic.replacing(folder / WEIGHTS_FILE) as scratch:
        save_file({key: tensor.cpu().contiguous() for key, tensor in weights.items()}, scratch)
    atomic.write_text(folder / TOKENIZER_FILE, tokenizer.inner.to_str())


def load_network(folder: Path, spec: ModelSpec, dtype: torch.dtype = torch.float32) -> Network:
    require_whole(folder, spec, [WEIGHTS_FILE])
    path = folder / WEIGHTS_FILE
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise MinbertError(f"{path} is missing or damaged ({error}). Copy the model folder again.") from error
    if not spec.checksums and (
        odd := [key for key, tensor in weights.items() if _looks_damaged(key, tensor)]
    ):
        raise MinbertError(f"{path} is damaged in {quoted(odd, 3)}. Copy the model folder again.")
    try:
        return network_of(spec, weights, dtype)
    except KeyError as error:
        raise MinbertError(
            f"{path} does not match {SPEC_FILE} in {quoted(error.args, 3)}. Copy the model folder again."
        ) from None


def network_of(spec: ModelSpec, weights: Mapping[str, torch.Tensor], dtype: torch.dtype) -> Network:
    """For predicting. A KeyError names the weights that do not fit."""
    with torch.device("meta"):
        network = Network(spec, dtype)
    found, wanted = ({k: (t.shape, t.dtype) for k, t in d.items()} for d in (weights, network.state_dict()))
    if odd := sorted(key for key in found | wanted if found.get(key) != wanted.get(key)):
        raise KeyError(*odd)
    # Copies are aligned alike. In the mapped file a weight's place depends on what else the model holds,
    # and MKL rounds differently by address, which would change old tasks' outputs when a model grows.
    network.load_state_dict({key: tensor.clone() for key, tensor in weights.items()}, assign=True)
    return network.requires_grad_(False)


def _looks_damaged(name: str, tensor: torch.Tensor) -> bool:
    """For format 1, which has no checksum. Training leaves no row of a layer's matrix all zeros."""
    is_layer_matrix = name.startswith("encoder.layers.") and tensor.ndim == 2
    return not tensor.sum().isfinite() or (is_layer_matrix and not tensor.any(1).all())
