"""Building a model of transformers from its config, and reading its weights, with no code from the Hub."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from minbert.errors import MinbertError, quoted
from minbert.runtime.quiet import quiet_transformers
from minbert.store.encoder import EncoderShape

Description = dict[str, Any]

_FETCH_KERNELS = ("mra", "yoso")  # these download compiled code as they are built
# With these keys a config could name code to download, or a path on its author's machine.
_UNTRUSTED = ("_", "auto_map", "attn_implementation", "experts_implementation", "quantization_config")


def describe(name: str, published: Description) -> Description:
    """The fields of an `EncoderShape`, from a config.json."""
    kind = published["model_type"]
    with _transformers(name, kind) as transformers:
        config = _config(transformers, name, published)
        with torch.device("meta"):
            model = _build(transformers, config)
        # RoBERTa's kin number their positions from after the padding's.
        positions = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
        padding = getattr(positions, "padding_idx", None)
        return {
            "family": "transformers",
            "vocabulary": config.vocab_size,
            "hidden": config.hidden_size,
            "layers": config.num_hidden_layers,
            "heads": config.num_attention_heads,
            "intermediate": getattr(config, "intermediate_size", 4 * config.hidden_size),
            "positions": getattr(config, "max_position_embeddings", 512),
            "first_position": 0 if padding is None else padding + 1,
            "token_types": getattr(config, "type_vocab_size", 0),
            "norm_eps": getattr(config, "layer_norm_eps", 1e-12),
            "pooler": False,
            "config": _trusted(published),
        }


def empty_model(shape: EncoderShape, dropout: float = 0.0) -> Any:
    """Its weights are left as found in memory. It is not on the meta device, since its buffers are needed."""
    assert shape.config is not None
    with torch.device("cpu"), _transformers("The encoder", shape.config.get("model_type")) as transformers:
        from transformers.initialization import no_init_weights

        config = _cut(_config(transformers, "The encoder", shape.config), shape.layers)
        for key, value in config.to_dict().items():
            if "dropout" in key and isinstance(value, int | float):
                setattr(config, key, dropout)
        with no_init_weights():
            return _build(transformers, config)


def renamed_weights(name: str, tensors: dict[str, Tensor], shape: EncoderShape) -> dict[str, Tensor]:
    """By the names of `empty_model`. transformers places them, since it knows each family's older names."""
    assert shape.config is not None
    with _transformers(name, shape.config["model_type"]) as transformers:
        config = _config(transformers, name, shape.config)
        model_class = _class_of(transformers, config)
        model, loading = model_class.from_pretrained(
            None,
            config=config,
            state_dict=tensors,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # so that they can be named below
            **_without_pooler(model_class),
        )
        if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
            raise MinbertError(f"The weights of {name} lack {quoted(missing, 4)}.")
        if misshapen := sorted(key for key, *_ in loading["mismatched_keys"]):
            raise MinbertError(f"{name}: {quoted(misshapen, 4)} lack the shape that its config.json implies.")
        ones = torch.ones(1, 8, dtype=torch.int64)
        with torch.no_grad():  # some need more than tokens, such as a language or a table's columns
            if model(input_ids=ones, attention_mask=ones)[0].shape != (1, 8, shape.hidden):
                raise ValueError("it does not give one vector a token")
        # A pooler that cannot be left out is never read. Where its weights were missing they are random.
        return {key: t * 0 if "pooler" in key else t.clone() for key, t in model.state_dict().items()}


def _trusted(config: Description) -> Description:
    return {key: value for key, value in config.items() if not key.startswith(_UNTRUSTED)}


def _config(transformers: ModuleType, name: str, published: Description) -> Any:
    kind = published["model_type"]
    if kind in _FETCH_KERNELS or (kind not in transformers.CONFIG_MAPPING and "auto_map" in published):
        raise MinbertError(
            f"{name} needs code from the Hub, which minbert never runs. Choose another encoder."
        )
    if kind not in transformers.CONFIG_MAPPING:
        raise MinbertError(
            f'{name} is a "{kind}" model, which transformers {transformers.__version__} does not know. '
            "Upgrade transformers, or choose another encoder."
        )
    config = transformers.CONFIG_MAPPING[kind].from_dict(_trusted(published))
    decodes = getattr(config, "is_decoder", False) or getattr(config, "is_encoder_decoder", False)
    if decodes or type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
        raise MinbertError(
            f'{name} is a "{kind}" model, which is not a text encoder of BERT\'s kind. Choose one that is, '
            "such as a BERT, RoBERTa, DeBERTa or ELECTRA."
        )
    return config


def _cut(config: Any, layers: int) -> Any:
    if layers == config.num_hidden_layers:
        return config
    if getattr(config, "num_hidden_groups", 1) > 1:
        raise ValueError("its layers share weights in groups, so encoder_layers cannot cut it")
    for key, value in config.to_dict().items():
        if isinstance(value, list) and len(value) == config.num_hidden_layers and key != "architectures":
            setattr(config, key, value[:layers])  # a setting for each layer
    config.num_hidden_layers = layers
    return config


def _class_of(transformers: ModuleType, config: Any) -> Any:
    classes = transformers.MODEL_MAPPING[type(config)]
    return classes[0] if isinstance(classes, tuple) else classes


def _without_pooler(model_class: Any) -> dict[str, bool]:
    offered = "add_pooling_layer" in inspect.signature(model_class.__init__).parameters
    return {"add_pooling_layer": False} if offered else {}


def _build(transformers: ModuleType, config: Any) -> Any:
    model_class = _class_of(transformers, config)
    return model_class(config, **_without_pooler(model_class))


@contextmanager
def _transformers(name: str, kind: object) -> Iterator[ModuleType]:
    """The library, kept quiet, with its failures explained and the caller's random numbers left alone."""
    with (
        quiet_transformers(f'{name} is a "{kind}" model.') as transformers,
        torch.random.fork_rng(devices=[]),
    ):
        try:
            yield transformers
        except MinbertError:
            raise
        except Exception as error:  # each family fails in its own way
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise MinbertError(
                f'{name} is a "{kind}" model that transformers cannot run here ({reason}).'
            ) from error
