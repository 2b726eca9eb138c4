import os
import shutil
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from tiny import write_encoder

# Tiny models gain nothing from threads. torch reads these on import, here and in subprocesses.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime themselves

pytest_plugins = ["serving"]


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


@pytest.fixture(scope="session")
def exported(trained):
    """`trained` as ONNX, in fp32."""
    from minbert.export.checked import export_onnx

    export_onnx(trained, trained.parent / "exported", {})
    return trained.parent / "exported"


@pytest.fixture(scope="session")
def hostile(tmp_path_factory, tiny_encoder):
    """A model with its report, whose texts and labels are markup."""
    from toy import HOSTILE, toy_rows, write_csv, write_toy

    import minbert

    folder = tmp_path_factory.mktemp("hostile")
    config = write_toy(folder / "data", tiny_encoder, steps=30, conflict_every=10, report=True)
    for name, count, seed in (("mood", 240, 0), ("mood-dev", 60, 1)):
        rows = [row | {"mood": HOSTILE[row["mood"]]} for row in toy_rows(count, seed)]
        if name == "mood-dev":
            rows = [row | {"text": HOSTILE["text"] + row["text"]} for row in rows]
            rows[0]["mood"] = "<b>never seen</b>"
        write_csv(folder / "data" / f"{name}.csv", rows)
    return minbert.train(config, folder / "model").folder


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """It notes every address that it asks for, and every error."""
    tab = browser.new_page()
    tab.asked, tab.errors = [], []
    tab.on("request", lambda request: tab.asked.append(request.url))
    tab.on("pageerror", lambda error: tab.errors.append(error))
    yield tab
    tab.close()


@pytest.fixture(scope="session")
def reviewed(tmp_path_factory, tiny_encoder):
    """A model whose `mood` keeps a precision of 0.9, and whose `pets` has too few dev rows to keep 0.99."""
    from toy import write_toy

    import minbert

    folder = tmp_path_factory.mktemp("reviewed")
    config = write_toy(folder / "data", tiny_encoder, ("mood", "pets"), rows=400, steps=150)
    targets = {"tasks.mood.target_precision": 0.9, "tasks.pets.target_precision": 0.99}
    return minbert.train(config, folder / "model", set=targets).folder
