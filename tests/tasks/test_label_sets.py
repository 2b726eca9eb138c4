import json
import pickle

import numpy as np
import pytest

from minbert.data.examples import LabelCells
from minbert.errors import MinbertError
from minbert.tasks.classification import Classification
from minbert.tasks.label_sets import as_cell, label_set
from minbert.tasks.multilabel import Multilabel


def read(kind, *column):
    return kind.read_labels(LabelCells({"cats": list(column)}, lambda row: f"row {row + 1}"), None)


@pytest.mark.parametrize(
    "cell",
    [
        {"a": 0, "b": 1},
        {"a": 0.1, "b": np.float32(0.9)},
        {"a": None, "b": True},
        '{"a": false, "b": true}',
        "{'a': 0.0, 'b': 1.0}",
    ],
)
def test_scores_name_the_class(cell):
    assert read(Classification, cell) == ["b"]
    assert read(Multilabel, cell) == [("b",)]


def test_scores_for_none_or_several():
    none, both = {"a": 0, "b": 0}, {"a": 1, "b": 1}
    assert read(Multilabel, none, both, None) == [(), ("a", "b"), None]
    assert read(Classification, none, "{name}") == [None, "{name}"]
    with pytest.raises(MinbertError, match='row 2: the classes "a", "b" share the highest score'):
        read(Classification, none, both)


def test_a_lone_score_is_a_yes_or_no():
    assert read(Classification, {"spam": 1}, {"spam": 0}) == ["spam", "not spam"]


@pytest.mark.parametrize(
    "cell", [[1, 0, 1], [True, False, True], "[1, 0, 1]", "[1 0 1]", "[1. 0. 1.]", "[1.0, 0.0, 1.0]", "1,0,1"]
)
def test_one_hot_lists_give_positions(cell):
    assert read(Multilabel, cell, "[0, 0, 0]", "") == [("0", "2"), (), None]


def test_one_hot_pairs_give_positions():
    assert read(Multilabel, [0, 1], [1, 0], [1, 1]) == [("1",), ("0",), ("0", "1")]


@pytest.mark.parametrize(
    "ids", [[[0, 1], [1], [0]], [[0, 1], [0, 2]], [[0], [1]], [[0, 1]], [[0, 1, 1], [3], [4]]]
)
def test_lists_of_ids_stay_ids(ids):
    assert read(Multilabel, *ids) == [tuple(map(str, row)) for row in ids]


@pytest.mark.parametrize("odd", [[1, 0], [2, 0, 0]])
def test_an_odd_list_among_one_hot_lists_is_named(odd):
    with pytest.raises(MinbertError, match=r"row 3: .* is not a list of 3 zeros and ones"):
        read(Multilabel, [1, 0, 0], [0, 1, 0], odd)


def test_unknown_classes_survive_a_json_cell():
    sets = [label_set(["price"], ["new"]), label_set([], ["new"]), ("price",), ("new", "price"), ()]
    assert len(set(sets)) == 5
    assert read(Multilabel, *(json.loads(json.dumps(as_cell(labels))) for labels in sets)) == sets
    assert pickle.loads(pickle.dumps(sets)) == sets


def test_the_nulls_of_a_struct_column_are_absent():
    assert read(Multilabel, {"a": 1, "b": None}, {"a": None, "b": 1}) == [("a",), ("b",)]
