import pytest

from minbert.errors import MinbertError
from minbert.tables import limits


def test_cells_come_back_as_typed(cells):
    assert cells("id,text\n007,null\n1.0, NA \n,None\n") == [["007", "null"], ["1.0", " NA "], ["", "None"]]


def test_lines_are_the_editors_and_skips_are_noted_once(opened):
    table = opened('Survey, May\n\nid,text,label\n1,"a\nb",x\n,,\nid,text,label\n2,c,y\n', "text", "label")
    assert [row.line for row in table.rows()] == [row.line for row in table.rows()] == [4, 8]
    assert table.notes == [
        't.csv, line 3: the table starts here; skipped "Survey May" above it.',
        "t.csv: skipped 1 empty row, at line 6.",
        "t.csv: skipped 1 repeated header row, at line 7.",
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("gut;3,5\nna ja;1,5\n", [["gut", "3,5"], ["na ja", "1,5"]]),
        ("sep=;\ntext;label\na, b;1\nc, d;2\n", [["a, b", "1"], ["c, d", "2"]]),
        ("text,tags\none,a;b\ntwo,c;d\n", [["one", "a;b"], ["two", "c;d"]]),
        ("text, label\nvery good, pos\nbad, neg\n", [["very good", " pos"], ["bad", " neg"]]),
        ('id, text\n1, "a, b"\n2, c\n', [["1", "a, b"], ["2", "c"]]),
        ("text|label\na, b|1\n", [["a, b", "1"]]),
        ("text,label\na,1,\nb,2,\n", [["a", "1"], ["b", "2"]]),
        ("text,label,\na,1\n", [["a", "1", ""]]),
        ("text,label\ra\u2028b\x85c\x0c,1\rd\0,2", [["a\u2028b\x85c\x0c", "1"], ["d\0", "2"]]),
        ('text,label\n"Dear Ann,\nthanks",1\n', [["Dear Ann,\nthanks", "1"]]),
        ('text,label\n"I paid 1,000\nthanks",1\n', [["I paid 1,000\nthanks", "1"]]),
        ('label,text\nham,"Hi\nwell, bye"\n', [["ham", "Hi\nwell, bye"]]),
        ('text\tlabel\n"a ""b""\nc"\t1\n', [['a "b"\nc', "1"]]),
        ("[deleted]\t1\n{name} says hi\t0\n", [["[deleted]", "1"], ["{name} says hi", "0"]]),
    ],
)
def test_forms_are_read_with_no_hint(cells, content, expected):
    assert cells(content) == expected


@pytest.mark.parametrize("texts", [['"No" he said', "b"], ['"Open', "b"], ['"Open', "b", 'a 5"']])
def test_bare_quotes_between_tabs_are_text_however_late(opened, texts):
    texts = ["plain text"] * 2000 + texts
    table = opened("text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts), "text")
    assert [row.cells[0] for row in table.rows()] == texts
    assert "line 2002: a quote" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('text,label\na,1\n"Open,1\nb,0\n', "line 3: a cell starts with a quote"),
        ('text,label\n"Open,1\nb,0\na 5",1\n', "line 2: a stray quote joins lines 2 to 4"),
        ('id,label,text\n1,0,"Open\n2,1,a 5"\n', "line 2: a stray quote joins lines 2 to 3"),
        ("text,label\na,1\nb, c,0\nd,1\n", "line 3: expected 2 cells, found 3"),
        ("text,label\na,1\nb\nd,1\n", "line 3: expected 2 cells, found 1"),
        ('text\tlabel\n"a\nb"\t1\nc\t1\nd\n', "line 5: expected 2 cells, found 1"),
        ('"text"\t"label"\n"a" b"\t"1"\n', "line 2: a cell starts with a quote"),
    ],
)
def test_a_broken_row_is_named(cells, content, message):
    with pytest.raises(MinbertError, match=f"t.csv, {message}"):
        cells(content, "text", "label")


@pytest.mark.parametrize("header", ["", "text\n"])
@pytest.mark.parametrize(
    "texts",
    [
        ["Well, it works.", "Slow, but it is good", "Yes, I like it"],
        ["No commas here", "One, two, three", "Fine; really", "A film, at last"],
        ['"Great" is the word', "Dull, too long"],
        ['"An open quote', "Dull", 'It is 5"', "Slow, too long"],
        ["Hello, world"],
    ],
)
def test_one_column_keeps_its_punctuation(cells, header, texts):
    content = header + "\n".join(texts)
    assert cells(content) == cells(content, "text" if header else 1) == [[text] for text in texts]


