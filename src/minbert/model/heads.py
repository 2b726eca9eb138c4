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
    "linear": _linear,
    "mlp": _two_layers,
    "conv": _two_layers,
    "lstm": _two_layers,
    "cosine": lambda head, inputs, outputs: Cosine(head.scale),
}


class Head(nn.Module):
    def __init__(self, config: HeadConfig, hidden: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.config = config
        self.summary = make_summary(config, hidden)
        self.dropout = nn.Dropout(0 if config.type == "cosine" else dropout)  # it would shrink every cosine
        inputs = self.summary.width * (2 if config.pair == "apart" else 1) + len(config.features)
        self.scorer = _SCORERS[config.type](config, inputs, 1 if config.single_logit else outputs)

    @property
    def needs_tokens(self) -> bool:
        return self.summary.needs_tokens or any(name in TEXT_FEATURES for name in self.config.features)

    def forward(self, states: Tensor, real: Tensor, pooled: Tensor | None = None) -> Tensor:
        """States [N, L, H] to outputs [rows, width]. A pair read apart is two neighbouring sequences."""
        vectors = self.summary(states if pooled is None else pooled[:, None], real)
        if self.config.pair == "apart":
            u, v = vectors.unflatten(0, (-1, 2)).unbind(1)
            vectors, features = torch.cat([u, v], 1), [PAIR_FEATURES[f](u - v) for f in self.config.features]
        else:
            features = [TEXT_FEATURES[f](states, real) for f in self.config.features]
        outputs = self.scorer(
            torch.cat([self.dropout(vectors), *(feature[:, None] for feature in features)], 1)
        )
        # Cross-entropy on the logits (0, z) is binary cross-entropy on z.
        return F.pad(outputs, (1, 0)) if self.config.single_logit else outputs

    def start_at(self, output: Tensor) -> None:
        """Make the untrained head answer about `output`."""
        last = [module for module in self.scorer.modules() if isinstance(module, nn.Linear)][-1]
        last.bias.data.copy_(output)
