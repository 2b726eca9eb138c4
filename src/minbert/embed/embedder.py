"""From a name to a predictor of vectors: a model, an export, or a published encoder as it is."""

from pathlib import Path

from minbert.predict.loading import open_predictor
from minbert.predict.predictor import Predictor
from minbert.store.stored import read_spec


def open_embedder(name: str, device: str = "auto") -> Predictor:
    """Computes in fp32, so that vectors made on different machines can be compared."""
    folder = Path(name)
    is_on_hub = len(folder.parts) == 2 and not folder.parent.exists()
    if is_on_hub or (folder / "config.json").is_file():
        from minbert.predict.torch_backend import load_encoder

        return load_encoder(name, device)
    spec = read_spec(folder)
    spec.require_embedding()
    return open_predictor(folder, device, None if spec.export else "fp32")
