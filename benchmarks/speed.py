"""minbert against transformers and ONNX Runtime, on the cs224n texts.

Each contender lives in a process of its own, so that its peak memory is its own. After a round to warm up,
they take turns round by round, so that a slow spell of the machine falls on all alike.
"""

import argparse
import multiprocessing
import resource
import time
import warnings
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

import torch

from benchmarks import contenders as c
from benchmarks.common import data_folder, peak_gigabytes, print_table
from benchmarks.runtimes import onnx_prediction
from minbert.encoders.linear import Linear
from minbert.runtime.hardware import choose_hardware
from minbert.runtime.process import tune_process


class Contender(NamedTuple):
    name: str
    prepare: object
    is_yardstick: bool = False  # the fastest of these is 1.0×
    trains: dict | None = None  # minbert's settings, for its share of the limit
    predicts: bool = False


def training(options, work):
    equal, defaults = c.EQUAL_WORK, {"train.batch_size": 32} if work.device == "cpu" else {}
    yield Contender("transformers, tuned", c.tuned_training, True)
    if options.compile and not work.long and work.precision == options.best:
        yield Contender(
            "transformers, tuned, `torch.compile`", partial(c.tuned_training, compiled=True), True
        )
    if work.device == "cpu" and work.precision == options.best and not work.long:
        yield Contender(
            "transformers, tuned, our allocator setting", partial(c.tuned_training, allocator=True)
        )
    if work.precision == "fp32" and not work.long:
        yield Contender("transformers, `Trainer` defaults", c.trainer_training)
    yield Contender("minbert, equal work", partial(c.minbert_training, changes=equal), trains=equal)
    if not work.long:
        yield Contender("minbert, defaults", partial(c.minbert_training, changes=defaults), trains=defaults)


def three_epochs(options, work):
    yield Contender("transformers, tuned, the same layers frozen", c.tuned_epochs, True)
    yield Contender("minbert", c.minbert_epochs)


def prediction(options, work):
    yield Contender("transformers, sorted batches", c.transformers_prediction, True)
    if work.precision == "fp32" and work.device == "cpu":
        yield Contender("ONNX Runtime", onnx_prediction)
    yield Contender("minbert", c.minbert_prediction, predicts=True)


def three_tasks(options, work):
    yield Contender("minbert, one task", partial(c.minbert_prediction, tasks=["sentiment"]), True)
    yield Contender(
        "minbert, three tasks", partial(c.minbert_prediction, tasks=["sentiment", "second", "third"])
    )


def serve(prepare, work, pipe):
    warnings.simplefilter("ignore")
    one_round = prepare(work)
    while pipe.recv():
        started = time.perf_counter()
        tokens = one_round()
        work.wait()
        rate = tokens / (time.perf_counter() - started)
        on_host = peak_gigabytes(resource.getrusage(resource.RUSAGE_SELF))
        pipe.send(
            (rate, torch.cuda.max_memory_allocated() / 1e9 if work.device == "cuda" else on_host, tokens)
        )


def race(field, work, rounds):
    """For each contender, (tokens a second, peak memory, tokens) of each round."""
    context, pipes, results = multiprocessing.get_context("spawn"), [], [[] for _ in field]
    for contender in field:
        ours, theirs = context.Pipe()
        context.Process(target=serve, args=(contender.prepare, work, theirs)).start()
        theirs.close()
        pipes.append(ours)
        ours.send(True)
        ours.recv()
    for _ in range(rounds):
        for pipe, own in zip(pipes, results, strict=True):
            pipe.send(True)
            own.append(pipe.recv())
    for pipe in pipes:
        pipe.send(False)
    for process in multiprocessing.active_children():
        process.join()
    return results


