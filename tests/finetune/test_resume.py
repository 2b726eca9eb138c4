import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from torch.testing import assert_close
from toy import contents, journal, summary, toy_learner, toy_rows, weights, write_csv

import minbert
from minbert import MinbertError
from minbert.finetune.learner import Learner
from minbert.finetune.state import tensor_file
from minbert.finetune.state.checkpoints import Checkpoints
from minbert.fit.choice import Choice, Chooser

LIKE_THE_PAPER = {
    "dropout": 0.1,
    "freeze_embeddings": False,
    "sampler": {"type": "cycling"},
    "weighting": {"type": "inverse_recent", "window": 2, "period": 1},
    "stages": [{"epochs": 1, "freeze_encoder": True}, {"epochs": 2}, {"epochs": 1, "from_best": True}],
}


class Died(BaseException):
    pass


def die():
    raise Died


@pytest.fixture
def at_step(monkeypatch):
    """Does something once, at the start of a step counted from 1."""
    due, real = {}, Learner.step

    def step(self, moment):
        due.pop(moment.step + 1, lambda: None)()
        return real(self, moment)

    monkeypatch.setattr(Learner, "step", step)
    return due.__setitem__


@pytest.fixture
def unfinished(toy, tmp_path, at_step):
    config = toy(steps=12, checkpoint_every=4)
    at_step(7, die)
    with pytest.raises(Died):
        minbert.train(config, tmp_path / "run")
    return config, tmp_path / "run"


