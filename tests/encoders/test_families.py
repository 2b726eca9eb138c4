"""Our encoder against transformers, the oracle, and its fast paths against its plain one."""

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny import FAMILIES, write_encoder
from torch.testing import assert_close

from minbert.encoders.attention import padded_attention
from minbert.encoders.families import make_encoder
from minbert.encoders.layout import Layout
from minbert.encoders.published import Published
from minbert.text.packing import Packed
from minbert.text.tokenizer import Tokenizer

TEXTS = ["the dog runs", "", "A lovely film, 9/10!", "good", "bad", "Crème brûlée in 東京", "very " * 90]
INPUTS = {
    "singles": [(text,) for text in TEXTS],
    "pairs": [(a, b) for a, b in zip(TEXTS, TEXTS[::-1], strict=True) if a and b],
}
MIXED = INPUTS["singles"] + INPUTS["pairs"]
ROUNDING = {"atol": 2e-5, "rtol": 1e-4}


@pytest.fixture(scope="module", params=FAMILIES)
def folder(request, tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp(request.param), request.param, layers=3)


def load(name, **changes):
    published = Published.find(str(name))
    encoder = make_encoder(published.shape.model_copy(update=changes)).eval()
    encoder.load_state_dict(published.weights(encoder.state_dict()))
    return encoder


def pack(folder, inputs):
    return Packed.of(Tokenizer.from_folder(folder, 128).encode(inputs))


def states(encoder, packed, **options):
    layout = Layout(packed.lengths, torch.device("cpu"))
    return encoder.run(encoder.embed(packed, layout, torch.float32), layout, **options)


def first_tokens(packed):
    return np.cumsum(packed.lengths) - packed.lengths


def oracle(name):
    return transformers.AutoModel.from_pretrained(name, attn_implementation="eager").float().eval()


def padded(folder, inputs, config):
    """The arguments of a transformers model, made without our tokenizer or packing."""
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding(pad_id=config.pad_token_id)
    tokenizer.enable_truncation(128)
    rows = tokenizer.encode_batch([texts if len(texts) == 2 else texts[0] for texts in inputs])
    fields = {"input_ids": "ids", "attention_mask": "attention_mask"}
    if config.model_type == "bert":
        fields["token_type_ids"] = "type_ids"
    return {key: torch.tensor([getattr(row, field) for row in rows]) for key, field in fields.items()}


