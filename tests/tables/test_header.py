import pytest

from minbert.errors import MinbertError


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Kommentar;Note\nsehr gut;1\nnicht gut;5\n", ["Kommentar", "Note"]),
        (
            "How was your visit to us today?,Mood\nFine,ok\nGood,ok\n",
            ["How was your visit to us today?", "Mood"],
        ),
        (",text\n0,a fine film\n1,dull\n", ["", "text"]),
        ("My export,,\n\nid,text,label\n1,a,x\n2,b,y\n", ["id", "text", "label"]),
        ("Input,,Values\nid,text,score\n1,a,2\n2,b,3\n", ["id", "text", "score"]),
        ("text,label\n", ["text", "label"]),
        ("Where is my card?,card\nIt has not come,card\nTop up,money\n", ["1", "2"]),
        ("good,1\nbad,0\n", ["1", "2"]),
        ("nice,review\nawful,review\nwhy,question\n", ["1", "2"]),
    ],
)
def test_the_header_is_guessed(opened, content, columns):
    table = opened(content)
    assert (table.columns, table.has_header) == (columns, columns[0] != "1")


def test_a_title_that_is_also_a_name_is_not_the_header(opened):
    assert opened("Review,\nreview,stars\nfine,3\n", "review").columns == ["review", "stars"]


def test_an_unlabelled_first_row_is_no_title(cells):
    assert cells("first,\nsecond,1\nthird,0\n", 1, 2)[0] == ["first", ""]


def test_positions_mean_no_header_unless_told(opened, cells):
    content = "text,label\na,1\n"
    assert cells(content, 1, 2, header=True) == [["a", "1"]]
    assert cells(content, 1, 2) == [["text", "label"], ["a", "1"]]
    assert "line 1: looks like a header" in opened(content, 1, 2).notes[0]


def test_columns_are_found_by_name_or_position(opened):
    table = opened(" Review\u00a0Text ,LABEL\na,1\n", "review text")
    assert [table.column("review text"), table.column("label"), table.column(2)] == [0, 1, 1]


@pytest.mark.parametrize(
    ("ref", "message"),
    [
        ("txt", 'named "txt", but found "text", "Label", "label". Did you mean "text"'),
        ("label", "columns 2 and 3 have that name"),
        (4, "position 4, but found 3"),
        (0, "Positions count from 1"),
    ],
)
def test_a_wrong_column_is_explained(opened, ref, message):
    table = opened("text,Label,label \na,1,2\n", "text")
    with pytest.raises(MinbertError, match=message):
        table.column(ref)
