import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from minbert.errors import MinbertError
from minbert.runtime import atomic

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs modes and pipes")
WRITER = """
import pathlib, sys
from minbert.runtime import atomic
with atomic.{}(pathlib.Path(sys.argv[1])) as draft:
    print(flush=True)
    input()
    (draft / "file" if draft.is_dir() else draft).write_text("whole")
"""


def names(folder):
    return {path.name for path in folder.iterdir()}


def start_writer(how, path):
    command = [sys.executable, "-c", WRITER.format(how), path]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


@pytest.mark.parametrize("how", ["replacing", "new_folder"])
def test_the_next_write_removes_a_dead_draft_and_spares_a_live_one(tmp_path, how):
    with start_writer(how, tmp_path / "dead") as dead, start_writer(how, tmp_path / "live") as live:
        dead.kill()
        dead.wait()
        assert len(names(tmp_path)) == 2
        atomic.write_text(tmp_path / "other", "")
        live.communicate(b"\n")
    assert names(tmp_path) == {"live", "other"}


def test_a_writer_killed_before_it_took_its_lock_leaves_nothing(tmp_path):
    (tmp_path / f"state.minbert-{'a1' * 8}.partial").mkdir()
    atomic.write_text(tmp_path / "state", "")
    assert names(tmp_path) == {"state"}


def test_writers_that_sweep_one_folder_at_once_lose_nothing(tmp_path):
    def write(name):
        for number in range(50):
            atomic.write_text(tmp_path / name, str(number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys("abcd", "49")


def test_a_process_spares_its_own_draft(tmp_path):
    with atomic.replacing(tmp_path / "outer") as draft:
        draft.write_text("outer")
        atomic.write_text(tmp_path / "inner", "")
    assert names(tmp_path) == {"outer", "inner"}


def test_other_programs_drafts_stay(tmp_path):
    strangers = {"film.mp4.part", "minbert.json.partial", "x.abcd1234.partial"}
    for name in strangers:
        (tmp_path / name).write_text("half")
    atomic.write_text(tmp_path / "minbert.json", "")
    assert names(tmp_path) == {*strangers, "minbert.json"}


@pytest.mark.parametrize("moves", range(3))
def test_a_swap_that_is_cut_short_leaves_the_old_files_or_the_new(tmp_path, monkeypatch, moves):
    old, new = {"a": "old", "b": "old", "stale": "old", "notes": "mine"}, {"a": "new", "b": "new"}
    for folder, files in (("old", old), ("new", new)):
        for name, text in files.items():
            atomic.write_text(tmp_path / folder / name, text)
    replace, allowed = os.replace, iter(range(moves))

    def dying(source, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(tmp_path), "replace", dying)
        atomic.swap_files(tmp_path / "old", list((tmp_path / "new").iterdir()), [tmp_path / "old/stale"])
    atomic.finish_swap(tmp_path / "old")
    found = {path.name: path.read_text() for path in (tmp_path / "old").iterdir()}
    assert found == (new | {"notes": "mine"} if moves else old)


@posix_only
def test_a_file_keeps_its_mode_and_a_new_one_gets_the_usual(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "usual").touch()
    atomic.write_text(tmp_path / "private", "secret")
    with atomic.replacing(tmp_path / ("long" * 60)) as draft:
        draft.touch(0o600)
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / ("long" * 60)).stat().st_mode == (tmp_path / "usual").stat().st_mode


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    atomic.write_text(pipe, "through")
    assert pipe.is_fifo() and os.read(reader, 99) == b"through"
    os.close(reader)


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_a_failure_names_resume_only_if_there_is_a_run_to_resume(tmp_path, has_checkpoint):
    if has_checkpoint:
        atomic.write_text(tmp_path / "checkpoint/state.safetensors", "")
    with pytest.raises(MinbertError, match="No space left") as raised, atomic.replacing(tmp_path / "file"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert ("--resume" in str(raised.value)) == has_checkpoint
    assert names(tmp_path) <= {"checkpoint"}
