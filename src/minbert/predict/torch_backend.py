"""Predicting with torch."""

from pathlib import Path

import torch

from minbert.config.schema import Precision
from minbert.encoders.published import Published
from minbert.model.folder import load_network
from minbert.model.network import Network
from minbert.predict.predictor import Predictor
from minbert.runtime.hardware import choose_hardware, memory_explained
from minbert.runtime.process import tune_process
from minbert.store.model import ModelSpec
from minbert.store.stored import read_spec, read_tokenizer
from minbert.tasks.kind import Outputs
from minbert.text.packing import Batch


class TorchBackend:
    def __init__(self, network: Network) -> None:
        self.network = network

    @property
    def batch_tokens(self) -> int:
        # A CPU is fastest while a layer's states fit its cache; a GPU, when kernel launches are few.
        return 32768 if self.network.device.type == "cuda" else 2048

    def outputs(self, batch: Batch) -> dict[str, Outputs]:
        self.network.eval()
        with torch.no_grad(), memory_explained("Free some, or predict on the CPU with --device cpu."):
            return {task: values.cpu().numpy() for task, values in self.network(batch).items()}


def load_predictor(folder: Path, device: str = "auto", precision: Precision | None = None) -> Predictor:
    spec = read_spec(folder)
    tune_process()
    hardware = choose_hardware(device, precision or spec.precision)
    tokenizer = read_tokenizer(folder, spec)
    return Predictor(
        spec, tokenizer, TorchBackend(load_network(folder, spec, hardware.dtype).to(hardware.device))
    )


def load_encoder(name: str, device: str = "auto") -> Predictor:
    """A published encoder as a model with no tasks, which can only embed."""
    tune_process()
    hardware, published = choose_hardware(device, "fp32"), Published.find(name)
    spec = ModelSpec.model_construct(  # unchecked, since a stored model must have a task
        encoder=name,
        encoder_revision=published.revision,
        shape=published.shape.model_copy(update={"pooler": False}),
        max_length=published.max_length,
        precision="fp32",
        vectors=published.vectors,
        tasks={},
    )
    tokenizer = published.tokenizer(spec.max_length, spec.vectors.prefix)
    network = Network(spec, hardware.dtype)
    network.encoder.load_state_dict(published.weights(network.encoder.state_dict()), assign=True)
    return Predictor(spec, tokenizer, TorchBackend(network.requires_grad_(False).to(hardware.device)))
