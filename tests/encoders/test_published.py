"""Finding and strictly loading published encoders, from folders and from a mock Hub on loopback."""

import hashlib
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from tiny import write_encoder
from torch.testing import assert_close

from minbert.encoders.bert import Bert
from minbert.encoders.pooling import read_pipeline
from minbert.encoders.published import Published
from minbert.errors import MinbertError
from minbert.store.encoder import Vectors
from minbert.text.tokenizer import Tokenizer

NAME, COMMIT = "someone/tiny", "a1" * 20
QUERY = "encoder.layer.1.attention.self.query.weight"


@pytest.fixture
def folder(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "encoder")


def weights(name, **changes):
    published = Published.find(str(name))
    return published.weights(Bert(published.shape.model_copy(update=changes)).state_dict())


def rewrite(folder, change):
    path = folder / "model.safetensors"
    tensors = {key: tensor.clone() for key, tensor in load_file(path).items()}
    save_file(change(tensors), path)


def configure(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_an_old_pretraining_checkpoint_loads(folder, tiny_encoder):
    def old(key):
        return "bert." + key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    beside = {"cls.predictions.bias": torch.ones(3), "bert.embeddings.position_ids": torch.arange(160)}
    rewrite(folder, lambda tensors: {old(key): tensor for key, tensor in tensors.items()} | beside)
    assert_close(weights(folder), weights(tiny_encoder), atol=0, rtol=0)


def test_half_precision_weights_become_fp32(folder, tiny_encoder):
    rewrite(folder, lambda tensors: {key: tensor.half() for key, tensor in tensors.items()})
    assert_close(weights(folder), weights(tiny_encoder), atol=1e-3, rtol=0)


def test_our_own_names_load(folder, tiny_encoder):
    ours = weights(tiny_encoder)
    rewrite(folder, lambda _: {f"encoder.{key}": t for key, t in ours.items()} | {"heads.0.b": torch.ones(1)})
    assert_close(weights(folder), ours, atol=0, rtol=0)


def test_a_missing_weight_is_named(folder):
    rewrite(folder, lambda tensors: {key: tensor for key, tensor in tensors.items() if key != QUERY})
    with pytest.raises(MinbertError, match=r'lack "layers\.1\.q\.weight"'):
        weights(folder)


def test_a_missing_pooler_matters_only_when_wanted(folder):
    rewrite(folder, lambda tensors: {key: tensor for key, tensor in tensors.items() if "pooler" not in key})
    assert "layers.1.qkv.weight" in weights(folder, pooler=False)
    with pytest.raises(MinbertError, match=r"pooler\.bias.*head\.pooling"):
        weights(folder)


@pytest.mark.parametrize("key", ["embeddings.extra.weight", "encoder.layer.0.adapter.weight"])
def test_an_extra_weight_is_refused(folder, key):
    rewrite(folder, lambda tensors: tensors | {key: torch.ones(2)})
    with pytest.raises(MinbertError, match=f"no place for.*{key.split('.')[-2]}"):
        weights(folder)


def test_more_layers_than_the_config_says_are_refused(folder):
    configure(folder, num_hidden_layers=1)
    with pytest.raises(MinbertError, match=r"2 layers.*says 1"):
        weights(folder)


@pytest.mark.parametrize(
    ("key", "shape"),
    [(QUERY, [16, 32]), (QUERY, [32, 16]), (QUERY, []), ("embeddings.word_embeddings.weight", [7, 32])],
)
def test_a_misshapen_weight_is_named(folder, key, shape):
    rewrite(folder, lambda tensors: tensors | {key: torch.ones(shape)})
    with pytest.raises(MinbertError) as caught:
        weights(folder)
    assert f"{key} has shape {shape}" in str(caught.value)


def test_damaged_or_absent_weights(folder):
    path = folder / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(MinbertError, match="Cannot read the weights"):
        weights(folder)
    path.rename(folder / "pytorch_model.bin")
    with pytest.raises(MinbertError, match=r"Cannot read the weights.*damaged"):
        weights(folder)
    (folder / "pytorch_model.bin").unlink()
    with pytest.raises(MinbertError, match="has no weights"):
        weights(folder)


def republish(folder, form):
    """The same weights in another of the forms that transformers has written."""
    tensors = {key: tensor.clone() for key, tensor in load_file(folder / "model.safetensors").items()}
    (folder / "model.safetensors").unlink()
    if form == "before torch 1.6":
        torch.save(tensors, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    elif form == "pytorch_model.bin":
        torch.save(tensors, folder / form)
    else:
        suffix = form.split(".")[1]
        shard_of = {key: f"shard-{i % 2}.{suffix}" for i, key in enumerate(tensors)}
        for shard in set(shard_of.values()):
            own = {key: tensor for key, tensor in tensors.items() if shard_of[key] == shard}
            (torch.save if suffix == "bin" else save_file)(own, folder / shard)
        (folder / form).write_text(json.dumps({"weight_map": shard_of}))


@pytest.mark.parametrize(
    "form",
    ["pytorch_model.bin", "before torch 1.6", "model.safetensors.index.json", "pytorch_model.bin.index.json"],
)
def test_every_form_of_weights_loads_and_then_needs_no_network(hub, folder, tiny_encoder, form):
    republish(folder, form)
    for name in (folder, NAME):
        assert_close(weights(name), weights(tiny_encoder), atol=0, rtol=0)
    hub.asked.clear()
    weights(NAME)
    assert hub.asked == []


def test_a_pickle_that_holds_a_call_is_refused_and_not_run(folder, tmp_path):
    class Call:
        def __reduce__(self):
            return shutil.copytree, (str(folder), str(tmp_path / "ran"))

    (folder / "model.safetensors").unlink()
    torch.save({QUERY: Call()}, folder / "pytorch_model.bin")
    with pytest.raises(MinbertError, match="more than tensors"):
        weights(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("shard", "said"), [("absent.safetensors", "lacks absent"), ("../x", "outside")])
def test_a_shard_must_be_in_the_folder(folder, shard, said):
    republish(folder, "model.safetensors.index.json")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {QUERY: shard}}))
    with pytest.raises(MinbertError, match=said):
        weights(folder)


