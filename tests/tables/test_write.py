import datetime
import io

import numpy as np
import pytest

from minbert.errors import MinbertError
from minbert.tables import open_table, parquet_sink, write_table, xlsx_sink

FORMATS = ["csv", "tsv", "xlsx", "parquet", "jsonl"]


def written(path, columns, *chunks):
    with write_table(path, columns) as write:
        for chunk in chunks:
            write(chunk)
    return [list(row.cells) for row in open_table(path, header=True).rows()]


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failure_leaves_the_old_file_alone(tmp_path, extension, failure):
    path = tmp_path / f"out.{extension}"
    path.write_text("old")
    with pytest.raises(failure), write_table(path, ["text"]) as write:
        write([["a"]])
        raise failure
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_bad_target_is_refused_on_entry(tmp_path):
    (tmp_path / "file").touch()
    for name, message in [
        ("out.xls", ".csv, .tsv, .xlsx, .parquet, .jsonl"),
        ("file/a.csv", "Could not write"),
    ]:
        with pytest.raises(MinbertError, match=message):
            write_table(tmp_path / name, ["text"]).__enter__()


def test_a_stream_gets_strict_json_lines():
    stream = io.StringIO()
    with write_table(stream, ["text", "p", "day"]) as write:
        write([["é\u2028", np.float32("nan"), datetime.date(2024, 5, 1)]])
    assert stream.getvalue() == '{"text": "é\\u2028", "p": null, "day": "2024-05-01"}\n'


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_formulas_are_guarded_and_read_back_as_they_were(tmp_path, extension):
    path, columns = tmp_path / f"out.{extension}", ["@a", *"bcdefghi"]
    cells = ["=1+1", "@ann", "- item", "+44 20 7946", "'@ann'", "-3.5", "a=b", "'tis", "'-3"]
    assert written(path, columns, [cells]) == [cells]
    assert open_table(path, header=True).columns == columns
    stored = ["'=1+1", "'@ann", "'- item", "'+44 20 7946", "''@ann'", "-3.5", "a=b", "'tis", "''-3"]
    assert path.read_text().splitlines()[1].replace("\t", ",") == ",".join(stored)


def test_a_workbook_keeps_text_as_text(tmp_path):
    cells = ["=1+1", "007", "http://a.b", "<r>a & b</r>", True, 1.5, datetime.date(2024, 5, 1)]
    assert written(tmp_path / "out.xlsx", list("abcdefgh"), [[*cells, 10**17 + 1]]) == [
        [*cells, str(10**17 + 1)]
    ]


def test_a_workbooks_limits_are_refusals(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_sink, "MAX_ROWS", 3)
    path = tmp_path / "out.xlsx"
    with pytest.raises(MinbertError, match=r"out\.xlsx, row 2: column 1 has 32,768 characters"):
        written(path, ["text"], [["a" * 32_768]])
    with pytest.raises(MinbertError, match="32,768 characters"):
        written(path, ["text"], [["🙂" * 16_384]])
    with pytest.raises(MinbertError, match="at most 3 rows"):
        written(path, ["text"], [["a"], ["b"]], [["c"]])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", FORMATS)
def test_lists_and_dicts(tmp_path, extension):
    cells = [["joy", "fear"], ["a,b"], {"joy": 0.5}]
    expected = cells if extension in ("jsonl", "parquet") else ["joy, fear", '["a,b"]', '{"joy": 0.5}']
    assert written(tmp_path / f"out.{extension}", list("abc"), [cells]) == [expected]


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
def test_blank_and_repeated_names_lose_no_column(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    assert written(path, ["", "a", "a", "a_3"], [[1, 2, 3, 4]]) == [[1, 2, 3, 4]]
    assert open_table(path).columns == ["column_1", "a", "a_3_", "a_3"]


@pytest.mark.parametrize("group_rows", [1, 100])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([None, 1], [None, 1]),
        ([1, 2.5], [1, 2.5]),
        ([1, "a", None], ["1", "a", None]),
        ([1.5, True], ["1.5", "True"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([2**70], [str(2**70)]),
        ([[], ["a"]], [[], ["a"]]),
        ([{}, {}], ["{}", "{}"]),
        ([{"a": 1}, {"b": 2}], [{"a": 1, "b": None}, {"a": None, "b": 2}]),
        ([], []),
    ],
)
def test_parquet_finds_a_type_for_the_whole_column(tmp_path, monkeypatch, group_rows, cells, expected):
    monkeypatch.setattr(parquet_sink, "_GROUP_ROWS", group_rows)
    rows = written(tmp_path / "out.parquet", ["a"], *([[cell]] for cell in cells))
    assert rows == [[cell] for cell in expected]


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_the_byte_order_mark_is_a_choice(tmp_path, extension):
    path = tmp_path / f"out.{extension}"
    for bom, start in [(False, b""), (True, b"\xef\xbb\xbf")]:
        with write_table(path, ["a"], bom=bom) as write:
            write([["é"]])
            write([["b"]])
        assert path.read_bytes() == start + "a\r\né\r\nb\r\n".encode()


def test_other_formats_have_no_byte_order_mark(tmp_path):
    for target in (tmp_path / "out.jsonl", io.StringIO()):
        with pytest.raises(MinbertError, match="--bom is for CSV"):
            write_table(target, ["a"], bom=True).__enter__()


def test_naming_columns_does_not_compare_each_with_all_others():
    class Name(str):
        comparisons = 0
        __hash__ = str.__hash__

        def __eq__(self, other):
            Name.comparisons += 1
            return str.__eq__(self, other)

    with write_table(io.StringIO(), [Name(i) for i in range(1000)]) as write:
        write([range(1000)])
    assert Name.comparisons < 5000
