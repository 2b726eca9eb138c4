import json
from itertools import product
from types import SimpleNamespace

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import FAMILIES, WORDS, write_encoder

from minbert.errors import MinbertError
from minbert.text.tokenizer import Tokenizer


@pytest.fixture(scope="module", params=FAMILIES)
def folder(request, tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp(request.param), request.param)


def library(folder):
    return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))


@pytest.mark.parametrize("max_length", [8, 9, 12, 13])
def test_cutting_equals_the_library(folder, max_length):
    firsts, seconds = ([" ".join(words[:n]) for n in range(15)] for words in (WORDS, WORDS[::-1]))
    inputs = [*product(firsts), *product(firsts, seconds)]
    theirs = library(folder)
    whole = [len(theirs.encode(*texts)) for texts in inputs]
    theirs.enable_truncation(max_length)
    expected = [theirs.encode(*texts) for texts in inputs]

    found = Tokenizer.from_folder(folder, max_length).encode(inputs)
    assert [tokens.ids for tokens in found] == [encoding.ids for encoding in expected]
    assert [tokens.types for tokens in found] == [encoding.type_ids for encoding in expected]
    assert [tokens.was_cut for tokens in found] == [length > max_length for length in whole]


def test_an_empty_text_is_its_special_tokens(folder):
    tokenizer = Tokenizer.from_folder(folder, 16)
    single, pair = tokenizer.encode([("",), ("", "")])
    assert len(single.ids) == 16 - tokenizer.room(1) == 2
    assert len(pair.ids) == 16 - tokenizer.room(2) > 2
    assert not single.was_cut
    assert tokenizer.encode([]) == []


def test_a_pair_of_5000_words_each_shares_the_room(folder):
    tokenizer = Tokenizer.from_folder(folder, 128)
    (tokens,) = tokenizer.encode([("good " * 5000, "bad " * 5000)])
    words = tokenizer.inner.decode(tokens.ids).replace("goodbad", "good bad").split()
    assert tokens.was_cut
    assert len(tokens.ids) == len(tokens.types) == 128
    assert (words.count("good"), words.count("bad")) == (62, tokenizer.room(2) - 62)


PARTS = [
    *(
        "good ",
        "very good",
        " ",
        "\n",
        "\u3000",
        "a",
        "x" * 101,
        "we'll",
        "9",
        ",",
        "東京",
        "。",
        "é",
        "e\u0301",
    ),
    *("\u0327", "\x00", "\u200b", "ﬁ", "😀", "\ud83d", "[SEP]", "</s>", "<mask>", "[MASK]", "|two words|"),
]
RUNS = st.tuples(st.sampled_from(PARTS), st.sampled_from([1, 1, 1, 2, 3, 7, 40, 300]))
LONG_TEXTS = st.lists(RUNS, min_size=4, max_size=30).map(lambda runs: "".join(p * n for p, n in runs))


class Whole(Tokenizer):
    """Tokenizes every text in full."""

    def _starts(self, texts):
        return dict(zip(texts, self.pieces(texts), strict=True))


@pytest.fixture(scope="module")
def with_added_tokens(folder):
    inner = library(folder)
    inner.add_tokens(["|two words|", "   ", tokenizers.AddedToken("<mask>", lstrip=True, normalized=False)])
    return inner


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(first=LONG_TEXTS, second=LONG_TEXTS, max_length=st.integers(8, 13))
def test_tokenizing_only_the_start_changes_nothing(with_added_tokens, first, second, max_length):
    inputs = [(first,), (second,), (first, second), (second, first), (first, first), ("good", second)]
    expected = Whole(with_added_tokens, max_length).encode(inputs)
    assert Tokenizer(with_added_tokens, max_length).encode(inputs) == expected


@pytest.mark.parametrize("tail", ["<mask>", "|two words|", "x" * 101, "\x00" * 30 + "d"])
def test_what_straddles_the_end_of_the_start_changes_nothing(with_added_tokens, tail):
    inputs = [
        ("good " * words + " " * gap + tail + " bad" * 60,) for words in range(10) for gap in range(0, 100, 3)
    ]
    assert Tokenizer(with_added_tokens, 8).encode(inputs) == Whole(with_added_tokens, 8).encode(inputs)


@pytest.mark.parametrize("sentence", ["a good film, ", "東京は晴れ。 "])
def test_the_rest_of_a_long_text_never_reaches_the_library(folder, sentence):
    tokenizer, seen = Tokenizer.from_folder(folder, 32), []
    inner = tokenizer.inner

    def noting(method):
        return lambda texts, **options: seen.extend(texts) or method(texts, **options)

    tokenizer.inner = SimpleNamespace(
        encode_batch=noting(inner.encode_batch), encode_batch_fast=noting(inner.encode_batch_fast)
    )
    assert all(tokens.was_cut for tokens in tokenizer.encode([(sentence * 9999,), ("good", sentence * 9999)]))
    assert sum(map(len, seen)) < 1000


def test_half_a_surrogate_pair_is_replaced(folder):
    broken, replaced = Tokenizer.from_folder(folder, 16).encode([("good \ud83d",), ("good ?",)])
    assert broken == replaced


def test_padding_and_cutting_in_the_file_are_ignored(tiny_encoder):
    inner = library(tiny_encoder)
    inner.enable_padding(length=20)
    inner.enable_truncation(10)
    short, long = Tokenizer(inner, 64).encode([("good",), ("good " * 30,)])
    assert (len(short.ids), len(long.ids)) == (3, 32)


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (None, [3, 3]),
        ({"do_lower_case": False}, [4, 5]),
        ({"do_lower_case": True, "strip_accents": False}, [3, 5]),
    ],
)
def test_a_vocabulary_follows_its_options(tmp_path, options, ids):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\ne\nE\né\n", encoding="utf-8")
    if options:
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(options))
    tokenizer = Tokenizer.from_folder(tmp_path, 8)
    assert tokenizer.encode([("E é z",)])[0].ids == [1, *ids, 0, 2]
    assert tokenizer.unknown_id == 0


@pytest.mark.parametrize("content", [None, "", '{"model": 3}'])
def test_a_missing_or_damaged_file(tmp_path, content):
    if content is not None:
        (tmp_path / "tokenizer.json").write_text(content)
    with pytest.raises(MinbertError, match="missing or damaged"):
        Tokenizer.from_folder(tmp_path, 8)


def test_a_tokenizer_that_adds_no_first_token_is_refused(tiny_encoder, tmp_path):
    tree = json.loads((tiny_encoder / "tokenizer.json").read_bytes())
    (tmp_path / "tokenizer.json").write_text(json.dumps(tree | {"post_processor": None}))
    with pytest.raises(MinbertError, match="CLS"):
        Tokenizer.from_folder(tmp_path, 8)
