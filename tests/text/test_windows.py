import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import FILLER

from minbert.text import windows
from minbert.text.tokenizer import Tokenizer
from minbert.text.windows import encode_in_windows

texts = st.lists(st.sampled_from(FILLER), max_size=90).map(" ".join)


@pytest.mark.parametrize("prefix", ["", "dog cat "])
@settings(max_examples=80, derandomize=True, deadline=None)
@given(row=st.tuples(texts) | st.tuples(texts, texts))
def test_windows_hold_every_token_in_order(tiny_encoder, prefix, row):
    tokenizer = Tokenizer.from_folder(tiny_encoder, 16, prefix)
    (found,), (plain,) = encode_in_windows(tokenizer, [row]), tokenizer.encode([row])
    assert found == [plain] or plain.was_cut
    assert all(len(own.ids) <= 16 and not own.was_cut for own in found)
    (start,) = tokenizer.pieces([prefix])
    assert all(own.ids[1 : 1 + len(start)] == start for own in found)
    for part, whole in enumerate(tokenizer.pieces(row)):
        words = set(whole)
        read = [
            [i for i, t in zip(own.ids, own.types, strict=True) if t == part and i in words] for own in found
        ]
        assert [i for own in read for i in own] == whole or all(own == whole for own in read)


def test_past_the_limit_a_text_is_cut_and_marked(tiny_encoder, monkeypatch):
    monkeypatch.setattr(windows, "MOST_TOKENS", 28)
    fits, over = encode_in_windows(Tokenizer.from_folder(tiny_encoder, 16), [("car " * 28,), ("car " * 999,)])
    assert [(len(own.ids), own.was_cut) for own in (*fits, *over)] == [(16, False)] * 2 + [(16, True)] * 2
