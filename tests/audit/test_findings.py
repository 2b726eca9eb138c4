"""Findings on a corpus alone, which need no model."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from minbert.audit import rows, tokens
from minbert.audit.classes import class_findings
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus
from minbert.text.tokenizer import Tokenizer

LONG = "the film is good " * 20
CLEAN = [(f"film {i}", "good" if i % 2 else "bad") for i in range(600)]


@pytest.fixture
def task(tmp_path):
    """A task from each split's rows. Every file has the same name, in a folder of its own."""

    def read(text=("text",), settings=(), **splits):
        keys = {"kind": "classification", "text": list(text), "label": "label", **dict(settings)}
        for split, body in splits.items():
            keys[split] = tmp_path / split / "rows.csv"
            keys[split].parent.mkdir()
            with keys[split].open("w", newline="") as file:
                csv.writer(file).writerows([(*text, "label"), *body])
        return read_corpus(read_draft({"tasks": {"t": keys}}).validate()).tasks["t"]

    return read


@pytest.fixture
def tokenizer(tiny_encoder):
    return Tokenizer.from_folder(tiny_encoder, 32)


def everything(task, tokenizer):
    found = [*tokens.cut_texts(task, tokenizer, 512), *tokens.unknown_tokens(task, tokenizer)]
    for check in (rows.skipped, rows.empty_texts, rows.conflicts, class_findings):
        found += check(task)
    return [finding for finding in found if finding.code != "unknown_tokens"]


def test_the_share_of_cut_texts_is_of_the_labelled_rows_of_the_whole_file(task, tokenizer):
    body = [(f"{LONG} {text}", label if i < 40 else "") for i, (text, label) in enumerate(CLEAN[:400])]
    (finding,) = tokens.cut_texts(task(train=body), tokenizer, 512)
    assert (finding.level, finding.count, finding.where.lines) == ("warning", 40, list(range(2, 22)))
    assert finding.message == "all 40 labelled texts will be cut to 32 tokens."


def test_a_few_cut_texts_are_a_note(task, tokenizer):
    (finding,) = tokens.cut_texts(task(train=[*CLEAN[:49], (LONG, "good")]), tokenizer, 512)
    assert (finding.level, finding.where.lines) == ("note", [51])
    assert finding.message.startswith("1 of 50 labelled texts (2.0%)")


def test_a_file_that_is_split_for_dev_has_each_finding_once(task, tokenizer):
    odd = [(f"{LONG} {i}", "Good") for i in range(100)] + [("no label", "")]
    found = everything(task(train=CLEAN + odd), tokenizer)
    assert sorted((f.code, f.count) for f in found) == [("cut", 100), ("spellings", 100), ("unlabelled", 1)]


def test_findings_name_their_split(task):
    empty = [("", "good")]
    found = list(rows.empty_texts(task(train=CLEAN, dev=[("dog", "bad"), *empty], test=empty)))
    assert [str(f.where) for f in found] == ["dev file rows.csv, line 3", "test file rows.csv, line 2"]
    assert [f.as_json()["split"] for f in found] == ["dev", "test"]


def test_what_the_reader_skipped_keeps_its_line_apart_from_its_message(tmp_path):
    path = tmp_path / "may, line 9.csv"
    path.write_text("Export of May\ntext,label\n\n" + "".join(f"{text},{label}\n" for text, label in CLEAN))
    keys = {"kind": "classification", "train": path, "text": "text", "label": "label"}
    title, gap = rows.skipped(read_corpus(read_draft({"tasks": {"t": keys}}).validate()).tasks["t"])
    assert (title.where.lines, title.message[:21]) == ([2], "the table starts here")
    assert (gap.where.lines, gap.message) == ([], "skipped 1 empty row, at line 3.")


def test_a_pair_with_one_blank_text_is_not_an_empty_row(task):
    body = [("", "only a body", "good"), (" ", "", "bad"), *(("title", *row) for row in CLEAN)]
    empty, half = rows.empty_texts(task(("title", "body"), train=body))
    assert (empty.level, empty.code, empty.where.lines) == ("warning", "empty_text", [3])
    assert (half.level, half.code, half.where.lines) == ("note", "blank_in_pair", [2])
    assert "delete" not in half.fix


@pytest.mark.parametrize("splits", [["dev"], ["train", "dev", "tuning"]])
def test_a_task_without_dev_or_training_rows_has_no_findings_about_them(task, tokenizer, splits):
    whole = task(train=CLEAN)
    nothing = replace(whole.train.take(np.arange(0)), files=[])
    assert everything(replace(whole, **dict.fromkeys(splits, nothing)), tokenizer) == []


@pytest.mark.parametrize("kind", ["classification", "multilabel"])
def test_a_class_that_is_only_described_is_not_missing(task, kind):
    settings = {
        "kind": kind,
        "descriptions": {"Odd": "a strange film"},
        "label_names": ["bad", "good", "odd", "dull"],
    }
    (finding,) = class_findings(task(settings=settings, train=CLEAN))
    assert (finding.code, finding.count) == ("missing_from_train", 1) and '"dull"' in finding.message


@pytest.mark.parametrize(
    ("texts", "pair", "is_cut"),
    [(["a " * 28], None, True), (["a"], None, False), (["a", "a " * 28], "apart", True)],
)
def test_the_encoders_prefix_takes_room(task, tiny_encoder, texts, pair, is_cut):
    settings = {"head": {"pair": pair}} if pair else {}
    body = [(f"{texts[0]} {mark}", *texts[1:], label) for mark, label in zip("abcd", "xxyy", strict=True)]
    found = task(["text", "other"][: len(texts)], settings, train=body)
    plain, prefixed = (Tokenizer.from_folder(tiny_encoder, 32, prefix) for prefix in ("", "the film is "))
    assert not list(tokens.cut_texts(found, plain, 512))
    assert [finding.count for finding in tokens.cut_texts(found, prefixed, 512)] == ([4] if is_cut else [])


@pytest.mark.parametrize(("last", "lines"), [(45, [[12]]), (44, [])])
def test_a_total_is_known_by_its_number_too(task, last, lines):
    body = [*((f"film {i}", i) for i in range(10)), ("", last)]
    read = task(settings={"kind": "regression"}, train=body)
    assert [finding.where.lines for finding in rows.skipped(read) if finding.code == "totals"] == lines
    assert len(read.train) == 11 - len(lines)


def test_a_missing_value_that_became_a_class_is_pointed_out(task):
    (finding,) = class_findings(task(train=CLEAN + [(f"unread {i}", "NA") for i in range(99)]))
    assert (finding.code, finding.level) == ("missing_as_class", "warning")
