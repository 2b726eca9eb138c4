"""Tables written in every form come back as the same rows, or with a message that names the cause."""

import csv
import io

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from minbert.errors import MinbertError
from minbert.tables import cell_text, open_table, parse_numbers, write_table
from minbert.tables.sinks import unguarded

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))

PIECES = ["good", "café", "€5", "null", "NA", "007", " ", ", ", ",", ";", "|", '"', "'", "\\", "{", "[", "="]
LABELS = st.sampled_from(["pos", "neg", "1", "3,5", ""])


def tables(*extra_pieces):
    texts = st.lists(st.sampled_from([*PIECES, *extra_pieces]), min_size=1, max_size=6).map("".join)
    texts = texts.filter(lambda text: unguarded(text) == text)  # reading takes a formula's guard off
    return st.lists(st.tuples(texts.filter(str.strip), LABELS).map(list), min_size=1, max_size=8)


@settings(seeded, max_examples=300)
@given(
    rows=tables("\n", "\r\n"),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Reviews"]], [["Reviews, May", ""], []]]),
    header=st.sampled_from([["text", "label"], [" Text", "LABEL "]]),
    gap=st.sampled_from([[], [[]], [["", ""]]]),
)
def test_quoted_text_files(cells, rows, separator, encoding, quoting, title, header, gap):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows([*title, header, *gap, *rows, *gap])
    try:
        assert cells(stream.getvalue().encode(encoding), "text", "label") == rows
    except MinbertError as error:
        assert "look like separate rows" in str(error)
        assert any("\n" in text and separator in text for text, _ in rows)


@settings(seeded, max_examples=200)
@given(rows=tables(), separator=st.sampled_from(",;\t"))
def test_files_without_a_header(cells, rows, separator):
    rows = [[str(i), *row] for i, row in enumerate(rows)]
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(rows)
    assert cells(stream.getvalue(), 2, 3) == rows


@settings(seeded, max_examples=200)
@given(
    texts=st.lists(
        st.sampled_from(["plain", '"open', 'shut"', 'a "b" c', '"a" b', '"']), min_size=1, max_size=8
    ),
    separator=st.sampled_from(",;\t"),
    order=st.sampled_from([1, -1]),
)
def test_a_stray_quote_swallows_no_rows(cells, texts, separator, order):
    rows = [["text", "label"], *([text, "pos"] for text in texts)]
    try:
        found = cells("".join(separator.join(row[::order]) + "\n" for row in rows), "text", "label")
    except MinbertError as error:
        assert separator != "\t" and "quote" in str(error)
    else:
        assert [row[::order] for row in found] == rows[1:]


@settings(seeded, max_examples=60)
@given(rows=tables("\n", "\t", "😊", "\u2028"), extension=st.sampled_from(["xlsx", "parquet", "jsonl"]))
def test_typed_files(tmp_path, rows, extension):
    path = tmp_path / f"t.{extension}"
    with write_table(path, ["text", "label"]) as write:
        write(rows[:2])
        write(rows[2:])
    table = open_table(io.BytesIO(path.read_bytes()), columns=["text", "label"])
    assert [[cell_text(cell) for cell in row.cells] for row in table.rows()] == rows


@settings(seeded, max_examples=300)
@given(
    content=st.lists(st.sampled_from([*PIECES, "text", "\n", "\n", "\r", "\t", "}", "]", ":"])).map("".join),
    columns=st.sampled_from([(), ("text",), (1,), (1, 2)]),
)
def test_any_text_gives_even_rows_or_a_message(opened, content, columns):
    try:
        table = opened(content, *columns)
        assert all(len(row.cells) == len(table.columns) for row in table.rows())
    except MinbertError as error:
        assert str(error).startswith("t.csv")


@seeded
@given(cents=st.lists(st.integers(-(10**9), 10**9)), marks=st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_in_any_locale(cents, marks):
    cells = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert parse_numbers(cells, str) == [value / 100 for value in cents]
