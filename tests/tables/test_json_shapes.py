import json

import pytest

from minbert.errors import MinbertError
from minbert.tables import limits

ROWS = [{"text": "hello", "label": "hi"}, {"text": "hey", "label": "hi"}, {"text": "ciao", "label": "bye"}]
COLUMNS = {"text": ["hello", "hey", "ciao"], "label": ["hi", "hi", "bye"]}
CLASSES = {"hi": ["hello", "hey"], "bye": ["ciao"]}
DOCUMENTS = {
    "wrapped": {"data": ROWS},
    "with a title": {"version": 2, "title": "Greetings", "labels": ["hi", "bye"], "rows": ROWS},
    "nested": {"result": {"synonyms": [], "examples": ROWS}},
    "classes": CLASSES,
    "wrapped classes": {"version": 2, "classes": CLASSES},
    "classes with a title": {"about": "Greetings"} | CLASSES,
    "examples": {"intents": [{"label": label, "text": texts} for label, texts in CLASSES.items()]},
    "columns": COLUMNS,
    "pandas' columns": {name: dict(enumerate(cells)) for name, cells in COLUMNS.items()},
    "pandas' index": dict(enumerate(ROWS)),
    "pandas' split": {"columns": list(COLUMNS), "index": [0, 1, 2], "data": [[*r.values()] for r in ROWS]},
    "lists": [list(COLUMNS), *([*row.values()] for row in ROWS)],
}


@pytest.mark.parametrize("wanted", [(), ("text", "label")])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", DOCUMENTS)
def test_the_rows_are_found(opened, shape, indent, wanted):
    table = opened(json.dumps(DOCUMENTS[shape], indent=indent), *wanted)
    assert [{name: row.cells[table.column(name)] for name in COLUMNS} for row in table.rows()] == ROWS


def test_classes_of_equal_size_are_not_columns(opened):
    table = opened(json.dumps({"hi": ["hello", "hey"], "bye": ["ciao", "later"]}))
    assert [row.cells[1] for row in table.rows()] == ["hi", "hi", "bye", "bye"]
    assert table.notes == ['t.csv: read each list as the texts of a class: "hi", "bye".']


def test_between_like_lists_the_user_chooses(opened):
    content = json.dumps({"authors": [{"name": "Ann"}], "train": ROWS, "test": ROWS[:1]})
    with pytest.raises(MinbertError, match=r'could be meant: "train", "test"\. Choose one, as in sheet'):
        opened(content, "text")
    table = opened(content, "text", sheet="test")
    assert len(list(table.rows())) == 1
    assert table.notes == ['t.csv: read the rows under "test".']


def test_one_record_with_a_list_inside_stays_one_row(cells):
    assert cells('{"body": "a b", "tokens": [{"body": "a"}]}\n', "body") == [["a b", [{"body": "a"}]]]
    assert cells('{"text": "a b", "spans": [[0, 1, "X"]]}\n') == [["a b", [[0, 1, "X"]]]]


def test_texts_as_lists_of_words_are_not_examples(cells):
    rows = [{"text": ["a", "b"], "label": label} for label in "xxy"]
    assert len(cells(json.dumps(rows))) == 3


@pytest.mark.parametrize("document", [ROWS, {"data": ROWS}])
def test_a_document_on_one_line_is_not_held_to_the_limit_of_a_line(cells, monkeypatch, document):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 50)
    assert len(cells(json.dumps(document))) == 3


def test_uneven_columns_are_refused(opened):
    with pytest.raises(MinbertError, match="differ in length"):
        opened('{"text": ["a", "b"], "label": [1]}')
