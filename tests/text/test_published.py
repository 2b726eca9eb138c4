"""Published tokenizers against transformers, the oracle."""

import json
import sys

import pytest
import tokenizers
import transformers

from minbert.errors import MinbertError
from minbert.text.tokenizer import Tokenizer

TEXTS = [
    "Good good",
    "é É e",
    "東京 good",
    "covid COVID a<new>b",
    "a <mask> [MASK] [E1]b",
    " good  ",
    "<SEP>",
]
SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
UNCASED = [*SPECIALS, "good", "e", "é", "東", "京", "東京", "a", "b", "co", "##vid", "[E1]", "<SEP>"]
CASED = [*UNCASED, "Good", "É"]


def write(folder, **files):
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))


def word_pieces(folder, vocabulary=CASED, *, lowercase=None):
    """With `lowercase`, as a tokenizer.json that says so."""
    write(folder, config={"model_type": "bert"})
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", encoding="utf-8")
    if lowercase is not None:
        built = tokenizers.BertWordPieceTokenizer(str(folder / "vocab.txt"), lowercase=lowercase)
        built.save(str(folder / "tokenizer.json"))


def byte_pairs(folder):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    pieces += ["go", "od", "good", "Ġgood", "<mask>"]
    write(folder, config={"model_type": "roberta"}, vocab={piece: i for i, piece in enumerate(pieces)})
    (folder / "merges.txt").write_text("#version: 0.2\ng o\no d\ngo od\nĠ good\n", encoding="utf-8")


def assert_equals_transformers(folder, monkeypatch, *, needs_it=False):
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    if not needs_it:
        monkeypatch.setitem(sys.modules, "transformers", None)
    inputs = [*zip(TEXTS, strict=True), *zip(TEXTS, TEXTS[::-1], strict=True)]
    found = Tokenizer.from_folder(folder, 128).encode(inputs)
    assert [tokens.ids for tokens in found] == [theirs(*texts)["input_ids"] for texts in inputs]


@pytest.mark.parametrize("lowercase", [None, False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"do_lower_case": False},
        {"do_lower_case": True, "strip_accents": False},
        {"do_lower_case": False, "strip_accents": True, "tokenize_chinese_chars": False},
        {"tokenizer_class": "DistilBertTokenizerFast", "do_lower_case": False},
    ],
)
def test_the_options_overrule_tokenizer_json(tmp_path, monkeypatch, lowercase, options):
    word_pieces(tmp_path, lowercase=lowercase)
    write(tmp_path, tokenizer_config=options)
    assert_equals_transformers(tmp_path, monkeypatch)


@pytest.mark.parametrize("lowercase", [None, True])
@pytest.mark.parametrize(
    "files",
    [
        {"added_tokens": {"<new>": len(CASED) + 1, "covid": len(CASED)}},
        {"added_tokens": {"covid": len(CASED), "[UNK]": 1}, "special_tokens_map": {"unk_token": "[UNK]"}},
        {
            "tokenizer_config": {
                "added_tokens_decoder": {len(CASED): {"content": "covid", "normalized": False}}
            }
        },
    ],
)
def test_added_tokens_are_added(tmp_path, monkeypatch, lowercase, files):
    word_pieces(tmp_path, lowercase=lowercase)
    write(tmp_path, **files)
    assert_equals_transformers(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    "files",
    [
        {"added_tokens": {"covid": 99}},
        {
            "added_tokens": {"<NEW>": len(CASED)},
            "special_tokens_map": {"additional_special_tokens": ["<NEW>"], "unk_token": "[UNK]"},
        },
        {"special_tokens_map": {"additional_special_tokens": ["[E1]"]}},
        {"tokenizer_config": {"sep_token": "<SEP>"}},
        {"tokenizer_config": {"tokenizer_class": "SqueezeBertTokenizer"}},
    ],
)
def test_what_is_in_doubt_is_left_to_transformers_or_refused(tmp_path, monkeypatch, files):
    word_pieces(tmp_path, lowercase=True)
    write(tmp_path, **files)
    assert_equals_transformers(tmp_path, monkeypatch, needs_it=True)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MinbertError, match="transformers extra"):
        Tokenizer.from_folder(tmp_path, 8)


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    "files",
    [
        {},
        {"tokenizer_config": {"add_prefix_space": True}},
        {"special_tokens_map": {"mask_token": {"content": "<mask>", "lstrip": True}}},
    ],
)
def test_roberta_with_a_vocabulary_and_merges(tmp_path, monkeypatch, saved, files):
    byte_pairs(tmp_path)
    if saved:
        Tokenizer.from_folder(tmp_path, 8).inner.save(str(tmp_path / "tokenizer.json"))
    write(tmp_path, **files)
    assert_equals_transformers(tmp_path, monkeypatch)


@pytest.mark.parametrize("file", ["tokenizer_config", "config"])
@pytest.mark.parametrize("kind", ["BertJapaneseTokenizer", "BertTokenizerLegacy"])
def test_a_tokenizer_that_is_python_code_is_refused(tmp_path, file, kind):
    word_pieces(tmp_path)
    write(tmp_path, **{file: {"model_type": "bert", "tokenizer_class": kind}})
    with pytest.raises(MinbertError, match=f"{kind} that splits text with Python code"):
        Tokenizer.from_folder(tmp_path, 8)


@pytest.mark.parametrize(
    ("vocabulary", "lower", "warns"), [(CASED, True, True), (CASED, False, False), (UNCASED, True, False)]
)
def test_lowering_a_cased_vocabulary_is_mentioned(tmp_path, capsys, vocabulary, lower, warns):
    word_pieces(tmp_path, vocabulary)
    write(tmp_path, tokenizer_config={"do_lower_case": lower})
    Tokenizer.from_folder(tmp_path, 8)
    assert ("has capitals" in capsys.readouterr().err) == warns


def test_a_models_own_tokenizer_ignores_the_files_beside_it(tmp_path):
    word_pieces(tmp_path, lowercase=False)
    upper, lower = Tokenizer.from_file(tmp_path / "tokenizer.json", 8).pieces(["Good", "good"])
    assert upper != lower
