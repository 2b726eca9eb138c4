"""Files in the shapes that users bring: the config that `init` proposes must then read them rightly.

Those in faults/ are model-written and model-labelled.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus
from minbert.guess import init, sample
from minbert.guess.discover import Location

FAULTS = Path(__file__).parent / "faults"
TEAMS = ["billing", "broken", "delivery"]
TEXTS = [f"The parcel with order {i} was not at the door" for i in range(60)]


def tasks_of(files, tmp_path, **hints):
    init(files, tmp_path / "minbert.toml", **hints)
    return list(read_corpus(read_draft(tmp_path / "minbert.toml").validate()).tasks.values())


def write_jsonl(path, labels, key="cats"):
    rows = [{"text": text, key: labels[i % len(labels)]} for i, text in enumerate(TEXTS)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("name", "kind", "rows", "classes"),
    [
        ("two-line-review.csv", "classification", 21, ["bad", "good"]),
        ("cp1251.csv", "classification", 60, ["плохо", "хорошо"]),
        ("gbk.csv", "classification", 60, ["好评", "差评"]),
        ("wrapped-rows.json", "classification", 20, ["bad", "good"]),
        ("spacy-cats.jsonl", "classification", 60, TEAMS),
        ("dotted-codes.csv", "classification", 90, ["2", "2.1", "2.10", "2.21", "3", "3.1"]),
        ("two-headers.csv", "classification", 60, TEAMS),
        ("votes-not-label.csv", "classification", 60, ["推荐", "较差"]),
        ("class-per-file", "classification", 60, ["neg", "pos"]),
        ("one-hot-lists.csv", "multilabel", 60, [0, 1, 2, 3]),
        ("fasttext.txt", "classification", 60, TEAMS),
    ],
)
def test_the_proposed_config_reads_the_file_rightly(tmp_path, name, kind, rows, classes):
    (task,) = tasks_of(FAULTS / name, tmp_path)
    assert (task.kind.kind, task.train.files[0].rows, task.kind.classes) == (kind, rows, classes)


def test_each_comment_of_the_survey_has_the_score_beside_it(tmp_path):
    tasks = tasks_of(FAULTS / "survey-pairs.csv", tmp_path)
    for task, subject in zip(tasks, ["lecture", "lunch", "match"], strict=True):
        rows = list(zip(task.train.texts, task.train.labels, strict=True))
        assert all(subject in text for (text,), _ in rows)
        assert {label for (text,), label in rows if text.endswith("was average")} == {"0"}


def test_a_guessed_encoding_is_named_and_left_out_of_the_config():
    proposal = init(FAULTS / "cp1251.csv")
    assert any("read as cp1251" in guess and "--encoding" in guess for guess in proposal.guesses)
    assert "encoding" not in proposal.toml


def test_a_file_a_class_may_be_given_file_by_file(tmp_path):
    (task,) = tasks_of(sorted((FAULTS / "class-per-file").iterdir()), tmp_path)
    assert task.kind.classes == ["neg", "pos"]


def test_a_folder_a_class_under_each_split(tmp_path):
    for i, text in enumerate(TEXTS):
        folder = tmp_path / "reviews" / ("train" if i < 40 else "test") / ("pos" if i % 2 else "neg")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{i}.txt").write_text(text)
    (task,) = tasks_of(tmp_path / "reviews", tmp_path)
    assert (task.kind.classes, task.train.files[0].rows, len(task.test)) == (["neg", "pos"], 40, 20)


@pytest.mark.parametrize(
    ("labels", "kind", "classes"),
    [
        ([{"a": 1, "b": 1}, {"a": 0, "b": 1}, {"a": 1, "b": 0}], "multilabel", ["a", "b"]),
        ([{"a": 0.9, "b": 0.1}, {"a": 0.2, "b": 0.8}], "classification", ["a", "b"]),
        ([{"spam": True}, {"spam": False}], "classification", ["not spam", "spam"]),
        ([[1.0, 0.0, 0.0], [0.0, 1.0, 1.0]], "multilabel", [0, 1, 2]),
    ],
)
def test_scores_and_one_hot_lists(tmp_path, labels, kind, classes):
    (task,) = tasks_of(write_jsonl(tmp_path / "a.jsonl", labels), tmp_path)
    assert (task.kind.kind, task.kind.classes) == (kind, classes)


def test_one_hot_positions_take_their_names(tmp_path):
    (tmp_path / "labels.txt").write_text("late\nrude\nlost\n")
    (task,) = tasks_of(write_jsonl(tmp_path / "a.jsonl", [[1, 0, 0], [0, 1, 1]], "labels"), tmp_path)
    assert task.kind.classes == ["late", "rude", "lost"]


@pytest.mark.parametrize(
    "values", [[{"from": "web"}, {"from": "app"}], [{"likes": 3}, {"likes": 0}], [[[0, 3], [4, 7]], []]]
)
def test_nested_values_are_no_classes(tmp_path, values):
    rows = [{"text": text, "team": TEAMS[i % 3], "more": values[i % 2]} for i, text in enumerate(TEXTS)]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    assert list(init(tmp_path / "a.json").config["tasks"]) == ["team"]


def test_a_sheet_chooses_among_the_lists_of_a_json_document(tmp_path):
    rows = [{"text": text, "team": TEAMS[i % 3]} for i, text in enumerate(TEXTS)]
    (tmp_path / "a.json").write_text(json.dumps({"old": rows[:20], "new": rows[20:]}))
    (task,) = tasks_of(tmp_path / "a.json", tmp_path, sheet="new")
    assert task.train.files[0].rows == 40


def test_a_folder_for_each_data_set_gives_a_task_each(tmp_path):
    for name, labels in (("shop", TEAMS), ("bank", ["card", "loan"])):
        (tmp_path / "sets" / name).mkdir(parents=True)
        lines = (f"{text}\t{labels[i % len(labels)]}\n" for i, text in enumerate(TEXTS))
        (tmp_path / "sets" / name / "train.txt").write_text("".join(lines))
    assert [task.kind.classes for task in tasks_of(tmp_path / "sets", tmp_path)] == [["card", "loan"], TEAMS]


@pytest.mark.parametrize("name", ["reviews.xls", "reviews.ods"])
def test_old_and_open_workbooks_in_a_folder(tmp_path, name):
    shutil.copy(FAULTS.parents[1] / "tables/files" / name, tmp_path)
    (task,) = init(tmp_path, text="text", label="label").config["tasks"].values()
    assert (Path(task["train"]).name, task["sheet"]) == (name, "Data")


def test_the_sample_is_even_and_in_order(monkeypatch):
    monkeypatch.setattr(sample, "KEPT_ROWS", 1000)
    location = Location(Path("rows"), frame=[{"number": i} for i in range(20_000)])
    numbers = list(map(int, sample.read_sample(location).columns[0].cells))
    assert len(numbers) == 1000 and numbers == sorted(set(numbers))
    assert all(40 < count < 170 for count in np.bincount(np.array(numbers) // 2000, minlength=10))
