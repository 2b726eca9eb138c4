"""Folders as sentence-transformers saves them. `benchmarks.vectors agree` checks against the library."""

import json
import shutil

import pytest
import torch
import torch.nn.functional as F
import transformers
from safetensors.torch import save_file
from toy import heads_model, toy_rows

from minbert.embed.embedder import open_embedder
from minbert.embed.vectors import embed
from minbert.errors import MinbertError

TEXT = "a good dog and a bad cat in the house"
WEIGHT = torch.randn(8, 32, generator=torch.Generator().manual_seed(0))
PROMPT = {"prompts": {"query": "this is "}, "default_prompt_name": "query"}
WHOLE, ENCODER, POOLING = "config_sentence_transformers", "sentence_bert_config", "Pooling/config"


@pytest.fixture
def published(tiny_encoder, tmp_path):
    def write(files, modules=()):
        folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
        listed = [{"type": f"models.{name}", "path": name} for name in ("Transformer", "Pooling", *modules)]
        for name, content in ({"modules": listed, POOLING: {}, "Dense/config": {}} | files).items():
            (path := folder / f"{name}.json").parent.mkdir(exist_ok=True)
            path.write_text(
                json.dumps((json.loads(path.read_text()) | content) if path.exists() else content)
            )
        save_file({"linear.weight": WEIGHT}, folder / "Dense/model.safetensors")
        return str(folder)

    return write


@pytest.fixture(scope="module")
def states(tiny_encoder):
    model = transformers.AutoModel.from_pretrained(tiny_encoder).requires_grad_(False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(tiny_encoder / "tokenizer.json"))
    return lambda text: model(tokenizer(text, return_tensors="pt").input_ids).last_hidden_state[0]


CASES = {
    "dense": ({}, ["Dense", "Normalize"], lambda states: (WEIGHT @ states(TEXT).mean(0)).tanh()),
    "max and mean": (
        {POOLING: {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}},
        [],
        lambda states: torch.cat([states(TEXT).amax(0), states(TEXT).mean(0)]),
    ),
    "include_prompt": (
        {POOLING: {"include_prompt": False}, WHOLE: PROMPT},
        [],
        lambda states: states(f"this is {TEXT}")[3:].mean(0),
    ),
    "a prompt that is not the default": (
        {WHOLE: {"prompts": {"classification": "this is "}}},
        [],
        lambda states: states(TEXT).mean(0),
    ),
    "truncate_dim": ({WHOLE: {"truncate_dim": 5}}, [], lambda states: states(TEXT).mean(0)[:5]),
    "length": (
        {"tokenizer_config": {"model_max_length": 5}},
        [],
        lambda states: states("a good dog").mean(0),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_vector_is_the_librarys(published, states, case):
    files, modules, expected = CASES[case]
    (found,) = embed(open_embedder(published(files, modules)), [TEXT])
    assert found == pytest.approx(F.normalize(expected(states), dim=0).numpy(), abs=1e-5)


@pytest.mark.parametrize("lower_case", [False, True])
def test_do_lower_case_holds_in_a_trained_model_too(published, tmp_path, lower_case):
    folder = published({"tokenizer_config": {"do_lower_case": False}, ENCODER: {"do_lower_case": lower_case}})
    upper, lower = heads_model(folder, toy_rows(30), tmp_path / "model").embed([TEXT.upper(), TEXT])
    assert (abs(upper - lower).max() < 1e-5) == lower_case


@pytest.mark.parametrize(
    ("files", "modules", "named"),
    [
        ({}, ["LayerNorm"], "LayerNorm module"),
        ({"Dense/config": {"use_residual": True}}, ["Dense"], "Dense module"),
        ({POOLING: {"pooling_mode": "median"}}, [], "median pooling"),
        ({ENCODER: {"processing_kwargs": {"text": {"max_length": 4}}}}, [], "processing_kwargs"),
    ],
)
def test_what_is_not_built_here_is_refused_by_name(published, files, modules, named):
    with pytest.raises(MinbertError, match=named):
        open_embedder(published(files, modules))


def test_a_model_trains_without_a_dense_module_and_does_not_pass_its_vectors_off(published):
    model = heads_model(published({}, ["Dense"]), toy_rows(30))
    assert model.predict([TEXT])[0]["prediction"]
    with pytest.raises(MinbertError, match="Dense module"):
        model.embed([TEXT])
