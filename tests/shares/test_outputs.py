import json
import zipfile

import pytest
from printing import is_cut_off, printed_text
from toy import HOSTILE, read_rows, toy_rows, write_csv

from minbert.tables import open_table

SITES = ["=1+1", HOSTILE["glad"]]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """From March on, every row is glad."""
    rows = [
        {"text": row["text"], "site": SITES[number % 2], "day": f"2024-{month:02}-20"}
        for month in range(1, 5)
        for number, row in enumerate(toy_rows(180, month))
        if (row["mood"] == "glad" if month > 2 else number < 60)
    ]
    return write_csv(tmp_path_factory.mktemp("table") / "visits.csv", rows)


@pytest.fixture(scope="module")
def shares(model, table):
    return model.shares(table, "mood", by="site", date="day")


def test_the_command_writes_the_table_and_the_json_that_python_gives(cli, model, table, shares, tmp_path):
    asked = ["shares", model.folder, table, "--task", "mood", "--by", "site", "--date", "day"]
    found = json.loads(cli(*asked, "--json", "--out", tmp_path / "shares.csv").out)
    assert (found["figures"], found["changes"]) == (shares.figures, shares.changes)
    assert found["intervals"] == {"figures": "table", "changes": "population"}
    rows = read_rows(tmp_path / "shares.csv")
    assert list(rows[0]) == ["task", "class", "site", "period", "rows", "share", "low", "high", "note"]
    assert len(rows) == 3 * (1 + 2) * (1 + 4)
    assert [float(row["share"]) for row in rows] == [row["share"] for row in shares.figures]
    printed = cli(*asked)
    assert "from March 2024 to April 2024" in " ".join(printed.out.split()) and "shares.html" in printed.err


def test_a_name_that_cannot_be_written_is_refused_before_the_model_is_read(cli, table, tmp_path):
    assert (
        "cannot tell what to write"
        in cli("shares", "nowhere", table, "--out", tmp_path / "s.pdf", code=2).err
    )


def test_the_page_opens_offline_with_the_findings_and_fits_paper_and_a_phone(shares, page, tmp_path):
    page.goto(shares.save(tmp_path / "shares.html").as_uri())
    assert len(page.asked) == 1 and not page.errors and not page.evaluate("window.attacked")
    assert page.locator("h2").first.inner_text() == "Findings" and not page.locator("blockquote").count()
    assert page.locator(".trend").count() == page.locator(".interval").count() == 3 * (1 + 2)
    assert SITES[1] in page.inner_text("body")
    on_paper = " ".join(printed_text(page).split())
    assert shares.changes[0]["sentence"] in on_paper and "How to read this" in on_paper
    page.set_viewport_size({"width": 360, "height": 700})
    assert not is_cut_off(page)


def test_rows_are_quoted_only_if_asked(model, table, tmp_path):
    rows = [row | {"text": row["text"] + " <i>"} for row in read_rows(table)]
    for quote in (False, True):
        model.shares(rows, "mood", date="day", quote=quote, out=tmp_path / f"{quote}.html")
        assert ("&lt;i&gt;" in (tmp_path / f"{quote}.html").read_text()) is quote


def test_the_workbook_has_the_figures_as_numbers_with_charts(shares, tmp_path):
    path = shares.save(tmp_path / "shares.xlsx")
    sheet = open_table(path, sheet="All figures")
    rows = [dict(zip(sheet.columns, row.cells, strict=True)) for row in sheet.rows()]
    assert [{key: cell for key, cell in row.items() if cell} for row in rows] == [
        {key: cell for key, cell in row.items() if cell} for row in shares.figures
    ]
    with zipfile.ZipFile(path) as book:
        assert sum(name.startswith("xl/charts/chart") for name in book.namelist()) == 1 + 3 + 3
        assert not any(b"<f>" in book.read(name) for name in book.namelist() if "worksheets/sheet" in name)
