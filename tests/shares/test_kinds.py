from pathlib import Path

import numpy as np
import pytest
from simulated import figures
from toy import heads_model, toy_rows

import minbert
from minbert.tasks.classification import Classification
from minbert.tasks.quantities import quantities_of

ROWS = toy_rows(300, 5)
TEXTS = [{"text": row["text"], "other": row["other"], "dear": row["dear"]} for row in ROWS]
STORED = Path(__file__).parents[1] / "promises/stored"


def test_classes_sum_to_one_and_a_score_gives_its_mean(model):
    shares = model.shares(TEXTS, by="dear")
    for dear in (None, "0", "1"):
        rows = [row for row in ROWS if dear in (None, str(row["dear"]))]
        glad, cross, calm, cat, price = figures(shares, ["glad", "cross", "calm", "cat", "mean"], dear=dear)[
            0
        ]
        assert glad + cross + calm == pytest.approx(1, abs=1e-5)
        assert glad == pytest.approx(np.mean([row["mood"] == "glad" for row in rows]), abs=0.03)
        assert cat == pytest.approx(np.mean(["cat" in row["pets"] for row in rows]), abs=0.03)
        assert price == pytest.approx(np.mean([row["price"] for row in rows]), abs=3000)
    (change,) = shares.changes
    assert change["sentence"].startswith("The mean price was ") and change["low"] < 3 * 17800 < change["high"]


def test_a_parent_of_single_labels_is_the_sum_of_its_classes(tiny_encoder):
    paths = {"glad": "felt > glad", "cross": "felt > cross", "calm": "calm"}
    model = heads_model(tiny_encoder, [row | {"mood": paths[row["mood"]]} for row in toy_rows(90)])
    found = model.shares(TEXTS).figures
    assert [row["class"] for row in found][::3] == ["felt", "calm"]
    felt, one, other, calm = (row["share"] for row in found)
    assert felt == pytest.approx(one + other, abs=1e-5) and felt + calm == pytest.approx(1, abs=1e-5)
    assert felt == pytest.approx(np.mean([row["mood"] != "calm" for row in ROWS]), abs=0.04)


def test_a_parent_that_is_a_label_too_is_told_from_its_total():
    parents = {"bus": "road", "road": "travel", "rail": "travel"}
    quantities = quantities_of(Classification(classes=["bus", "road", "rail"], parents=parents))
    counts = dict(
        zip(quantities.names, quantities.observed(["bus", "road", "road", "rail"]).sum(0), strict=True)
    )
    assert counts == {"bus": 1, "road (alone)": 2, "rail": 1, "road": 3, "travel": 4}


def test_a_parent_of_several_labels_counts_a_row_once(tiny_encoder):
    def named(rows):
        return [
            row | {"pets": row["pets"].replace("cat", "furry > cat").replace("dog", "furry > dog")}
            for row in rows
        ]

    model = heads_model(tiny_encoder, named(toy_rows(90)), tasks=["pets"])
    true = np.mean([row["pets"] != "bird" for row in ROWS])
    assert figures(model.shares(TEXTS), ["furry"])[0] == pytest.approx(true, abs=0.04)
    assert figures(model.shares(named(ROWS)), ["furry"])[0] == pytest.approx(true, abs=1e-5)


def test_an_export_gives_the_models_figures(trained, exported):
    of_model, of_export = (
        minbert.load(folder).shares(TEXTS, by="dear").figures for folder in (trained, exported)
    )
    for field in ("share", "low", "high"):
        expected = [row[field] for row in of_model]
        assert [row[field] for row in of_export] == pytest.approx(expected, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("name", ["1.0/model", "1.0/export", "1.1/fitted", "1.1/export"])
def test_what_an_earlier_release_stored_gives_uncorrected_figures(name):
    shares = minbert.load(STORED / name).shares([{"text": row["text"]} for row in ROWS[:30]])
    assert {row["note"] for row in shares.figures} == {"uncorrected"}
