"""Low-rank additions to a layer's weights (LoRA, Hu et al. 2021), which leave the layer itself as it is."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class LowRank(nn.Module):
    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.narrow = nn.Parameter(torch.empty(rank, inputs).uniform_(-(inputs**-0.5), inputs**-0.5))
        self.widen = nn.Parameter(torch.zeros(outputs, rank))  # so that it starts by adding nothing

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(F.linear(x, self.narrow.to(x.dtype)), self.widen.to(x.dtype))

    def as_weight(self) -> Tensor:
        return self.widen @ self.narrow


class Adapter(nn.ModuleDict):
    """One task's additions to one layer, by the names of that layer's linear parts."""

    @classmethod
    def of(cls, layer: nn.Module, rank: int) -> "Adapter":
        parts = {name: part for name, part in layer.named_modules() if isinstance(part, nn.Linear)}
        # A name here may hold no dot, and the parts of a wrapped encoder lie deep in its layers.
        return cls(
            {n.replace(".", "-"): LowRank(p.in_features, p.out_features, rank) for n, p in parts.items()}
        )

    def additions_to(self, layer: nn.Module) -> Iterator[tuple[nn.Module, nn.Module]]:
        """Each linear part of the layer, with its addition."""
        for name, addition in self.items():
            yield layer.get_submodule(name.replace("-", ".")), addition

    def product(self, layer: nn.Module, name: str, x: Tensor) -> Tensor:
        y = getattr(layer, name)(x)
        return y + self[name](x) if name in self else y


NO_ADAPTER = Adapter()
