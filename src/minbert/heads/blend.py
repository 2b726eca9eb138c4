"""How much say each part of a head gets, as held-out rows show it, and the one head that results."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from minbert.heads.fitted import Block, FittedHead
from minbert.heads.linear import NEVER, LinearHead, Matrix
from minbert.heads.parts import ANY_SIGN, VECTOR, Key, Parts
from minbert.model.layers_head import competing
from minbert.model.losses import LOSSES

FEWEST_ROWS = 20  # held out, for anything but the vector to get a say
DOUBT = 1.0  # the loss that a part must save for each squared unit by which it moves the outputs
ITERATIONS = 50


class Blend(NamedTuple):
    weights: Mapping[Key, float]
    competition: float = 0.0

    @classmethod
    def fit(cls, loss: str, outputs: Mapping[Key, Matrix], targets: Matrix) -> "Blend | None":
        """Stacking (Wolpert 1992). `outputs` are each part's for held-out rows. None if those are too few."""
        from scipy.optimize import minimize  # slow to import

        can_be_right = ~((outputs[VECTOR] == NEVER) & (targets.reshape(len(targets), -1) == 1)).any(1)
        if can_be_right.sum() < FEWEST_ROWS:
            return None
        targets = targets[can_be_right]
        keys = _best_penalties({key: values[can_be_right] for key, values in outputs.items()}, targets)
        stacked = torch.from_numpy(np.stack([outputs[key][can_be_right] for key in keys], 2))
        unit = (float(targets.std()) or 1.0) if loss == "squared" else 1.0
        # The search moves each part in units of its outputs' spread, which a constant hardly has.
        sizes = torch.where(torch.tensor([bool(key.penalty) for key in keys]), stacked.std((0, 1)) / unit, 1)
        sizes = sizes.clamp(min=1e-3)
        start = torch.tensor([float(key == VECTOR) for key in keys])

        def total(changes: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            moved = torch.tensor(changes, dtype=torch.float32, requires_grad=True)
            blended = competing(stacked @ (start + moved[:-1] / sizes), moved[-1])
            value = LOSSES[loss](blended, torch.from_numpy(targets), None) / unit**2
            value = value + DOUBT / 2 * moved @ moved
            return value.item(), torch.autograd.grad(value, moved)[0].double().numpy()

        least = (-start * sizes).tolist()
        bounds = [(None if key in ANY_SIGN else low, None) for key, low in zip(keys, least, strict=True)]
        competition = (0, 0.9 if loss == "sigmoid" and targets.shape[1] > 2 else 0)
        found = minimize(
            total,
            np.zeros(len(keys) + 1),
            jac=True,
            bounds=[*bounds, competition],
            options={"maxiter": ITERATIONS},
        ).x
        weights = (start + torch.from_numpy(found[:-1]) / sizes).tolist()
        return cls(
            {key: weight for key, weight in zip(keys, weights, strict=True) if weight}, float(found[-1])
        )

    def head(self, parts: Parts) -> FittedHead:
        blocks: dict[Block, LinearHead] = {"vectors": parts.of[VECTOR].head.times(0)}
        for key, weight in self.weights.items():
            block, head = parts.of[key].block, parts.of[key].head.times(weight)
            blocks[block] = blocks[block].plus(head) if block in blocks else head
        return FittedHead(blocks, parts.vocabulary, self.competition)


def _best_penalties(outputs: Mapping[Key, Matrix], targets: Matrix) -> list[Key]:
    """Of each name, the key whose outputs go best with the targets."""
    centred = np.nan_to_num(targets - np.nansum(targets, 0) / np.isfinite(targets).sum(0).clip(min=1))
    best: dict[str, tuple[float, Key]] = {}
    for key, values in outputs.items():
        agreement = float(values.ravel() @ centred.ravel() / max(np.linalg.norm(values), 1e-9))
        best[key.name] = max(best.get(key.name, (agreement, key)), (agreement, key))
    return [key for _, key in best.values()]
