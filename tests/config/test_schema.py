"""Settings that are wrong or cannot work together, and what the user is told."""

import pytest

from minbert.config.files import read_draft
from minbert.config.schema import parse_seconds
from minbert.corpus.corpus import read_corpus
from minbert.errors import MinbertError

TASK = {"kind": "classification", "train": "a.csv", "text": "text", "label": "label"}
PAIR = {"kind": "regression", "text": ["a", "b"]}


def validate(task=None, **top):
    return read_draft({"tasks": {"t": TASK | (task or {})}} | top).validate()


def complaint(task=None, **top):
    with pytest.raises(MinbertError, match=r"\Athe config: .*\Z") as caught:
        validate(task, **top)
    return str(caught.value)


@pytest.mark.parametrize(
    ("task", "top", "said"),
    [
        ({}, {"encodr": "x"}, 'unknown key "encodr". Did you mean "encoder"?'),
        ({}, {"steps": 5}, 'Did you mean "train.steps"?'),
        ({}, {"train": {"step": 5}}, 'unknown key "train.step". Did you mean "steps"?'),
        ({}, {"train": {"sampler": {"zzz": 1}}}, "The keys here are type, start_power"),
        ({}, {"train": {"stages": [{"epoch": 1}]}}, '"train.stages.0.epoch". Did you mean "epochs"?'),
        ({"lable": "x"}, {}, 'unknown key "tasks.t.lable". Did you mean "label"?'),
        ({"head": {"poolng": "mean"}}, {}, 'Did you mean "pooling"?'),
        ({"dev": {"path": "a.xlsx", "shet": "x"}}, {}, 'Did you mean "sheet"?'),
    ],
)
def test_an_unknown_key_gets_a_suggestion(task, top, said):
    assert said in complaint(task, **top)


def test_a_misspelt_key_is_reported_before_the_one_that_it_leaves_missing():
    task = {key: value for key, value in TASK.items() if key != "label"}
    assert 'the key "tasks.t.label" is missing' in complaint(tasks={"t": task})
    assert 'unknown key "tasks.t.lable"' in complaint(tasks={"t": task | {"lable": "x"}})


@pytest.mark.parametrize(
    ("train", "said"),
    [
        ({"steps": 0}, "train.steps = 0"),
        ({"steps": 1.5}, "train.steps = 1.5"),
        ({"epochs": float("inf")}, "train.epochs = inf"),
        ({"learning_rate": float("nan")}, "train.learning_rate = nan"),
        ({"dropout": 1}, "less than 1"),
        ({"max_length": 2}, "train.max_length = 2"),
        ({"precision": "fp16"}, "'auto', 'fp32', 'bf16' or 'int8'"),
        ({"steps": 5, "time": "1m"}, "one budget, not steps and time"),
        ({"time": "soon"}, '"soon" is not a time'),
        ({"time": 10}, "train.time = 10 needs a unit"),
    ],
)
def test_impossible_training_settings(train, said):
    assert said in complaint(train=train)


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ({"train": []}, "give a train file"),
        ({"train": 3}, "give a file's path"),
        ({"text": 0}, "counted from 1"),
        ({"text": True}, "is not a column"),
        ({"text": ["a", "b", "c"]}, "at most 2"),
        ({"symmetric": True}, "symmetric = true needs two"),
        ({"class_weights": {"yes": -1}}, "tasks.t.class_weights.yes = -1"),
        ({"head": {"pair": "apart"}}, "needs two text columns"),
        ({"head": {"type": "cosine"}}, "compares two texts"),
        ({"head": {"features": ["diff_norm"]}}, "must be among length"),
        (PAIR | {"head": {"type": "cosine", "features": ["diff_norm"]}}, "takes no features"),
        (PAIR | {"dev": {"path": "b.csv", "text": "a"}}, "same number of text columns"),
    ],
)
def test_impossible_task_settings(task, said):
    assert said in complaint(task)


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ({"kind": "ranking"}, 'The kinds are "classification", "multilabel"'),
        ({"label": ["a", "b"]}, 'several label columns, which needs kind = "multilabel" or "spans"'),
        ({"label_separator": ","}, 'label_separator, which needs kind = "multilabel"'),
        ({"layout": "ticks"}, 'layout = "ticks", which needs kind = "multilabel"'),
        ({"text": ["a", "b"], "head": {"type": "cosine"}}, 'needs kind = "regression"'),
        (PAIR | {"head": {"single_logit": True}}, 'single_logit, which needs kind = "classification"'),
        (PAIR | {"class_weights": "balanced"}, "takes no class_weights"),
        (PAIR | {"kind": "spans"}, "takes no second text column"),
    ],
)
def test_a_setting_of_another_kind_is_refused_before_any_file_is_read(task, said):
    with pytest.raises(MinbertError, match=said):
        read_corpus(validate(task))


@pytest.mark.parametrize(
    ("tasks", "said"),
    [({}, "at least 1"), ("a.csv", "tasks = 'a.csv'"), ({"t": 3}, "tasks.t = 3"), ({"a/b": TASK}, "name")],
)
def test_impossible_tables_of_tasks(tasks, said):
    assert said in complaint(tasks=tasks)


def test_a_cosine_head_reads_apart():
    assert validate(PAIR | {"head": {"type": "cosine"}}).tasks["t"].head.pair == "apart"


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("10m", 600), ("2h", 7200), ("1h30m", 5400), ("0.5m", 30), (" 10 Minutes ", 600)],
)
def test_times(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "10", "0s", "-5m", "10ms", "1d", "5m later"])
def test_what_is_not_a_time(text):
    with pytest.raises(ValueError, match="not a time"):
        parse_seconds(text)
