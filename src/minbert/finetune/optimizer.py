"""Fused AdamW over the parameters that a stage trains, with clipping folded into its pass."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from minbert.config import Stage
from minbert.model.network import Network
from minbert.plan.defaults import Settled


def freeze(network: Network, config: Settled, stage: Stage) -> None:
    whole = config.freeze_embeddings and config.freeze_layers == len(network.encoder.layers)
    encoder = network.encoder.requires_grad_(not (whole or stage.freeze_encoder))
    if config.freeze_embeddings:
        encoder.embeddings.requires_grad_(False)
    for layer in list(encoder.layers)[: config.freeze_layers]:
        layer.requires_grad_(False)


class _State(NamedTuple):
    """Of one parameter. Checkpoints store these names."""

    step: Tensor
    exp_avg: Tensor
    exp_avg_sq: Tensor

    @classmethod
    def of(cls, parameter: Tensor) -> "_State":
        step = torch.zeros((), device=parameter.device)
        return cls(step, torch.zeros_like(parameter), torch.zeros_like(parameter))


class Optimizer:
    """It calls torch's function. The class around that imports torch's compiler, which takes seconds."""

    def __init__(self, network: Network, config: Settled, stage: Stage) -> None:
        freeze(network, config, stage)
        self.network, self.config, self.rate = network, config, config.learning_rate
        self.parameters = {name: p for name, p in network.named_parameters() if p.requires_grad}
        self.states: dict[str, _State] = {}
        self._groups: dict[tuple[float, float], list[str]] = {}
        for name, parameter in self.parameters.items():
            factor = 1.0 if name.startswith("encoder.") else config.head_rate_factor
            decay = config.weight_decay if parameter.ndim > 1 else 0.0  # not biases or norms
            self._groups.setdefault((factor, decay), []).append(name)

    @torch.no_grad()
    def step(self, rate_factor: float) -> Tensor:
        """Apply the gradients and drop them. Gives their norm before clipping."""
        grads = {name: p.grad for name, p in self.parameters.items() if p.grad is not None}
        if not grads:
            return torch.zeros((), device=self.network.device)
        clip, is_mps = self.config.clip, self.network.device.type == "mps"
        norm, scale = nn.utils.get_total_norm(list(grads.values()), foreach=not is_mps), None
        if clip and is_mps:
            nn.utils.clip_grads_with_norm_(self.parameters.values(), clip, norm)
        elif clip:  # the fused kernel divides by this, as it does for mixed precision's loss scale
            scale = (norm / clip).clamp(min=1)
        for (factor, decay), names in self._groups.items():
            if of_group := {name: grads[name] for name in names if name in grads}:
                self._update(of_group, self.rate * rate_factor * factor, decay, scale)
        for parameter in self.parameters.values():
            parameter.grad = None
        self.network.weights_changed()
        return norm

    def _update(self, grads: dict[str, Tensor], rate: float, decay: float, scale: Tensor | None) -> None:
        for name in grads:
            if name not in self.states:
                self.states[name] = _State.of(self.parameters[name])
        states = [self.states[name] for name in grads]
        adamw(
            params=[self.parameters[name] for name in grads],
            grads=list(grads.values()),
            exp_avgs=[state.exp_avg for state in states],
            exp_avg_sqs=[state.exp_avg_sq for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state.step for state in states],
            fused=True,
            grad_scale=scale,
            amsgrad=False,
            beta1=self.config.betas[0],
            beta2=self.config.betas[1],
            lr=rate,
            weight_decay=decay,
            eps=self.config.eps,
            maximize=False,
        )

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{name}/{key}": value
            for name, state in self.states.items()
            for key, value in state._asdict().items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        device = self.network.device
        for name in {path.split("/")[0] for path in tensors}:
            self.states[name] = _State(
                *(tensors[f"{name}/{key}"].to(device, copy=True) for key in _State._fields)
            )
