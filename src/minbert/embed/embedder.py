"""From a name to a predictor of vectors: a model, an export, or a published encoder as it is."""

from pathlib import Path

from minbert.config.schema import Precision
from minbert.predict.loading import open_predictor
from minbert.predict.predictor import Predictor
from minbert.store.stored import read_spec


def open_embedder(name: str, device: str = "auto", precision: Precision = "fp32") -> Predictor:
    """In fp32, vectors are the published ones on every machine. An export keeps its precision."""
    folder = Path(name)
    is_on_hub = len(folder.parts) == 2 and not folder.parent.exists()
    if is_on_hub or (folder / "config.json").is_file():
        from minbert.predict.torch_backend import load_encoder

        return load_encoder(name, device, precision)
    spec = read_spec(folder)
    spec.require_embedding()
    return open_predictor(folder, device, None if spec.export else precision)
