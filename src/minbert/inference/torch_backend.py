"""Predicting with torch."""

from pathlib import Path

import torch

from minbert.config.schema import Precision
from minbert.inference.predictor import Predictor
from minbert.model.folder import load_network
from minbert.model.network import Network
from minbert.runtime.hardware import choose_hardware, memory_explained
from minbert.runtime.process import tune_process
from minbert.spec.stored import read_spec, read_tokenizer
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
