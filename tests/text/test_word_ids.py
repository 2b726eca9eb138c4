import pickle
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import WORDS, _byte_pairs, _word_pieces

from minbert.text import word_ids
from minbert.text.tokenizer import Tokenizer

TOKENIZER = Tokenizer(_word_pieces(), 16)
PARTS = st.sampled_from(
    [*WORDS[:5], " ", "  ", "\n", "\xa0", "\x1c", "\u0301", "[SEP]", "Σ", "谢", "É", ".", "?"]
)


def by_the_library(tokenizer, texts):
    return [tokenizer.inner.encode(text, add_special_tokens=False).ids for text in texts]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(PARTS | st.text(max_size=3) | st.text(string.printable, max_size=4)).map("".join), max_size=4
    )
)
def test_words_give_the_ids_of_the_whole_text(texts):
    assert word_ids.WordIds.suits(TOKENIZER.inner)
    assert TOKENIZER.pieces(texts) == by_the_library(TOKENIZER, texts)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.lists(PARTS, max_size=30).map("".join), st.sampled_from([1, 40])), max_size=4))
def test_end_to_end_the_sequences_are_the_same(repeated):
    inputs = [(text * times,) for text, times in repeated]
    (ids, types, lengths, was_cut), found = TOKENIZER.encode_end_to_end(inputs), TOKENIZER.encode(inputs)
    assert ids.tolist() == [token for tokens in found for token in tokens.ids] and not types.any()
    assert list(zip(lengths, was_cut, strict=True)) == [(len(tokens.ids), tokens.was_cut) for tokens in found]


@pytest.mark.parametrize(("make", "added"), [(_byte_pairs, []), (_word_pieces, ["good dog"])])
def test_a_tokenizer_that_looks_past_a_space_reads_whole_texts(make, added):
    inner = make()
    inner.add_tokens(added)
    tokenizer = Tokenizer(inner, 16)
    assert tokenizer.pieces(["a good dog"]) == by_the_library(tokenizer, ["a good dog"])


def test_words_are_forgotten_past_the_limit_and_never_pickled(monkeypatch):
    monkeypatch.setattr(word_ids, "MOST_CHARACTERS", 8)
    words = word_ids.WordIds(TOKENIZER.inner)
    words.of_texts(["Quirinus"]), words.of_texts(["Fenwick"])
    assert b"Quirinus" not in pickle.dumps(words)
    words.of_texts(["dog"])
    assert list(words) == ["dog"]
