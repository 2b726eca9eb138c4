import io
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from simulated import figures
from toy import heads_model, read_rows, toy_rows, write_csv

from minbert.errors import MinbertError
from minbert.shares import labels
from minbert.tables import Row, open_table


def sizes(shares, column):
    return {row[column]: (row["rows"], row["note"]) for row in shares.figures}


def with_column(rows, name, cells):
    return [row | {name: cell} for row, cell in zip(rows, cells, strict=True)]


def test_groups_come_as_typed_and_blank_or_small_ones_are_shown(simulated):
    cells = ["Ward 10"] * 20 + [" ward  10"] * 5 + ["Ward 2"] * 3 + [""] * 6 + [None] * 6
    shares = simulated.shares(with_column(simulated.draw(40)[0], "ward", cells), by=["ward"])
    expected = {None: (40, ""), "Ward 2": (3, "too small"), "Ward 10": (25, ""), "(blank)": (12, "")}
    assert list(sizes(shares, "ward").items()) == list(expected.items())
    assert {row["share"] for row in shares.figures if row["ward"] == "Ward 2"} == {None}


@pytest.mark.parametrize(
    ("every", "periods"),
    [
        ("day", ["2023-12-31", "2024-01-01", "2024-04-02"]),
        ("week", ["2023-W52", "2024-W01", "2024-W14"]),
        (None, ["2023-12", "2024-01", "2024-04"]),
        ("quarter", ["2023-Q4", "2024-Q1", "2024-Q2"]),
        ("year", ["2023", "2024"]),
    ],
)
def test_periods(simulated, every, periods):
    rows = with_column(simulated.draw(4)[0], "on", ["02/04/2024 09:30", "31/12/2023", "1 Jan 2024", ""])
    assert list(sizes(simulated.shares(rows, date="on", every=every), "period")) == [
        None,
        *periods,
        "(blank)",
    ]


def test_groups_settle_dates_of_two_orders_and_otherwise_a_warning_says_so(simulated):
    cells = ["25/03/2024", "03/25/2024", "26/03/2024", "03/26/2024", "04/03/2024", "03/04/2024"] * 5
    rows = with_column(with_column(simulated.draw(30)[0], "on", cells), "from", ["UK", "US"] * 15)
    assert list(sizes(simulated.shares(rows, by=["from"], date="on"), "period")) == [None, "2024-03"]
    unsettled = simulated.shares(rows, date="on")
    assert sizes(unsettled, "period")["(blank)"][0] == 10 and "both ways" in unsettled.warnings[0]


@pytest.mark.parametrize(
    ("cell", "asked", "message"),
    [
        ("soon", {"date": "x"}, 'row 1: "soon" is not a date'),
        ("", {"date": "x"}, "has no date"),
        ("2024-01-01", {"date": "x", "every": "decade"}, "--every takes one of"),
        ("", {"every": "week"}, "--every needs dates"),
        ("-1", {"weight": "x"}, "row 1: the weight -1"),
        ("0", {"weight": "x"}, "no row has a weight above 0"),
        ("heavy", {"weight": "x"}, "heavy"),
        ("a", {"by": ["y"]}, 'expected a column named "y"'),
    ],
)
def test_a_mistake_is_named(simulated, cell, asked, message):
    with pytest.raises(MinbertError, match=message):
        simulated.shares(simulated.draw(3, x=cell)[0], **asked)


def test_rows_without_a_text_or_a_weight_are_left_out_aloud(simulated):
    rows = [*simulated.draw(20, w=2)[0], *simulated.draw(2, w="")[0], {"text": " ", "w": 1}]
    shares = simulated.shares(rows, weight="w")
    assert shares.figures[0]["rows"] == 20
    assert any("1 row has no text" in note for note in shares.notes)
    assert "2 rows have no weight" in shares.warnings[0]


def test_labels_are_read_from_a_stream_and_a_part_at_a_time(model, tmp_path, monkeypatch):
    rows = [row | {"mood": "calm"} for row in toy_rows(50, 3)]
    stream = io.BytesIO(write_csv(tmp_path / "rows.csv", rows).read_bytes())
    monkeypatch.setattr(labels, "ROWS_AT_ONCE", 7)
    for source in (stream, iter(rows)):
        assert figures(model.shares(source, "mood"), ["calm"]).ravel().tolist() == [1, 1, 1]


def test_a_worksheet_gives_only_the_labels_that_people_gave(model, cli, tmp_path):
    table, sheet = tmp_path / "rows.csv", tmp_path / "sheet.csv"
    write_csv(table, [{"text": row["text"]} for row in toy_rows(40, 3)])
    cli("predict", model.folder, table, "--task", "mood", "--worksheet", "--out", sheet)
    assert model.shares(sheet, "mood").notes == model.shares(table, "mood").notes
    write_csv(sheet, with_column(read_rows(sheet), "mood_ok", ["x"] * 12 + [""] * 28))
    assert "People's labels on 12 rows count as they are." in model.shares(sheet, "mood").notes


def test_a_text_with_a_row_for_each_label_counts_once(tiny_encoder):
    rows = list({row["text"]: row for row in toy_rows(60)}.values())
    long = [{"text": row["text"], "pets": pet} for row in rows for pet in row["pets"].split(",")]
    shares = heads_model(tiny_encoder, long, tasks=["pets"], task={"layout": "row_per_label"}).shares(long)
    assert shares.figures[0]["rows"] == len(rows)
    assert figures(shares, ["cat"])[0] == pytest.approx(
        np.mean(["cat" in row["pets"] for row in rows]), abs=1e-5
    )
    assert any(f"Left out {len(long) - len(rows)} rows" in note for note in shares.notes)


def test_labels_that_the_model_does_not_know_are_reported(model):
    rows = toy_rows(40, 3)
    one = model.shares([rows[0] | {"mood": "odd"}, *rows[1:]], "mood")
    assert sum(row["share"] for row in one.figures) == pytest.approx(39 / 40) and "row 1" in one.warnings[0]
    other_column = model.shares(with_column(rows, "mood", ["odd"] * 40), "mood")
    assert sum(row["share"] for row in other_column.figures) == pytest.approx(1, abs=1e-5)
    assert "were not used" in other_column.warnings[0]


def test_memory_grows_by_only_a_few_bytes_a_row(simulated, monkeypatch):
    monkeypatch.setattr(labels, "ROWS_AT_ONCE", 1000)
    monkeypatch.setattr("minbert.shares.counting.WINDOW_ROWS", 500)
    start = open_table(simulated.draw(1, site="", pets="")[0])

    def peak(rows):
        def read(_):
            return (Row(n, [f"{n % 300:0200}", "AB"[n % 2], "cat" * (n % 9 == 0)]) for n in range(rows))

        tracemalloc.start()
        simulated.shares(replace(start, read=read), by=["site"])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    small = peak(2000)
    assert (peak(8000) - small) / 6000 < 40
