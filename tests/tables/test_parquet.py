import datetime
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from minbert.errors import MinbertError
from minbert.tables import limits, open_table, parquet


@pytest.fixture
def stored(tmp_path):
    def write(columns, **options):
        pq.write_table(pa.table(columns), tmp_path / "t.parquet", compression="zstd", **options)
        return tmp_path / "t.parquet"

    return write


@pytest.mark.parametrize("small_chunk", [0, 10**6])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"row_group_size": 2},
        {"store_schema": False},
        {"use_dictionary": ["tags"], "column_encoding": {"text": "DELTA_BYTE_ARRAY"}},
    ],
)
def test_values_come_back_however_they_are_stored(stored, monkeypatch, options, small_chunk):
    monkeypatch.setattr(parquet, "_SMALL_CHUNK_BYTES", small_chunk)
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 100)
    columns = {
        "text": [None, "é", "a", "a"],
        "large": pa.array(["a", "b", None, "a"], pa.large_string()),
        "category": pa.array(["x", "y", "x", None]).dictionary_encode(),
        "bytes": [b"a", b"\xff", b"a", None],
        "tags": [[], ["x", "y"], None, ["x"]],
        "meta": [{"by": "Ann", "n": 1}, None, {"by": None, "n": 2}, {"by": "Ann", "n": 3}],
        "map": pa.array([[("k", "v")], [], None, [("k", "w")]], pa.map_(pa.string(), pa.string())),
        "day": [datetime.date(2024, 5, 1)] * 4,
    }
    expected = [tuple(row.values()) for row in pa.table(columns).to_pylist()]
    assert [row.cells for row in open_table(stored(columns, **options)).rows()] == expected


def test_nanoseconds_need_no_pandas(stored):
    nanoseconds = pa.timestamp("ns")
    path = stored(
        {
            "text": ["a"],
            "at": pa.array([1], nanoseconds),
            "all": pa.array([[2]], pa.list_(nanoseconds)),
            "took": pa.array([3], pa.duration("ns")),
        }
    )
    script = (
        "import sys\n"
        "class NoPandas:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'pandas': raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, NoPandas)\n"
        "from minbert.tables import open_table\n"
        "print(*next(open_table(sys.argv[1]).rows()).cells, sep='|')"
    )
    printed = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert printed.stdout == "a|1970-01-01 00:00:00.000000001|['1970-01-01 00:00:00.000000002']|3\n"


def test_a_date_past_pythons_last_is_text(stored):
    path = stored({"until": pa.array([3_000_000], pa.date32())})
    assert next(open_table(path).rows()).cells == ("10183-09-21",)


@pytest.mark.parametrize("nested", [False, True])
def test_copies_of_a_long_value_are_refused_before_the_first_row(stored, nested):
    copies = pa.DictionaryArray.from_arrays([0] * 4096, ["a" * 900_000])
    column = pa.ListArray.from_arrays([0, 4096], copies) if nested else copies
    path = stored({"text": column}, store_schema=False, write_statistics=False)
    with pytest.raises(MinbertError, match="over the limit of 500 MB for a Parquet file of its size"):
        next(open_table(path).rows())


def test_endless_empty_rows_are_refused_on_opening(stored, monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 10**6)
    with pytest.raises(MinbertError, match="over the limit of 1 MB"):
        open_table(stored({"text": pa.nulls(200_000, pa.string())}))
