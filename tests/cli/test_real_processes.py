"""The commands as processes of their own, in a folder and with pipes such as Windows gives them."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from toy import summary, toy_rows, write_csv, write_toy

# Windows cannot send Ctrl-C to one process. It raises the signal on a thread of its own, as this does.
PROGRAM = """
import pathlib, signal, threading, time
from minbert.cli import main

def watch(key=pathlib.Path("ctrl-c")):
    while not key.exists():
        time.sleep(0.01)
    signal.raise_signal(signal.SIGINT)

threading.Thread(target=watch, daemon=True).start()
main()
"""
TEXT = "good dog, très 好 🙂"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "Mes données 数据").mkdir()
    return folder


@contextmanager
def started(folder, *words):
    """With the pipes of a Western Windows."""
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM, *map(str, words)],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(folder, *words, given=b""):
    with started(folder, *words) as process:
        out, err = process.communicate(given)
    assert process.returncode == 0, err.decode("cp1252", "replace")
    return out.decode()


def awaited(process, pattern):
    return next(found for line in process.stderr if (found := re.search(pattern, line)))


def interrupted(process, folder):
    (folder / "ctrl-c").touch()
    said = process.communicate(timeout=120)[1]
    (folder / "ctrl-c").unlink()
    return said


def test_a_run_is_stopped_resumed_asked_and_served(folder, tiny_encoder, connect):
    config = write_toy(folder / "data", tiny_encoder, ["mood"], steps=300)
    with started(folder, "train", config, "--out", "modèle 1") as training:
        awaited(training, rb"^Training ")
        assert b"--resume" in interrupted(training, folder) and training.returncode == 130
    finished(folder, "train", config, "--out", "modèle 1", "--resume")
    assert summary(folder / "modèle 1")["steps"] == 300

    out = finished(folder, "predict", "modèle 1", "-", given=f'text\n"{TEXT}"\n'.encode())
    assert (json.loads(out)["text"], json.loads(out)["mood_prediction"]) == (TEXT, "glad")

    with started(folder, "serve", "modèle 1", "--port", 0) as server:
        client = connect(int(awaited(server, rb"127.0.0.1:(\d+)")[1]))
        assert client("/predict", {"inputs": [TEXT]}).body["predictions"][0]["prediction"] == "glad"
        assert b"Traceback" not in interrupted(server, folder) and server.returncode == 0


@pytest.mark.skipif(os.name != "nt", reason="only Windows keeps others from an open file")
def test_a_workbook_that_excel_holds_is_refused_and_unharmed(folder, trained, cli):
    import _winapi

    rows, book = write_csv(folder / "rows.csv", toy_rows(5)), folder / "réponses.xlsx"
    cli("predict", trained, rows, "--out", book)
    before, others_may_only_read = book.read_bytes(), 1
    held = _winapi.CreateFile(
        str(book), _winapi.GENERIC_WRITE, others_may_only_read, 0, _winapi.OPEN_EXISTING, 0, 0
    )
    try:
        assert "is open in another program" in cli("predict", trained, rows, "--out", book, code=2).err
    finally:
        _winapi.CloseHandle(held)
    assert book.read_bytes() == before
