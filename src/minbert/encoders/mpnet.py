"""MPNet on packed tokens (Song et al. 2020): BERT, with a bias on attention by the distance between tokens.

All layers share the table of biases. It is kept with the embeddings and so frozen with them: training it
would send gradients through every frozen layer.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from minbert.encoders.adapter import Adapter
from minbert.encoders.attention import LocalAttention
from minbert.encoders.bert import Bert
from minbert.encoders.layout import Layout
from minbert.encoders.stack import empty_table
from minbert.store.encoder import EncoderShape

BUCKETS = 32  # half for keys before the query, and half for those after it
FARTHEST = 128  # distances beyond this share its bucket


def _bucket(offset: int) -> int:
    """As in T5: a bucket for each distance below 8, then two for each doubling."""
    distance, half = abs(offset), BUCKETS // 2
    bucket = distance if distance < 8 else min((distance**2).bit_length() + 1, half - 1)
    return half + bucket if offset > 0 else bucket


_BUCKET_OF = [_bucket(offset) for offset in range(-FARTHEST, FARTHEST + 1)]


class MpNet(Bert):
    def __init__(self, shape: EncoderShape, dropout: float = 0.0) -> None:
        super().__init__(shape, dropout)
        self.embeddings.distances = empty_table(BUCKETS, shape.heads)

    def run_with(
        self,
        attention: LocalAttention,
        x: Tensor,
        layout: Layout,
        layers: slice,
        cls_only: bool = False,
        adapters: Sequence[Adapter] = (),
    ) -> Tensor:
        table = self.embeddings.get_submodule("distances")
        bias = table(layout.plan(_buckets)).permute(2, 0, 1).to(x.dtype).contiguous()  # [A, L, L]
        return super().run_with(partial(attention, bias=bias), x, layout, layers, cls_only, adapters)


def _buckets(layout: Layout) -> Tensor:  # [L, L], queries by keys
    places = torch.arange(layout.longest, device=layout.device)
    offsets = (places - places[:, None]).clamp(-FARTHEST, FARTHEST)
    return torch.tensor(_BUCKET_OF, device=layout.device)[offsets + FARTHEST]
