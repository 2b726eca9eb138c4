"""A published encoder's vector as sentence-transformers makes it: its pooling and the modules after that."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from minbert.config import HeadConfig
from minbert.encoders.pooling import Step
from minbert.encoders.published import Published
from minbert.errors import MinbertError
from minbert.model.heads import Embedding
from minbert.text.tokenizer import Tokenizer


def _weighted(states: Tensor, weights: Tensor) -> Tensor:
    return (states * weights[..., None]).sum(1) / weights.sum(1, keepdim=True).clamp(min=1e-9)


def _places(counted: Tensor) -> Tensor:
    return torch.arange(1, counted.shape[1] + 1, device=counted.device) * counted


# From states [N, L, H], and [N, L] with a 1 for each token that counts.
_MODES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda states, counted: _weighted(states, counted * (counted.cumsum(1) == 1)),
    "lasttoken": lambda states, counted: _weighted(
        states, F.one_hot(_places(counted).argmax(1), counted.shape[1])
    ),
    "max": lambda states, counted: states.masked_fill(counted[..., None] == 0, -torch.inf).amax(1),
    "mean": _weighted,
    "mean_sqrt_len_tokens": lambda states, counted: _weighted(states, counted) * counted.sum(1, True).sqrt(),
    "weightedmean": lambda states, counted: _weighted(states, _places(counted)),
}
_ACTIVATIONS = {
    "Identity": nn.Identity,
    "Tanh": nn.Tanh,
    "ReLU": nn.ReLU,
    "GELU": nn.GELU,
    "Sigmoid": nn.Sigmoid,
}


class _Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return F.normalize(vectors, dim=1)


class PublishedVector(Embedding):
    def __init__(self, published: Published, tokenizer: Tokenizer) -> None:
        super().__init__(HeadConfig(pooling="mean"), published.shape.hidden)  # so that it gets every token
        pipeline = self.pipeline = published.pipeline
        if unknown := [*pipeline.unknown, *(f"{x} pooling" for x in pipeline.modes if x not in _MODES)]:
            raise _refusal(published, unknown[0])
        self.steps = nn.Sequential(*(_module(published, step) for step in pipeline.steps))
        self.skipped = 0
        if pipeline.prompt and not pipeline.pools_prompt:
            self.skipped = len(tokenizer.encode([("",)])[0].ids) - 1  # all but the closing token
        try:
            self.width = self(torch.ones(1, 1, published.shape.hidden * len(pipeline.modes))).shape[1]
        except RuntimeError:
            raise _refusal(published, "Dense module, whose width is not that of the pooling") from None

    def summarize(self, states: Tensor, real: Tensor, pooled: Tensor | None = None) -> Tensor:
        counted = (real & (real.cumsum(1) > self.skipped)).float()
        return torch.cat([_MODES[mode](states, counted) for mode in self.pipeline.modes], 1)

    def forward(self, summaries: Tensor, extras: None = None) -> Tensor:
        return F.normalize(self.steps(summaries[:, 0])[:, : self.pipeline.most_dimensions], dim=1)


def _module(published: Published, step: Step) -> nn.Module:
    if step.module == "Normalize":
        return _Normalize()
    activation = step.config.get("activation_function", "Tanh").split(".")[-1]
    ends = {step.config.get(f"module_{end}_name") or "sentence_embedding" for end in ("input", "output")}
    if step.module != "Dense":
        raise _refusal(published, f"{step.module} module")
    if activation not in _ACTIVATIONS or step.config.get("use_residual") or ends != {"sentence_embedding"}:
        raise _refusal(published, f"kind of Dense module in {step.path}")
    tensors = {
        key.removeprefix("linear."): x.float() for key, x in published.module_weights(step.path).items()
    }
    if "weight" not in tensors or tensors.keys() - {"weight", "bias"}:
        raise _refusal(published, f"kind of Dense module in {step.path}")
    outputs, inputs = tensors["weight"].shape
    linear = nn.Linear(inputs, outputs, bias="bias" in tensors, device="meta")
    linear.load_state_dict(tensors, assign=True)
    return nn.Sequential(linear, _ACTIVATIONS[activation]())


def _refusal(published: Published, what: str) -> MinbertError:
    return MinbertError(
        f"The vectors of {published.name} need the {what}, which minbert does not have. Choose another "
        "encoder, or make them with sentence-transformers."
    )
