"""Where the time of a training step goes, by torch's profiler."""

import argparse
import time
from collections import Counter
from functools import partial

import torch
from torch.profiler import ProfilerActivity, profile, record_function

from benchmarks.common import print_table
from benchmarks.contenders import EQUAL_WORK, Work, minbert_training
from minbert.encoders.kernels import attention, library, linear, norm
from minbert.runtime.hardware import choose_hardware

STEPS = 4
# A part of the step, and words in the names of its operations.
PARTS = {
    "Linear layers, forward (with bias and GELU)": ("kernel linear",),
    "Linear layers, gradients of inputs": ("kernel input_gradient",),
    "Linear layers, gradients of weights": ("kernel weight_gradient",),
    "Other matrix products": ("_linear_pointwise", "aten::addmm", "aten::mm"),
    "Attention": ("kernel attention", "bmm", "softmax"),
    "Dropout, residual and LayerNorm": ("kernel add_norm", "layer_norm", "addcmul"),
    "AdamW and clipping": ("adamw", "vector_norm", "foreach"),
}


def named_call(name, *arguments):
    with record_function(f"kernel {name}"):
        library.call(name, *arguments)


def milliseconds(one_round):
    one_round()
    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        started = time.perf_counter()
        tokens = one_round()
        total = (time.perf_counter() - started) * 1e3 / STEPS
    parts = Counter(dict.fromkeys(PARTS, 0.0))
    for event in profiler.key_averages():
        for part in [part for part, words in PARTS.items() if any(word in event.key for word in words)][:1]:
            parts[part] += event.self_cpu_time_total / 1e3 / STEPS
    parts["The rest"] = total - parts.total()
    return {part: f"{ms:.0f} ms ({ms / total:.0%})" for part, ms in parts.items()} | {
        "A step": f"{total:.0f} ms, {tokens / STEPS:,.0f} tokens"
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="google-bert/bert-base-uncased")
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    attention.call = linear.call = norm.call = named_call
    work = partial(Work, options.encoder, "cpu", options.precision, size=STEPS)
    equal = milliseconds(minbert_training(work(batch=48), EQUAL_WORK))
    default = milliseconds(minbert_training(work(batch=32)))
    print(f"{choose_hardware('cpu', options.precision)}, torch {torch.__version__}\n")
    print_table(["", "Equal work", "Defaults"], [[part, equal[part], default[part]] for part in equal])


if __name__ == "__main__":
    main()
