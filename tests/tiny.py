"""Tiny encoders with random weights, in the folders that their families publish. Nothing is downloaded."""

import io
import json
import string
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

FAMILIES = ("bert", "distilbert", "modernbert", "mpnet", "roberta", "xlm-roberta")
# Some of those that transformers runs for us, each with what sets it apart.
WRAPPED = {
    "albert": {"embedding_size": 16},
    "deberta-v2": {  # as DeBERTa-v3 is published
        "relative_attention": True,
        "position_buckets": 16,
        "pos_att_type": "p2c|c2p",
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
        "position_biased_input": False,
    },
    "electra": {"embedding_size": 16},
}
MAX_TOKENS = 160

# Each is one token in every family. Any other text falls apart into characters.
WORDS = """
good great lovely fine happy best bad awful boring poor sad worst
dog cat bird horse fish cow red green blue black white yellow
one two three four five six film book food music house car
runs eats sleeps sings plays reads big small fast slow hot cold
the a is was and not very this it of in on
""".split()  # noqa: SIM905

_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_ROBERTA_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def write_encoder(folder, family="bert", *, layers=2, hidden=32, seed=0, **settings) -> Path:
    """Write config.json, model.safetensors and tokenizer.json. `hidden` is a multiple of 4."""
    import torch
    import transformers
    from safetensors.torch import save_file

    tokenizer = {"roberta": _byte_pairs, "xlm-roberta": _unigrams, "mpnet": _padded_with_1}.get(
        family, _word_pieces
    )()
    if family == "distilbert":
        sizes = {"dim": hidden, "n_layers": layers, "n_heads": 4, "hidden_dim": 2 * hidden}
    else:
        sizes = {
            "hidden_size": hidden,
            "num_hidden_layers": layers,
            "num_attention_heads": 4,
            "intermediate_size": 2 * hidden,
        }
    if "roberta" in family:
        sizes |= {"max_position_embeddings": MAX_TOKENS + 2, "type_vocab_size": 1, "layer_norm_eps": 1e-5}
    elif family == "mpnet":
        sizes |= {"max_position_embeddings": MAX_TOKENS + 2, "layer_norm_eps": 1e-5}
    else:
        sizes |= {"max_position_embeddings": MAX_TOKENS}
    if family == "modernbert":  # a short reach, so that some texts fit within it and others do not
        sizes |= {"local_attention": 12, "pad_token_id": 0, "cls_token_id": 2, "sep_token_id": 3}
        sizes |= {"bos_token_id": 2, "eos_token_id": 3}
    sizes |= {"vocab_size": tokenizer.get_vocab_size()} | WRAPPED.get(family, {}) | settings
    config = transformers.AutoConfig.for_model(family, **sizes)

    # Weights are large enough for the text to reach [CLS], so that a frozen encoder still tells texts
    # apart. No bias is 0 and no gain is 1, so that a mix-up between two of them shows.
    generator = torch.Generator().manual_seed(seed)
    with torch.random.fork_rng(devices=[]):
        model = transformers.AutoModel.from_config(config)
    weights = {}
    for name, parameter in sorted(model.named_parameters()):
        noise = torch.randn(parameter.shape, generator=generator)
        if parameter.ndim == 1:
            weights[name] = 0.05 * noise + name.endswith("weight")
        elif "embeddings" in name:
            weights[name] = noise * (0.1 if "word" in name or "tok_" in name else 0.02)
        else:
            weights[name] = 0.7 * noise / parameter.shape[1] ** 0.5

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    config.save_pretrained(folder)
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    if family in ("albert", "deberta-v2"):
        _write_sentence_pieces(folder / ("spiece.model" if family == "albert" else "spm.model"))
    else:
        tokenizer.save(str(folder / "tokenizer.json"))
    if family not in (*FAMILIES, *WRAPPED):
        (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "BertTokenizer"}))
    return folder


def _write_sentence_pieces(path):
    """All that DeBERTa-v3 publishes of its tokenizer."""
    import sentencepiece

    pad, unknown = ("<pad>", "<unk>") if path.name == "spiece.model" else ("[PAD]", "[UNK]")
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(
            [*WORDS, *(f"{a} {b}" for a in WORDS for b in WORDS[:3]), *_CHARACTERS.lower()]
        ),
        model_writer=model,
        vocab_size=150,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        user_defined_symbols=["[MASK]"],
        **{"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3},
        **{"pad_piece": pad, "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": unknown},
    )
    path.write_bytes(model.getvalue())


def _numbered(pieces):
    return {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}


def _padded_with_1():
    """transformers' MPNet takes id 1 for padding, whatever its config says."""
    return _word_pieces(first=("[UNK]", "[PAD]"))


def _word_pieces(first=("[PAD]", "[UNK]")):
    specials = [*first, "[CLS]", "[SEP]", "[MASK]"]
    characters = _CHARACTERS.lower()
    vocabulary = _numbered([*specials, *WORDS, *characters, *(f"##{c}" for c in characters if c.isalnum())])
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens(specials)
    return tokenizer


def _byte_pairs():
    words = [start + word for word in WORDS for start in ("", "Ġ")]  # Ġ is a leading space
    vocabulary = _numbered([*_ROBERTA_SPECIALS, *words, *sorted(pre_tokenizers.ByteLevel.alphabet())])
    tokenizer = Tokenizer(models.BPE(vocabulary, merges=[], ignore_merges=True))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(_ROBERTA_SPECIALS)
    return tokenizer


def _unigrams():
    pieces = [*_ROBERTA_SPECIALS, *(f"▁{word}" for word in WORDS), "▁", *_CHARACTERS]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> </s> $B </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(_ROBERTA_SPECIALS)
    return tokenizer