@torch.no_grad()
def product_limit(work):
    """Operations a second of the best big matrix product that torch or our own kernels reach here."""
    hardware = choose_hardware(work.device, work.precision)
    layer = Linear(768, 3072).requires_grad_(False).to(hardware.device)
    x = torch.randn(1536 if work.device == "cpu" else 65536, 768).to(hardware.device, hardware.dtype)
    weight, best = layer.weight.to(hardware.dtype), float("inf")
    for product in [lambda: layer(x), lambda: x @ weight.T] * 40:
        started = time.perf_counter()
        product()
        work.wait()
        best = min(best, time.perf_counter() - started)
    return 2 * x.numel() * len(weight) / best


def operations_a_token(work, contender):
    """In the linear layers. A trained layer has three products, and the last layer skips all but one."""
    plan = work.plan(contender.trains)
    shape, trained = plan.spec.shape, plan.spec.shape.layers - plan.config.train.freeze_layers
    qkv = 2 * 3 * shape.hidden**2
    layer = qkv + 2 * shape.hidden * (shape.hidden + 2 * shape.intermediate)
    forward = (shape.layers - 1) * layer + qkv
    return forward if contender.predicts else forward + 2 * ((trained - 1) * layer + qkv)


def section(title, entrants, options, work):
    field = list(entrants(options, work))
    results, limit = race(field, work, options.rounds), product_limit(work)
    medians = [median(rate for rate, _, _ in own) for own in results]
    yardstick = max(rate for rate, contender in zip(medians, field, strict=True) if contender.is_yardstick)
    rows = []
    for contender, own, rate in zip(field, results, medians, strict=True):
        rates, memory, tokens = zip(*own, strict=True)
        counted = contender.trains is not None or contender.predicts
        share = f"{rate * operations_a_token(work, contender) / limit:.0%}" if counted else ""
        spread = f"{rate:,.0f} ({min(rates):,.0f} to {max(rates):,.0f})"
        size = f"{sum(tokens) / len(tokens) / work.size:,.0f}"
        rows.append(
            [contender.name, spread, f"{rate / yardstick:.2f}×", size, f"{max(memory):.2f} GB", share]
        )
    print(f"{title}, {work.precision}. Matrix products reach {limit / 1e9:,.0f} GFLOP/s.\n")
    unit = {training: "step", three_epochs: "batch's three steps"}.get(entrants, "row")
    print_table(
        ["", "Real tokens a second", "Speed", f"Tokens a {unit}", "Peak memory", "Of the limit"], rows
    )


def main():
    parts = ("train", "epochs", "long", "predict", "tasks")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--precision", choices=("bf16", "fp32"), help="default: the best, and fp32")
    parser.add_argument("--encoder", default="google-bert/bert-base-uncased")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--batch", type=int, default=48, help="examples a training step")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--compile", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    data_folder()
    tune_process()
    hardware = choose_hardware(options.device)
    options.best = "bf16" if hardware.dtype == torch.bfloat16 else "fp32"
    print(
        f"{options.encoder} on {hardware}, torch {torch.__version__}. Medians of {options.rounds} rounds.\n"
    )
    more, chosen = 10 if options.device == "cuda" else 1, options.only or parts
    for precision in [options.precision] if options.precision else dict.fromkeys((options.best, "fp32")):
        steps, rows = (5, 960) if precision == "bf16" else (3, 320)
        work = c.Work(options.encoder, options.device, precision, options.batch, steps * more)
        files = replace(work, batch=32 if more == 1 else 256, size=rows * more)
        if "train" in chosen:
            section("Training", training, options, work)
        if "epochs" in chosen:
            section("Three epochs", three_epochs, options, replace(work, batch=32, size=steps * more))
        if "long" in chosen and precision == options.best:
            long = replace(work, batch=options.batch // 6, size=4 * more, long=True)
            section("Training on long texts", training, options, long)
        if "predict" in chosen:
            section("Predicting a file", prediction, options, files)
        if "tasks" in chosen and precision == options.best:
            section("Predicting several tasks", three_tasks, options, replace(files, size=480))


if __name__ == "__main__":
    main()
