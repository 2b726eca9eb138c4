import os
from pathlib import Path

import pytest
from tiny import write_encoder

# Tiny models gain nothing from threads. torch reads these on import, here and in subprocesses.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with a random two-layer BERT. Shared by all tests: copy it before changing it."""
    return write_encoder(tmp_path_factory.mktemp("tiny-bert"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets. Tests that use it may also download encoders from the Hub."""
    folder = os.environ.get("MINBERT_DATA")
    if not folder:
        pytest.skip("needs real data: set MINBERT_DATA to its folder")
    if not Path(folder).is_dir():
        pytest.fail(f"MINBERT_DATA names {folder}, which is not a folder")
    return Path(folder).resolve()