def test_one_column_from_a_spreadsheet_is_unquoted(opened):
    table = opened('text\n"a, b"\n"c\nd"\ne\n', "text")
    assert [row.cells for row in table.rows()] == [["a, b"], ["c\nd"], ["e"]]
    assert table.notes == ["t.csv, line 3: lines between a pair of quotes were read as one text."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_first_accent_may_come_late(cells, encoding):
    content = "text,label\n" + f"{'a' * 1000},1\n" * 300 + "café €,0\n"
    assert cells(content.encode(encoding), "text")[-1] == ["café €", "0"]


def test_mixed_encodings_are_refused_with_the_line(cells):
    content = ("text,label\n" + f"é{'a' * 1000},1\n" * 300).encode() + "é,0\n".encode("cp1252")
    with pytest.raises(MinbertError, match="line 302: these bytes are not utf-8"):
        cells(content)


def test_a_cell_may_reach_the_limit_but_not_pass_it(cells):
    text = "a" * limits.CELL_CHARACTERS
    assert cells(f"text,label\n{text},1\n", "text") == [[text, "1"]]
    with pytest.raises(MinbertError, match="line 2: a cell is over the limit"):
        cells(f"text,label\n{text}a,1\n", "text")


def test_an_endless_line_is_refused(cells, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 50)
    with pytest.raises(MinbertError, match="line 2: the line is over the limit"):
        cells("text\n" + "a" * 99)


REVIEWS = "".join(f"lamp {i},{'good' if i < 300 else 'bad'}\n" for i in range(310))


@pytest.mark.parametrize(
    "text", ["It holds 1,5 litres.\nIt boils.", "red,green\nblue", "a,1\n\nb,2\nc", "好,很好\n好"]
)
def test_lines_of_a_text_may_have_commas(cells, text):
    assert cells(f'text,label\n"{text}",good\n{REVIEWS}')[0] == [text, "good"]


def test_a_text_in_the_last_column_may_have_commas_too(cells):
    assert cells('id,text\n1,"Colours:\nred,green"\n2,b\n')[0] == ["1", "Colours:\nred,green"]


def test_joined_rows_are_known_by_labels_from_anywhere_in_the_file(cells):
    with pytest.raises(MinbertError, match="line 2: a stray quote joins lines 2 to 3"):
        cells(f'text,label\n"Open,bad\na 5",good\n{REVIEWS}')


@pytest.mark.parametrize(
    ("others", "record", "expected"),
    [
        ("Title {0},Body {0},{1}", 'A,"See a,b\nand c,d,e",good', ["A", "See a,b\nand c,d,e", "good"]),
        ("Title {0},Body {0}", 'A,"He spoke.\n“No,” he said"', ["A", "He spoke.\n“No,” he said"]),
        ("Title {0},Body {0}", 'A,"He said ""no""\nto a,b"', ["A", 'He said "no"\nto a,b']),
        ('Title {0},"A ""b"" {0}"', 'A,"He spoke\nof a,b"', ["A", "He spoke\nof a,b"]),
    ],
    ids=["no label ends a line", "a quotation", "escapes in the text", "escapes elsewhere"],
)
def test_that_any_words_could_be_a_title_is_no_sign_of_joined_rows(cells, others, record, expected):
    header = ",".join(["title", "body", "label"][: len(expected)])
    lines = [header, record, *(others.format(i, "good" if i % 2 else "bad") for i in range(40))]
    assert cells("\n".join(lines))[0] == expected


def test_joined_rows_of_free_text_alone_are_still_refused(cells):
    with pytest.raises(MinbertError, match="line 2: a stray quote joins lines 2 to 3"):
        cells('title,body\nA,"Open\nB,a 5"\nC,plain\n')


def test_one_column_saved_where_semicolons_separate_leaves_its_commas_unquoted(cells):
    assert cells('text\nGut, aber teuer\n"Ein ""Traum""\nDanke"\n') == [
        ["Gut, aber teuer"],
        ['Ein "Traum"\nDanke'],
    ]
