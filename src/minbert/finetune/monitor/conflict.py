"""Whether tasks pull the shared encoder in opposite directions: the cosine between their gradients."""

from itertools import combinations

import numpy as np
import torch
from torch import Tensor, nn

from minbert.finetune.gradients import Objective


def gradient_cosines(objective: Objective, step: int) -> dict[str, float]:
    """On a random batch of each task, with dropout off. Training goes on exactly as if it had not run."""
    network, settings = objective.network, objective.plan.settings
    shared = [p for p in network.encoder.parameters() if p.requires_grad]
    if not shared:
        return {}
    network.eval()
    for module in network.modules():
        if isinstance(module, nn.LSTM):
            module.train()  # cuDNN has no backward pass otherwise
    random = np.random.default_rng([settings.seed, step, 1])
    gradients: dict[str, Tensor] = {}
    for task, data in objective.tasks.items():
        rows = random.choice(len(data.train), min(settings.batch_size, len(data.train)), replace=False)
        for part in objective.passes({task: rows}, step, (0, 1)):
            part.losses[task].backward()
        gradients[task] = torch.cat(
            [(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in shared]
        )
        network.zero_grad(set_to_none=True)
    return {f"{a}/{b}": _cosine(gradients[a], gradients[b]) for a, b in combinations(gradients, 2)}


def _cosine(a: Tensor, b: Tensor) -> float:
    # In pieces: one fp32 sum over a hundred million values loses digits.
    pieces = list(zip(a.split(1 << 20), b.split(1 << 20), strict=True))
    ab, aa, bb = torch.stack([torch.stack([x @ y, x @ x, y @ y]) for x, y in pieces]).sum(0).tolist()
    return ab / max((aa * bb) ** 0.5, 1e-30)