@pytest.mark.parametrize(
    "settings",
    [{}, LIKE_THE_PAPER, {"sampler": {"type": "sequential"}, "precision": "bf16", "dropout": 0.1}],
    ids=["default", "paper", "sequential-bf16"],
)
def test_a_run_that_dies_again_and_again_ends_with_the_same_bits(toy, tmp_path, at_step, settings):
    config = toy(rows=50, steps=20, checkpoint_every=3, **settings)
    minbert.train(config, tmp_path / "whole")
    for step in (2, 6, 8, 12, 16, 20):
        at_step(step, die)
        with pytest.raises(Died):
            minbert.train(config, tmp_path / "broken", resume=True)
    minbert.train(config, tmp_path / "broken", resume=True)
    assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), atol=0, rtol=0)
    assert journal(tmp_path / "broken") == journal(tmp_path / "whole")
    whole, broken = summary(tmp_path / "whole"), summary(tmp_path / "broken")
    assert (whole["resumed_from_step"], broken["resumed_from_step"]) == (0, 18)
    assert all(whole[key] == broken[key] for key in ("steps", "examples", "tokens", "dev"))
    assert not (tmp_path / "broken" / "checkpoint").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_real_kills_change_nothing(toy):
    config = toy(rows=50, steps=20, checkpoint_every=3, **LIKE_THE_PAPER)
    command = [sys.executable, "-m", "benchmarks.kills", config, "--kills", "7"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    _, kills, _, *verdicts = result.stdout.splitlines()[2].strip("| ").split(" | ")
    assert int(kills) >= 5 and verdicts == ["equal", "equal"]


def test_a_run_given_a_time_gets_what_was_left(toy, tmp_path, at_step, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr("minbert.finetune.loop.time", type("", (), {"perf_counter": lambda: next(ticks)}))
    config = toy(time="40s", checkpoint_every=4)
    at_step(10, die)
    with pytest.raises(Died):
        minbert.train(config, tmp_path / "run")
    minbert.train(config, tmp_path / "run", resume=True)
    found = summary(tmp_path / "run")
    assert (found["resumed_from_step"], found["train_seconds"]) == (8, 40)


@pytest.mark.parametrize("number", [signal.SIGINT, getattr(signal, "SIGBREAK", signal.SIGTERM)])
def test_a_signal_saves_and_prints_the_command_that_resumes(toy, tmp_path, cli, at_step, number):
    command = ["train", toy(), "--out", tmp_path / "run"]
    at_step(4, lambda: signal.raise_signal(number))
    assert f"minbert {' '.join(map(str, command))} --resume" in cli(*command, code=128 + number).err
    assert "unfinished run" in cli(*command, code=2).err
    cli(*command, "--resume")
    assert summary(tmp_path / "run")["resumed_from_step"] == 4


def test_resuming_a_finished_run_does_nothing(toy, tmp_path):
    minbert.train(toy(), tmp_path / "run", resume=True)
    before = contents(tmp_path / "run")
    minbert.train(toy(), tmp_path / "run", resume=True)
    assert contents(tmp_path / "run") == before


def test_a_changed_config_or_file_is_refused_with_what_changed(unfinished):
    config, run = unfinished
    before = contents(run)
    with pytest.raises(MinbertError, match=r"train\.dropout was 0\.0 and is now 0\.2"):
        minbert.train(config, run, resume=True, set={"train.dropout": 0.2})
    write_csv(config.parent / "pets.csv", toy_rows(240, seed=9))
    with pytest.raises(MinbertError, match=r"has changed in pets\.csv \(pets, train\)\."):
        minbert.train(config, run, resume=True)
    assert contents(run) == before


def test_data_may_move_before_a_resume(unfinished, tmp_path):
    config, run = unfinished
    moved = config.parent.rename(tmp_path / "elsewhere") / config.name
    minbert.train(moved, run, resume=True)
    assert summary(run)["resumed_from_step"] == 4


@pytest.mark.parametrize("name", ["state.safetensors", "best-*", "run.json"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:-1] + b"\x55"])
def test_a_damaged_checkpoint_is_named_and_left_alone(unfinished, name, damage):
    config, run = unfinished
    for path in (run / "checkpoint").glob(name):
        path.write_bytes(damage(path.read_bytes()))
    before = contents(run)
    with pytest.raises(MinbertError, match="is damaged"):
        minbert.train(config, run, resume=True)
    assert contents(run) == before


def test_a_full_disk_harms_nothing_that_was_saved(unfinished, monkeypatch):
    config, run = unfinished

    def fill(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(tensor_file, "save_file", fill)
        with pytest.raises(MinbertError, match=r"Could not write .* No space left"):
            minbert.train(config, run, resume=True)
    assert not list(run.rglob("*.partial"))
    minbert.train(config, run, resume=True)
    assert [record["step"] for record in journal(run)] == list(range(1, 13))


def test_a_second_run_on_the_same_folder_is_refused(unfinished):
    config, run = unfinished
    with FileLock(run / "checkpoint" / "lock"), pytest.raises(MinbertError, match="Another run is using"):
        minbert.train(config, run, resume=True)


def test_a_trained_model_can_be_the_encoder_of_a_new_run(toy, trained):
    encoder = toy_learner(toy(["dear"]), {"encoder": str(trained)}).network.encoder.state_dict()
    assert_close(encoder, {key: weights(trained)[f"encoder.{key}"] for key in encoder}, atol=0, rtol=0)


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("name", ["checkpoint/run.json", "checkpoint/state.safetensors", "checkpoint/lock"])
def test_a_strangers_checkpoint_folder_is_left_as_it_is(toy, tmp_path, name, resume):
    (tmp_path / "u/checkpoint").mkdir(parents=True)
    for file in (name, "checkpoint/weights.bin", "README.md"):
        (tmp_path / "u" / file).write_text('{"mine": true}')
    before = contents(tmp_path / "u")
    with pytest.raises(MinbertError):
        minbert.train(toy(), tmp_path / "u", resume=resume)
    assert contents(tmp_path / "u").items() >= before.items()


def test_a_file_that_someone_put_among_the_checkpoints_outlives_them(unfinished):
    config, run = unfinished
    (run / "checkpoint/notes.txt").write_text("mine")
    minbert.train(config, run, resume=True)
    assert [path.name for path in (run / "checkpoint").iterdir()] == ["notes.txt"]


def test_a_key_that_a_checkpoint_does_not_know_had_its_default(unfinished):
    config, run = unfinished
    saved = json.loads((run / "checkpoint/run.json").read_text())
    del saved["settings"]["train.clip"]
    (run / "checkpoint/run.json").write_text(json.dumps(saved))
    with pytest.raises(MinbertError, match=r"train\.clip .* is now 0\.5"):
        minbert.train(config, run, resume=True, set={"train.clip": 0.5})
    assert minbert.train(config, run, resume=True).summary["resumed_from_step"] == 4


def test_a_run_that_chose_to_fine_tune_resumes_to_the_same_bits(toy, tmp_path, monkeypatch):
    config = toy(["mood"], rows=60, steps=12, tune="auto", folds=2, checkpoint_every=5)
    changes = {"tasks.mood.head": {"type": "vector", "pooling": "mean"}, "tasks.mood.dev": []}
    monkeypatch.setattr(Chooser, "choose", lambda *_: Choice("encoder", "the test says so"))
    minbert.train(config, tmp_path / "whole", set=changes)
    with monkeypatch.context() as patch, pytest.raises(Died):
        patch.setattr(
            Checkpoints, "save", lambda *arguments, save=Checkpoints.save: [save(*arguments), die()]
        )
        minbert.train(config, tmp_path / "broken", set=changes)
    assert (
        minbert.train(config, tmp_path / "broken", set=changes, resume=True).summary["resumed_from_step"] == 5
    )
    assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), atol=0, rtol=0)
    assert summary(tmp_path / "broken")["dev"] == summary(tmp_path / "whole")["dev"]
