"""The example for Spark. Only the second test needs pyspark and Java, which CI does not install."""

import os
import runpy
import subprocess
import sys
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


def test_spark_answers_a_folder_of_files(tmp_path):
    pytest.importorskip("pyspark")
    (tmp_path / "rows").mkdir()
    pq.write_table(TABLE[:5], tmp_path / "rows/a.parquet")
    pq.write_table(TABLE[5:], tmp_path / "rows/b.parquet")
    local = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    local["PYSPARK_SUBMIT_ARGS"] = "--master local[1] --conf spark.ui.enabled=false pyspark-shell"
    command = [sys.executable, EXAMPLE, EXPORT, "rows", "out"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | local, check=True)
    expected = minbert.load(EXPORT).predict_table(TABLE)
    assert_same(pq.read_table(tmp_path / "out").sort_by("id"), expected.sort_by("id"))
