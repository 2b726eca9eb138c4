"""Where the sequences lie in a packed matrix.

Shape letters, here and in the rest of the encoder: T tokens, S sequences, L the longest sequence,
H hidden size, A attention heads, D = H / A.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from minbert.text.packing import Indices

Plan = TypeVar("Plan")


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy without making the host wait for the GPU, which takes pinned memory."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Layout:
    """Index arithmetic is done on the host, once a batch, and shared by all layers."""

    def __init__(self, lengths: Indices, device: torch.device) -> None:
        self.lengths, self.device = lengths, device
        self.starts: Indices = np.cumsum(lengths) - lengths
        self.longest = int(lengths.max())
        self._plans: dict[object, Any] = {}

    @cached_property
    def positions(self) -> Tensor:  # [T]
        return to_device(np.arange(self.lengths.sum()) - np.repeat(self.starts, self.lengths), self.device)

    @cached_property
    def first_tokens(self) -> Tensor:  # [S]
        return to_device(self.starts, self.device)

    def padded(self, sequences: Indices | slice) -> tuple[Indices, NDArray[np.bool_]]:
        """The token in each place of a padded [n, L] batch, and which places are real."""
        lengths = self.lengths[sequences, None]
        places = np.arange(lengths.max())
        return self.starts[sequences, None] + np.minimum(places, lengths - 1), places < lengths

    def keep(self, x: Tensor, sequences: Indices) -> tuple[Tensor, "Layout"]:
        """The tokens of these sequences, given in rising order, and their layout."""
        if len(sequences) == len(self.lengths):
            return x, self
        places, real = self.padded(sequences)
        return x.index_select(0, to_device(places[real], self.device)), Layout(
            self.lengths[sequences], self.device
        )

    def plan(self, make: Callable[..., Plan], *arguments: object) -> Plan:
        """`make(self, *arguments)`, worked out by the first layer that asks."""
        key = (make, arguments)
        if key not in self._plans:
            self._plans[key] = make(self, *arguments)
        return self._plans[key]
