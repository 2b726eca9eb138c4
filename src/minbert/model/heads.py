"""From token states to a task's outputs: summarize each sequence, join the extra features, and score."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from minbert.config import HeadConfig
from minbert.model.features import PAIR_FEATURES, TEXT_FEATURES
from minbert.model.summaries import make_summary
from minbert.tasks.extras import NO_EXTRAS, Extras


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


def with_extras(joined: Tensor, extras: Tensor, factors: int) -> Tensor:
    """The first so many extras also multiply the vector, so that a number can change what a text means."""
    return torch.cat([joined, extras, *(joined * extras[:, i, None] for i in range(factors))], 1)


class Reader(nn.Module):
    """What the network applies to the final states: a task's head, or the embedding.

    It sums each sequence up, and then scores the rows. In between, a long text's windows are averaged.
    """

    reads_layers = False  # whether `with_layers` completes its summaries

    def __init__(self, config: HeadConfig, hidden: int) -> None:
        super().__init__()
        self.config, self.parts = config, 2 if config.pair == "apart" else 1
        self.summary = make_summary(config, hidden)
        self._text_features = [TEXT_FEATURES[name] for name in config.features if self.parts == 1]

    @property
    def needs_tokens(self) -> bool:
        return self.summary.needs_tokens or self.reads_layers or bool(self._text_features)

    @property
    def summary_width(self) -> int:
        return self.summary.width + len(self._text_features)

    def summarize(self, states: Tensor, real: Tensor, pooled: Tensor | None = None) -> Tensor:
        """States [N, L, H] to [N, summary_width]."""
        vectors = self.summary(states if pooled is None else pooled[:, None], real)
        features = [feature(states, real)[:, None] for feature in self._text_features]
        return torch.cat([vectors, *features], 1) if features else vectors

    def with_layers(self, summaries: Tensor, pools: Tensor, ids: Tensor, real: Tensor) -> Tensor:
        """Join to the summaries what it reads of the layers' pools, and of the token ids [N, L]."""
        return summaries


class Embedding(Reader):
    def forward(self, summaries: Tensor, extras: None = None) -> Tensor:
        return F.normalize(summaries[:, 0], dim=1)


class Features(Reader):
    """What heads are fitted on: the embedding, and after it the layers' pools."""

    reads_layers = True

    def with_layers(self, summaries: Tensor, pools: Tensor, ids: Tensor, real: Tensor) -> Tensor:
        return torch.cat([summaries, pools], 1)

    def forward(self, summaries: Tensor, extras: None = None) -> Tensor:
        vectors, pools = summaries[:, 0].tensor_split([self.summary.width], 1)
        return torch.cat([F.normalize(vectors, dim=1), pools], 1)


class Head(Reader):
    def __init__(
        self, config: HeadConfig, hidden: int, outputs: int, dropout: float, extras: Extras = NO_EXTRAS
    ) -> None:
        super().__init__(config, hidden)
        traits = config.traits
        self.dropout = nn.Dropout(0 if traits.compares_pair else dropout)  # it would shrink every cosine
        self.factors = extras.factors if traits.unit_vectors else 0
        inputs = self.summary.width * self.parts + len(config.features)
        if traits.unit_vectors and self.parts == 2:
            inputs += 1  # their cosine
        inputs = inputs * (1 + self.factors) + extras.width
        self.scorer = _SCORERS[traits.scorer](config, inputs, 1 if config.single_logit else outputs)

    def forward(self, summaries: Tensor, extras: Tensor | None = None) -> Tensor:
        """[rows, parts, summary_width] and [rows, E] to outputs [rows, width]."""
        width = self.summary.width
        if self.config.traits.unit_vectors:
            joined, features = vector_features(summaries), []
        elif self.parts == 2:
            u, v = summaries.unbind(1)
            joined = torch.cat([u, v], 1)
            features = [PAIR_FEATURES[name](u - v)[:, None] for name in self.config.features]
        else:
            joined = summaries[:, 0, :width]
            features = [summaries[:, 0, width:]] if self._text_features else []
        joined = torch.cat([self.dropout(joined), *features], 1)
        outputs = self.scorer(joined if extras is None else with_extras(joined, extras, self.factors))
        # Cross-entropy on the logits (0, z) is binary cross-entropy on z.
        return F.pad(outputs, (1, 0)) if self.config.single_logit else outputs

    def start_at(self, output: Tensor) -> None:
        """Make the untrained head answer about `output`."""
        last = [module for module in self.scorer.modules() if isinstance(module, nn.Linear)][-1]
        last.bias.data.copy_(output)


class Tagger(Head):
    """A linear layer on each token. There is nothing to sum up, so its summaries are its outputs."""

    @property
    def needs_tokens(self) -> bool:
        return True

    def summarize(self, states: Tensor, real: Tensor, pooled: Tensor | None = None) -> Tensor:
        return self.scorer(self.dropout(states))
