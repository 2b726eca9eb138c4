"""Which weights can least afford int8."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from minbert.export.graph import Padded, Product
from minbert.export.int8 import LEVELS, WEIGHT_LEVELS


def _rounded(x: Tensor, levels: int, axis: int) -> Tensor:
    step = (x.abs().amax(axis, keepdim=True) / levels).clamp(min=1e-12)
    return (x / step).round() * step


@torch.no_grad()
def by_sensitivity(padded: Padded, batches: Iterable[Mapping[str, NDArray[np.int64]]]) -> list[str]:
    """The encoder's big weights, those first whose outputs rounding changes most.

    A few of BERT's layers have inputs hundreds of times the usual size, which leave the rest no digits.
    """
    errors: dict[str, list[float]] = defaultdict(list)

    def measure(name: str, layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        (x,), weight = inputs, layer.get_parameter("weight")
        if isinstance(layer, nn.Embedding):
            exact, rough = output, _rounded(output, LEVELS, -1)
        else:
            exact, rough = x @ weight, _rounded(x, LEVELS, -1) @ _rounded(weight, WEIGHT_LEVELS, 0)
        error = (rough - exact).norm(dim=-1) / exact.norm(dim=-1).clamp(min=1e-12)
        errors[name].append(error.mean().item())

    hooks = [
        layer.register_forward_hook(partial(measure, f"encoder.{name}.weight"))
        for name, layer in padded.encoder.named_modules()
        if layer is padded.encoder.embeddings.get_submodule("words") or isinstance(layer, Product)
    ]
    for batch in batches:
        padded(**{name: torch.from_numpy(values) for name, values in batch.items()})
    for hook in hooks:
        hook.remove()
    return sorted(errors, key=lambda name: fmean(errors[name]), reverse=True)
