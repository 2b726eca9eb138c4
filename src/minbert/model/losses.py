"""Each kind's loss, summed over rows. The caller divides, since it alone knows how many rows a step has."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor

Loss = Callable[[Tensor, Tensor, Tensor | None], Tensor]  # outputs, targets, class weights


def _cross_entropy(outputs: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.cross_entropy(outputs, targets, weights, reduction="sum")


def _binary_cross_entropy(outputs: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    # Summed over classes too: a mean would let the other tasks drown one with many classes.
    return F.binary_cross_entropy_with_logits(outputs, targets.float(), pos_weight=weights, reduction="sum")


def _squared_error(outputs: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.mse_loss(outputs[:, 0], targets, reduction="sum")


LOSSES: dict[str, Loss] = {
    "classification": _cross_entropy,
    "multilabel": _binary_cross_entropy,
    "regression": _squared_error,
    "spans": _cross_entropy,  # summed over a row's tokens too
}
