import importlib.util
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from minbert import errors

ROOT = Path(__file__).parent.parent.parent
PLATFORM = sys.platform


@pytest.fixture
def installer(monkeypatch):
    spec = importlib.util.spec_from_file_location("install", ROOT / "install.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setattr("sys.platform", "linux")
    return module


@pytest.mark.parametrize(
    ("has_gpu", "offered", "uv_code", "installers"),
    [
        (True, "2.13.0", 0, ["pip"]),
        (False, "2.13.0+cpu, 2.13.0", 0, ["pip"]),
        (False, "2.13.0", 0, ["uv"]),
        (False, "2.13.0", 2, ["uv", "pip"]),
    ],
)
def test_torchs_cpu_build_is_taken_where_it_serves(
    installer, monkeypatch, has_gpu, offered, uv_code, installers
):
    commands = []

    def run(words, **_):
        commands.append(words)
        return subprocess.CompletedProcess(words, uv_code if words[2] == "uv" else 0, offered)

    monkeypatch.setattr("subprocess.run", run)
    monkeypatch.setattr("shutil.which", lambda name: has_gpu)
    installer.install_torch()
    assert [words[2] for words in commands if f"torch=={installer.TORCH}" in words] == installers
    assert f"torch=={installer.TORCH}\n" in (ROOT / "requirements/pins.txt").read_text()


def test_an_install_without_torch_is_not_told_to_get_it(monkeypatch):
    assert errors.install_advice("python_calamine").endswith("pip install .")
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert errors.install_advice("python_calamine").endswith("pip install python-calamine")
    assert errors.install_advice("torch.nn").endswith("pip install .")


def test_an_environment_without_pip_is_mended(installer, tmp_path):
    programs = tmp_path / installer.PROGRAMS.relative_to(ROOT.resolve())
    installer.ROOT, installer.PROGRAMS, installer.PYTHON = (
        tmp_path,
        programs,
        programs / installer.PYTHON.name,
    )
    sys.platform = PLATFORM  # the fixture puts it back
    venv.create(tmp_path / ".venv", with_pip=False)
    (kept := tmp_path / ".venv/kept.txt").touch()
    assert not installer.has_pip()
    installer.make_environment()
    assert installer.has_pip() and kept.exists()
