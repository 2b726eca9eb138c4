"""The network as one ONNX graph: padded rows of tokens in, every head's outputs and the embedding out."""

import logging
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

from minbert.encoders.layout import Layout
from minbert.model.layer_pools import LayerPools, pooled
from minbert.model.network import Network, Route
from minbert.predict.onnx_backend import HEAD_INPUTS, INPUTS, graph_output, output_name
from minbert.store.model import EMBEDDING, ModelSpec
from minbert.store.stored import head_graphs

OPSET = 23  # the first with Attention


class Product(nn.Module):
    """A `Linear` as MatMul and Add on a row for each token, the form that `int8.py` quantizes."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = nn.Parameter(linear.weight.T.contiguous())
        # With one axis, ONNX Runtime would fuse it and a Gelu into an operator that is slower than the two.
        self.bias = None if linear.bias is None else nn.Parameter(linear.bias[None])

    def int8_for(self, x: Tensor) -> None:
        """A graph is traced in floats."""

    def forward(self, x: Tensor) -> Tensor:
        y = x.flatten(0, -2) @ self.weight
        y = y if self.bias is None else y + self.bias
        return y if x.ndim == 2 else y.reshape(*x.shape[:-1], y.shape[1])


class _Lstm(nn.Module):
    """An `nn.LSTM` as ONNX's own operator. torch 2.11 unrolls it, for one length alone."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        gates = [0, 3, 1, 2]  # ONNX has the output gate second
        inner, outer, *biases = (
            p.unflatten(0, (4, -1))[gates].flatten(0, 1)[None] for p in lstm.parameters()
        )
        self.weights = nn.ParameterList([inner, outer, torch.cat(biases, 1)])
        self.width = lstm.hidden_size

    def forward(self, x: Tensor) -> tuple[Tensor, None]:
        inputs, shape = (x.transpose(0, 1), *self.weights), (x.shape[1], 1, x.shape[0], self.width)
        states = torch.onnx.ops.symbolic(
            "LSTM", inputs, {"hidden_size": self.width}, dtype=x.dtype, shape=shape
        )
        return states[:, 0].transpose(0, 1), None


class _PaddedLayout:
    """Stands in for `Layout`, whose arithmetic on the host cannot be traced. Padding counts as tokens."""

    def __init__(self, real: Tensor) -> None:
        (rows, length), self.real, self.device = real.shape, real, real.device
        self.places = torch.arange(length)
        self.longest = length
        self.positions = self.places.repeat(rows)
        self.first_tokens = torch.arange(rows) * length
        self._plans: dict[object, Any] = {}

    plan: Callable[..., Any] = Layout.plan


def _score_bias(layout: _PaddedLayout, reach: int | None, bias: Tensor | None) -> Tensor:
    seen = layout.real[:, None, None].expand(-1, 1, layout.real.shape[1], -1)
    if reach is not None:
        seen = seen & ((layout.places[:, None] - layout.places).abs() <= reach)
    mask = (seen.float() - 1) * 1e9  # finite, so that padding which sees nothing gives no NaN
    return mask if bias is None else mask + bias


def _attention(
    qkv: Tensor, layout: Any, dropout: float, reach: int | None, bias: Tensor | None = None
) -> Tensor:
    heads, width = qkv.shape[2:]
    q, k, v = qkv.reshape(*layout.real.shape, 3 * heads * width).split(heads * width, 2)
    mask = layout.plan(_score_bias, reach, bias)
    out = torch.onnx.ops.attention(q, k, v, mask, q_num_heads=heads, kv_num_heads=heads)[0]
    return out.reshape(-1, heads * width)


