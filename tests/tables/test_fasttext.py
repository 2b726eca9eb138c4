import pytest


@pytest.mark.parametrize(
    "line", ["__label__{1} {0}", "{0} __label__{1}", "__label__{1}\t{0}", "__label__{1} , {0}"]
)
def test_labels_are_taken_out_of_the_lines(opened, line):
    rows = [['wrong, "twice"', "billing"], ["late; again", "late-delivery"]]
    table = opened("\n\n".join(line.format(*row) for row in rows))
    assert table.columns == ["text", "label"]
    assert list(table.rows()) == [(1, rows[0]), (3, rows[1])]


def test_several_labels_make_lists_and_none_is_blank(cells):
    content = "__label__a one\n__label__a __label__b two\nthree\n"
    assert cells(content, "text", "label") == [["one", ["a"]], ["two", ["a", "b"]], ["three", None]]


def test_a_table_of_such_labels_stays_a_table(cells):
    assert cells("__label__a\tone\n", 2, 1) == [["__label__a", "one"]]
    assert cells("__label__a\tone\ttwo\n") == [["__label__a", "one", "two"]]
    assert cells("label\ttext\n__label__a\tone\n__label__b\ttwo\n")[0] == ["__label__a", "one"]
