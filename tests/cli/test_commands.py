import os
import subprocess
import sys

import pytest

from minbert.cli import app

COMMANDS = [[c.callback.__name__.replace("_", "-")] for c in app.registered_commands] + [["data", "fetch"]]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_each_help_has_an_example(cli, command):
    assert f"Example: minbert {' '.join(command)}" in cli(*command, "--help").out


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "minbert", "train", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "minbert.cli" in imported and "torch" not in imported


def test_an_unreachable_hub_ends_in_one_message(toy, tmp_path):
    command = [
        sys.executable,
        "-m",
        "minbert",
        "train",
        toy(),
        "--out",
        tmp_path / "model",
        "--set",
        "encoder=a/b",
    ]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, env=offline)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert 'Could not download the encoder "a/b"' in result.stderr


def test_the_demo_trains_predicts_and_names_the_next_command(cli, tmp_path, tiny_encoder, monkeypatch):
    from minbert.workflows import demo

    real, changes = demo.load_config, {"encoder": str(tiny_encoder)}
    monkeypatch.setattr(demo, "load_config", lambda path: real(path, None, changes))
    result = cli("demo", "--out", tmp_path / "demo")
    assert all(text in result.out for text in demo.NEW_MESSAGES)
    assert "Next: minbert predict" in result.err and (tmp_path / "demo/example/minbert.toml").is_file()
    made = {path.name for path in (tmp_path / "demo/survey").iterdir()}
    assert made >= {"comments.csv", "themes.xlsx", "model", "coding.xlsx", "shares.html"}
    assert '"Parking" was' in result.out and "micro_f1" in result.out
    assert not any(text in (demo.EXAMPLES / "messages.csv").read_text() for text in demo.NEW_MESSAGES)
