"""Near-copies and groups: what is joined, what is not, and that every split keeps them whole."""

import random

import numpy as np
import pytest

from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus
from minbert.data.groups import is_recurring
from minbert.data.near_copies import copy_numbers

TEXT = "my new card has still not arrived after two weeks"
OTHERS = [
    "how do I change the address on my account",
    "the cash machine kept my card",
    "why was I charged a fee for this transfer",
    "can I have a second card for my daughter",
]
WORDS = [a + b + c for a in "bcdfgklmnp" for b in "aeiou" for c in "rstvz"]


def sentences(count, seed=0):
    chance = random.Random(seed)
    return [" ".join(chance.sample(WORDS, 8)) for _ in range(count)]


def corpus_of(rows, task=None, **train):
    task = {"kind": "classification", "text": "text", "label": "label", "train": rows} | (task or {})
    return read_corpus(read_draft({"tasks": {"t": task}, "train": train}).validate())


def sent_again(count=60):
    return [
        {"text": f"Ref {7000 + 13 * i + copy}: {text} ({copy + 1} May)", "label": i % 2, "first": i}
        for i, text in enumerate(sentences(count))
        for copy in range(1 + i % 4)
    ]


@pytest.mark.parametrize(
    "copy",
    [
        f"[TKT-48213] {TEXT}, 03/04/2025",
        f"Hi there,\n{TEXT}.\nKind regards,\nPriya Shah",
        f"Dear Tom, {TEXT}. Sent from my iPhone",
        f"{TEXT} jo@example.org",
        TEXT.replace("still", "really"),
        f"please help, {TEXT}",
    ],
)
def test_a_near_copy_joins_its_text_and_no_other(copy):
    numbers = copy_numbers([(text,) for text in (TEXT, copy, *OTHERS)])
    assert numbers[0] == numbers[1] and len(set(numbers)) == 1 + len(OTHERS)


@pytest.mark.parametrize("copy", ["Dear Tom, Great price", "great price. Thanks, Jo", "Great price (#48213)"])
def test_a_short_text_is_found_inside_its_greeting_and_signature(copy):
    assert copy_numbers([(text,) for text in ("Great price!", copy, *OTHERS)]).tolist()[:3] == [0, 0, 1]


@pytest.mark.parametrize(
    "texts",
    [
        ("5 stars", "1 stars"),
        ("Very Good", "Very Bad"),
        ("Hi, Good", "Hi, Bad"),
        ("Thanks", "Hello"),
        ("turn the lights on", "turn the music off"),
    ],
)
def test_short_texts_that_differ_stay_apart(texts):
    assert len(set(copy_numbers([(text,) for text in (*texts, *OTHERS)]))) == 2 + len(OTHERS)


def test_a_chain_of_loose_matches_is_cut():
    chain = [" ".join(WORDS[start : start + 10]) for start in range(100)]
    numbers = copy_numbers([(text,) for text in chain])
    assert np.bincount(numbers).max() <= 12


def test_the_order_of_the_rows_plays_no_part():
    rows = [(row["text"],) for row in sent_again()] + [(" ".join(WORDS[i : i + 10]),) for i in range(30)]
    forward, backward = copy_numbers(rows), copy_numbers(rows[::-1])[::-1]
    assert np.array_equal(forward[:, None] == forward, backward[:, None] == backward)


def test_the_same_texts_are_compared_once(monkeypatch):
    rows = [(row["text"],) for row in sent_again(20)]
    first = copy_numbers(rows)
    monkeypatch.setattr("minbert.data.near_copies.cores_of", None)
    assert copy_numbers(rows + rows[:3]).tolist() == [*first, *first[:3]]


def test_only_a_text_that_stands_out_is_sure_to_come_again():
    assert is_recurring(np.array([0] * 30 + list(range(1, 200)))).sum() == 30
    assert not is_recurring(np.repeat(np.arange(40), 12)).any()


@pytest.mark.parametrize("folds", [1, 5])
def test_copies_stay_on_one_side(folds):
    rows = sent_again()
    corpus = corpus_of(rows, folds=folds)
    task, sides = corpus.tasks["t"], {}
    places = corpus.folds["t"].tolist() if folds > 1 else [0] * len(task.train) + [1] * len(task.dev)
    for (text,), place in zip(task.train.texts + task.dev.texts, places, strict=True):
        sides.setdefault(next(row["first"] for row in rows if row["text"] == text), set()).add(place)
    assert len(sides) == 60 and all(len(side) == 1 for side in sides.values()) and len(set(places)) > 1


def test_a_group_stays_in_one_fold_and_a_blank_is_no_group():
    rows = [
        {"text": text, "label": i % 2, "who": f"R{i // 3}" if i < 60 else ""}
        for i, text in enumerate(sentences(80))
    ]
    corpus = corpus_of(rows, {"group": "who"})
    folds = corpus.folds["t"][:60].reshape(20, 3)
    assert (folds == folds[:, :1]).all() and len(set(corpus.groups["t"])) == 20 + 20


def test_the_guard_drops_near_copies_of_dev_rows_unless_told_not_to():
    rows = sent_again()
    dev = [{"text": f"Hello, {text}. Thanks", "label": 0} for text in sentences(2)]
    corpus = corpus_of(rows, {"dev": dev})
    assert [len(leak.lines) for leak in corpus.leaks] == [3] and len(corpus.tasks["t"].train) == len(rows) - 3
    assert not corpus_of(rows, {"dev": dev}, near_copies=False).leaks


def test_unlabelled_rows_show_that_a_text_will_come_again():
    rows = [{"text": text, "label": i % 2} for i, text in enumerate(["No comment"] * 4 + sentences(40))]
    unlabelled = [{"text": text, "label": None} for text in ["No comment"] * 12 + sentences(100, seed=1)]
    assert [len(set(corpus_of(table).groups["t"][:4])) for table in (rows, rows + unlabelled)] == [1, 4]


def test_like_wording_counts_as_copying_only_where_copying_is_common():
    texts = sentences(40)
    reworded = [
        " ".join(["my", *text.split()[1:3], "very", *text.split()[4:6], "odd", text.split()[7]])
        for text in texts
    ]
    resent = [f"{text} again" for text in texts]
    for others, are_copies in (([], False), (resent, True)):
        numbers = copy_numbers([(text,) for text in (reworded[0], *texts, *others)])
        assert (numbers[0] == numbers[1]) == are_copies