def gradients(encoder, output):
    """Of a random projection: a plain sum after a LayerNorm has almost none."""
    encoder.zero_grad()
    (output * torch.randn(output.shape, generator=torch.Generator().manual_seed(0))).mean().backward()
    return {name: p.grad * 100 for name, p in encoder.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("inputs", INPUTS.values(), ids=INPUTS)
def test_outputs_equal_transformers(folder, inputs):
    ours, theirs, packed = load(folder), oracle(folder), pack(folder, inputs)
    batch = padded(folder, inputs, theirs.config)
    with torch.no_grad():
        expected, found = theirs(**batch), states(ours, packed)
        assert_close(found, expected.last_hidden_state[batch["attention_mask"].bool()], **ROUNDING)
        if theirs.config.model_type not in ("distilbert", "modernbert"):
            assert_close(ours.pool(found[first_tokens(packed)]), expected.pooler_output, **ROUNDING)


@pytest.mark.parametrize("inputs", INPUTS.values(), ids=INPUTS)
def test_gradients_equal_transformers(folder, inputs, tmp_path):
    ours, theirs = load(folder, pooler=False), oracle(folder)
    batch = padded(folder, inputs, theirs.config)
    output = theirs(**batch).last_hidden_state[batch["attention_mask"].bool()]
    # Read as if they were weights, their gradients get our names and our fused attention matrix.
    save_file(gradients(theirs, output), tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_bytes((folder / "config.json").read_bytes())
    expected = Published.find(str(tmp_path)).weights(ours.state_dict())

    assert min(gradient.abs().max() for gradient in expected.values()) > 1e-2
    assert_close(gradients(ours, states(ours, pack(folder, inputs))), expected, **ROUNDING)


def test_the_longest_sequence_fits_the_positions(folder):
    limit = Published.find(str(folder)).shape.max_length
    packed = Packed.of(Tokenizer.from_folder(folder, limit).encode([("good " * 5000, "bad " * 5000)]))
    assert packed.lengths.tolist() == [limit] == [160]
    assert states(load(folder), packed).isfinite().all()


def test_packed_equals_padded(folder):
    fast, plain, packed = load(folder), load(folder), pack(folder, MIXED)
    plain.attention = padded_attention
    expected, found = states(plain, packed), states(fast, packed)
    assert_close(found, expected, **ROUNDING)
    assert_close(gradients(fast, found), gradients(plain, expected), **ROUNDING)
    with torch.no_grad():  # prediction has a path of its own
        assert_close(states(fast, packed), expected, **ROUNDING)


@pytest.mark.parametrize("training", [False, True])
def test_batch_mates_change_only_rounding(folder, training):
    encoder = load(folder)
    with torch.set_grad_enabled(training):
        alone = torch.cat([states(encoder, pack(folder, [texts])) for texts in MIXED])
        assert_close(states(encoder, pack(folder, MIXED)), alone, **ROUNDING)


@pytest.mark.parametrize("layers", [1, 2])
def test_first_layers_equal_the_hidden_states_of_transformers(folder, layers):
    theirs, packed = oracle(folder), pack(folder, MIXED)
    batch = padded(folder, MIXED, theirs.config)
    expected = theirs(**batch, output_hidden_states=True).hidden_states[layers]
    expected = expected[batch["attention_mask"].bool()]
    final_norm = getattr(theirs, "final_norm", torch.nn.Identity())  # ModernBERT's, which a cut encoder keeps
    assert_close(states(load(folder, layers=layers), packed), final_norm(expected), **ROUNDING)
    assert_close(states(load(folder), packed, layers=slice(layers)), expected, **ROUNDING)


def test_two_ranges_of_layers_make_the_whole(folder):
    encoder, packed = load(folder), pack(folder, MIXED)
    trunk = states(encoder, packed, layers=slice(1))
    whole = encoder.run(trunk, Layout(packed.lengths, torch.device("cpu")), slice(1, None))
    assert_close(whole, states(encoder, packed), **ROUNDING)


def test_cls_only_equals_the_first_tokens(folder):
    encoder, packed = load(folder), pack(folder, MIXED)
    expected, found = states(encoder, packed)[first_tokens(packed)], states(encoder, packed, cls_only=True)
    assert_close(found, expected, **ROUNDING)
    assert_close(gradients(encoder, found), gradients(encoder, expected), **ROUNDING)
    with torch.no_grad():
        assert_close(states(encoder, packed, cls_only=True), expected, **ROUNDING)


def test_bert_base_passes_the_course_sanity_check(real_data):
    reference = load_file(real_data / "cs224n" / "sanity-check.safetensors")
    real = reference["attention_mask"].bool()
    ids = reference["input_ids"][real].numpy()
    packed = Packed(ids=ids, types=np.zeros_like(ids), lengths=real.sum(1).numpy())
    encoder, course = load("google-bert/bert-base-uncased"), {"atol": 1e-5, "rtol": 1e-3}
    with torch.no_grad():
        found = states(encoder, packed)
        assert_close(found, reference["last_hidden_state"][real], **course)
        assert_close(encoder.pool(found[first_tokens(packed)]), reference["pooler_output"], **course)


@pytest.mark.usefixtures("real_data")
@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "FacebookAI/roberta-base",
        "distilbert/distilbert-base-uncased",
        "answerdotai/ModernBERT-base",
        "google/bert_uncased_L-2_H-128_A-2",
    ],
)
def test_published_encoders_equal_transformers(name):
    ours = load(name, pooler=False)
    our_tokenizer = Tokenizer.from_folder(Published.find(name).folder, 24)
    options = {"do_lower_case": True} if "L-2" in name else {}  # it has no file that says so
    theirs, their_tokenizer = oracle(name), transformers.AutoTokenizer.from_pretrained(name, **options)
    for inputs in INPUTS.values():
        packed = Packed.of(our_tokenizer.encode(inputs))
        columns = [list(column) for column in zip(*inputs, strict=True)]
        batch = their_tokenizer(*columns, padding=True, truncation=True, max_length=24, return_tensors="pt")
        real = batch["attention_mask"].bool()
        assert packed.ids.tolist() == batch["input_ids"][real].tolist()
        assert packed.lengths.tolist() == real.sum(1).tolist()
        with torch.no_grad():
            expected = theirs(**batch).last_hidden_state[real]
            rounding = 1e-2 if "Modern" in name else 1e-4  # a few of its inner states are in the thousands
            assert_close(states(ours, packed), expected, atol=rounding, rtol=1e-4)
