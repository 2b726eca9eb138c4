import pytest

from minbert.data.codebook import class_path, read_codebook
from minbert.errors import MinbertError


def read(tmp_path, text):
    (tmp_path / "themes.csv").write_text(text)
    return read_codebook(tmp_path / "themes.csv")


def test_rows_of_one_name_are_merged(tmp_path):
    book = read(tmp_path, "Our themes\n\nClass;rows;Description\nPrice;3;too dear\nStaff;1;\nprice ;2;fees\n")
    assert (book.classes, book.descriptions) == (["Price", "Staff"], {"Price": ["too dear", "fees"]})


def test_parents_come_from_the_column_or_the_name(tmp_path):
    book = read(tmp_path, "class,parent\nRude,Staff\nStaff > Kind,\nStaff,Service\nStaff > Slow,Staff\n")
    assert book.classes == ["Service", "Staff", "Rude", "Kind", "Slow"]
    assert book.parents == {"Staff": "Service", "Rude": "Staff", "Kind": "Staff", "Slow": "Staff"}
    assert book.find("staff>rude") == book.find("RUDE") == book.find("Service > Staff > Rude") == "Rude"
    assert book.find("Service > Rude") is None


def test_one_name_under_two_parents_is_two_classes(tmp_path):
    book = read(tmp_path, "class,parent\nOther,Staff\nOther,Food\n")
    assert book.classes == ["Staff", "Staff > Other", "Food", "Food > Other"]
    assert (book.find("food > other"), book.find("Other")) == ("Food > Other", None)


@pytest.mark.parametrize(
    "text",
    [
        "No,Theme,Definition,Parent theme\n1,Rude,unkind,Staff\n2,Slow,,Staff\n3,Cold,,Food\n",
        "Code,Name,Parent,Meaning\n1,Rude,Staff,unkind\n2,Slow,Staff,\n3,Cold,Food,\n",
        "Our codes\n\nTheme,Code,Code description\nStaff,Rude,unkind\n,Slow,\nFood,,\n,Cold,\n",
    ],
)
def test_people_name_the_columns_otherwise(tmp_path, text):
    book = read(tmp_path, text)
    assert book.parents == {"Rude": "Staff", "Slow": "Staff", "Cold": "Food"}
    assert book.descriptions == {"Rude": ["unkind"]}


@pytest.mark.parametrize("name", ["Waited > 2 hours", "A -> B", "> average"])
def test_a_comparison_is_no_path(name):
    assert class_path(name) == (name,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("class,parent\nA,B\nB,A\n", "its own parent"),
        ("class,description\nA,a\n,b\n", "line 3: the class has no name"),
        ("thing,description\nA,a\n", 'expected a column named "class"'),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(MinbertError, match=message):
        read(tmp_path, text)
