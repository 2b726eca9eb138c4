import gzip
import io
import tempfile
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from minbert.errors import MinbertError
from minbert.tables import cell_text, limits, open_table

RECORDS = [{"text": "a", "tags": ["x"]}, {"text": None, "tags": []}]


def test_json_lines_have_every_key_and_their_own_lines(opened):
    table = opened('\ufeff{"text": "a\u2028b"}\n\n{"label": [1], "text": "null"}\n')
    assert table.columns == ["text", "label"]
    assert list(table.rows()) == [(1, ["a\u2028b", None]), (3, ["null", [1]])]


def test_a_json_array_is_read(cells):
    assert cells('[\n  {\n    "text": "a"\n  },\n  {"text": "b"}\n]') == [["a"], ["b"]]


def test_brackets_in_a_text_are_not_nesting(cells):
    assert cells('{"text": "' + "[" * 500 + '"}') == [["[" * 500]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "b"', "not valid JSON"),
        ('["b"]', "expected a record with named fields"),
        ('{"text": "a", "text": "b"}', 'the key "text" appears twice'),
        ('{"text": "\\ud83d"}', "a .u escape is half of a character"),
        pytest.param('{"text": ' + "[" * 5000 + "]" * 5000 + "}", "the JSON is nested past", id="deep"),
    ],
)
def test_a_bad_json_line_is_named(opened, line, message):
    with pytest.raises(MinbertError, match=f"line 2: {message}"):
        opened('{"text": "a"}\n' + line)


@pytest.mark.parametrize("make", [list, iter, pa.Table.from_pylist])
def test_records_can_be_read_twice(make):
    table = open_table(make(RECORDS))
    assert list(table.rows()) == list(table.rows()) == [(1, ["a", ["x"]]), (2, [None, []])]


def test_a_pandas_frame_gives_plain_values():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"id": ["a", "b"], "n": pd.array([1, None]), "read": [np.array([1, 2]), np.nan]})
    table = open_table(frame.set_index("id"))
    assert table.columns == ["id", "n", "read"]
    assert [row.cells for row in table.rows()] == [["a", 1, [1, 2]], ["b", None, None]]


def test_a_stream_is_read_twice_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = open_table(io.BytesIO(b"text,label\na,1\n"))
    assert list(table.rows()) == list(table.rows()) == [(2, ["a", "1"])]
    del table
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n \n", "is empty"),
        (b"[]", "is empty"),
        (gzip.compress(b"text\na\n", mtime=0), "is compressed"),
        (b"<!DOCTYPE html><p>Not found", "is a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "is a Git LFS pointer"),
        (b"PAR1\x15\x04 cut short", "cannot be read as Parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "has zero bytes"),
        ("text,label\n".encode("utf-16-le"), "has zero bytes"),
    ],
)
def test_what_is_no_table_is_explained(opened, content, message):
    with pytest.raises(MinbertError, match=f"t.csv {message}"):
        opened(content)


def test_wrong_sources_are_explained(tmp_path):
    for source, message in [
        (tmp_path / "gone.csv", "no such file"),
        (tmp_path, "cannot be read"),
        ({"train": RECORDS}, "pass one of them"),
        (["a text"], "row 1: expected a record"),
    ]:
        with pytest.raises(MinbertError, match=message):
            open_table(source)


def test_the_size_of_files_and_streams_is_limited(opened, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 5)
    with pytest.raises(MinbertError, match="over the limit"):
        opened("text\nabc\n")
    with pytest.raises(MinbertError, match="over the limit"):
        open_table(io.BytesIO(b"text\nabc\n"))


def test_every_kind_of_missing_value_is_blank():
    pd = pytest.importorskip("pandas")
    missing = [pd.NA, pd.NaT, float("nan"), np.float32("nan"), np.datetime64("NaT", "s"), Decimal("NaN")]
    assert [cell_text(cell) for cell in missing] == [""] * 6
    assert cell_text(["a", pd.NA]) == '["a", null]'
    assert [row.cells for row in open_table([{"text": cell} for cell in missing]).rows()] == [[None]] * 6


def test_a_polars_frame_gives_plain_values():
    pl = pytest.importorskip("polars")
    table = open_table(pl.DataFrame({"text": ["a", None], "n": [float("nan"), 2.0]}))
    assert [row.cells for row in table.rows()] == [["a", None], [None, 2.0]]


@pytest.mark.parametrize("above", ["```json", "// exported in May", "# one\n\n# two"])
@pytest.mark.parametrize("body", ['{"text": "a"}\n{"text": "b"}\n', '[\n {"text": "a"}\n]\n'])
def test_a_comment_or_fence_above_json_is_named(opened, above, body):
    with pytest.raises(MinbertError, match="above its JSON, which allows no comments"):
        opened(f"{above}\n{body}")