class Padded(nn.Module):
    def __init__(self, network: Network, spec: ModelSpec) -> None:
        """Takes the network over, and changes its layers."""
        super().__init__()
        self.encoder, self.heads, self.branches = network.encoder, network.heads, network.branches
        self.spec = spec
        self.embedding, self.routes = network.embedding, network.routes
        self.readers = {name: network.reader(name) for name in (*network.head_of, EMBEDDING)}
        in_layers = set(self.encoder.layers.modules())
        for parent in list(self.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear) and child in in_layers:
                    setattr(parent, name, Product(child))
                elif isinstance(child, nn.LSTM):
                    setattr(parent, name, _Lstm(child))
        self.requires_grad_(False).eval()

    def forward(
        self, input_ids: Tensor, token_type_ids: Tensor, attention_mask: Tensor
    ) -> tuple[Tensor, ...]:
        real = attention_mask > 0
        layout = cast(Layout, _PaddedLayout(real))
        embedded = self.encoder.embeddings(input_ids.flatten(), token_type_ids.flatten(), layout.positions)
        run = partial(self.encoder.run_with, _attention)

        pools = LayerPools(self.spec.shape, wanted=any(head.reads_layers for head in self.readers.values()))

        def pool(x: Tensor) -> Tensor:
            states = x.reshape(*real.shape, x.shape[1])
            return pooled(torch.where(real[..., None], states, states[:, :1]), real)

        def through(x: Tensor, layers: slice) -> Tensor:
            return pools.run(x, layers, lambda x, part: run(x, layout, part), pool)

        states: dict[str, tuple[Tensor, Tensor]] = {}
        for route in self.routes(self.readers, embedded, through):
            for part in self._parted(route, through):
                if part.adapters or part.cls_only:
                    x = run(part.states, layout, part.layers, part.cls_only, part.adapters)
                else:
                    x = through(part.states, part.layers)
                found = (
                    (x[:, None], real[:, :1]) if part.cls_only else (x.reshape(*real.shape, x.shape[1]), real)
                )
                states |= dict.fromkeys(part.tasks, found)
        return tuple(self._read(task, *states[task], pools, input_ids) for task in self.readers)

    def _parted(self, route: Route, run: Callable[[Tensor, slice], Tensor]) -> list[Route]:
        """Heads that read only the first token get a last layer of their own, which skips the others."""
        first_only = [task for task in route.tasks if not self.readers[task].needs_tokens]
        if route.cls_only or not first_only or self.spec.shape.runs_only_whole:
            return [route]
        shared = route._replace(
            states=run(route.states, slice(route.layers.start, -1)), layers=slice(-1, None)
        )
        others = [task for task in route.tasks if task not in first_only]
        return [shared._replace(tasks=first_only, cls_only=True), shared._replace(tasks=others)]

    def _read(self, task: str, states: Tensor, real: Tensor, pools: LayerPools, ids: Tensor) -> Tensor:
        head = self.readers[task]
        of_pooler = self.encoder.pool(states[:, 0]) if head.config.reads_pooler else None
        summaries = head.summarize(states, real, of_pooler)
        if head.reads_layers:
            summaries = head.with_layers(summaries, pools.joined(), ids, real)
        if task in (*head_graphs(self.spec), *self.spec.tagging):
            return summaries
        if head.parts == 1:
            return head(summaries[:, None])
        rows = real.shape[0]  # an odd last row is paired with itself
        paired = torch.arange(2 * ((rows + 1) // 2)).clamp(max=rows - 1)
        return head(summaries[paired].unflatten(0, (-1, 2)))


def write_graphs(padded: Padded, path: Path) -> None:
    """The main graph at `path`, and beside it those of the heads that need their own."""
    spec, tokens = padded.spec, {name: torch.ones(6, 7, dtype=torch.int64) for name in INPUTS}
    _write(
        padded, tokens, {0: "rows", 1: "length"}, [graph_output(spec, task) for task in padded.readers], path
    )
    for task, file in head_graphs(spec).items():
        head, extras = padded.readers[task], spec.extras(task).width
        shapes = [(head.parts, head.summary_width), *([(extras,)] if extras else [])]
        example = {name: torch.ones(6, *shape) for name, shape in zip(HEAD_INPUTS, shapes, strict=False)}
        _write(head, example, {0: "rows"}, [output_name(task)], path.with_name(file))


def _write(
    module: nn.Module, example: dict[str, Tensor], axes: dict[int, str], outputs: list[str], path: Path
) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they speak of torch's insides, and the result is checked
        program = torch.onnx.export(
            module,
            tuple(example.values()),
            input_names=list(example),
            output_names=outputs,
            dynamic_shapes=[axes] * len(example),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    # These hold stack traces, with the paths of the machine that exports.
    program.model.graph.metadata_props.clear()
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.save(path, external_data=False)
