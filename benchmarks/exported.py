"""A cs224n model's exports against transformers at its best, predicting Quora pairs from a file."""

import argparse
import io
from functools import partial
from pathlib import Path
from statistics import median

import torch

from benchmarks import contenders as c
from benchmarks.common import print_table
from benchmarks.runtimes import onnx_prediction, openvino_prediction
from benchmarks.speed import Contender, race
from minbert.predict.loading import open_predictor
from minbert.runtime.hardware import choose_hardware
from minbert.store.stored import GRAPH_FILE, WEIGHTS_FILE, read_spec
from minbert.workflows.predict import predict_file


def prediction(work, model):
    predictor, (folder, tokens) = open_predictor(model, "cpu"), c.dev_file(work, work.plan(), "paraphrase")

    def one_round():
        predict_file(predictor, Path(folder.name, "rows.csv"), io.StringIO(), tasks=["paraphrase"])
        return tokens

    return one_round


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="a model and its exports")
    parser.add_argument("--rows", type=int, default=640)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--runtimes", action="store_true", help="also these peers; install openvino and nncf")
    options = parser.parse_args()
    hardware, encoder = choose_hardware("cpu"), read_spec(options.folders[0]).encoder
    work = c.Work(encoder, "cpu", "bf16" if hardware.dtype == torch.bfloat16 else "fp32", 32, options.rows)
    field, sizes = [Contender("transformers, sorted batches", c.transformers_prediction)], [""]
    if options.runtimes:
        for name, peer in (("ONNX Runtime", onnx_prediction), ("OpenVINO", openvino_prediction)):
            field += [Contender(f"{name}, fp32", peer), Contender(f"{name}, int8", partial(peer, int8=True))]
            sizes += ["", ""]
    for folder in options.folders:
        export = read_spec(folder).export
        field.append(
            Contender(
                f"{export.precision} export" if export else "minbert", partial(prediction, model=folder)
            )
        )
        sizes.append(f"{(folder / (GRAPH_FILE if export else WEIGHTS_FILE)).stat().st_size / 1e6:.0f} MB")
    rates = [[rate for rate, _, _ in rounds] for rounds in race(field, work, options.rounds)]
    print(f"{encoder} on {hardware}. Medians of {options.rounds} rounds.\n")
    rows = [
        [
            entry.name,
            f"{median(speeds):,.0f} ({min(speeds):,.0f} to {max(speeds):,.0f})",
            f"{median(speeds) / median(rates[0]):.2f}×",
            size,
        ]
        for entry, speeds, size in zip(field, rates, sizes, strict=True)
    ]
    print_table(["", "Real tokens a second", "Speed", "Size"], rows)


if __name__ == "__main__":
    main()
