import datetime
from decimal import Decimal

import pytest

from minbert.errors import MinbertError
from minbert.tables import NotANumber, cell_text, parse_number, parse_numbers


def where(index):
    return f"line {index + 2}"


def test_cell_text():
    cells = [None, float("nan"), 7.0, 0.5, "NA", " 007", ["é"], datetime.date(2024, 5, 1)]
    assert [cell_text(cell) for cell in cells] == ["", "", "7", "0.5", "NA", " 007", '["é"]', "2024-05-01"]


def test_one_number():
    cells = [" 3,5 ", "−2", ".5", "1e-3", "1 234,5", "1,234.5", "４．５", 7, Decimal("1.5")]
    assert [parse_number(cell) for cell in cells] == [3.5, -2, 0.5, 0.001, 1234.5, 1234.5, 4.5, 7, 1.5]


@pytest.mark.parametrize(
    "cell", ["", ".", "nan", "inf", "1e999", "1_0", "1,2,3", "1 2", "5%", None, True, [1]]
)
def test_not_a_number(cell):
    assert parse_number(cell) is None


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "2"], [1.234, 2]),
        (["1.234", "2,5", "1.234"], [1234, 2.5, 1234]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,234", "2.5", "1.234"], [1234, 2.5, 1.234]),
        (["-1,005", "1,234,567"], [-1005, 1234567]),
        (["1,234", "1.234,5"], [1.234, 1234.5]),
        (["2,5", "2.5", 3.125], [2.5, 2.5, 3.125]),
    ],
)
def test_the_column_settles_the_marks(cells, expected):
    assert parse_numbers(cells, where) == expected


@pytest.mark.parametrize("cells", [["7", "1,234"], [2.5, "1,234"], ["2,5", "1.234", "2.5"]])
def test_a_number_that_stays_ambiguous_is_refused(cells):
    with pytest.raises(MinbertError, match=r'line 3: "1.234" could be 1\.234 or 1234'):
        parse_numbers(cells, where)


def test_a_word_is_refused_with_its_index():
    with pytest.raises(NotANumber, match='line 3: "fiv"') as caught:
        parse_numbers(["4", "fiv"], where)
    assert caught.value.index == 1
