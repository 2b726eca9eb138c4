"""Predicting with torch."""

from pathlib import Path

import torch

from minbert.config.schema import Precision
from minbert.encoders.published import Published
from minbert.model.folder import load_network
from minbert.model.network import Network
from minbert.model.published_vector import PublishedVector
from minbert.predict.predictor import Predictor
from minbert.runtime.hardware import Hardware, choose_hardware, memory_explained
from minbert.runtime.process import tune_process
from minbert.store.encoder import Vectors
from minbert.store.model import ModelSpec
from minbert.store.stored import read_spec, read_tokenizer
from minbert.tasks.kind import Outputs
from minbert.text.packing import Batch
from minbert.text.tokenizer import Tokenizer


class TorchBackend:
    def __init__(self, network: Network) -> None:
        self.network = network

    @property
    def batch_tokens(self) -> int:
        # A CPU is fastest while a layer's states fit its cache; a GPU, when kernel launches are few.
        return 32768 if self.network.device.type == "cuda" or not self.network.encoder.layers else 2048

    def outputs(self, batch: Batch) -> dict[str, Outputs]:
        self.network.eval()
        with torch.no_grad(), memory_explained("Free some, or predict on the CPU with --device cpu."):
            return {task: values.cpu().numpy() for task, values in self.network(batch).items()}


def predictor_of(spec: ModelSpec, tokenizer: Tokenizer, network: Network, hardware: Hardware) -> Predictor:
    network.requires_grad_(False).to(hardware.device)
    if hardware.int8:
        network.encoder.use_int8(tokenizer)
    return Predictor(spec, tokenizer, TorchBackend(network))


def load_predictor(folder: Path, device: str = "auto", precision: Precision | None = None) -> Predictor:
    spec = read_spec(folder)
    tune_process()
    hardware = choose_hardware(device, precision or spec.precision)
    tokenizer = read_tokenizer(folder, spec)
    return predictor_of(spec, tokenizer, load_network(folder, spec, hardware.dtype), hardware)


def load_encoder(name: str, device: str = "auto", precision: Precision = "fp32") -> Predictor:
    """A published encoder as a model with no tasks, which can only embed."""
    tune_process()
    hardware, published = choose_hardware(device, precision), Published.find(name)
    tokenizer = published.tokenizer(published.max_length, published.pipeline.prompt)
    vector = PublishedVector(published, tokenizer)
    spec = ModelSpec.model_construct(  # unchecked, since a stored model must have a task
        encoder=name,
        encoder_revision=published.revision,
        shape=published.shape.model_copy(update={"pooler": False}),
        max_length=published.max_length,
        precision=precision,
        vectors=Vectors(prefix=tokenizer.prefix, width=vector.width),
        tasks={},
    )
    network = Network(spec, hardware.dtype)
    network.embedding = vector
    network.encoder.load_state_dict(published.weights(network.encoder.state_dict()), assign=True)
    return predictor_of(spec, tokenizer, network, hardware)