@pytest.mark.parametrize(
    ("family", "change"),
    [("xlm-roberta", {"model_type": "camembert"}), ("modernbert", {"position_embedding_type": "sans_pos"})],
)
def test_another_name_for_one_of_our_families(tmp_path, family, change):
    folder = write_encoder(tmp_path, family)
    before = Published.find(str(folder)).shape.model_dump(exclude={"family"})
    configure(folder, **change)
    assert Published.find(str(folder)).shape.model_dump(exclude={"family"}) == before


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"model_type": "gpt2"}, '"gpt2" model, which is not a text encoder'),
        ({"model_type": "bart"}, "not a text encoder"),
        ({"model_type": "novel"}, "does not know"),
        ({"model_type": "novel", "auto_map": {"AutoModel": "own.Model"}}, "code from the Hub"),
        ({"model_type": "yoso"}, "code from the Hub"),
        ({"model_type": None}, "no model_type"),
    ],
)
def test_what_is_no_encoder_that_we_can_run_is_refused(folder, change, said):
    configure(folder, **change)
    with pytest.raises(MinbertError, match=said):
        Published.find(str(folder))


@pytest.mark.parametrize("change", [{"position_embedding_type": "relative_key"}, {"is_decoder": True}])
def test_a_variant_that_would_compute_wrongly_is_refused(folder, change):
    configure(folder, **change)
    with pytest.raises(MinbertError, match=next(iter(change))):
        Published.find(str(folder))


@pytest.mark.parametrize("text", ["", "[]", '{"model_type": "bert"}'])
def test_a_damaged_config(folder, text):
    (folder / "config.json").write_text(text)
    with pytest.raises(MinbertError, match="missing or damaged"):
        Published.find(str(folder))


@pytest.mark.parametrize(
    "change",
    [{"num_attention_heads": 5}, {"hidden_size": 0}, {"model_type": "roberta", "pad_token_id": None}],
)
def test_an_impossible_config_is_one_line(folder, change):
    configure(folder, **change)
    with pytest.raises(MinbertError, match=r"\A.*missing or damaged.*\Z"):
        Published.find(str(folder))


