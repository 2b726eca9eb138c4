"""Weights in 8 bits, and which of them can least afford it."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from minbert.errors import import_extra
from minbert.export.graph import Padded, Product


def _rounded(x: Tensor, levels: int, low: Tensor, high: Tensor) -> Tensor:
    step = ((high - low) / levels).clamp(min=1e-12)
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
            exact, rough = output, _rounded(output, 255, *weight.aminmax())
        else:
            largest = weight.abs().amax(0)
            exact, rough = (
                x @ weight,
                _rounded(x, 255, *x.aminmax()) @ _rounded(weight, 127, -largest, largest),
            )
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


def quantize(source: Path, target: Path, weights: Collection[str]) -> None:
    onnx, tools = import_extra("onnx", "export"), import_extra("onnxruntime.quantization", "export")
    model = onnx.load(source)
    nodes = [node.name for node in model.graph.node if any(name in weights for name in node.input)]
    assert set(weights) <= {name for node in model.graph.node for name in node.input}, (
        "weights lost their names"
    )
    model.graph.ClearField("value_info")  # the quantizer infers shapes anew, and refuses other names
    logging.disable(logging.WARNING)  # it advises on preparations that this graph does not need
    try:
        # 7 bits: without VNNI, x86 adds two 8-bit products in 16 bits, and the full range overflows there.
        tools.quantize_dynamic(model, target, per_channel=True, reduce_range=True, nodes_to_quantize=nodes)
    finally:
        logging.disable(logging.NOTSET)
