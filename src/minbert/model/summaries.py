"""Ways to turn a sequence's states [N, L, H] into one vector. `real` [N, L] is false on padding."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from minbert.config import HeadConfig


class Summary(nn.Module):
    needs_tokens = True  # otherwise it is given the first token alone

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width


class FirstToken(Summary):
    needs_tokens = False

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        return states[:, 0]


class Mean(Summary):
    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)


class Convolution(Summary):
    """Filters over three tokens, and each filter's highest value."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__(width)
        self.filters = nn.Conv1d(hidden, width, kernel_size=3, padding=1)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        responses = self.filters((states * real[..., None]).mT).relu()
        return (responses * real[:, None]).amax(2)


class Recurrent(Summary):
    """An LSTM's state after the last real token."""

    def __init__(self, hidden: int, width: int) -> None:
        super().__init__(width)
        self.lstm = nn.LSTM(hidden, width, batch_first=True)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        last = (real.sum(1) - 1)[:, None, None].expand(-1, 1, self.width)
        return torch.gather(self.lstm(states)[0], 1, last)[:, 0]


# BERT's pooler belongs to the encoder, since tasks share it. Its output arrives as the first token.
_POOLINGS: dict[str, Callable[[int], Summary]] = {"cls": FirstToken, "pooler": FirstToken, "mean": Mean}
_READERS: dict[str, Callable[[int, int], Summary]] = {"conv": Convolution, "lstm": Recurrent}


def make_summary(head: HeadConfig, hidden: int) -> Summary:
    if head.traits.summary == "pooling":
        return _POOLINGS[head.pooling](hidden)
    return _READERS[head.traits.summary](hidden, head.hidden)
