"""A linear layer in 8-bit integers, for passes on a CPU that need no gradient.

Each token has a scale of its own and the sums are whole numbers, so no row depends on its batch. That must
hold to the last bit, since the next layer's rounding can turn one bit into a whole step. So no step here is
one that a compiler could fuse in the middle of a row and not at its end.
"""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from minbert.encoders.kernels import avx2
from minbert.encoders.kernels import linear as compiled
from minbert.encoders.kernels.library import suits

NARROWEST = 256  # below this, rounding the inputs takes as long as the product saves
MOST_ERROR = 0.1  # of a layer's outputs, in proportion. A layer that has more stays in floats.
MOST_LANE_NORM = (
    160  # of weights, in steps. It leaves a token as many digits in the AVX2 kernel as elsewhere.
)
# The encoder reads these to show which of each layer's inputs are large. They are fixed, so that a model's
# answers follow from its weights alone.
SAMPLE = (
    "Thanks!",
    "The parcel came two days late, and nobody answered my emails. Can I get a refund of $25.90?",
    "I didn't expect to like it so much: the staff were kind, the room was clean and we'll be back in May.",
    "Warum funktioniert das nicht? Merci beaucoup. 谢谢",
)
_WHOLE = 1.5 * 2**23  # adding this to a float rounds it, and leaves the whole number in its lowest bits


class Int8Product:
    def __init__(self, weight: Tensor, bias: Tensor | None, sample: Tensor) -> None:
        """`sample` has inputs such as the layer will get, [tokens, inputs]."""
        self.evening = _evening(weight, sample)
        evened = weight / self.evening
        self.steps = _steps(evened)
        self.whole = evened.div_(self.steps[:, None]).round_().to(torch.int8)
        self.bias = torch.zeros(len(weight)) if bias is None else bias
        self.zero = _zero_point(sample * self.evening)
        self._for_onednn: tuple[Tensor, Tensor] | None = None
        self._for_kernels: tuple[Tensor, Tensor] | None = None
        self._for_avx2: tuple[Tensor, float] | None = None

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        if suits(x, x.shape[1]) and len(self.whole) % compiled.PANEL == 0:
            self._for_kernels = self._for_kernels or compiled.pack_int8(self.whole)
            return compiled.int8_linear(
                x, self.evening, self.zero, *self._for_kernels, self.steps, self.bias, gelu
            )
        if avx2.suits(x, len(self.whole)):
            self._for_avx2 = self._for_avx2 or avx2.pack(self.whole, self.zero)
            return avx2.int8_linear(x, self.evening, self.zero, *self._for_avx2, self.steps, self.bias, gelu)
        y = self.by_onednn(x)
        return (torch.ops.aten.gelu_(y) if gelu else y).to(x.dtype)

    def by_onednn(self, x: Tensor) -> Tensor:
        if self._for_onednn is None:
            zeros = torch.zeros(len(self.whole), dtype=torch.int64)
            self._for_onednn = torch.ops.onednn.qlinear_prepack(self.whole, None), zeros
        (packed, zeros), evened = self._for_onednn, x * self.evening
        step = torch.maximum(
            evened.amax(1, keepdim=True) / (255 - self.zero), evened.amin(1, keepdim=True) / -self.zero
        ).clamp_(min=1e-30)
        whole = evened.mul_(1 / step).add_(_WHOLE + self.zero).view(torch.int32).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, self.zero, packed, self.steps, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return y.mul_(step).add_(self.bias)


def in_int8(weight: Tensor, bias: Tensor | None, sample: Tensor, exact: Tensor) -> Int8Product | None:
    """None where int8 would be no faster, or too far from the `exact` outputs of the sample."""
    if min(weight.shape) < NARROWEST or weight.shape[1] % 4 or not int8_works():
        return None
    product = Int8Product(weight, bias, sample)
    rough = product(sample.bfloat16() if suits(sample.bfloat16()) else sample)  # packs for one way alone
    errors = (rough - exact).norm(dim=1) / exact.norm(dim=1).clamp(min=1e-12)
    return product if errors.mean() <= MOST_ERROR else None


@cache
def int8_works() -> bool:
    """Found by trying, with the largest sums that can occur, since oneDNN's operators are private."""
    weight = torch.tensor([[1.0, 1.0], [-1.0, -1.0], [1.0, 0.0], [0.0, 1.0]]).repeat(4, 32)
    x = torch.ones(2, 64)
    try:
        return torch.allclose(Int8Product(weight, None, x).by_onednn(x), F.linear(x, weight), rtol=0.02)
    except (AttributeError, RuntimeError, TypeError):
        return False


def _evening(weight: Tensor, sample: Tensor) -> Tensor:
    """A factor for each input, which the weight makes up for (SmoothQuant, Xiao et al. 2023).

    A few inputs are always many times the usual size, and would leave the others few digits.
    """
    inputs, weights = (part.square().mean(0).sqrt() for part in (sample, weight))
    return ((weights + 0.01 * weights.mean() + 1e-12) / (inputs + 0.3 * inputs.mean() + 1e-12)).sqrt()


def _steps(weight: Tensor) -> Tensor:
    """One for each output. Without VNNI, x86 adds two neighbours' products in 16 bits, so those must fit."""
    pairs = weight[:, 0::2] + weight[:, 1::2]
    largest = torch.maximum(weight.abs().amax(1), pairs.abs_().amax(1))
    return torch.maximum(largest / 127, avx2.lane_norms(weight) / MOST_LANE_NORM).clamp_(min=1e-30)


def _zero_point(sample: Tensor) -> int:
    """The byte that stands for 0. It is low after GELU, whose outputs are mostly positive."""
    below, above = sample.amin(1).clamp(max=0).abs(), sample.amax(1).clamp(min=0)
    return int((255 * below / (below + above + 1e-30)).median().clamp(16, 239))
