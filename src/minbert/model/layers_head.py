"""The default head: linear in a text's vector, in the pools of its layers and in its n-grams."""

import torch
from torch import Tensor, nn

from minbert.model.heads import Head
from minbert.store.encoder import EncoderShape
from minbert.store.model import TaskSpec
from minbert.text.ngrams import bucket_count, hashed


class Ngrams(nn.Module):
    """A linear layer on TF-IDF. Slot 0 stands for every n-gram that has no weights, and for padding."""

    slots: Tensor
    rarity: Tensor
    weight: Tensor

    def __init__(self, count: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("slots", torch.zeros(bucket_count(count), dtype=torch.int32))
        self.register_buffer("rarity", torch.zeros(count + 1))
        self.register_buffer("weight", torch.zeros(count + 1, outputs))

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        """[N, L] to [N, outputs]."""
        hashes = torch.cat([hashed(ids), hashed(ids[:, :-1], ids[:, 1:])], 1)
        slots = self.slots[hashes % len(self.slots)].long() * torch.cat([real, real[:, 1:]], 1)
        rarity = self.rarity[slots]
        values = rarity / rarity.square().sum(1, keepdim=True).clamp(min=1e-6).sqrt()
        return (values[:, None] @ self.weight[slots])[:, 0]


def compared(pools: Tensor) -> Tensor:
    """[rows, parts, P] to [rows, P]: a text's pools, or how far those of a pair lie apart."""
    return pools[:, 0] if pools.shape[1] == 1 else (pools[:, 0] - pools[:, 1]).abs()


def competing(logits: Tensor, competition: Tensor) -> Tensor:
    """One strong class makes the others less likely, as it does where people give few labels a row."""
    return logits - competition * logits.logsumexp(1, keepdim=True)


class LayersHead(Head):
    reads_layers = True
    competition: Tensor

    def __init__(self, task: TaskSpec, shape: EncoderShape) -> None:
        assert task.ngrams is not None
        super().__init__(task.head, shape.hidden, task.labels.width, 0.0, task.extras)
        self.of_pools = nn.Linear(shape.pools_width, task.labels.width, bias=False)
        self.ngrams = Ngrams(task.ngrams, task.labels.width)
        self.register_buffer("competition", torch.zeros(1))

    @property
    def summary_width(self) -> int:
        return self.summary.width + self.of_pools.in_features + self.of_pools.out_features

    def with_layers(self, summaries: Tensor, pools: Tensor, ids: Tensor, real: Tensor) -> Tensor:
        return torch.cat([summaries, pools, self.ngrams(ids, real)], 1)

    def forward(self, summaries: Tensor, extras: Tensor | None = None) -> Tensor:
        widths = [self.summary.width, self.of_pools.in_features, self.of_pools.out_features]
        vectors, pools, of_ngrams = summaries.split(widths, 2)
        outputs = super().forward(vectors, extras) + self.of_pools(compared(pools)) + of_ngrams.sum(1)
        return competing(outputs, self.competition)
