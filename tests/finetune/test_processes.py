"""Real processes on gloo, over loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from torch.testing import assert_close
from toy import journal, span_rows, summary, weights

import minbert

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tried on Linux alone")
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
# A large eps keeps Adam from blowing rounding up in gradients that are all but zero.
SMOOTH = {"eps": 1e-3, "freeze_embeddings": False}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


@pytest.fixture
def launch():
    started = []

    def start(command, **variables):
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen([*map(str, command)], env=environment, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.communicate(timeout=60)


def finish(process, code=0):
    out, err = process.communicate(timeout=240)
    assert process.returncode == code, err
    return out, err


def assert_same_run(many, one):
    assert_close(weights(many), weights(one), atol=2e-5, rtol=0)
    for found, expected in zip(journal(many), journal(one), strict=True):
        assert found["loss"] == pytest.approx(expected["loss"], rel=1e-3, abs=1e-5)
    for name, task in summary(one)["dev"]["tasks"].items():
        found = summary(many)["dev"]["tasks"][name]
        assert (found["n"], found["score"]) == pytest.approx((task["n"], task["score"]), abs=1e-3)
    assert summary(many)["examples"] == summary(one)["examples"] and summary(many)["processes"] == 2


def test_two_processes_compute_the_update_of_one(toy, tmp_path, launch):
    """With 3 rows a step and 5 tasks, the rows do not divide, and some task is absent from every step."""
    config = toy(["mood", "pets", "price", "dear"], steps=12, batch_size=3, **SMOOTH)
    (config.parent / "things.jsonl").write_text("\n".join(map(json.dumps, span_rows(200, 0))))
    things = '[tasks.things]\nkind = "spans"\ntrain = "things.jsonl"\ntext = "text"\nlabel = "things"\n'
    config.write_text(f"{config.read_text()}\n{things}")
    here = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    job = launch([*TORCHRUN, *here, "-m", "minbert", "train", config, "--out", tmp_path / "two"])
    minbert.train(config, tmp_path / "one")
    out, err = finish(job)
    assert out.count("overall") == err.count("Training ") == 1
    assert_same_run(tmp_path / "two", tmp_path / "one")


def test_two_nodes_with_no_shared_disk_train_one_model(toy, tmp_path, launch):
    """With one row a step, the second node never has any."""
    stages = [{"epochs": 1, "freeze_encoder": True}, {"epochs": 1, "from_best": True}]
    config = toy(steps=8, batch_size=1, stages=stages, weighting={"type": "inverse_max"}, **SMOOTH)
    meet = ["--nnodes=2", "--nproc-per-node=1", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    nodes = [
        launch(
            [
                *TORCHRUN,
                *meet,
                f"--node-rank={i}",
                "-m",
                "minbert",
                "train",
                config,
                "--out",
                tmp_path / str(i),
            ]
        )
        for i in (0, 1)
    ]
    minbert.train(config, tmp_path / "one")
    for node in reversed(nodes):  # if the second fails, the first waits for it in silence
        finish(node)
    assert not (tmp_path / "1").exists()
    assert_same_run(tmp_path / "0", tmp_path / "one")


def test_a_dead_process_ends_a_timed_job_which_then_resumes(toy, tmp_path, launch):
    """Started without torchrun, which would stop the survivor itself and so hide a hang."""
    run = tmp_path / "run"
    command = [sys.executable, "-m", "minbert", "train", toy(time="4s", checkpoint_every=2), "--out", run]

    def start():
        group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
        return [launch([*command, "--resume"], RANK=rank, **group) for rank in "01"]

    leader, other = start()
    while not (run / "checkpoint" / "state.safetensors").exists() and leader.poll() is None:
        time.sleep(0.01)
    other.send_signal(signal.SIGKILL)
    assert "Another process of this job has died" in finish(leader, code=2)[1]
    for process in start():
        finish(process)
    found = summary(run)
    assert 0 < found["resumed_from_step"] < found["steps"]
    assert [record["step"] for record in journal(run)] == list(range(1, found["steps"] + 1))
