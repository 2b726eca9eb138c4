import pytest

from minbert.data.tables import limits, open_table
from minbert.errors import MinbertError

ROWS = [["text", "label"], ["good", 1], ["007", 0.5]]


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


def test_a_far_stray_cell_is_refused_before_loading(workbook):
    with pytest.raises(MinbertError, match="spans 4,000 rows by 16,384 columns"):
        open_table(workbook(lambda sheet: sheet.write("XFD4000", "x"), Data=ROWS))


def test_the_unpacked_size_is_limited(workbook, monkeypatch):
    path = workbook(Data=ROWS)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", path.stat().st_size + 1)
    with pytest.raises(MinbertError, match="a workbook once unpacked"):
        open_table(path)


def test_a_cut_workbook_is_explained(workbook, opened):
    with pytest.raises(MinbertError, match="damaged workbook"):
        opened(workbook(Data=ROWS).read_bytes()[:2000])
