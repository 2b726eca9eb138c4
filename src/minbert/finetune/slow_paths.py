"""Which faster way of computing a run has to do without, and what would bring it back."""

import torch

from minbert.encoders.attention import flash_works
from minbert.encoders.kernels import library
from minbert.plan.plan import Plan
from minbert.runtime.hardware import has_native_bf16


def missing_fast_path(plan: Plan) -> str | None:
    """The one that costs most. Nothing is said of a way that the user has turned off."""
    device, shape, is_bf16 = plan.hardware.device, plan.spec.shape, plan.hardware.dtype == torch.bfloat16
    is_older_cpu = device.type == "cpu" and not has_native_bf16(device)
    if is_older_cpu and is_bf16:
        return 'This CPU has no native bf16, so train.precision = "fp32" would be several times faster.'
    has_kernels = device.type == "cpu" and (is_bf16 or plan.hardware.int8) and not shape.runs_only_whole
    if has_kernels and library.could_not_compile():
        return "minbert's own kernels could not be compiled, so training is slower. Install a C compiler."
    if is_older_cpu and shape.layers:
        return "This CPU has no native bf16, so training takes a few times as long as on one that has."
    if shape.runs_only_whole:
        return "transformers runs this encoder on padded rows, which is slower than a built-in family."
    if device.type == "cuda" and is_bf16 and not flash_works(device, shape.hidden // shape.heads):
        return "FlashAttention does not run on this GPU with this encoder, so a slower attention is used."
    return None
