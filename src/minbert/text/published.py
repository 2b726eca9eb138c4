"""A published tokenizer, read so that its tokens are those of transformers.

tokenizer.json is not the whole truth: transformers lets the files beside it change the casing and add tokens.
The common kinds are read here. Any other is left to transformers itself, or refused.
"""

import json
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers import AddedToken, normalizers, pre_tokenizers, processors

from minbert.errors import MinbertError, import_extra
from minbert.runtime.console import warn
from minbert.runtime.quiet import quiet_transformers

Options = dict[str, Any]

OPTION_FILES = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
# The files that can hold a vocabulary, best first. The last four are SentencePiece's.
VOCABULARIES = (
    ("tokenizer.json",),
    ("vocab.txt",),
    ("vocab.json", "merges.txt"),
    ("spm.model",),
    ("spiece.model",),
    ("sentencepiece.bpe.model",),
    ("sentencepiece.model",),
)
CASED_SHARE = 0.02  # of a vocabulary with capitals. An uncased one has them only in tokens like [CLS].

# By a tokenizer's class or else the model's type, in lower case and without punctuation.
_WORD_PIECES = ("bert", "distilbert", "electra", "mpnet")
_BYTE_PAIRS = ("roberta",)
_AS_SAVED = ("", "pretrained", "tokenizersbackend", "modernbert", "xlmroberta", "camembert")
_BERT_SPECIALS = {"unk": "[UNK]", "sep": "[SEP]", "cls": "[CLS]", "pad": "[PAD]", "mask": "[MASK]"}
_ROBERTA_SPECIALS = {"unk": "<unk>", "sep": "</s>", "cls": "<s>", "pad": "<pad>", "mask": "<mask>"}


def read_published(folder: Path) -> tokenizers.Tokenizer:
    options = _options(folder)
    kind, inner = _kind(folder, options), None
    if kind == "bertjapanese":
        raise MinbertError(_refusal(folder, "BertJapaneseTokenizer"))
    if (folder / "tokenizer.json").is_file():
        inner = _from_file(folder, kind, options)
    elif kind in ("", "bert", "distilbert", "electra") and (folder / "vocab.txt").is_file():
        inner = _word_pieces(folder, options)
    elif kind in _BYTE_PAIRS and (folder / "vocab.json").is_file():
        inner = _byte_pairs(folder, options)
    elif not any((folder / names[0]).is_file() for names in VOCABULARIES):
        raise ValueError("there is no tokenizer.json, nor a vocabulary such as vocab.txt")
    if inner is None or not _add_tokens(inner, folder, options):
        inner = _by_transformers(folder)
    _mention_lost_case(inner, folder)
    return inner


def _json(path: Path) -> Options:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _options(folder: Path) -> Options:
    options = _json(folder / "tokenizer_config.json")
    is_older = "added_tokens_decoder" not in options  # newer ones hold all that the other files do
    return options | _json(folder / "special_tokens_map.json") if is_older else options


def _kind(folder: Path, options: Options) -> str:
    config = _json(folder / "config.json")
    name = options.get("tokenizer_class") or config.get("tokenizer_class") or config.get("model_type") or ""
    return name.removesuffix("Fast").removesuffix("Tokenizer").replace("-", "").lower()


def _content(token: str | Options) -> str:
    return token if isinstance(token, str) else token["content"]


def _specials(options: Options, usual: dict[str, str]) -> dict[str, str]:
    return {role: _content(options.get(f"{role}_token") or token) for role, token in usual.items()}


def _from_file(folder: Path, kind: str, options: Options) -> tokenizers.Tokenizer | None:
    if kind not in (*_WORD_PIECES, *_BYTE_PAIRS, *_AS_SAVED):
        return None
    inner = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    if kind in _WORD_PIECES and isinstance(inner.model, tokenizers.models.WordPiece):
        inner.normalizer = normalizers.BertNormalizer(**_casing(options))
    elif kind in _BYTE_PAIRS and isinstance(inner.pre_tokenizer, pre_tokenizers.ByteLevel):
        inner.pre_tokenizer.add_prefix_space = bool(options.get("add_prefix_space"))
    return inner


def _casing(options: Options) -> Options:
    return {
        "lowercase": options.get("do_lower_case", True),
        "strip_accents": options.get("strip_accents"),
        "handle_chinese_chars": options.get("tokenize_chinese_chars", True),
    }


