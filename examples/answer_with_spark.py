"""Answer a folder of Parquet files with a minbert export, on Spark. docs/spark.md explains it.

spark-submit answer_with_spark.py EXPORT ROWS OUT [--column NAME]
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import pyarrow as pa

from minbert import load


def answered(frames, export, schema, columns):
    """Each pandas frame of one partition, with the columns that `minbert predict` adds."""
    model = load(export)
    for frame in frames:
        # Through Arrow, so that a column's type does not depend on the rows of this frame.
        table = pa.Table.from_pandas(frame, schema, preserve_index=False)
        yield model.predict_table(table, columns=columns).to_pandas()


def with_answers(rows, export, columns=None):
    """A Spark frame with the answers of the export in the driver's folder `export`."""
    from pyspark import SparkFiles, TaskContext
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

    scratch = Path(tempfile.mkdtemp())  # the workers fetch from it for as long as the job runs
    archive = Path(shutil.make_archive(str(scratch / scratch.name), "zip", export))
    rows.sparkSession.sparkContext.addArchive(str(archive))

    # pandas holds whole numbers beside a blank as floats, which would round long ids.
    longs = [name for name, kind in rows.dtypes if kind == "bigint"]
    rows = _cast(rows, longs, "string")
    schema = to_arrow_schema(rows.schema)
    # A wrong column shows here, on the driver, before any work is sent out.
    result = load(export).predict_table(schema.empty_table(), columns=columns).schema

    def on_a_worker(frames):
        os.environ["OMP_NUM_THREADS"] = str(TaskContext.get().cpus())
        return answered(frames, SparkFiles.get(archive.name), schema, columns)

    return _cast(rows.mapInPandas(on_a_worker, from_arrow_schema(result)), longs, "bigint")


def _cast(rows, names, kind):
    return rows.withColumns({name: rows[f"`{name}`"].cast(kind) for name in names})


def main():
    from pyspark.sql import SparkSession

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", help="the folder that minbert export wrote")
    parser.add_argument("rows", help="a folder of Parquet files")
    parser.add_argument("out", help="a new folder")
    parser.add_argument("--column", action="append", help="the text's, if it is not that of training")
    options = parser.parse_args()
    # Spark's usual 128 MB of text would be an hour's work, all of it lost with a worker.
    spark = SparkSession.builder.config("spark.sql.files.maxPartitionBytes", "4m").getOrCreate()
    with_answers(spark.read.parquet(options.rows), options.export, options.column).write.parquet(options.out)
    spark.stop()


if __name__ == "__main__":
    main()
