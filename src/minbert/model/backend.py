"""Predicting with torch."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from minbert.errors import MinbertError
from minbert.model.network import Network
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


@contextmanager
def memory_explained(fix: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only CUDA has an exception of its own for this.
        said = any(
            words in str(error) for words in ("out of memory", "can't allocate memory", "not enough memory")
        )
        if not said and not isinstance(error, MemoryError | torch.OutOfMemoryError):
            raise
        raise MinbertError(f"Out of memory. {fix}") from error
