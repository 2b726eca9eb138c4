"""The mean and the maximum over a text's tokens, at several depths of the encoder.

Lower layers keep the tone, spelling and grammar that a sentence vector has learned to ignore.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from minbert.store.encoder import EncoderShape


def pooled(states: Tensor, real: Tensor) -> Tensor:
    """[N, L, H] to [N, 2H]. Padding must repeat a real token of its row."""
    shares = real / real.sum(1, keepdim=True)
    return torch.cat([(shares[:, None] @ states)[:, 0], states.amax(1)], 1)


class LayerPools:
    """Collects the pools of one pass."""

    def __init__(self, shape: EncoderShape, *, wanted: bool) -> None:
        self.layers, self.depths = shape.layers, shape.pooled_depths if wanted else []
        self._found: list[Tensor] = []

    def run(
        self,
        x: Tensor,
        layers: slice,
        run: Callable[[Tensor, slice], Tensor],
        pool: Callable[[Tensor], Tensor],
    ) -> Tensor:
        """Run a range of layers, stopping to pool at each depth that has not been passed yet."""
        done, end, _ = layers.indices(self.layers)
        for depth in (depth for depth in self.depths[len(self._found) :] if depth <= end):
            x, done = run(x, slice(done, depth)), depth
            self._found.append(pool(x))
        return run(x, slice(done, end))

    def joined(self) -> Tensor:
        """[N, pools_width]"""
        return torch.cat(self._found, 1)
