"""One task as a transformers model for sequence classification."""

import re
from pathlib import Path
from typing import Any, cast

import numpy as np
import tokenizers
import torch
from torch import Tensor

from minbert.encoders.adapter import LowRank
from minbert.errors import MinbertError, import_extra
from minbert.model.network import Network
from minbert.predict.onnx_backend import padded
from minbert.store.encoder import EncoderShape
from minbert.store.model import ModelSpec, TaskSpec
from minbert.tasks.classes import Classes
from minbert.tasks.kind import Outputs
from minbert.tasks.multilabel import Multilabel
from minbert.tasks.regression import Regression
from minbert.text.packing import Batch
from minbert.text.tokenizer import Tokenizer

SHRINK = 2.0**-14  # tanh is a straight line this close to 0
LARGE = 2.0**24  # what is added to a number this many times its size is lost to rounding
Affine = tuple[Tensor, Tensor]

_EMBEDDINGS = {
    "words": "word_embeddings",
    "positions": "position_embeddings",
    "types": "token_type_embeddings",
}
_OURS = ("q", "k", "v", "attention_out", "attention_norm", "up", "down", "output_norm")
_BERT = (
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT = (
    *(f"attention.{name}_lin" for name in ("q", "k", "v", "out")),
    *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
# A family's prefix, its stack, its layers' names, and the two layers of its head.
_NAMES = {
    "bert": ("bert", "encoder", _BERT, "bert.pooler.dense", "classifier"),
    "distilbert": ("distilbert", "transformer", _DISTILBERT, "pre_classifier", "classifier"),
    "roberta": ("roberta", "encoder", _BERT, "classifier.dense", "classifier.out_proj"),
    "xlm-roberta": ("roberta", "encoder", _BERT, "classifier.dense", "classifier.out_proj"),
}


def require_exportable(spec: ModelSpec, name: str) -> None:
    head = spec.task(name).head
    if spec.shape.family not in _NAMES:
        kind = spec.shape.config["model_type"] if spec.shape.config else spec.shape.family
        raise MinbertError(f"The head that transformers gives {kind} cannot hold ours. Export to ONNX.")
    spec.require_no_spans([name], "--transformers", "Export to ONNX.")
    if spec.in_windows(name) or spec.extras(name).names:
        raise MinbertError("transformers reads neither windows nor extra columns. Export to ONNX.")
    if spec.task(name).ngrams is not None:
        raise MinbertError(
            f'The head of "{name}" reads every layer and the n-grams, which transformers cannot. Export to '
            f'ONNX, or train with tasks.{name}.head = {{ type = "vector", pooling = "{head.pooling}" }}.'
        )
    poolings = ("cls", "mean") if head.traits.unit_vectors else ("cls", "pooler")
    if (
        head.traits.scorer != "one_layer"
        or head.pooling not in poolings
        or head.pair != "joint"
        or head.features
    ):
        raise MinbertError(
            f'transformers has no head like that of "{name}". It takes a vector head, or a linear one on '
            "[CLS] or the pooler, with pairs read jointly and no features. Export to ONNX."
        )


def _final_scale(task: TaskSpec) -> tuple[float, float]:
    """Their logits are ours times the first plus the second: calibrated, or in the labels' units."""
    labels = task.labels
    if isinstance(labels, Regression):
        return labels.scale, labels.shift
    return (1 / labels.temperature if isinstance(labels, Classes) else 1.0), 0.0


def _head(network: Network, spec: ModelSpec, name: str) -> tuple[Affine, Affine]:
    """Their heads have two layers with a bend between. Ours has one, so the first only passes [CLS] on."""
    task, hidden, encoder = spec.tasks[name], spec.shape.hidden, network.encoder
    weight, bias = (part.detach() for part in network.head_of[name].scorer.parameters())
    if task.head.single_logit:
        weight, bias = (torch.cat([torch.zeros_like(part), part]) for part in (weight, bias))
    scale, shift = _final_scale(task)
    weight, bias = weight * scale, bias * scale + shift
    if encoder.pooler is not None and task.head.reads_pooler:
        return (encoder.pooler.get_parameter("weight"), encoder.pooler.get_parameter("bias")), (weight, bias)
    if spec.shape.family == "distilbert" and task.head.traits.unit_vectors:
        return _through_relu(weight, bias)
    if spec.shape.family == "distilbert":  # lifted clear of ReLU: LayerNorm's outputs have a bound
        gain, offset = encoder.layers[-1].get_submodule("output_norm").parameters()
        lift = gain.abs() * hidden**0.5 + offset.abs()
        return (torch.eye(hidden), lift), (weight, bias - weight @ lift)
    return (torch.eye(hidden) * SHRINK, torch.zeros(hidden)), (weight / SHRINK, bias)


def _through_relu(weight: Tensor, bias: Tensor) -> tuple[Affine, Affine]:
    """A linear layer on a unit vector as two layers, whose inner numbers are lifted clear of ReLU."""
    outputs, hidden = weight.shape
    if outputs > hidden:
        return (torch.eye(hidden), torch.ones(hidden)), (weight, bias - weight.sum(1))
    # Scoring first rounds far less than passing the vector on, whose numbers are small beside their lift.
    first = torch.cat([weight, torch.zeros(hidden - outputs, hidden)])
    lift = first.norm(dim=1)
    return (first, lift), (torch.eye(outputs, hidden), bias - lift[:outputs])


def _with_pooling_layer(state: dict[str, Tensor], shape: EncoderShape, pooling: str) -> dict[str, Tensor]:
    """Their heads read the first token. One more layer puts there what a vector head reads.

    Its weights are zero but for those set here, so it attends to all tokens alike and its feed-forward block
    adds nothing. Its norms centre the pooled vector and scale it to unit length.
    """
    last, added, hidden = f"layers.{shape.layers - 1}.", f"layers.{shape.layers}.", shape.hidden
    layer = {key.removeprefix(last): torch.zeros_like(t) for key, t in state.items() if key.startswith(last)}
    if pooling == "mean":  # so large that each token's own state is lost beside it
        layer["qkv.weight"][2 * hidden :] = torch.eye(hidden)
        layer["attention_out.weight"] = torch.eye(hidden) * LARGE
    else:  # so large that the norm's epsilon is lost beside it
        state = state | {key: t * LARGE for key, t in state.items() if key.startswith(f"{last}output_norm.")}
    layer["attention_norm.weight"].fill_(LARGE)
    layer["output_norm.weight"].fill_(hidden**-0.5)
    return state | {added + key: tensor for key, tensor in layer.items()}


def _weights(network: Network, spec: ModelSpec, name: str) -> dict[str, Tensor]:
    prefix, stack, theirs, *head_names = _NAMES[spec.shape.family]
    names, weights = dict(zip(_OURS, theirs, strict=True)), {}
    state, branch = network.encoder.state_dict(), network.branch_of[name]
    for layer, adapter in enumerate(branch, spec.shape.layers - len(branch)):
        for part, addition in adapter.items():
            key = f"layers.{layer}.{part}.weight"
            state[key] = state[key] + cast(LowRank, addition).as_weight()
    head = spec.tasks[name].head
    if head.traits.unit_vectors:
        state = _with_pooling_layer(state, spec.shape, head.pooling)
    for key, tensor in state.items():
        if match := re.fullmatch(r"embeddings\.(\w+)\.(\w+)", key):
            weights[f"{prefix}.embeddings.{_EMBEDDINGS.get(match[1], 'LayerNorm')}.{match[2]}"] = tensor
        elif match := re.fullmatch(r"layers\.(\d+)\.(\w+)\.(\w+)", key):
            parts = list(match[2]) if match[2] == "qkv" else [match[2]]
            for part, piece in zip(parts, tensor.chunk(len(parts)), strict=True):
                weights[f"{prefix}.{stack}.layer.{match[1]}.{names[part]}.{match[3]}"] = piece
    for title, (weight, bias) in zip(head_names, _head(network, spec, name), strict=True):
        weights |= {f"{title}.weight": weight, f"{title}.bias": bias}
    return weights


def _sizes(shape: EncoderShape) -> dict[str, Any]:
    sizes: dict[str, Any] = {
        "vocab_size": shape.vocabulary,
        "hidden_size": shape.hidden,
        "num_hidden_layers": shape.layers,
        "num_attention_heads": shape.heads,
        "max_position_embeddings": shape.positions,
        "pad_token_id": max(shape.first_position - 1, 0),
    }
    if shape.family == "distilbert":
        return sizes | {"hidden_dim": shape.intermediate}
    of_bert = {"intermediate_size": shape.intermediate, "type_vocab_size": shape.token_types}
    return sizes | of_bert | {"layer_norm_eps": shape.norm_eps}


def _labelling(task: TaskSpec, name: str) -> dict[str, Any]:
    labels = task.labels
    names = list(map(str, labels.classes)) if isinstance(labels, Classes) else [name]
    problems = {"classification": "single_label_classification", "multilabel": "multi_label_classification"}
    settings: dict[str, Any] = {
        "id2label": dict(enumerate(names)),
        "label2id": {label: i for i, label in enumerate(names)},
        "problem_type": problems.get(labels.kind, "regression"),
    }
    if isinstance(labels, Multilabel):
        raw = torch.tensor(labels.thresholds, dtype=torch.float64).logit()
        settings["thresholds"] = (raw / labels.temperature).sigmoid().tolist()
    return settings


def _with_prefix(tokenizer: Tokenizer, task: TaskSpec) -> tokenizers.Tokenizer:
    """The prefix becomes part of the template, which suits a tokenizer that ends a word there anyway."""
    if not tokenizer.prefix:
        return tokenizer.inner
    alone, word, joined = tokenizer.pieces([tokenizer.prefix, "a", tokenizer.prefix + "a"])
    if len(task.text) > 1 or not tokenizer.prefix[-1].isspace() or alone + word != joined:
        raise MinbertError(
            f'This model puts "{tokenizer.prefix}" before its texts, which a tokenizer of transformers '
            "cannot do for this task. Export to ONNX."
        )
    *start, end = tokenizer.encode([("",)])[0].ids
    inner = tokenizers.Tokenizer.from_str(tokenizer.inner.to_str())
    stretches = [
        {"id": name, "ids": ids, "tokens": list(map(inner.id_to_token, ids))}
        for name, ids in (("start", start), ("end", [end]))
    ]
    inner.post_processor = tokenizers.processors.TemplateProcessing("start $A end", special_tokens=stretches)
    return inner


@torch.no_grad()
def write_single_task(network: Network, spec: ModelSpec, tokenizer: Tokenizer, name: str, out: Path) -> None:
    transformers = import_extra("transformers", "transformers")
    transformers.logging.disable_progress_bar()
    shape, task = spec.shape, spec.tasks[name]
    inner = _with_prefix(tokenizer, task)
    if task.head.traits.unit_vectors:
        shape = shape.model_copy(update={"layers": shape.layers + 1})
    config = transformers.AutoConfig.for_model(shape.family, **_sizes(shape), **_labelling(task, name))
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    model.load_state_dict(_weights(network, spec, name))
    model.save_pretrained(out)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner,
        pad_token=tokenizer.inner.id_to_token(config.pad_token_id),
        model_max_length=spec.max_length,
        model_input_names=["input_ids", *["token_type_ids"] * (shape.token_types > 1), "attention_mask"],
    ).save_pretrained(out)


class TransformersBackend:
    """Runs such a folder and gives outputs on our scale, for checking it."""

    batch_tokens = 1024

    def __init__(self, folder: Path, spec: ModelSpec) -> None:
        transformers = import_extra("transformers", "transformers")
        self.model, self.spec = transformers.AutoModelForSequenceClassification.from_pretrained(folder), spec

    @torch.no_grad()
    def outputs(self, batch: Batch) -> dict[str, Outputs]:
        ((name, sequences),) = batch.sequences.items()
        inputs = {key: torch.from_numpy(ids) for key, ids in padded(batch.tokens, sequences.ravel()).items()}
        if self.spec.shape.token_types < 2:
            del inputs["token_type_ids"]
        scale, shift = _final_scale(self.spec.tasks[name])
        return {name: ((self.model(**inputs).logits.numpy() - shift) / scale).astype(np.float32)}
