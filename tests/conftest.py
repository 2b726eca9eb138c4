import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from tiny import write_encoder

# Tiny models gain nothing from threads. torch reads these on import, here and in subprocesses.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with a random two-layer BERT. Shared by all tests: copy it before changing it."""
    return write_encoder(tmp_path_factory.mktemp("tiny-bert"))


@pytest.fixture
def toy(tmp_path, tiny_encoder):
    """Writes a config of toy tasks. It takes the arguments of `write_toy`."""
    from toy import write_toy

    return lambda *tasks, **options: write_toy(tmp_path / "data", tiny_encoder, *tasks, **options)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tiny_encoder):
    """A model that has learned the three kinds of toy task, with its data in `../data`. Leave it as it is."""
    from toy import write_toy

    import minbert

    folder = tmp_path_factory.mktemp("trained")
    minbert.train(write_toy(folder / "data", tiny_encoder, rows=600, steps=300), folder / "model")
    return folder / "model"


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command in this process."""
    from minbert.cli import main

    def run(*arguments, code=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["minbert", *map(str, arguments)])
        before = signal.getsignal(signal.SIGTERM)
        with pytest.raises(SystemExit) as ended:
            main()
        signal.signal(signal.SIGTERM, before)
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == code, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets. Tests that use it may also download encoders from the Hub."""
    folder = os.environ.get("MINBERT_DATA")
    if not folder:
        pytest.skip("needs real data: set MINBERT_DATA to its folder")
    if not Path(folder).is_dir():
        pytest.fail(f"MINBERT_DATA names {folder}, which is not a folder")
    return Path(folder).resolve()
