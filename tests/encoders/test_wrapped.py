"""Encoders that transformers runs for us: against transformers on its own, and from training to export."""

import json
import sys

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny import MAX_TOKENS, WRAPPED, write_encoder
from torch.testing import assert_close
from toy import write_toy

import minbert
from minbert.encoders.families import make_encoder
from minbert.encoders.layout import Layout
from minbert.encoders.published import Published
from minbert.errors import MinbertError
from minbert.text.packing import Packed

FIRSTS = ["the dog runs", "good", "A lovely film, 9/10!", "very " * 60]
SECONDS = ["bad", "the cat is not very happy", "one two", "slow"]


@pytest.fixture(scope="module", params=WRAPPED)
def folder(request, tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp(request.param), request.param, layers=3)


def our_states(folder, dtype=torch.float32, **changes):
    published = Published.find(str(folder))
    encoder = make_encoder(published.shape.model_copy(update=changes)).eval()
    encoder.load_state_dict(published.weights(encoder.state_dict()), assign=True)
    packed = Packed.of(published.tokenizer(128).encode(list(zip(FIRSTS, SECONDS, strict=True))))
    layout = Layout(packed.lengths, torch.device("cpu"))
    return encoder.run(encoder.embed(packed, layout, dtype), layout)


def their_states(folder, layers=-1):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    options = {"padding": True, "truncation": True, "max_length": 128, "return_token_type_ids": True}
    batch = tokenizer(FIRSTS, SECONDS, return_tensors="pt", **options)
    outputs = transformers.AutoModel.from_pretrained(folder)(**batch, output_hidden_states=True)
    return outputs.hidden_states[layers][batch["attention_mask"].bool()]


def test_outputs_equal_transformers(folder):
    expected = their_states(folder)
    assert_close(our_states(folder), expected, atol=2e-5, rtol=1e-4)
    assert_close(our_states(folder, layers=2), their_states(folder, 2), atol=2e-5, rtol=1e-4)
    assert 1e-4 < (our_states(folder, torch.bfloat16).float() - expected).abs().mean() < 0.03


def test_a_bert_with_another_activation_is_wrapped(tmp_path):
    folder = write_encoder(tmp_path, "bert", hidden_act="relu")
    assert_close(our_states(folder), their_states(folder), atol=2e-5, rtol=1e-4)


def test_positions_that_start_after_the_padding_shorten_the_limit(tmp_path):
    folder = write_encoder(tmp_path, "data2vec-text", pad_token_id=0)
    assert Published.find(str(folder)).shape.max_length == MAX_TOKENS - 1


def test_weights_published_under_a_head_load_and_a_missing_one_is_named(tmp_path):
    folder = write_encoder(tmp_path, "electra")
    expected, path = our_states(folder), folder / "model.safetensors"
    tensors = {f"electra.{key}": tensor.clone() for key, tensor in load_file(path).items()}
    path.unlink()
    torch.save(
        tensors | {"discriminator_predictions.dense.bias": torch.ones(32)}, folder / "pytorch_model.bin"
    )
    assert torch.equal(our_states(folder), expected)
    del tensors["electra.encoder.layer.1.output.dense.bias"]
    save_file(tensors, path)
    with pytest.raises(MinbertError, match=r'lack "encoder\.layer\.1\.output\.dense\.bias"'):
        our_states(folder)


def test_a_config_cannot_choose_code_to_download(tmp_path):
    path = write_encoder(tmp_path, "electra") / "config.json"
    named = dict.fromkeys(["attn_implementation", "_attn_implementation"], "someone/kernel")
    shape = Published.find(str(tmp_path)).shape
    stored = shape.model_copy(update={"config": json.loads(path.read_text()) | named})
    assert make_encoder(stored).model.config._attn_implementation == "sdpa"


def test_without_transformers_the_install_command_is_given(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MinbertError, match=r"model\. This needs the transformers extra"):
        Published.find(str(folder))


@pytest.fixture(scope="module")
def grown(folder, tmp_path_factory):
    """Trained with its first layer frozen, and then given a task on a branch."""
    work = tmp_path_factory.mktemp("wrapped")
    minbert.train(write_toy(work / "a", folder, ["mood"], steps=60, freeze_layers=1), work / "first")
    minbert.add_task(work / "first", write_toy(work / "b", folder, ["dear"], steps=5), work / "grown")
    return work / "grown"


def test_it_learns_in_the_layers_that_are_not_frozen(folder, grown):
    assert minbert.load(grown).evaluate()["tasks"]["mood"]["accuracy"] > 0.7
    before, after = (load_file(own / "model.safetensors") for own in (folder, grown))
    kept = {key: after[f"encoder.model.{key}"] for key in before if "pooler" not in key}
    changed = {key for key, tensor in kept.items() if not torch.equal(before[key], tensor)}
    assert changed == {
        key for key in kept if any(s in key for s in ("layer.1.", "layer.2.", "albert_layers"))
    }


def test_a_branch_learns_and_leaves_the_first_task_alone(grown):
    first, texts = minbert.load(grown.with_name("first")), FIRSTS[:3]
    assert minbert.load(grown).predict(texts, "mood") == first.predict(texts)
    additions = [t for key, t in load_file(grown / "model.safetensors").items() if key.endswith(".widen")]
    assert additions and all(tensor.any() for tensor in additions)


def test_an_export_answers_alike_without_transformers(grown, monkeypatch):
    model = minbert.load(grown)
    model.export(grown.with_name("int8"), int8=True)  # which first checks its fp32 graph on every task
    expected = model.embed(FIRSTS)
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert np.sum(minbert.load(grown.with_name("int8")).embed(FIRSTS) * expected, 1).min() > 0.98
