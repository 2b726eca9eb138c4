import numpy as np
import pytest
from sheets import rows_after, worksheet
from toy import heads_model, toy_rows

import minbert
from minbert.tasks.multilabel import Multilabel
from minbert.worksheet.priority import doubts, labelling_order


def test_the_order_prefers_doubt_that_is_shared_and_not_yet_covered():
    chance = np.random.default_rng(0)
    groups = np.repeat(np.arange(21), [*[6] * 20, 1])  # the last is a text like no other
    vectors = (np.eye(32)[groups] + 0.02 * chance.normal(size=(len(groups), 32))).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    doubt = np.select([groups == 0, groups == 1, groups == 2, groups == 20], [0.9, 0.8, 0.7, 1.0], 0.05)
    assert groups[labelling_order(doubt, vectors, 4)].tolist() == [0, 1, 2, 20]


def test_doubt_about_a_rare_class_counts_for_more():
    kind = Multilabel(classes=["common", "rare"], thresholds=[0.5, 0.5], at_least_one=False)
    torn_on_common, torn_on_rare, sure = doubts(kind, np.float32([[0, -9], [9, 0], *[[9, -9]] * 30]))[:3]
    assert torn_on_rare > 5 * torn_on_common > 100 * sure


@pytest.fixture(scope="module")
def large(models, tmp_path_factory):
    """A worksheet of 1,000 rows, of which every fourth has one and the same text."""
    table = [{"text": row["text"] if i % 4 else "no comment"} for i, row in enumerate(toy_rows(1000, 9))]
    return worksheet(models["one"][0], table, tmp_path_factory.mktemp("large") / "sent.csv")


def added(model, rows, marked):
    sheet = [row | {"mood_ok": "x" * (number in marked)} for number, row in enumerate(rows)]
    new = rows_after(model, sheet)[60:]
    return new, [row for row in new if not row.get("chosen column")]


def test_whoever_works_down_from_the_top_labels_a_fair_sample_too(models, large):
    new, fair = added(models["one"][0], large, set(range(200)) - {51})
    assert len(new) == 199 and 99 <= len(fair) <= 115
    repeats = [row for row in new if row["text"] == "no comment"]
    assert 15 <= sum(row in fair for row in repeats) <= 35 and sum(row not in fair for row in repeats) <= 1


def test_a_later_stretch_is_fair_too_and_so_is_the_whole_table(models, large):
    assert len(added(models["one"][0], large, range(100, 200))[1]) >= 30
    new, fair = added(models["one"][0], large, range(1000))
    assert len(new) == len(fair) > 950


@pytest.mark.parametrize(
    "picked", [lambda row: "dog" in row["text"], lambda row: row["mood_prediction"] == "glad"]
)
def test_rows_that_people_pick_are_no_fair_sample(picked, models, large):
    new, fair = added(models["one"][0], large, {i for i, row in enumerate(large[:300]) if picked(row)})
    assert len(new) > 30 and not fair


def test_a_text_that_comes_again_is_learned_only_as_often_as_it_was_labelled(tiny_encoder, tmp_path):
    stock, rows = {"text": "no comment", "mood": "calm"}, toy_rows(30, 1)
    first = heads_model(tiny_encoder, [*rows[:20], *[stock] * 5])
    model = minbert.update(first, rows[20:], tmp_path / "model").folder

    def asked_and_labelled(table):
        sheet = worksheet(model, [{key: row[key] for key in stock} for row in table], tmp_path / "sent.csv")
        sheet = [row for row in sheet if row["text"] == stock["text"]]
        return [sum(bool(row[name]) for row in sheet) for name in ("mood_priority", "mood_label")]

    blank = [stock | {"mood": ""}] * 8
    assert asked_and_labelled([*blank, *rows, *[stock] * 5]) == [8, 0]
    assert asked_and_labelled([*blank, *rows]) == [3, 5]
    assert asked_and_labelled([*blank, *toy_rows(30, 2)]) == [8, 0]  # next month's table
