"""A fitted head as arrays: it answers from kept features, and goes into a network to answer new texts."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import torch

from minbert.heads.features import KeptFeatures
from minbert.heads.linear import LinearHead, Matrix
from minbert.heads.ngrams import Vocabulary
from minbert.model.layers_head import competing
from minbert.model.network import Network
from minbert.store.model import ModelSpec
from minbert.text.tokenizer import Texts

Block = Literal["vectors", "pools", "ngrams"]


def read_block(
    features: KeptFeatures, name: str, rows: Sequence[Texts], block: Block, vocabulary: Vocabulary | None
) -> Any:
    if block == "ngrams":
        assert vocabulary is not None
        return vocabulary.tfidf(features.windows(name, rows))
    return features.pools(name, rows) if block == "pools" else features.vectors(name, rows)


class FittedHead(NamedTuple):
    blocks: Mapping[Block, LinearHead]
    vocabulary: Vocabulary | None = None  # None: it reads the vectors alone
    competition: float = 0.0

    def outputs(self, features: KeptFeatures, name: str, rows: Sequence[Texts]) -> Matrix:
        total = sum(
            head.outputs(read_block(features, name, rows, block, self.vocabulary))
            for block, head in self.blocks.items()
        )
        return competing(torch.tensor(total, dtype=torch.float32), torch.tensor(self.competition)).numpy()

    def times(self, factor: float) -> "FittedHead":
        blocks = {block: head.times(factor) for block, head in self.blocks.items()}
        return FittedHead(blocks, self.vocabulary, self.competition * factor)

    def plus(self, of_vectors: LinearHead) -> "FittedHead":
        return self._replace(blocks={**self.blocks, "vectors": self.blocks["vectors"].plus(of_vectors)})

    def shifted(self, bias: Matrix) -> "FittedHead":
        return self.plus(LinearHead(np.zeros_like(self.blocks["vectors"].weight), bias))

    def weights(self, pools_width: int) -> dict[str, Any]:
        """By their names in the network."""
        bias = sum(head.bias for head in self.blocks.values())
        weights = {"scorer.weight": self.blocks["vectors"].weight, "scorer.bias": bias}
        if self.vocabulary is None:
            return weights
        outputs, (slots, rarity, _) = len(self.blocks["vectors"].bias), self.vocabulary
        if "ngrams" not in self.blocks:
            slots, rarity = np.zeros(1, np.int32), rarity[:1]
        found = {block: head.weight for block, head in self.blocks.items()}
        return weights | {
            "of_pools.weight": found.get("pools", np.zeros((outputs, pools_width))),
            "ngrams.slots": slots,
            "ngrams.rarity": rarity,
            "ngrams.weight": found.get("ngrams", np.zeros((outputs, 1))).T,
            "competition": np.array([self.competition]),
        }


def put_heads(network: Network, spec: ModelSpec, heads: Mapping[str, FittedHead]) -> ModelSpec:
    """Gives the description that goes with the changed network."""
    tasks = dict(spec.tasks)
    for name, head in heads.items():
        weights = {key: torch.tensor(values) for key, values in head.weights(spec.shape.pools_width).items()}
        if head.vocabulary is not None:
            tasks[name] = tasks[name].model_copy(update={"ngrams": len(weights["ngrams.rarity"]) - 1})
        network.put_head(name, tasks[name], weights)
    return spec.model_copy(update={"tasks": tasks})


def vector_head_of(network: Network, name: str) -> LinearHead:
    weights = network.head_of[name].scorer.state_dict()
    return LinearHead(weights["weight"].cpu().numpy(), weights["bias"].cpu().numpy())
