"""Attention on a CPU, in groups of sequences of like length, so that little is spent on padding.

Training uses plain batched products: on short sequences the backward pass of torch's fused attention
takes a quarter of a step. Prediction groups only equal lengths, which needs no copy and no mask.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from minbert.encoders.dropout import dropout as drop
from minbert.encoders.layout import Layout

# A group is closed once padding it further would cost more than starting another.
GROUP_COST_IN_TOKENS = 96


class _Groups(NamedTuple):
    masks: list[Tensor]  # a group: [n * A, 1, L], -inf on padding
    to_padded: tuple[Tensor, Tensor, Tensor]  # arguments of _Rearrange
    to_packed: tuple[Tensor, Tensor, Tensor]


class _Rearrange(torch.autograd.Function):
    """`x[index]` whose backward pass is a gather too, where autograd's would be a slow scatter-add.

    It holds because padding, the only repeated rows, gets no gradient.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, inverse: Tensor, unused: Tensor) -> Tensor:
        ctx.inverse, ctx.unused = inverse, unused
        return x.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        return grad.index_select(0, ctx.inverse).index_fill_(0, ctx.unused, 0), None, None, None


def like_lengths(lengths: list[int]) -> list[slice]:
    groups, start = [], 0
    for end in range(1, len(lengths)):
        members = lengths[start : end + 1]
        if max(members) * len(members) - sum(members) > GROUP_COST_IN_TOKENS:
            groups.append(slice(start, end))
            start = end
    return [*groups, slice(start, None)]


def _rows(groups: list[tuple[Any, Any]], parts: int, heads: int) -> tuple[Tensor, Tensor, Tensor]:
    """Index [T, parts, A] rows into each group's [parts, n, A, L]; also its inverse, and the padding."""
    part, head = np.arange(parts)[:, None, None, None], np.arange(heads)[:, None]
    blocks = [(tokens[:, None] * parts + part) * heads + head for tokens, _ in groups]
    masks = [
        np.broadcast_to(real[:, None], rows.shape) for (_, real), rows in zip(groups, blocks, strict=True)
    ]
    index, real = (np.concatenate([block.ravel() for block in arrays]) for arrays in (blocks, masks))
    inverse = np.empty(real.sum(), np.int64)
    inverse[index[real]] = np.flatnonzero(real)
    return torch.from_numpy(index), torch.from_numpy(inverse), torch.from_numpy(np.flatnonzero(~real))


def _plan(layout: Layout, heads: int, dtype: torch.dtype) -> _Groups:
    groups = [layout.padded(group) for group in like_lengths(layout.lengths.tolist())]
    masks = [torch.from_numpy(np.where(real, 0, -np.inf).repeat(heads, 0)[:, None]) for _, real in groups]
    gather, inverse, _ = _rows(groups, 3, heads)
    scatter, back, padding = _rows(groups, 1, heads)
    return _Groups([b.to(dtype) for b in masks], (gather, inverse, padding[:0]), (back, scatter, padding))


def equal_lengths(
    qkv: Tensor, layout: Layout, reach: int | None = None, bias: Tensor | None = None
) -> Tensor:
    """Nothing is padded, so a sequence's result is the same to the last bit in any batch."""
    runs = [(length, len(list(run))) for length, run in groupby(layout.lengths.tolist())]
    outputs = []
    for (length, count), run in zip(runs, qkv.split([length * count for length, count in runs]), strict=True):
        q, k, v = run.unflatten(0, (count, length)).permute(2, 0, 3, 1, 4)
        mask = None if bias is None else bias[None, :, :length, :length]
        if reach is not None and length > reach + 1:
            near = (torch.arange(length)[:, None] - torch.arange(length)).abs() <= reach
            mask = near if mask is None else torch.where(near, mask, -torch.inf)
        outputs.append(
            F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).reshape(count * length, -1)
        )
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs)


def grouped_attention(qkv: Tensor, layout: Layout, dropout: float, bias: Tensor | None = None) -> Tensor:
    if not qkv.requires_grad and not dropout:
        return equal_lengths(qkv, layout, bias=bias)
    tokens, _, heads, width = qkv.shape
    plan = layout.plan(_plan, heads, qkv.dtype)
    rows = _Rearrange.apply(qkv.view(-1, width), *plan.to_padded)
    blocks = iter(rows.split([mask.numel() for mask in plan.masks for _ in "qkv"]))
    outputs = []
    for mask in plan.masks:
        q, k, v = (next(blocks).view(len(mask), -1, width) for _ in "qkv")  # [n * A, L, D]
        scores = torch.baddbmm(mask, q, k.mT, alpha=width**-0.5)
        if bias is not None:
            length = q.shape[1]
            scores = (scores.unflatten(0, (-1, heads)) + bias[:, :length, :length]).flatten(0, 1)
        weights = scores.softmax(-1)
        outputs.append(torch.bmm(drop(weights, dropout), v).view(-1, width))
    return _Rearrange.apply(torch.cat(outputs), *plan.to_packed).view(tokens, -1)
