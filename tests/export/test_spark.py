"""The example for Spark. Only the second test needs pyspark and Java, which CI does not install."""

import os
import re
import runpy
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from toy import toy_rows

import minbert

EXAMPLE = Path(__file__).parents[2] / "examples/answer_with_spark.py"
EXPORT = Path(__file__).parents[1] / "promises/stored/1.1/whole-export"
ROWS = [row | {"id": 2**60 + i if i else None} for i, row in enumerate(toy_rows(12))]
ROWS[3]["text"] = None
TABLE = pa.Table.from_pylist(ROWS)


def assert_same(found, expected):
    assert found.column_names == expected.column_names
    for name in ("id", "text", "level_prediction"):
        assert found[name].to_pylist() == expected[name].to_pylist()
    confidences = (table["level_confidence"].to_pylist() for table in (found, expected))
    assert next(confidences) == pytest.approx(next(confidences), abs=1e-4)
    spans = (
        [[x["text"] for x in row] for row in t["words_prediction"].to_pylist()] for t in (found, expected)
    )
    assert next(spans) == next(spans)


def test_a_partition_is_answered_as_the_whole_table_is():
    table = TABLE.set_column(6, "id", TABLE["id"].cast(pa.string()))
    expected = minbert.load(EXPORT).predict_table(table)
    frames = [table[:3].to_pandas(), table[3:4].to_pandas(), table[4:].to_pandas()]
    parts = runpy.run_path(str(EXAMPLE))["answered"](frames, EXPORT, table.schema, None)
    assert_same(pa.concat_tables(pa.Table.from_pandas(part, expected.schema) for part in parts), expected)


@pytest.fixture
def start_spark(tmp_path):
    """Starts one of Spark's programs on loopback, where torch cannot be imported. Its log is NAME.log."""
    home, started = Path(pytest.importorskip("pyspark").__file__).parent, []
    (tmp_path / "blocked").mkdir()
    (tmp_path / "blocked/torch.py").write_text("raise ImportError('a worker has no torch')")
    local = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(tmp_path),
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "blocked"), os.environ.get("PYTHONPATH", "")]),
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # to start sooner
    }

    def start(name, program, *words):
        with (tmp_path / f"{name}.log").open("w") as log:
            command = [home / "bin" / program, *words]
            options = {"stdout": log, "stderr": log, "start_new_session": True}
            started.append(subprocess.Popen(command, cwd=tmp_path, env=os.environ | local, **options))
        return started[-1]

    yield start
    for process in started:
        kill(process)


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)  # a worker with its executor
    process.wait()


def wait_for(pattern, folder, files, process):
    while process.poll() is None:
        for path in folder.glob(files):
            if found := re.search(pattern, path.read_text()):
                return found[0]
        time.sleep(0.2)
    pytest.fail(f"{files} never said {pattern}")


def test_two_workers_answer_every_row_once_though_one_is_killed(start_spark, tmp_path):
    (tmp_path / "rows").mkdir()
    for start in range(0, len(TABLE), 2):
        pq.write_table(TABLE[start : start + 2], tmp_path / f"rows/{start}.parquet")
    local = ["--host", "127.0.0.1", "--port", "0", "--webui-port", "0"]
    (tmp_path / "master.conf").write_text("spark.master.rest.enabled false")
    program = ["spark-class", "org.apache.spark.deploy.master.Master"]
    master = start_spark("master", *program, *local, "--properties-file", "master.conf")
    address = wait_for(r"spark://127.0.0.1:\d+", tmp_path, "master.log", master)
    worker = ["spark-class", "org.apache.spark.deploy.worker.Worker", *local, "--cores", "1", "--work-dir"]
    doomed, _ = (start_spark(name, *worker, tmp_path / name, address) for name in ("doomed", "other"))
    job = start_spark("job", "spark-submit", "--master", address, EXAMPLE, EXPORT, "rows", "out")
    wait_for(r"Running task \S+ in stage 1", tmp_path, "doomed/*/*/stderr", job)  # stage 0 reads the schema
    kill(doomed)
    assert job.wait(600) == 0
    assert re.search(r"Finished task \d+\.1 in stage 1", (tmp_path / "job.log").read_text())  # a second try
    expected = minbert.load(EXPORT).predict_table(TABLE)
    assert_same(pq.read_table(tmp_path / "out").sort_by("id"), expected.sort_by("id"))
