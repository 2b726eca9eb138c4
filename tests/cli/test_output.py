import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from minbert.cli.output import print_json, print_lines, print_table

EXPORT = Path(__file__).parents[1] / "promises/stored/1.0/export"
ESCAPES = "\x1b]0;title\x07\x9b2J"
SPELLED = r"\u001b]0;title\u0007\u009b2J"


def test_results_spell_out_control_characters(capsys):
    print_lines(ESCAPES, Path(ESCAPES))
    print_table([ESCAPES], [[ESCAPES]])
    assert capsys.readouterr().out.count(SPELLED) == 4
    print_json([ESCAPES])
    printed = capsys.readouterr().out
    assert SPELLED in printed and json.loads(printed) == [ESCAPES]


@pytest.mark.parametrize("arguments", [[ESCAPES, "a.csv"], ["model", "a.csv", ESCAPES], [f"--{ESCAPES}"]])
def test_errors_spell_out_control_characters(cli, arguments):
    message = cli("predict", *arguments, code=2).err
    assert "title" in message and not set("\x1b\x07\x9b") & set(message)


@pytest.mark.parametrize(("is_terminal", "expected"), [(True, r"a\u009b"), (False, "a\x9b")])
def test_predictions_change_their_bytes_only_for_a_terminal(cli, monkeypatch, is_terminal, expected):
    monkeypatch.setattr("minbert.cli.stdout.CheckedStdout.isatty", lambda self: is_terminal)
    assert f'"{expected}"' in cli("predict", EXPORT, "--text", "a\x9b").out


def run_into(stdout, *arguments):
    command = [sys.executable, "-m", "minbert", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["predict", EXPORT, "--text", "a"]])
def test_a_full_standard_output_is_one_message(arguments):
    with Path("/dev/full").open("w") as full:
        result = run_into(full, *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "Could not write to standard output: No space left" in result.stderr


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe as another error")
def test_a_reader_that_has_left_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    result = run_into(writer, "--version")
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, "")