def _word_pieces(folder: Path, options: Options) -> tokenizers.Tokenizer:
    specials = {f"{role}_token": token for role, token in _specials(options, _BERT_SPECIALS).items()}
    built = tokenizers.BertWordPieceTokenizer(str(folder / "vocab.txt"), **specials, **_casing(options))
    return tokenizers.Tokenizer.from_str(built.to_str())


def _byte_pairs(folder: Path, options: Options) -> tokenizers.Tokenizer:
    files = (str(folder / name) for name in ("vocab.json", "merges.txt"))
    inner = tokenizers.Tokenizer(tokenizers.models.BPE.from_file(*files))
    spaced, specials = bool(options.get("add_prefix_space")), _specials(options, _ROBERTA_SPECIALS)
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=spaced)
    inner.decoder = tokenizers.decoders.ByteLevel()
    numbers = inner.get_vocab()
    sep, cls = ((specials[role], numbers[specials[role]]) for role in ("sep", "cls"))
    inner.post_processor = processors.RobertaProcessing(sep, cls, add_prefix_space=spaced)
    inner.add_special_tokens([_special(options.get(f"{role}_token") or specials[role]) for role in specials])
    return inner


def _special(token: str | Options) -> AddedToken:
    fields: Options = {"content": token} if isinstance(token, str) else token
    settings: Options = {key: value for key, value in fields.items() if key != "__type"}
    settings["special"] = True
    return AddedToken(**settings)


def _add_tokens(inner: tokenizers.Tokenizer, folder: Path, options: Options) -> bool:
    """Add those that only the other files list. False if that leaves a doubt for transformers to settle."""
    extra = options.get("extra_special_tokens") or options.get("additional_special_tokens") or []
    named = [
        token for key, token in options.items() if key.endswith("_token") and isinstance(token, str | dict)
    ]
    specials = set(map(_content, [*named, *(extra.values() if isinstance(extra, dict) else extra)]))
    if "added_tokens_decoder" in options:
        listed = {int(i): AddedToken(**token) for i, token in options["added_tokens_decoder"].items()}
    else:
        numbers = _json(folder / "added_tokens.json")
        listed = {i: AddedToken(text, normalized=True) for text, i in numbers.items() if text not in specials}
        listed |= inner.get_added_tokens_decoder()
    present = inner.get_added_tokens_decoder()
    inner.add_tokens([token for i, token in sorted(listed.items()) if repr(token) != repr(present.get(i))])
    added = {token.content: i for i, token in inner.get_added_tokens_decoder().items()}
    are_in_place = all(added.get(token.content) == i for i, token in listed.items())
    return are_in_place and specials <= added.keys() and not options.get("split_special_tokens")


def _by_transformers(folder: Path) -> tokenizers.Tokenizer:
    with quiet_transformers(
        f"The tokenizer in {folder} is of a kind that transformers must read."
    ) as library:
        if not (folder / "tokenizer.json").is_file() and any(folder.glob("*.model")):
            for module in ("sentencepiece", "google.protobuf"):
                import_extra(module, "transformers")
        theirs = library.AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    if not hasattr(theirs, "backend_tokenizer") or theirs.split_special_tokens:
        raise MinbertError(_refusal(folder, type(theirs).__name__))
    return tokenizers.Tokenizer.from_str(theirs.backend_tokenizer.to_str())


def _refusal(folder: Path, kind: str) -> str:
    return (
        f"The tokenizer in {folder} is a {kind} that splits text with Python code, which a model's "
        "tokenizer.json cannot hold, so its tokens would be wrong here. Choose another encoder, such as "
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
    )


def _mention_lost_case(inner: tokenizers.Tokenizer, folder: Path) -> None:
    if inner.normalizer is None or inner.normalizer.normalize_str("A") != "a":
        return
    words = [token for token in inner.get_vocab(with_added_tokens=False) if token[:1] not in "[<"]
    if sum(word != word.lower() for word in words) > CASED_SHARE * len(words):
        warn(
            f"The vocabulary in {folder} has capitals, but its tokenizer puts texts in lower case, here as "
            'in transformers. If the encoder is cased, set "do_lower_case": false in tokenizer_config.json.'
        )
