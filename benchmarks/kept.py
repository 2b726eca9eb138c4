"""Encode each text once, for benchmarks that fit heads on many draws of the same texts.

Inside `with kept_features():` the public API works as ever, but a pass through an encoder looks each sequence
of tokens up first. Features are kept in 16 bits. Scores hold, and timings do not.
With `MINBERT_KEPT` naming a folder, they are also kept from one run to the next.
"""

import hashlib
import os
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from minbert.encoders.layout import Layout
from minbert.model.network import Network, Start
from minbert.store.model import EMBEDDING, FEATURES
from minbert.text.packing import Indices, Packed

Kept = dict[bytes, np.ndarray]


def _digest(values: np.ndarray) -> bytes:
    return hashlib.blake2b(values.tobytes(), digest_size=16).hexdigest().encode()


def _encoder_name(network: Network) -> str:
    """A fine-tuned encoder has another."""
    last = max(network.encoder.layers[-1].parameters(), key=torch.numel)
    return _digest(last.detach().flatten()[:256].float().numpy()).decode()


def _reads_features(network: Network, task: str) -> bool:
    reader = network.reader(task)
    is_fitted = task in (EMBEDDING, FEATURES) or reader.config.traits.unit_vectors
    return is_fitted and reader.config.pooling == network.features.config.pooling


class _Store:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.kept: dict[str, Kept] = defaultdict(dict)
        self.new: dict[str, Kept] = defaultdict(dict)
        self._read: set[Path] = set()

    def look_on_disk(self, encoder: str) -> None:
        for path in set(self.folder.glob(f"{encoder}-*.npz") if self.folder else ()) - self._read:
            with np.load(path) as file:
                self.kept[encoder].update(zip(file["keys"].tolist(), file["features"], strict=True))
            self._read.add(path)

    def save(self) -> None:
        for encoder, new in self.new.items() if self.folder else ():
            assert self.folder
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = self.folder / f"draft-{uuid.uuid4().hex}.npz"
            np.savez(draft, keys=np.array(list(new)), features=np.stack(list(new.values())))
            draft.rename(draft.with_name(draft.name.replace("draft", encoder)))


@contextmanager
def kept_features() -> Iterator[None]:
    folder = os.environ.get("MINBERT_KEPT")
    store, encode = _Store(Path(folder) if folder else None), Network._summaries

    def summaries(
        network: Network, tokens: Packed, sequences: Mapping[str, Indices], start: Start | None
    ) -> dict[str, Tensor]:
        if torch.is_grad_enabled() or start or not all(_reads_features(network, task) for task in sequences):
            return encode(network, tokens, sequences, start)
        encoder = _encoder_name(network)
        keys = [_digest(ids) for ids in np.split(tokens.ids.astype(np.int32), np.cumsum(tokens.lengths)[:-1])]
        kept = store.kept[encoder]
        if not all(key in kept for key in keys):
            store.look_on_disk(encoder)
        if missing := [place for place, key in enumerate(keys) if key not in kept]:
            found = encode(network, tokens.take(np.array(missing)), {FEATURES: np.arange(len(missing))}, None)
            for place, features in zip(missing, found[FEATURES].half().numpy(), strict=True):
                kept[keys[place]] = store.new[encoder][keys[place]] = features
        layout, outputs = Layout(tokens.lengths, network.device), {}
        for task, read in sequences.items():
            features = torch.from_numpy(np.stack([kept[keys[place]] for place in read])).float()
            vectors, pools = features.tensor_split([network.shape.hidden], 1)
            places, real = layout.padded(read)
            ids = torch.from_numpy(tokens.ids[places])
            outputs[task] = network.reader(task).with_layers(vectors, pools, ids, torch.from_numpy(real))
        return outputs

    try:
        with patch.object(Network, "_summaries", summaries):
            yield
    finally:
        store.save()
