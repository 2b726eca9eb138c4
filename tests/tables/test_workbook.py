import re
import zipfile
from pathlib import Path

import pytest

from minbert.errors import MinbertError
from minbert.tables import limits, open_table

ROWS = [["text", "label"], ["good", 1], ["007", 0.5]]
FILES = Path(__file__).parent / "files"
ROW = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'
CELL = (
    '<table:table-cell table:number-columns-repeated="{}" office:value-type="string">'
    "<text:p>{}</text:p></table:table-cell>"
)


def test_values_are_native_and_places_are_the_sheets(workbook):
    path = workbook(Data=[[], [None, "Title"], [None, "text", "label"], [None, "007", 7], [], [None, "b"]])
    table = open_table(path.rename(path.with_suffix(".csv")), columns=["text"])
    rows = list(table.rows())
    assert rows == [(4, [None, "007", 7]), (6, [None, "b", None])]
    assert type(rows[0].cells[2]) is int
    assert table.place(4) == "book.csv, row 4"


def test_the_sheet_with_the_columns_is_taken(workbook):
    table = open_table(workbook(Notes=[["Read me"]], Empty=[], Data=ROWS), columns=["text", "label"])
    assert table.notes == ['book.xlsx: read the sheet "Data".']


def test_between_like_sheets_the_user_chooses(workbook):
    path = workbook(Train=ROWS, Dev=ROWS[:2])
    assert len(list(open_table(path, sheet="dev").rows())) == 1
    with pytest.raises(MinbertError, match='several sheets that could be meant: "Train", "Dev"'):
        open_table(path, columns=["text"])
    with pytest.raises(MinbertError, match='named "Test", but found "Train", "Dev"'):
        open_table(path, sheet="Test")


def test_a_hidden_sheet_is_no_rival(workbook):
    assert open_table(workbook(lambda sheet: sheet.hide(), Data=ROWS, Old=ROWS)).columns == ROWS[0]


def test_error_cells_are_noted(workbook):
    table = open_table(workbook(lambda sheet: sheet.write_formula("B3", "=NA()", None, "#N/A"), Data=ROWS))
    assert list(table.rows())[1].cells == ["007", None]
    assert "the first at B3" in table.notes[0]


def test_a_merged_label_counts_for_each_row(workbook):
    path = workbook(lambda sheet: sheet.merge_range("B2:B3", "pos"), Data=[ROWS[0], ["a"], ["b"]])
    assert [row.cells for row in open_table(path).rows()] == [["a", "pos"], ["b", "pos"]]


@pytest.mark.parametrize("strays", [["J1048576"], ["AU1048576"], ["XFD4000"], ["XFD2", "A500000"]])
def test_far_stray_cells_are_skipped_and_named(workbook, strays):
    table = open_table(workbook(lambda sheet: [sheet.write(cell, "x") for cell in strays], Data=ROWS))
    assert [table.columns, *(row.cells for row in table.rows())] == ROWS
    assert table.notes == [f"book.xlsx: skipped stray cells far from the table: {', '.join(strays)}."]


def test_rows_after_a_gap_are_no_strays(workbook):
    table = open_table(workbook(lambda sheet: sheet.write_row("A5000", ["late", 1]), Data=ROWS))
    assert list(table.rows())[-1] == (5000, ["late", 1])


def test_cells_strewn_about_are_refused_before_loading(workbook):
    path = workbook(lambda sheet: sheet.write_column("J1000000", range(30)), Data=ROWS)
    with pytest.raises(MinbertError, match="spans 1,000,029 rows by 10 columns"):
        open_table(path)


def test_a_shared_text_counts_for_each_cell_that_has_it(workbook, monkeypatch):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 100_000)
    assert open_table(workbook(Data=[["text"], *[["a" * 1000]] * 99])).columns == ["text"]
    with pytest.raises(MinbertError, match="the text in a workbook's cells"):
        open_table(workbook(Data=[["text"], *[["a" * 1000]] * 101]))


@pytest.mark.parametrize("name", ["reviews.xls", "reviews.ods"])
def test_other_workbooks_are_read_alike(name):
    table = open_table(FILES / name, columns=["text", "label"])
    assert list(table.rows()) == [(4, ["très bon", 1]), (5, ["007", 0.5])]
    assert table.notes[-1] == f'{name}: read the sheet "Data".'


def test_an_old_workbooks_merged_label_counts_for_each_row():
    rows = open_table(FILES / "merged.xls").rows()
    assert [row.cells for row in rows] == [["a", "pos"], ["b", "pos"], ["c", None]]


def with_rows(path, rows):
    with zipfile.ZipFile(FILES / "reviews.ods") as source, zipfile.ZipFile(path, "w") as copy:
        for member in source.namelist():
            content = source.read(member).decode()
            copy.writestr(member, re.sub("<table:table-row.*?(?=</table:table>)", rows, content))
    return path


def test_a_label_merged_down_an_ods_column_counts_for_each_row(tmp_path):
    merged = CELL.format(1, "pos").replace(
        "table:table-cell ", 'table:table-cell table:number-rows-spanned="2" '
    )
    cells = [
        CELL.format(1, "a") + merged,
        CELL.format(1, "b") + "<table:covered-table-cell/>",
        CELL.format(1, "c"),
    ]
    table = open_table(
        with_rows(tmp_path / "t.ods", "".join(ROW.format(1, row) for row in cells)),
        sheet="Data",
        header=False,
    )
    assert [row.cells for row in table.rows()] == [["a", "pos"], ["b", "pos"], ["c", None]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROW.format(10**6, "<table:table-cell/>") + ROW.format(1, CELL.format(9, "x")), "by 9 columns"),
        (ROW.format(1000, CELL.format(1, "x" * 200)), "the text in a workbook's cells"),
    ],
    ids=["far", "repeated"],
)
def test_what_an_ods_file_expands_to_is_limited(tmp_path, monkeypatch, rows, message):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 100_000)
    with pytest.raises(MinbertError, match=message):
        open_table(with_rows(tmp_path / "t.ods", rows))


def test_the_unpacked_size_is_limited(workbook, monkeypatch):
    path = workbook(Data=ROWS)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", path.stat().st_size + 1)
    with pytest.raises(MinbertError, match="a workbook once unpacked"):
        open_table(path)


def test_a_cut_workbook_is_explained(workbook, opened):
    with pytest.raises(MinbertError, match="damaged workbook"):
        opened(workbook(Data=ROWS).read_bytes()[:2000])
