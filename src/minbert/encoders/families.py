"""The architectures that minbert knows, and how each describes itself in a published config.json."""

from collections.abc import Callable
from typing import NamedTuple

from minbert.encoders.bag import Bag
from minbert.encoders.bert import Bert
from minbert.encoders.modernbert import ModernBert
from minbert.encoders.mpnet import BUCKETS, MpNet
from minbert.encoders.stack import Encoder
from minbert.encoders.transformers_model import Description, describe
from minbert.encoders.wrapped import Wrapped
from minbert.errors import MinbertError
from minbert.store.encoder import EncoderShape, Rotary

# Settings of which only one value is built, here or in transformers.
USUAL: Description = {
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "relative_attention_num_buckets": BUCKETS,
}
_ACTIVATION_KEYS = ("hidden_act", "activation", "hidden_activation")


def _bert(config: Description) -> Description:
    return {
        "vocabulary": config["vocab_size"],
        "hidden": config["hidden_size"],
        "layers": config["num_hidden_layers"],
        "heads": config["num_attention_heads"],
        "intermediate": config["intermediate_size"],
        "positions": config["max_position_embeddings"],
        "first_position": 0,
        "token_types": config.get("type_vocab_size", 2),
        "norm_eps": config.get("layer_norm_eps", 1e-12),
        "pooler": True,
    }


def _roberta(config: Description) -> Description:
    return _bert(config) | {"first_position": config.get("pad_token_id", 1) + 1}


def _mpnet(config: Description) -> Description:
    return _bert(config) | {"first_position": 2, "token_types": 0}


def _distilbert(config: Description) -> Description:
    names = {"hidden_size": "dim", "num_hidden_layers": "n_layers", "num_attention_heads": "n_heads"}
    sizes = {name: config[theirs] for name, theirs in (names | {"intermediate_size": "hidden_dim"}).items()}
    return _bert(config | sizes) | {"token_types": 0, "pooler": False}


def _modernbert(config: Description) -> Description:
    def rotary(kind: str, older_key: str, reach: int | None) -> Rotary:
        given = (config.get("rope_parameters") or {}).get(kind) or {"rope_theta": config[older_key]}
        if config.get("rope_scaling") or given.get("rope_type", "default") != "default":
            raise ValueError("minbert knows no scaled rotary positions")
        return Rotary(theta=given["rope_theta"], reach=reach)

    whole = rotary("full_attention", "global_rope_theta", None)
    near = rotary("sliding_attention", "local_rope_theta", config["local_attention"] // 2)
    every, layers = config.get("global_attn_every_n_layers", 3), range(config["num_hidden_layers"])
    kinds = config.get("layer_types") or ["sliding_attention" if i % every else "" for i in layers]
    return _bert(config) | {
        "token_types": 0,
        "norm_eps": config["norm_eps"],
        "pooler": False,
        "rotary": [near if kind == "sliding_attention" else whole for kind in kinds],
    }


class Family(NamedTuple):
    encoder: Callable[[EncoderShape, float], Encoder]
    shape: Callable[[Description], Description]


FAMILIES = {
    "bert": Family(Bert, _bert),
    "distilbert": Family(Bert, _distilbert),
    "modernbert": Family(ModernBert, _modernbert),
    "mpnet": Family(MpNet, _mpnet),
    "roberta": Family(Bert, _roberta),
    "xlm-roberta": Family(Bert, _roberta),
}


_SAME_AS = {"camembert": "roberta"}


def shape_of(name: str, config: Description) -> EncoderShape:
    """From a published config.json. What is not built here is left to transformers."""
    kind = config.get("model_type")
    if not isinstance(kind, str):
        raise MinbertError(f"{name} has no model_type in its config.json, so its architecture is unknown.")
    family = _SAME_AS.get(kind, kind)
    if family not in FAMILIES:
        return EncoderShape.model_validate(describe(name, config))
    # ModernBERT's positions are rotary whatever its config calls them: some say "sans_pos".
    checked = config | {"position_embedding_type": "absolute"} if family == "modernbert" else config
    for key, usual in USUAL.items():
        if checked.get(key, usual) != usual:
            raise MinbertError(f'{name} has {key} = "{config[key]}", and minbert knows only "{usual}".')
    if any(config.get(key, "gelu") != "gelu" for key in _ACTIVATION_KEYS):
        return EncoderShape.model_validate(describe(name, config))
    return EncoderShape.model_validate({"family": family, **FAMILIES[family].shape(config)})


def make_encoder(shape: EncoderShape, dropout: float = 0.0) -> Encoder:
    encoders = {name: family.encoder for name, family in FAMILIES.items()}
    return (encoders | {"transformers": Wrapped, "bag": Bag})[shape.family](shape, dropout)
