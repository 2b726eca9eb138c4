"""Losses, summed over rows. The caller divides, since it alone knows how many rows a step has."""

from collections.abc import Callable

import numpy as np
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from minbert.encoders.layout import to_device
from minbert.tasks.tag_paths import Rules, paths_of

Loss = Callable[[Tensor, Tensor, Tensor | None], Tensor]  # outputs, targets, class weights


def _cross_entropy(outputs: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.cross_entropy(outputs, targets, weights, reduction="sum")


def _binary_cross_entropy(outputs: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    # Summed over classes too: a mean would let the other tasks drown one with many classes.
    is_known = ~targets.isnan()
    return F.binary_cross_entropy_with_logits(
        outputs, targets.nan_to_num(), is_known.float(), pos_weight=weights, reduction="sum"
    )


def _squared_error(outputs: Tensor, targets: Tensor, weights: Tensor | None) -> Tensor:
    return F.mse_loss(outputs[:, 0], targets, reduction="sum")


LOSSES: dict[str, Loss] = {
    "softmax": _cross_entropy,
    "sigmoid": _binary_cross_entropy,
    "squared": _squared_error,
}


def path_loss(outputs: Tensor, tags: NDArray[np.int64], rules: Rules) -> Tensor:
    """Minus the log of the chance of each row's tags, among all that are well formed."""
    fixed = outputs.detach()
    chances, log_total = paths_of(fixed.cpu().numpy(), rules.allowing(tags))
    # The chances are that total's gradient, which spares autograd a step for every token of a long text.
    total = log_total + (to_device(chances.astype(np.float32), outputs.device) * (outputs - fixed)).sum()
    return total - outputs.gather(1, to_device(tags, outputs.device)[:, None]).sum()
