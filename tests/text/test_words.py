import pytest

from minbert.text.tokenizer import Tokenizer
from minbert.text.words import part_read, word_spans

FAMILY = "👩\N{ZERO WIDTH JOINER}👧"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I can't pay, (really)!", ["I", "can't", "pay", "really"]),
        ("'quoted' top_up €5", ["quoted", "top", "up", "€", "5"]),
        ("cafe\N{COMBINING ACUTE ACCENT} नमस्ते", ["cafe\N{COMBINING ACUTE ACCENT}", "नमस्ते"]),
        ("很好 좋은 영화", ["很", "好", "좋은", "영화"]),
        (f"ok👍🏽{FAMILY}🇫🇷🇩🇪", ["ok", "👍🏽", FAMILY, "🇫🇷", "🇩🇪"]),
        (" ... \ud800", []),
    ],
)
def test_words_in_any_script(text, words):
    assert [text[start:end] for start, end in word_spans(text)] == words


@pytest.mark.parametrize(
    "row",
    [
        ("good dog " * 500,),
        ("good dog " * 500, "a cat"),
        ("a cat", "bad " * 99),
        ("a dog " * 50, "bad " * 99),
    ],
)
def test_the_part_read_gives_the_model_the_same_tokens(tiny_encoder, row):
    tokenizer = Tokenizer.from_folder(tiny_encoder, 21)
    part = part_read(tokenizer, row)
    whole, cut = tokenizer.encode([row, part])
    assert whole.ids == cut.ids and sum(map(len, part)) < 100
