"""Which rows are held out follows from their content."""

import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minbert import MinbertError
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus
from minbert.data.repeats import NO_KEYS, repeat_keys


def rows_of(**sizes):
    return [{"text": f"{name} text {i}", "label": name} for name, size in sizes.items() for i in range(size)]


def corpus(rows, seen=NO_KEYS, **train):
    task = {"kind": "classification", "train": rows, "text": "text", "label": "label"}
    return read_corpus(read_draft({"tasks": {"t": task}, "train": train}).validate(), seen)


def dev(rows, **train):
    return corpus(rows, folds=1, **train).tasks["t"].dev


def fold_of(rows):
    found = corpus(rows)
    return dict(zip(found.tasks["t"].train.texts, found.folds["t"].tolist(), strict=True))


def test_a_rows_key_is_the_same_in_every_release_and_process():
    assert repeat_keys([("A lovely film.",), ("b", "a")]).tolist() == [
        -3815468662986508895,
        -6648911726629502465,
    ]


def test_sorting_a_file_moves_no_row_and_deleting_one_moves_few():
    rows = rows_of(a=150, b=100, c=50)
    shuffled = random.Random(0).sample(rows, len(rows))
    assert set(dev(shuffled).texts) == set(dev(rows).texts)
    assert fold_of(shuffled) == fold_of(rows)
    assert len(set(dev(rows[1:]).texts) ^ set(dev(rows).texts)) <= 2


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 40), min_size=2, max_size=6).filter(lambda sizes: max(sizes) > 1),
    st.integers(0, 9),
)
def test_every_class_with_two_rows_is_on_both_sides(sizes, seed):
    sizes = {f"class{i}": size for i, size in enumerate(sizes)}
    task = corpus(rows_of(**sizes), folds=1, split_seed=seed).tasks["t"]
    assert set(task.train.labels) == set(sizes)
    assert set(task.dev.labels) == {name for name, size in sizes.items() if size > 1}


def test_dev_share_sets_the_size_for_each_class():
    assert Counter(corpus(rows_of(a=100, b=20), dev_share=0.3).tasks["t"].dev.labels) == {"a": 30, "b": 6}


def test_few_rows_are_cross_validated_with_each_class_in_each_fold():
    found = corpus(rows_of(a=20, b=20, c=5))
    task = found.tasks["t"]
    assert (len(task.train), len(task.dev), found.cross_validated) == (45, 0, ["t"])
    assert Counter(zip(task.train.labels, found.folds["t"].tolist(), strict=True)) == {
        (name, fold): count for name, count in {"a": 4, "b": 4, "c": 1}.items() for fold in range(5)
    }


def test_repeats_share_a_fold():
    rows = rows_of(a=20, b=20)
    folds = fold_of(rows + [row | {"text": row["text"].upper() + "!"} for row in rows])
    assert all(folds[row["text"],] == folds[row["text"].upper() + "!",] for row in rows)


@pytest.mark.parametrize("train", [{"steps": 10}, {"dev_share": 0.2}, {"folds": 1}])
def test_a_given_length_or_share_gets_one_dev_split(train):
    found = corpus(rows_of(a=20, b=20), **train)
    assert found.tasks["t"].dev and not found.folds


def test_rows_that_the_encoder_has_seen_are_not_held_out():
    rows = rows_of(a=50, b=50)
    seen = repeat_keys((row["text"],) for row in rows if int(row["text"].split()[-1]) >= 10)
    assert not set(corpus(rows, seen, folds=1).tasks["t"].dev.keys) & set(seen)
    assert (corpus(rows, seen).folds["t"] >= 0).sum() == 20


def test_a_label_for_every_row_is_refused():
    with pytest.raises(MinbertError, match="too few different rows of each class"):
        corpus([{"text": f"text {i}", "label": i} for i in range(30)])
