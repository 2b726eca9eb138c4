"""From a folder to a predictor. torch is imported only for a model that needs it."""

from pathlib import Path

from minbert.config.schema import Precision
from minbert.predict.predictor import Predictor
from minbert.store.stored import GRAPH_FILE, head_graphs, read_spec, require_whole


def open_predictor(folder: Path, device: str = "auto", precision: Precision | None = None) -> Predictor:
    spec = read_spec(folder)  # a wrong path is refused before the wait for torch
    if spec.export:
        require_whole(folder, spec, [GRAPH_FILE, *head_graphs(spec).values()])

        from minbert.predict.onnx_backend import load_export

        return load_export(folder, device, precision)

    from minbert.predict.torch_backend import load_predictor

    return load_predictor(folder, device, precision)
