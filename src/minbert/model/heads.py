"""From token states to a task's outputs: summarize each sequence, join the extra features, and score."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from minbert.config import HeadConfig
from minbert.model.features import PAIR_FEATURES, TEXT_FEATURES
from minbert.model.summaries import make_summary


class Cosine(nn.Module):
    def __init__(self, scale: float) -> None:
        super().__init__()
        self.scale = scale

    def forward(self, joined: Tensor) -> Tensor:
        u, v = joined.chunk(2, dim=1)
        return self.scale * F.cosine_similarity(u, v)[:, None]


def _linear(head: HeadConfig, inputs: int, outputs: int) -> nn.Module:
    layer = nn.Linear(inputs, outputs)
    if not layer.weight.is_meta:  # there it would import torch's compiler, which takes seconds
        nn.init.normal_(layer.weight, std=0.02)
    nn.init.zeros_(layer.bias)
    return layer


def _two_layers(head: HeadConfig, inputs: int, outputs: int) -> nn.Module:
    first, second = nn.Linear(inputs, head.hidden), nn.Linear(head.hidden, outputs)
    for layer in (first, second):
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(first, nn.ReLU(), second)


_SCORERS: dict[str, Callable[[HeadConfig, int, int], nn.Module]] = {
    "one_layer": _linear,
    "two_layers": _two_layers,
    "similarity": lambda head, inputs, outputs: Cosine(head.scale),
}


def vector_features(vectors: Tensor) -> Tensor:
    """What a vector head scores: [rows, 1, H] to [rows, H], or a pair's [rows, 2, H] to [rows, 2H + 1].

    A vector's length does not count, so kept embeddings give the same as the pooled states do.
    """
    units = F.normalize(vectors - vectors.mean(2, keepdim=True), dim=2)
    if units.shape[1] == 1:
        return units[:, 0]
    u, v = units.unbind(1)
    return torch.cat([u * v, (u - v).abs(), (u * v).sum(1, keepdim=True)], 1)


class Reader(nn.Module):
    """What the network applies to the final states: a task's head, or the embedding."""

    def __init__(self, config: HeadConfig, hidden: int) -> None:
        super().__init__()
        self.config = config
        self.summary = make_summary(config, hidden)

    @property
    def needs_tokens(self) -> bool:
        return self.summary.needs_tokens or any(name in TEXT_FEATURES for name in self.config.features)


class Embedding(Reader):
    def forward(self, states: Tensor, real: Tensor, pooled: None = None) -> Tensor:
        return F.normalize(self.summary(states, real), dim=1)


class Head(Reader):
    def __init__(self, config: HeadConfig, hidden: int, outputs: int, dropout: float) -> None:
        super().__init__(config, hidden)
        traits, is_apart = config.traits, config.pair == "apart"
        self.dropout = nn.Dropout(0 if traits.compares_pair else dropout)  # it would shrink every cosine
        self.parts = 2 if is_apart else 1
        inputs = self.summary.width * self.parts + len(config.features)
        if traits.unit_vectors and is_apart:
            inputs += 1  # their cosine
        self.scorer = _SCORERS[traits.scorer](config, inputs, 1 if config.single_logit else outputs)

    def forward(self, states: Tensor, real: Tensor, pooled: Tensor | None = None) -> Tensor:
        """States [N, L, H] to outputs [rows, width]. A pair read apart is two neighbouring sequences."""
        vectors = self.summary(states if pooled is None else pooled[:, None], real)
        vectors = vectors.unflatten(0, (-1, self.parts))
        if self.config.pair == "apart":
            u, v = vectors.unbind(1)
            joined, features = torch.cat([u, v], 1), [PAIR_FEATURES[f](u - v) for f in self.config.features]
        else:
            joined, features = vectors[:, 0], [TEXT_FEATURES[f](states, real) for f in self.config.features]
        if self.config.traits.unit_vectors:
            joined = vector_features(vectors)
        outputs = self.scorer(
            torch.cat([self.dropout(joined), *(feature[:, None] for feature in features)], 1)
        )
        # Cross-entropy on the logits (0, z) is binary cross-entropy on z.
        return F.pad(outputs, (1, 0)) if self.config.single_logit else outputs

    def start_at(self, output: Tensor) -> None:
        """Make the untrained head answer about `output`."""
        last = [module for module in self.scorer.modules() if isinstance(module, nn.Linear)][-1]
        last.bias.data.copy_(output)
