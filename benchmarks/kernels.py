"""A training step with and without the C kernels: the same code otherwise, in turns in one process."""

import argparse
import time
from statistics import median
from unittest.mock import patch

from benchmarks.common import print_table
from benchmarks.contenders import EQUAL_WORK, Work, minbert_training
from minbert.encoders.kernels import library

ENCODERS = ("sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased")


def seconds_a_step(work, changes, rounds):
    """CPU seconds of each step, with the kernels and without. Both learners draw the same rows."""
    ways = [(minbert_training(work, changes), kernels, []) for kernels in (library.load(), None)]
    for _ in range(1 + rounds):
        for step, kernels, seconds in ways:
            with patch.object(library, "load", return_value=kernels):
                started = time.process_time()
                step()
                seconds.append(time.process_time() - started)
    return [seconds[1:] for _, _, seconds in ways]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if library.load() is None:
        parser.error("this machine does not run the kernels")
    rows = []
    for encoder in ENCODERS:
        for name, changes in (("equal work", EQUAL_WORK), ("defaults", None)):
            ours, torchs = seconds_a_step(Work(encoder, "cpu", "bf16", 32, 1), changes, options.rounds)
            saved = [1 - a / b for a, b in zip(ours, torchs, strict=True)]
            share = f"{median(saved):.0%} ({min(saved):.0%} to {max(saved):.0%})"
            rows.append([encoder, name, f"{median(ours):.2f}", f"{median(torchs):.2f}", share])
    print_table(["Encoder", "Settings", "With, CPU seconds", "Without", "Saved"], rows)


if __name__ == "__main__":
    main()
