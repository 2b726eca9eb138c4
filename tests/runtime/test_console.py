import logging
import subprocess
import sys

import pytest
from rich.console import Console

from minbert.finetune.monitor.display import Display
from minbert.runtime.console import progress_bar, say, warn

STEP = {"step": 1, "progress": 0.5, "loss": {"a": 1.0}}
STEP["dev"] = {"overall": 0.5, "tasks": {"a": {"score": 0.5, "n": 9}}}


@pytest.mark.parametrize("has_widgets", [True, False])
def test_a_notebook_gets_a_bar_only_if_it_can_draw_one(monkeypatch, has_widgets):
    notebook = Console(force_jupyter=True, force_interactive=False)
    monkeypatch.setattr("minbert.finetune.monitor.display.stderr", lambda: notebook)
    monkeypatch.setattr("minbert.runtime.console.find_spec", lambda name: object() if has_widgets else None)
    assert Display(0).live == has_widgets


def test_the_loggers_level_silences_all_but_warnings(monkeypatch, capsys, caplog):
    def speak():
        say("100% said")
        warn("warned")
        with progress_bar("counting", 2) as advance:
            advance(1)
        with Display(0) as display:
            display.show([STEP])
        return capsys.readouterr().err

    monkeypatch.setenv("FORCE_COLOR", "1")  # rich then draws bars
    monkeypatch.setenv("TERM", "xterm")
    heard = speak()
    assert all(part in heard for part in ("100% said", "warned", "counting", "Step 1: overall"))
    caplog.set_level(logging.WARNING, "minbert")
    assert speak() == "warned\n"


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("basicConfig(level='INFO')", "said\nwarned\n"),
        ("getLogger('minbert').setLevel('WARNING')", "warned\n"),
    ],
)
def test_logging_set_up_before_the_import(setup, expected):
    code = f"import logging; logging.{setup}; from minbert.runtime.console import *"
    code += "; say('said'); warn('warned')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr == expected


def test_control_characters_are_spelled_out(capsys):
    say("é\x1b[2J\x9b\r\x07\u202e\tend\r\nnext")
    assert capsys.readouterr().err.split() == [r"é\u001b[2J\u009b\u000d\u0007\u202e", "end", "next"]
