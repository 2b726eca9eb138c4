"""Splits, partial labels and the leak guard."""

import pytest
from toy import toy_rows, write_csv

from minbert import MinbertError
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus
from minbert.data.repeats import repeat_keys


def config(tasks, **train):
    usual = {"kind": "classification", "text": "text", "label": "label"}
    return read_draft(
        {"tasks": {n: usual | task for n, task in tasks.items()}, "train": {"folds": 1} | train}
    ).validate()


def singles(*texts):
    return [{"text": text, "label": i % 2} for i, text in enumerate(texts)]


def pairs(*rows):
    return [{"a": a, "b": b, "label": i % 2} for i, (a, b) in enumerate(rows)]


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (("It's a Dog!",), ("it s a  dog",), True),
        (("`` Fine '' .",), ('"fine"',), True),
        (("one", "two"), ("Two.", "One"), True),
        (("C++",), ("C",), False),
        (("😀",), ("😡",), False),
        (("?",), ("!",), False),
        (("ab", "c"), ("a", "bc"), False),
        (("one two",), ("one", "two"), False),
    ],
)
def test_what_counts_as_a_repeat(a, b, same):
    first, second = repeat_keys([a, b])
    assert (first == second) == same


def test_the_guard_drops_repeats_across_files_and_tasks(tmp_path):
    files = {
        "a.csv": pairs(("x", "y"), ("Dog runs!", "cat"), ("p", "q"), ("r", "s"), ("HEN", "fox")),
        "a-dev.csv": pairs(("k", "l"), ("y", "X")),
        "b.csv": pairs(("m", "n"), ("n", "o")),
        "b-dev.csv": pairs(("cat", "dog runs"), ("t", "u")),
        "b-test.csv": [{"a": "hen", "b": "fox"}],
    }
    path = {name: write_csv(tmp_path / name, rows) for name, rows in files.items()}
    tasks = {n: {"text": ["a", "b"], "train": path[f"{n}.csv"], "dev": path[f"{n}-dev.csv"]} for n in "ab"}
    tasks["b"]["test"] = path["b-test.csv"]

    corpus = read_corpus(config(tasks))
    assert corpus.tasks["a"].train.texts == [("p", "q"), ("r", "s")]
    found = [(leak.task, leak.file, leak.lines, leak.repeated_file) for leak in corpus.leaks]
    assert found == [
        ("a", "a.csv", [n], name) for n, name in [(2, "a-dev.csv"), (3, "b-dev.csv"), (6, "b-test.csv")]
    ]

    kept = read_corpus(config(tasks, keep_leaks=True))
    assert len(kept.tasks["a"].train) == 5 and kept.leaks == corpus.leaks


def test_training_on_the_dev_file_is_refused():
    rows = singles("a", "b")
    with pytest.raises(MinbertError, match="Every training row"):
        read_corpus(config({"t": {"train": rows, "dev": rows}}))


def test_our_own_split_is_seeded_and_keeps_repeats_on_one_side():
    rows = singles(
        *(spelling.format(i) for i in range(100) for spelling in ("text {}", "Text {}!", "TEXT{}"))
    )
    settings = config({"t": {"train": rows}})
    corpus = read_corpus(settings)
    task = corpus.tasks["t"]
    assert (len(task.train), len(task.dev), corpus.leaks) == (270, 30, [])
    assert not set(repeat_keys(task.train.texts)) & set(repeat_keys(task.dev.texts))
    assert read_corpus(settings.with_train(seed=1)).tasks["t"].dev.texts == task.dev.texts
    assert read_corpus(settings.with_train(split_seed=1)).tasks["t"].dev.texts != task.dev.texts


def test_a_table_is_split_once_and_a_blank_skips_one_task(tmp_path):
    rows = [row | {"dear": "" if i % 4 == 0 else row["dear"]} for i, row in enumerate(toy_rows(200))]
    path = write_csv(tmp_path / "rows.csv", rows)
    tasks = read_corpus(config({name: {"train": path, "label": name} for name in ("mood", "dear")})).tasks
    mood, dear = ({s: set(getattr(t, s).origins[:, 1]) for s in ("train", "dev")} for t in tasks.values())
    assert dear["train"] < mood["train"] and dear["dev"] <= mood["dev"]
    assert len(mood["train"] | mood["dev"]) == 200 and len(dear["train"] | dear["dev"]) == 150
    assert tasks["dear"].train.files[0].unlabelled_lines == list(range(2, 202, 4))


def test_thresholds_get_rows_that_are_neither_trained_on_nor_scored():
    task = {"kind": "multilabel", "label": "pets", "train": toy_rows(900)}
    found = read_corpus(config({"t": task})).tasks["t"]
    train, dev, tuning = (set(repeat_keys(rows.texts)) for rows in (found.train, found.dev, found.tuning))
    assert tuning and not tuning & (train | dev)


def test_the_papers_extra_files_leak(real_data):
    corpus = read_corpus(read_draft("paper-m2-semeval").validate(real_data / "cs224n"))
    extra = [x for x in corpus.leaks if x.file.endswith(".tsv") and x.repeated_file == "sts-dev.csv"]
    assert sum(leak.repeated_rows for leak in extra) == 108
    assert [len(task.dev) for task in corpus.tasks.values()] == [1101, 20212, 863]
