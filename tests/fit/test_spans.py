"""A task of spans beside one of classes, through every command."""

import random
import tomllib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import write_encoder
from toy import read_rows, span_rows, weights, write_csv

import minbert
from minbert.encoders.published import Published
from minbert.finetune.learner import Learner
from minbert.tasks.span_labels import Span
from minbert.tasks.spans import Spans
from minbert.tasks.tags import Found, spans_of, tags_of
from minbert.text.offsets import token_offsets

PLAIN = {"precision": "fp32", "device": "cpu", "report": False, "learning_rate": 3e-3}


def config(encoder, train, names=("mood", "things"), **more):
    kinds = {"mood": "classification", "things": "spans"}
    tasks = {name: {"kind": kinds[name], "train": train, "text": "text", "label": name} for name in names}
    return {"encoder": str(encoder), "tasks": tasks, "train": PLAIN | more}


def offsets(answers):
    return [[[own["start"], own["end"], own["label"]] for own in answer["prediction"]] for answer in answers]


@pytest.fixture(scope="module")
def model(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spans")
    train = str(write_csv(folder / "rows.csv", span_rows(400, 0, most_words=16)))
    settings = {"steps": 200, "max_length": 16, "report": True}
    return minbert.train(config(tiny_encoder, train, **settings), folder / "model")


NEW = span_rows(40, 1)
TEXTS = [row["text"] for row in NEW]


def test_spans_are_learned_beside_classes(model):
    assert (
        model.summary["dev"]["tasks"]["things"]["f1"] > 0.98 and model.evaluate(NEW, "mood")["overall"] > 0.9
    )
    answers = model.predict(TEXTS, "things", explain=True, top_k=2)
    assert offsets(answers) == [row["things"] for row in NEW]
    for text, answer in zip(TEXTS, answers, strict=True):
        assert all(own["text"] == text[own["start"] : own["end"]] for own in answer["prediction"])
        assert all(0.5 < own["confidence"] <= 1 for own in answer["prediction"])
    assert model.predict(["", "  "], "things") == [{"prediction": []}] * 2


def test_a_run_with_spans_takes_a_higher_rate(tiny_encoder, tmp_path):
    def rate(*names):
        own = config(tiny_encoder, span_rows(60, 0), names, steps=1)
        del own["train"]["learning_rate"]
        minbert.train(own, folder := tmp_path / "-".join(names))
        return tomllib.loads((folder / "config.toml").read_text())["train"]["learning_rate"]

    assert rate("mood", "things") / rate("mood") == pytest.approx(0.18 / 0.07, rel=0.05)


def test_a_base_encoder_learns_spans_with_dropout(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("minbert.plan.defaults.BASE_WIDTH", 1)

    def dropout(name, **settings):
        minbert.train(
            config(tiny_encoder, span_rows(60, 0), [name], steps=1, **settings),
            tmp_path / "model",
            overwrite=True,
        )
        return tomllib.loads((tmp_path / "model/config.toml").read_text())["train"]["dropout"]

    assert (dropout("things"), dropout("things", dropout=0), dropout("mood")) == (0.1, 0, 0)


def test_a_close_call_goes_to_the_span(tokenizer):
    (tokens,) = token_offsets(tokenizer, ["a"])

    def found(lead_of_outside):
        logits = np.tile(np.float32([lead_of_outside, 0, -30]), (len(tokens.starts), 1))
        return [own[:3] for own in next(spans_of(logits, [tokens], whole_words=True))]

    assert (found(1), found(2)) == ([(0, 1, 0)], [])


def test_a_span_of_doubtful_type_is_left_out(tokenizer):
    (tokens,) = token_offsets(tokenizer, ["a"])

    def found(lead_of_the_type):
        logits = np.tile(np.float32([-30, lead_of_the_type, -30, 0, -30]), (len(tokens.starts), 1))
        return [own[:3] for own in next(spans_of(logits, [tokens], whole_words=True))]

    assert (found(1), found(0.1)) == ([(0, 1, 0)], [])


def test_a_long_span_is_not_left_out_for_its_length(tokenizer):
    text = " ".join("a" * 30)
    (tokens,) = token_offsets(tokenizer, [text])
    logits = np.float32([[-30, 3, 0], [-30, 0, 3]])[tags_of([Found(0, len(text), 0, 1.0)], tokens) // 2]
    ((span,),) = spans_of(logits, [tokens], whole_words=True)
    assert span[:2] == (0, len(text)) and span.chance < 0.5


def test_no_span_is_lost_or_doubled_at_a_seam(model):
    long = span_rows(12, 2, most_words=120)
    assert offsets(model.predict([row["text"] for row in long], "things")) == [row["things"] for row in long]


def test_both_tasks_share_one_pass(model):
    sizes, layer = [], model._predictor.backend.network.encoder.layers[-1]
    with layer.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0]))):
        model.predict_table(pd.DataFrame({"text": TEXTS}))
        model.predict(TEXTS, "things")
    assert len(sizes) == 2 and sizes[0] == sizes[1]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_a_table_gets_a_column_for_each_type(model, cli, tmp_path, suffix):
    source = write_csv(
        tmp_path / "a.csv", [{"text": "good a dog is one two of cat", "n": 1}, {"text": "bad", "n": 2}]
    )
    cli("predict", model.folder, source, "--out", tmp_path / f"out.{suffix}")
    first, second = read_rows(tmp_path / f"out.{suffix}")
    assert (first["things_pet"], first["things_size"]) == ("dog; cat", "one two") and not second["things_pet"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_gets_lists_of_spans(model, frame):
    found = model.predict_table(frame({"text": ["bad", "good a dog"]}), "things")[
        "things_prediction"
    ].to_list()
    assert [[span["text"] for span in own] for own in found] == [[], ["dog"]]


def test_the_server_and_its_page_show_spans(model, serve, page):
    client = serve(model.folder)
    reply = client("/predict", {"task": "things", "inputs": TEXTS}).body["predictions"]
    assert offsets(reply) == [row["things"] for row in NEW]
    page.goto(client.address)
    page.get_by_label("Text", exact=True).fill("good <b>😀</b> a dog")
    page.get_by_role("button").click()
    assert page.locator("mark.span").last.inner_text().startswith("dog pet") and not page.errors


def test_an_int8_export_finds_the_same_spans(model, tmp_path):
    exported, texts = (
        minbert.load(model.export(tmp_path / "int8", int8=True).folder),
        [*TEXTS, " ".join(TEXTS[:9])],
    )
    assert offsets(exported.predict(texts, "things")) == offsets(model.predict(texts, "things"))


def test_a_report_and_a_comparison_show_misses_and_false_spans(model, tiny_encoder):
    wrong = [{"text": "good a dog is red", "mood": "glad", "things": [[14, 17, "pet"]]}, *NEW]
    html = model.report(dev={"things": wrong}).html
    assert all(f'<mark class="wrong">{word} <small>pet' in html for word in ("red", "dog"))
    weak = minbert.train(config(tiny_encoder, span_rows(50, 3), steps=2))
    comparison = minbert.compare(weak, model, dev={"things": NEW})
    (difference,) = (own for own in comparison.differences[0] if own.task == "things")
    assert difference.candidate == 1 and difference.baseline == weak.evaluate(NEW, "things")["overall"] < 0.5


def test_few_rows_are_scored_out_of_fold_and_that_is_stored(tiny_encoder, tmp_path):
    train = str(write_csv(tmp_path / "rows.csv", span_rows(60, 4)))
    small = minbert.train(config(tiny_encoder, train, ["things"], steps=40, folds=2), tmp_path / "model")
    scores = small.summary["dev"]["tasks"]["things"]
    assert scores["out_of_fold"] and scores["n"] == 60 and scores["f1"] > 0.3
    assert minbert.load(tmp_path / "model").evaluate()["overall"] == scores["f1"]
    html = small.report().html
    assert "marking nothing gets" in html and "TF-IDF is a" not in html


def test_spans_are_added_to_a_model(tiny_encoder):
    base = minbert.train(config(tiny_encoder, span_rows(60, 5), ["mood"], steps=2))
    more = config(tiny_encoder, span_rows(200, 6), ["things"], steps=60)
    grown = minbert.add_task(base, {key: more[key] for key in ("tasks", "train")})
    assert (
        grown.predict(TEXTS, "mood") == base.predict(TEXTS) and grown.evaluate(NEW, "things")["overall"] > 0.5
    )


def test_a_resumed_run_ends_with_the_same_bits(tiny_encoder, tmp_path, monkeypatch):
    settings, step = config(tiny_encoder, span_rows(80, 0), steps=9, checkpoint_every=3), Learner.step
    minbert.train(settings, tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Learner, "step", lambda self, moment: 1 / (7 - moment.step) and step(self, moment))
        minbert.train(settings, tmp_path / "parts")
    assert minbert.train(settings, tmp_path / "parts", resume=True).summary["resumed_from_step"] == 6
    whole, parts = weights(tmp_path / "whole"), weights(tmp_path / "parts")
    assert all(whole[key].equal(parts[key]) for key in whole)


def test_an_export_for_transformers_cannot_take_spans(model, cli, tmp_path):
    ran = cli("export", model.folder, "--transformers", "things", "--out", tmp_path / "d", code=2)
    assert "cannot yet work with spans" in ran.err


@pytest.mark.parametrize("layers", [0, 1])
def test_a_student_finds_its_teachers_spans(model, layers):
    unlabelled = [{"text": row["text"]} for row in span_rows(1300, 5)]
    changes = {"train.steps": 60, "train.report": False} | ({"train.learning_rate": 3e-3} if layers else {})
    student = minbert.distill(model.folder, layers=layers, unlabelled=[unlabelled], set=changes)
    assert student.summary["teacher"]["agreement"]["things"]["f1"] > 0.9
    assert student.evaluate(NEW, "things")["overall"] > 0.9


def test_scores_equal_seqevals_strict_ones():
    classification_report = pytest.importorskip("seqeval.metrics").classification_report
    strict = {"scheme": pytest.importorskip("seqeval.scheme").IOB2}
    chance, kind = random.Random(0), Spans(types=["a", "b"])

    def sentence():
        tags, spans = [], []
        for name, size in ((chance.choice(["a", "b", ""]), chance.randint(1, 2)) for _ in range(3)):
            spans += [Span(len(tags), len(tags) + size, name)] * bool(name)
            tags += [f"B-{name}", f"I-{name}"][:size] if name else ["O"] * size
        return tags + ["O"] * (6 - len(tags)), tuple(spans)

    (truth, labels), (guesses, found) = (
        zip(*(sentence() for _ in range(200)), strict=True) for _ in range(2)
    )
    theirs = classification_report(list(truth), list(guesses), mode="strict", **strict, output_dict=True)
    outputs = kind.targets(found)
    for name, ours in (kind.by_type(outputs, labels) | {"micro avg": kind.metrics(outputs, labels)}).items():
        expected = [theirs[name][key] for key in ("f1-score", "precision", "recall")]
        assert [ours["f1"], ours["precision"], ours["recall"]] == pytest.approx(expected)


@pytest.fixture(
    scope="module",
    params=[
        "bert",
        "roberta",
        "xlm-roberta",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
        "answerdotai/ModernBERT-base",
    ],
)
def tokenizer(request, tmp_path_factory):
    if "/" in request.param:
        request.getfixturevalue("real_data")
        return Published.find(request.param).tokenizer(512)
    return Published.find(str(write_encoder(tmp_path_factory.mktemp("offsets"), request.param))).tokenizer(
        512
    )


WORDS = st.sampled_from(
    ["dog", "Café", "cafe\u0301", "😀", "👍🏽", "北京", "İstanbul", "naïve", "12.50", "x"]
)
GAPS = st.sampled_from([" ", "  ", "\r\n", "\t", " \n "])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(pieces=st.lists(st.tuples(GAPS, WORDS, st.booleans()), min_size=1, max_size=8), seed=st.integers(0, 9))
def test_offsets_are_those_of_the_users_text(tokenizer, pieces, seed):
    text, spans = "", []
    for gap, word, is_marked in pieces:
        text += gap + word
        spans += [Found(len(text) - len(word), len(text), 0, 1.0)] * is_marked
    (tokens,) = token_offsets(tokenizer, [text])
    logits = 30 * np.eye(3, dtype=np.float32)[tags_of(spans, tokens)]
    (found,) = spans_of(logits, [tokens], whole_words=True)
    assert [own[:3] for own in found] == [own[:3] for own in spans]
    noise = np.random.default_rng(seed).normal(scale=8, size=(len(logits), 5)).astype(np.float32)
    (found,) = spans_of(noise, [tokens], whole_words=False)
    ends = [end for own in found for end in own[:2]]
    assert ends == sorted(ends) and all(text[a:b] == text[a:b].strip() != "" for a, b, _, _ in found)


def test_spans_are_read_whole_while_other_tasks_are_cut_also_in_an_export(model, tmp_path):
    text = " ".join(row["text"] for row in NEW[:8])
    assert model._predictor.spec.long_texts == "auto"
    assert max(span["end"] for span in model.predict([text], "things")[0]["prediction"]) > 0.9 * len(text)
    inputs = {"things": [(text,), ("good dog",)], "mood": [(text,), ("good dog",)]}
    result = model._predictor.run(inputs)
    assert result.is_cut["mood"].tolist() == [True, False] and not result.is_cut["things"].any()
    exported = minbert.load(model.export(tmp_path / "export").folder)._predictor.run(inputs)
    assert exported.outputs["mood"] == pytest.approx(result.outputs["mood"], abs=1e-3)
