"""Labels in, predictions out, and metrics against values worked out on paper or by scikit-learn."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import f1_score

from minbert import MinbertError
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus
from minbert.evaluate.scores import score
from minbert.tasks import Classification, Multilabel, Regression


def learned(kind, labels, **settings):
    """`labels` holds a cell a row, or a dict of cells."""
    rows = [
        {"text": f"row {i}", **(cells if isinstance(cells, dict) else {"label": cells})}
        for i, cells in enumerate(labels)
    ]
    dev = [row | {"text": "dev " + row["text"]} for row in rows]
    task = {"kind": kind, "text": "text", "label": "label", "train": rows, "dev": dev, **settings}
    return read_corpus(read_draft({"tasks": {"t": task}}).validate()).tasks["t"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["10", "1.0", " 1", 1, "2"], [1, 2, 10]),
        (["yes", "No", "Yes", "Yes ", "No"], ["No", "Yes"]),
        (["007", "7", "08"], ["007", "08", "7"]),
        ([True, False], [False, True]),
        (["NA", "null", "None"], ["NA", "None", "null"]),
    ],
)
def test_spellings_of_a_class_are_one_whatever_the_order(labels, classes):
    assert learned("classification", labels).kind.classes == classes
    assert learned("classification", labels[::-1]).kind.classes == classes


def test_ids_get_their_names():
    task = learned("classification", [2, "cat", "0"], label_names=["dog", "cat", "cow"])
    assert task.kind.targets(task.train.labels).tolist() == [2, 1, 0]
    with pytest.raises(MinbertError, match=r'row 2: the label "3" is neither one of label_names'):
        learned("classification", [0, 3], label_names=["dog", "cat", "cow"])


@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        (["a,b", "c", "b; c"], {}),
        (["a b", "c", "b c"], {"label_separator": " "}),
        ([["a", "b"], ["c"], ["b", "c"]], {}),
        (["['a', 'b']", '["c"]', "[b, c]"], {}),
        (["0,1", "2", "[1 2]"], {"label_names": ["a", "b", "c"]}),
        ([{"a": 1, "b": 1, "c": 0}, {"a": 0, "b": 0, "c": 1}, {"a": 0, "b": 1, "c": 1}], {"label": [*"abc"]}),
        (
            [{"a": "x", "b": "X", "c": ""}, {"a": "", "b": "", "c": "x"}, {"a": "", "b": "x", "c": "x"}],
            {"label": [*"abc"]},
        ),
    ],
)
def test_every_way_to_write_several_labels(labels, settings):
    task = learned("multilabel", labels, **settings)
    assert task.kind.classes == ["a", "b", "c"]
    assert task.kind.targets(task.train.labels).tolist() == [[1, 1, 0], [0, 0, 1], [0, 1, 1]]


@pytest.mark.parametrize(
    ("kind", "labels", "message"),
    [
        ("regression", ["1", "fiv"], r'row 2: the label "fiv" in column "label" is not a number'),
        ("regression", ["1", "nan"], "is not a number"),
        ("regression", [3, "3.0"], "nothing to learn"),
        ("classification", ["Yes", "yes"], "a single class"),
        ("multilabel", ["a,b", "b,a"], "a single class"),
        ("classification", ["", " "], "no row with a label"),
        ("classification", range(10_001), "over the limit of 10,000 classes"),
    ],
)
def test_labels_that_cannot_be_learned_are_refused(kind, labels, message):
    with pytest.raises(MinbertError, match=message):
        learned(kind, labels)


def test_class_weights():
    task = learned("classification", ["a", "a", "a", "b"], class_weights="balanced")
    targets = task.kind.targets(task.train.labels)
    assert task.kind.class_weights(task.config, targets) == pytest.approx([2 / 3, 2])
    with pytest.raises(MinbertError, match='class_weights names "c"'):
        learned("classification", ["a", "b"], class_weights={"c": 2})


def test_the_overall_score_is_the_papers():
    kinds = {"class": Classification(classes=["a", "b"]), "number": Regression(spread=1)}
    spec = SimpleNamespace(tasks={name: SimpleNamespace(labels=kind) for name, kind in kinds.items()})

    class Rows(list):
        labels = property(list)

    outputs = {"class": np.array([[1, 0], [1, 0], [0, 1], [1, 0]]), "number": np.array([[1], [3], [2], [4]])}
    scores = score(spec, outputs, {"class": Rows("aabb"), "number": Rows([1, 2, 3, 4])})
    assert scores["tasks"]["class"] == pytest.approx(
        {"metric": "accuracy", "score": 0.75, "n": 4, "accuracy": 0.75, "macro_f1": (4 / 5 + 2 / 3) / 2}
    )
    assert scores["tasks"]["number"] == pytest.approx(
        {"metric": "pearson", "score": 0.8, "n": 4, "pearson": 0.8, "spearman": 0.8, "rmse": 0.5**0.5}
    )
    assert scores["overall"] == pytest.approx((0.75 + 0.9) / 2)


def test_multilabel_scores_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth, outputs = random.random((60, 4)) < 0.3, random.normal(size=(60, 4))
    kind = Multilabel(classes=[*"abcd"], thresholds=[0.5] * 4, at_least_one=False)
    labels = [tuple(np.array(kind.classes)[row].tolist()) for row in truth]
    expected = {f"{mean}_f1": f1_score(truth, outputs > 0, average=mean) for mean in ("macro", "micro")}
    assert kind.metrics(outputs, labels) == pytest.approx(expected)


def test_thresholds_move_to_where_the_classes_part():
    kind = Multilabel(classes=["rare", "common"], thresholds=[0.5, 0.5], at_least_one=False)
    labels = [("rare",), ("common",)] * 200
    probabilities = np.array([[0.3, 0.6], [0.05, 0.9]] * 200)
    outputs = np.log(probabilities / (1 - probabilities))
    assert kind.metrics(outputs, labels)["macro_f1"] < 0.4
    assert kind.tuned(outputs, labels).metrics(outputs, labels)["macro_f1"] == 1
