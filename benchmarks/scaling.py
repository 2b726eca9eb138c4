"""One run's speed with more threads, and with more processes."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import data_folder, print_table
from minbert.store.stored import read_summary

CONFIG = Path(__file__).parent / "configs" / "sick.toml"


def tokens_a_second(processes, threads, options):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", processes] if processes > 1 else []
    settings = {"steps": options.steps, "batch_size": options.batch, "evaluations": 1, "report": "false"}
    with tempfile.TemporaryDirectory() as out:
        command = [
            sys.executable,
            *launcher,
            "-m",
            "minbert",
            "train",
            CONFIG,
            "--data",
            data_folder(),
            "--out",
            out,
        ]
        command += [f"--set=train.{key}={value}" for key, value in (settings | {"device": "cpu"}).items()]
        environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
        subprocess.run(list(map(str, command)), check=True, capture_output=True, env=environment)
        summary = read_summary(Path(out))
    return summary["tokens"] / summary["train_seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--steps", type=int, default=25)
    options = parser.parse_args()
    ways = [(1, 1), (1, options.cores), (options.cores, 1)]
    rates = [tokens_a_second(*way, options) for way in ways]
    rows = [[*way, f"{rate:,.0f}", f"{rate / rates[0]:.2f}×"] for way, rate in zip(ways, rates, strict=True)]
    print_table(["Processes", "Threads each", "Tokens a second", "Speed"], rows)


if __name__ == "__main__":
    main()
