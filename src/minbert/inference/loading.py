"""From a folder to a predictor. torch is imported only for a model that needs it."""

from pathlib import Path

from minbert.config.schema import Precision
from minbert.inference.predictor import Predictor
from minbert.spec.stored import read_spec


def open_predictor(folder: Path, device: str = "auto", precision: Precision | None = None) -> Predictor:
    if read_spec(folder).export:  # and a wrong path is refused before the wait for torch
        from minbert.inference.onnx_backend import load_export

        return load_export(folder, device, precision)

    from minbert.inference.torch_backend import load_predictor

    return load_predictor(folder, device, precision)