class Hub(HTTPServer):
    """Serves a folder as the model NAME."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        self.asked = []
        self.dropped = set()  # files whose connection is closed without an answer
        self.gated = False
        self.mirror = False  # a mirror answers 404 without the Hub's error codes


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, file = self.server, self.path.split("/", 5)[-1]
        hub.asked.append(file)
        if file in hub.dropped:
            return
        if hub.gated:
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()
            return
        known = self.path.startswith(f"/{NAME}/")
        found = known and (hub.folder / file).is_file()
        body = (hub.folder / file).read_bytes() if found else b""
        self.send_response(200 if found else 404)
        if not found and not hub.mirror:
            self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    with Hub(folder) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        # The library reads HF_ENDPOINT and the like once, on import.
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # between retries
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def cased_vocabulary(folder):
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\na\nA\n")
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')


def test_finding_records_the_commit_and_leaves_the_weights(hub, tiny_encoder):
    assert Published.find(NAME).revision == COMMIT
    assert "model.safetensors" not in hub.asked
    assert_close(weights(NAME), weights(tiny_encoder), atol=0, rtol=0)


@pytest.mark.usefixtures("cased_vocabulary")
@pytest.mark.parametrize("mirror", [False, True])
def test_a_vocabulary_stands_in_for_tokenizer_json_and_then_needs_no_network(hub, mirror):
    hub.mirror = mirror
    first = weights(NAME)
    hub.asked.clear()
    assert_close(weights(NAME), first)
    assert Tokenizer.from_folder(Published.find(NAME).folder, 8).pieces(["a A"]) == [[4, 5]]
    assert hub.asked == []


@pytest.mark.usefixtures("cased_vocabulary")
def test_a_lost_connection_does_not_turn_a_cased_encoder_uncased(hub):
    hub.dropped = {"tokenizer_config.json"}
    with pytest.raises(MinbertError, match="Could not download"):
        Published.find(NAME)
    hub.dropped = set()
    assert Tokenizer.from_folder(Published.find(NAME).folder, 8).pieces(["a A"]) == [[4, 5]]


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_an_unreachable_hub_gives_one_message(hub, file, caplog):
    hub.dropped = {file}
    with pytest.raises(MinbertError, match=rf'\ACould not download the encoder "{NAME}".*folder.*\Z'):
        weights(NAME)
    assert [record.message for record in caplog.records if record.name != "minbert"] == []


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize("name", ["someone/else", "./no/such/folder"])
def test_a_name_that_is_nowhere(name):
    with pytest.raises(MinbertError, match="neither a folder nor a model"):
        Published.find(name)


@pytest.mark.parametrize("mirror", [False, True])
def test_a_model_without_weights(hub, folder, mirror):
    hub.mirror = mirror
    (folder / "model.safetensors").unlink()
    with pytest.raises(MinbertError, match="has no weights"):
        weights(NAME)


def test_a_gated_model_says_to_log_in(hub):
    hub.gated = True
    with pytest.raises(MinbertError, match=r"is gated.*hf auth login"):
        Published.find(NAME)


@pytest.mark.usefixtures("hub")
def test_a_closed_port_is_not_tried_again_and_again(monkeypatch):
    waits = []
    with socket.socket() as reserved:  # bound and not listening, so it refuses
        reserved.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{filename}")
        monkeypatch.setattr("time.sleep", waits.append)
        with pytest.raises(MinbertError, match=r"Could not download.*ConnectError"):
            Published.find(NAME)
    assert waits == []


def test_a_tokenizer_cached_without_its_options_keeps_its_case_offline(hub, folder, capsys):
    path = folder / "tokenizer.json"
    path.write_text(path.read_text().replace('"lowercase": true', '"lowercase": false'))
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    assert Published.find(NAME).vectors == Vectors()
    cached = Published.find(NAME).folder / "tokenizer_config.json"
    cached.unlink()  # as release 1.0.0 left the cache
    hub.dropped = {"tokenizer_config.json"}
    upper, lower = Published.find(NAME).tokenizer(8).pieces(["GOOD", "good"])
    assert upper != lower
    assert "Could not ask the Hub" in capsys.readouterr().err


def publish_pooling(folder, pooling, settings=None, path="1_Pooling"):
    modules = [{"path": path, "type": "sentence_transformers.models.Pooling"}]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    if settings:
        (folder / "config_sentence_transformers.json").write_text(json.dumps(settings))


@pytest.mark.parametrize(
    ("pooling", "settings", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, None, Vectors(pooling="cls")),
        ({"pooling_mode": "cls"}, {"prompts": {"query": "Search: "}}, Vectors(pooling="cls")),
        (
            {"pooling_mode": "mean"},
            {"prompts": {"a": "A: "}, "default_prompt_name": "a"},
            Vectors(prefix="A: "),
        ),
        ({"pooling_mode": "mean"}, {"prompts": {"Classification": "C: "}}, Vectors(prefix="C: ")),
    ],
)
def test_the_published_pooling_and_prefix_are_read(hub, folder, pooling, settings, expected):
    publish_pooling(folder, pooling, settings)
    assert Published.find(str(folder)).vectors == Published.find(NAME).vectors == expected


def test_a_folders_name_gives_it_no_prefix(folder):
    assert Published.find(str(folder.rename(folder.with_name("e5-small-v2")))).vectors == Vectors()
    assert read_pipeline("intfloat/e5-small-v2", lambda file: None).vectors.prefix == "query: "


def test_a_module_may_not_lie_outside_the_encoder(folder):
    publish_pooling(folder, {}, path="../other")
    with pytest.raises(MinbertError, match=r"damaged.*outside"):
        _ = Published.find(str(folder)).vectors


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("published", [False, True])
def test_the_hub_is_asked_about_pooling_once(hub, folder, mirror, published):
    hub.mirror = mirror
    if published:
        publish_pooling(folder, {"pooling_mode": "cls"})
    first = Published.find(NAME).vectors
    hub.asked.clear()
    assert Published.find(NAME).vectors == first
    assert hub.asked == []


def test_offline_an_unknown_pooling_is_assumed_only_where_there_can_be_none(hub, folder):
    publish_pooling(folder, {"pooling_mode": "cls"})
    cached = Published.find(NAME).folder
    hub.dropped, config = {"modules.json"}, json.loads((cached / "config.json").read_text())

    def vectors_of(architecture):
        (cached / "config.json").write_text(json.dumps(config | {"architectures": [architecture]}))
        return Published.find(NAME).vectors

    assert vectors_of("BertForMaskedLM") == Vectors()
    with pytest.raises(MinbertError, match=r"modules\.json.*once with the network"):
        vectors_of("BertModel")
    hub.dropped = set()
    assert vectors_of("BertModel") == Vectors(pooling="cls")
