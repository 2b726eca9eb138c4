"""Which themes are found, and which rows join them."""

import random
from collections import Counter

import pandas
import pytest

import minbert
from minbert import MinbertError
from minbert.discover import find
from minbert.discover.stock import complains, is_non_answer
from minbert.discover.words import passages, phrases


def texts_of(rows):
    return [row["comment"] for row in rows]


def pairs(rows, found):
    return {(row["truth"], *names) for row, names in zip(rows, found.labels, strict=False)}


def test_it_finds_the_subjects_and_their_number_and_names_them(discover, comments):
    rows = comments()
    found = discover(rows)
    assert len(found.themes) == len(pairs(rows, found)) == 6
    assert all(truth in name.lower() for truth, name in pairs(rows, found))
    for theme in found.themes:
        assert theme.rows == 30
        assert len(theme.examples) >= 5
        assert all(theme.words[0] in example for example in theme.examples)


def test_a_number_that_is_asked_for_is_kept(discover, comments):
    assert [len(discover(comments(), themes=count).themes) for count in (1, 3, 12)] == [1, 3, 12]


def test_neither_order_nor_repeats_change_the_themes(discover, comments):
    texts = texts_of(comments())
    others = [*texts, *[texts[0].upper()] * 500]
    random.Random(0).shuffle(others)
    first, second = discover(texts, themes=9), discover(others, themes=9)

    def groups(texts, found):
        return {
            frozenset(
                t
                for t, names in zip(texts, found.labels, strict=True)
                if names == [theme.name] and not t.isupper()
            )
            for theme in found.themes
        }

    assert groups(texts, first) == groups(others, second)
    assert second.themes[0].rows > 500
    assert discover(texts[::-1], themes=9).themes == first.themes


def test_untidy_answers(discover, comments):
    rows = comments()
    long = " ".join(row["comment"] for row in [rows[0], rows[6], rows[12], rows[1]])
    untidy = ["n/a", "Nothing.", "-", "特になし", *["Excellent!"] * 5, "", "Zebras juggle violins", long]
    found = discover([*texts_of(rows), *untidy], themes=6)
    *stock, blank, stray, several = found.labels[len(rows) :]
    assert stock == [["No answer"]] * 4 + [["General praise"]] * 5
    assert blank == stray == []
    assert several[:1] == found.labels[0]
    assert [theme.has_subject for theme in found.themes] == [True] * 6 + [False] * 2


def test_a_long_comment_joins_the_theme_of_each_sentence(discover, comments):
    rows = comments()
    long = [" ".join(texts_of([rows[i], rows[i + 1], rows[i + 6], rows[i + 7]])) for i in range(0, 150, 6)]
    found = discover([*texts_of(rows), *long], themes=6)
    both = {*found.labels[0], *found.labels[1]}
    assert all(set(names) <= both for names in found.labels[len(rows) :])
    assert Counter(map(len, found.labels[len(rows) :]))[2] > len(long) / 2


def test_texts_beyond_the_sample_join_its_groups(discover, comments, monkeypatch):
    monkeypatch.setattr(find, "SAMPLE", 90)
    monkeypatch.setattr(find, "CHUNK", 25)
    rows = comments(300)
    found = discover([*texts_of(rows), "none"], themes=6)
    assert len(pairs(rows, found)) == 6
    assert [theme.rows for theme in found.themes] == [50] * 6 + [1]


def test_texts_without_spaces_get_names_from_their_own_words(discover):
    chance, subjects = random.Random(0), {"配送": "遅延箱袋便", "価格": "割引税円額", "画面": "暗色光影線"}
    texts = [
        f"{name}の{'と'.join(chance.sample(more, 3))}です"
        for name, more in subjects.items()
        for _ in range(20)
    ]
    assert {theme.name for theme in discover(texts, themes=3).themes} == set(subjects)


def test_texts_that_share_no_word_are_still_grouped(discover):
    words = [f"{a}{b}{a}ing" for a in "bcdfg" for b in "aeiou"]
    found = discover(words, themes=2)
    assert len({theme.name for theme in found.themes}) == 2


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([f"about {letter}" for letter in "abcdefghij"], {}, "10 different texts in 10 rows.* at least 20"),
        (["The same again"] * 1000, {}, "1 different text in 1,000 rows"),
        (["-" * length for length in range(1, 40)], {}, "0 different texts with a subject in 39 rows"),
        ([f"about {letter}" for letter in "abcdefghijklmnopqrstuv"], {"themes": 12}, "24 to find 12 themes"),
        (["a"], {"themes": 0}, "themes must be a whole number"),
        (["a"], {"out": "themes.pdf"}, "End the name with .xlsx"),
        (["a"], {"task": "mood"}, "Give the model too"),
    ],
)
def test_refusals(discover, texts, options, message):
    with pytest.raises(MinbertError, match=message):
        discover(texts, **options)


@pytest.mark.parametrize(
    "text", ["Very poor service", "It wasn’t very good", "N/A - bad service", "not happy"]
)
def test_a_complaint(text):
    assert complains(text)


@pytest.mark.parametrize("text", ["Nothing, all was good", "No all good", "Not bad at all", "Can't fault it"])
def test_not_a_complaint(text):
    assert not complains(text)


def test_words():
    assert all(map(is_non_answer, ["N/A", " k.A. ", "???", "10"]))
    assert not is_non_answer("No parking")
    assert phrases("The waiting time, for a bed") == {"waiting", "time", "waiting time", "bed"}
    assert phrases("バッテリーが弱い") == {"バッテリー"}
    assert passages("Short. Very short.") == ["Short. Very short."]
    assert len(passages("The food was cold every day. The nurses were kind to me at night.")) == 2


def test_real_comments(real_data):
    """The encoder finds subjects, and not only tone."""
    rows = pandas.read_csv(real_data / "patient-comments/comments.csv").sample(1200, random_state=0)
    found = minbert.discover(rows)
    words = " ".join(word for theme in found.themes for word in theme.words)
    assert all(subject in words for subject in ("ambulance", "staff", "waiting", "driver", "call"))
    named = dict(zip(rows["FFT answer"], found.labels, strict=True))
    assert named["Did not answer"] == ["No answer"]
