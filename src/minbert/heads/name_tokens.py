"""The tokens that resemble each class's name, which speak for the class before any row does.

Only names count. A description may quote a row, and its tokens would be stored with the head.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

LEAST_COSINE = 0.5  # between two tokens' embeddings, for one to stand in for the other
MOST_ALIKE = 16  # tokens for each one of a name
TOKENS_AT_A_TIME = 64


class NameTokens(NamedTuple):
    ids: NDArray[np.int64]  # [T]
    likeness: NDArray[np.float32]  # [classes, T], from 0 to 1

    @classmethod
    @torch.no_grad()
    def of(cls, names: Sequence[Sequence[int]], embeddings: Tensor) -> "NameTokens":
        """`names` has each class's token ids. A token that several names have counts less for each."""
        sharing = Counter(token for name in names for token in set(name))
        if not sharing:
            return cls(np.zeros(0, np.int64), np.zeros((len(names), 0), np.float32))
        table = embeddings.float() - embeddings.float().mean(0)
        table /= table.norm(dim=1, keepdim=True).clamp(min=1e-9)
        nearest = [
            (table[part] @ table.T).topk(min(MOST_ALIKE, len(table)))
            for part in torch.tensor(list(sharing)).split(TOKENS_AT_A_TIME)
        ]
        cosines, neighbours = (torch.cat(parts).cpu() for parts in zip(*nearest, strict=True))
        strengths = F.relu((cosines - LEAST_COSINE) / (1 - LEAST_COSINE)).numpy()
        ids = np.unique(neighbours.numpy()[strengths > 0])
        likeness = np.zeros((len(names), len(ids)), np.float32)
        for token, alike, strength in zip(sharing, neighbours.numpy(), strengths, strict=True):
            at = np.ix_([token in name for name in names], np.searchsorted(ids, alike[strength > 0]))
            likeness[at] = np.maximum(likeness[at], strength[strength > 0] / sharing[token])
        return cls(ids, likeness)
