"""The encoder and a head for each task. One pass through the encoder serves all of a batch's tasks."""

import torch
from torch import Tensor, nn

from minbert.encoder.families import make_encoder
from minbert.encoder.layout import Layout, to_device
from minbert.encoder.linear import Linear
from minbert.inference.spec import ModelSpec
from minbert.model.heads import Head
from minbert.text.packing import Batch, Indices


class Network(nn.Module):
    def __init__(self, spec: ModelSpec, dtype: torch.dtype, dropout: float = 0.0) -> None:
        """The encoder has no weights until it is loaded with `assign=True`. It computes in `dtype`."""
        super().__init__()
        self.dtype = dtype
        with torch.device("meta"):
            self.encoder = make_encoder(spec.shape, dropout)
        # A list, since a ModuleDict refuses tasks with names such as "type" or "training".
        self.heads = nn.ModuleList(
            Head(task.head, spec.shape.hidden, task.labels.width, dropout) for task in spec.tasks.values()
        )
        self.head_of: dict[str, Head] = dict(zip(spec.tasks, self.heads, strict=True))  # type: ignore[arg-type]

    @property
    def device(self) -> torch.device:
        return next(self.encoder.parameters()).device

    def weights_changed(self, *, frozen_too: bool = False) -> None:
        for module in self.encoder.modules():
            if isinstance(module, Linear) and (frozen_too or module.weight.requires_grad):
                module.weight_changed()

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        layout = Layout(batch.tokens.lengths, self.device)
        cls_only = not any(self.head_of[task].needs_tokens for task in batch.sequences)
        states = self.encoder.run(
            self.encoder.embed(batch.tokens, layout, self.dtype), layout, cls_only=cls_only
        )
        return {
            task: self._read(self.head_of[task], states, sequences.ravel(), layout, cls_only)
            for task, sequences in batch.sequences.items()
        }

    def _read(self, head: Head, states: Tensor, sequences: Indices, layout: Layout, cls_only: bool) -> Tensor:
        if head.needs_tokens:
            places, real = layout.padded(sequences)
        else:
            places = (sequences if cls_only else layout.starts[sequences])[:, None]
            real = places >= 0
        # Not states[places], whose backward pass adds repeated rows in no fixed order.
        own = (
            states.index_select(0, to_device(places.ravel(), self.device)).unflatten(0, places.shape).float()
        )
        pooled = self.encoder.pool(own[:, 0]) if head.config.reads_pooler else None
        return head(own, to_device(real, self.device), pooled)
