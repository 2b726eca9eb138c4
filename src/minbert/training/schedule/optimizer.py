"""Fused AdamW over the parameters that a stage trains, with clipping folded into its pass."""

import torch
from torch import Tensor, nn

from minbert.config import Stage
from minbert.model.network import Network
from minbert.training.defaults import Settled


def freeze(network: Network, config: Settled, stage: Stage) -> None:
    whole = config.freeze_embeddings and config.freeze_layers == len(network.encoder.layers)
    encoder = network.encoder.requires_grad_(not (whole or stage.freeze_encoder))
    if config.freeze_embeddings:
        encoder.embeddings.requires_grad_(False)
    for layer in list(encoder.layers)[: config.freeze_layers]:
        layer.requires_grad_(False)


class Optimizer:
    def __init__(self, network: Network, config: Settled, stage: Stage) -> None:
        freeze(network, config, stage)
        self.network, self.clip, self.rate = network, config.clip, config.learning_rate
        self.parameters = {name: p for name, p in network.named_parameters() if p.requires_grad}
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, parameter in self.parameters.items():
            factor = 1.0 if name.startswith("encoder.") else config.head_rate_factor
            decay = config.weight_decay if parameter.ndim > 1 else 0.0  # not biases or norms
            groups.setdefault((factor, decay), []).append(parameter)
        self.adamw = torch.optim.AdamW(
            [{"params": group, "factor": key[0], "weight_decay": key[1]} for key, group in groups.items()],
            betas=config.betas,
            eps=config.eps,
            fused=True,
        )

    def step(self, rate_factor: float) -> Tensor:
        """Apply the gradients and drop them. Gives their norm before clipping."""
        grads = [p.grad for p in self.parameters.values() if p.grad is not None]
        if not grads:
            return torch.zeros((), device=self.network.device)
        norm = nn.utils.get_total_norm(grads, foreach=self.network.device.type != "mps")
        if self.clip and self.network.device.type == "mps":
            nn.utils.clip_grads_with_norm_(self.parameters.values(), self.clip, norm)
        elif self.clip:  # the fused kernel divides by this, as it does for mixed precision's loss scale
            self.adamw.grad_scale = (norm / self.clip).clamp(min=1)  # type: ignore[attr-defined]
        for group in self.adamw.param_groups:
            group["lr"] = self.rate * rate_factor * group["factor"]
        self.adamw.step()
        self.adamw.zero_grad(set_to_none=True)
        self.network.weights_changed()
        return norm

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{name}/{key}": value
            for name, parameter in self.parameters.items()
            for key, value in self.adamw.state.get(parameter, {}).items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        for path, value in tensors.items():
            name, key = path.split("/")
            self.adamw.state[self.parameters[name]][key] = value.to(self.network.device, copy=True)
