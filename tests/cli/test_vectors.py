"""`embed` and `similar`."""

import shutil
from pathlib import Path

import numpy as np
import pandas
import pyarrow.parquet as pq
import pytest
import torch
import transformers
from toy import write_csv

from minbert.embed import similar
from minbert.embed.embedder import open_embedder
from minbert.embed.vectors import embed
from minbert.predict import answers

STORED = Path(__file__).parent.parent / "promises/stored/1.0"
MODEL = STORED / "model"
TEXTS = ["bad cat", "good dog", "", "Good  DOG", "the slow red bird", "bad cat", " ", "good dog"]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "WINDOW_ROWS", 3)
    return write_csv(tmp_path / "in.csv", [{"id": f"r{i}", "text": text} for i, text in enumerate(TEXTS)])


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv"])
def test_embed_keeps_the_columns_and_adds_the_vectors(cli, table, suffix):
    out = table.with_name(f"out.{suffix}")
    cli("embed", MODEL, table, "--out", out)
    cli("embed", MODEL, table, "--out", out)  # over its own output
    if suffix == "csv":
        frame = pandas.read_csv(out)
        vectors = frame.filter(like="embedding_").to_numpy()
    else:
        frame = pandas.read_parquet(out) if suffix == "parquet" else pandas.read_json(out, lines=True)
        vectors = np.stack(frame["embedding"])
    assert frame["id"].tolist() == [f"r{i}" for i in range(len(TEXTS))]
    np.testing.assert_allclose(vectors, embed(open_embedder(str(MODEL)), TEXTS), atol=1e-5)
    if suffix == "parquet":
        assert pq.read_schema(out).field("embedding").type.value_type == "float32"


def test_similar_numbers_groups_by_size_and_leaves_blanks_out(cli, table):
    out = table.with_name("groups.csv")
    result = cli("similar", MODEL, table, "--threshold", 1, "--out", out)
    frame = pandas.read_csv(out)
    assert frame["similar_group"].fillna(0).tolist() == [2, 1, 0, 1, 0, 2, 0, 1]
    assert frame["similar_rows"].tolist() == [2, 3, 1, 3, 1, 2, 1, 3]
    assert "2 groups of near-duplicates, with 5 of 8 rows" in result.out
    assert "Group 1, 3 rows:\n  good dog\n  Good DOG\n" in result.out
    assert "2 rows have no text" in result.err


def test_a_table_with_no_rows(cli, tmp_path):
    (empty := tmp_path / "in.csv").write_text("id,text\n")
    assert "0 groups" in cli("similar", MODEL, empty).out
    assert "0 rows" in cli("embed", MODEL, empty, "--out", tmp_path / "out.parquet").err


def test_a_published_encoder_embeds_as_it_was_published(cli, table, tiny_encoder, tmp_path):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    (encoder / "tokenizer_config.json").write_text('{"model_max_length": 5}')
    out = tmp_path / "out.parquet"
    assert "with --column" in cli("embed", encoder, table, "--out", out, code=2).err
    assert "cut to the model's 5" in cli("embed", encoder, table, "--out", out, "--column", "text").err
    assert len(pandas.read_parquet(out)) == len(TEXTS)


@pytest.mark.parametrize("command", ["embed", "similar"])
def test_refusals(cli, table, command):
    out = table.with_name("out.csv")
    taken = write_csv(table.with_name("taken.csv"), [{"text": "a", "embedding_1": 1, "similar_group": 1}])
    for arguments, said in [
        ((MODEL, taken, "--out", out), "already has a column"),
        ((MODEL, table, "--out", out, "--column", "txt"), 'Did you mean "text"'),
        ((STORED / "export", table, "--out", out), "export that model again"),
        ((table.with_name("none"), table, "--out", out), "not a minbert model"),
    ]:
        assert said in cli(command, *arguments, code=2).err
    assert not out.exists()


def test_similars_limits(cli, table, monkeypatch):
    assert "up to 1" in cli("similar", MODEL, table, "--threshold", 90, code=2).err
    monkeypatch.setattr(similar, "MOST_TEXTS", 3)
    assert "over 3 different texts" in cli("similar", MODEL, table, code=2).err


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", 256),
        ("sentence-transformers/all-mpnet-base-v2", 384),
        ("intfloat/e5-small-v2", 512),
    ],
)
@torch.no_grad()
def test_published_encoders_give_the_mean_that_transformers_computes(real_data, name, length):
    texts = pandas.read_csv(real_data / "banking77/test.csv")["text"].tolist()[::300]
    texts.append(" ".join(texts * 9))
    model, tokenizer = (
        own.from_pretrained(name) for own in (transformers.AutoModel, transformers.AutoTokenizer)
    )
    for text, vector in zip(texts, embed(open_embedder(name), texts), strict=True):
        inputs = tokenizer(text, truncation=True, max_length=length, return_tensors="pt")
        mean = model(**inputs).last_hidden_state[0].mean(0)
        np.testing.assert_allclose(vector, mean / mean.norm(), atol=1e-4)
