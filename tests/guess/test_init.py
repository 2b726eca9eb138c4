import csv
import random
from pathlib import Path

import pytest
import xlsxwriter

from minbert.config.files import read_draft
from minbert.errors import MinbertError
from minbert.guess import init, sample
from minbert.guess.encoder import MULTILINGUAL

N = 60
TEXTS = [f"The parcel with order {i} was not at the door" for i in range(N)]
OTHERS = [f"Nobody has seen the box from sale {i} today" for i in range(N)]


def cycle(*values):
    return [values[i % len(values)] for i in range(N)]


TOPICS, BITS = cycle("billing", "delivery", "returns"), cycle(0, 1)


@pytest.fixture
def table(tmp_path):
    def write(name, columns, *, header=True, delimiter=","):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = list(zip(*columns.values(), strict=True))
            csv.writer(file, delimiter=delimiter).writerows([list(columns), *rows] if header else rows)
        return path

    return write


@pytest.fixture
def run(tmp_path):
    def run(*files, **hints):
        out = tmp_path / "minbert.toml"
        proposal = init(files or [tmp_path], out, **hints)
        return read_draft(out).validate(), proposal

    return run


def only(config):
    (task,) = config.tasks.values()
    return task


def names(sources):
    return [Path(source.path).name for source in sources]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("label", TOPICS, "classification"),
        ("label", cycle("1.0", "0", "1", "0.0"), "classification"),
        ("stars", cycle(1, 2, 3, 4, 5), "classification"),
        ("label", cycle(*range(30)), "classification"),
        ("value", cycle(*(f"{i:03}" for i in range(0, 300, 10))), "classification"),
        ("label", cycle("Food, drink", "Home, garden", "Toys"), "classification"),
        ("label", cycle("bill|refund", "bill|charge", "ship|late"), "classification"),
        ("label", cycle("2.1", "2.10", "3", "3.1"), "classification"),
        ("Abschnitt", cycle("1.2", "3.10", "4.11"), "classification"),
        ("category", cycle("1.1", "1.2", "2.1"), "classification"),
        ("value", cycle("1.2.1", "1.2", "1.3", "1.2.2"), "classification"),
        ("category", cycle("1.2.10", "1.3.11", "2.1.12"), "classification"),
        ("score", cycle("2.1", "2.10", "3.5", "4"), "regression"),
        ("value", cycle("2.10", "2.25", "3.50"), "regression"),
        ("value", cycle(0.5, 1.25, 3), "regression"),
        ("price", [i * 37 % 1000 for i in range(N)], "regression"),
        ("value", cycle("1,5", "2,5", "3", "4,5", "5"), "regression"),
        ("value", cycle("1,2", "3,75", "2", "4,8"), "regression"),
        ("value", cycle("1,2", "2,2", "2,1", "1"), "regression"),
        ("value", cycle("4,27", "27", "4", "2,4", "2"), "multilabel"),
        ("value", cycle("1,2,3", "2", "3", "1"), "multilabel"),
        ("tags", cycle("late; broken", "late", "rude|broken", "rude"), "multilabel"),
        ("tags", cycle("['a', 'b']", '["a"]', "[]"), "multilabel"),
    ],
)
def test_kind_follows_the_values(table, run, name, values, kind):
    task = only(run(table("a.csv", {"text": TEXTS, name: values}))[0])
    assert (task.kind, task.text, task.label, task.label_separator) == (kind, ["text"], [name], None)


def test_labels_that_hold_commas_get_their_separator(table, run):
    tags = cycle("Food, drink|Toys", "Toys", "Food, drink", "Books|Toys")
    assert only(run(table("a.csv", {"text": TEXTS, "tags": tags}))[0]).label_separator == "|"


def test_flag_columns_make_one_task(table, run):
    flags = {"late": BITS, "rude": cycle("x", "", ""), "broken": cycle("no", "no", "Yes")}
    task = only(run(table("a.csv", {"id": range(N), "text": TEXTS, **flags}))[0])
    assert (task.kind, task.label) == ("multilabel", list(flags))


def test_partly_labelled_columns_are_a_task_each(table, run):
    columns = {"text": TEXTS, "spam": cycle(0, 1, "", ""), "toxic": cycle("", "", 1, 0)}
    assert list(run(table("a.csv", columns))[0].tasks) == ["spam", "toxic"]


def test_ids_dates_and_metadata_are_not_tasks(table, run):
    columns = {
        "": range(N),
        "ticketID": cycle(*range(12)),
        "opened": cycle("2024-01-02", "2024-01-03"),
        "customer name": [f"Ann Lee{'e' * i}" for i in range(N)],
        "Wording": TEXTS,
        "country": cycle("DE", "FR"),
        "split": cycle("train", "train", "test"),
        "label": cycle(0, 1, 2),
        "label_text": TOPICS,
    }
    config, proposal = run(table("a.csv", columns))
    assert (only(config).text, only(config).label) == (["Wording"], ["label_text"])
    assert any('"country"' in choice and "--label" in choice for choice in proposal.choices)
    assert any('"split"' in choice for choice in proposal.choices)


@pytest.mark.parametrize(
    ("first", "second", "label", "values", "symmetric", "suggested"),
    [
        ("question1", "question2", "is_duplicate", BITS, True, False),
        ("Satz A", "Satz B", "label", BITS, False, True),
        ("s1", "s2", "label", cycle("entailment", "neutral"), False, False),
        ("premise", "hypothesis", "label", BITS, False, False),
        ("query", "passage", "similarity", BITS, False, False),
    ],
)
def test_pairs_and_symmetry(table, run, tmp_path, first, second, label, values, symmetric, suggested):
    task = only(run(table("a.csv", {second: OTHERS, first: TEXTS, label: values}))[0])
    assert (task.text, task.symmetric) == ([first, second], symmetric)
    assert ("# symmetric = true" in (tmp_path / "minbert.toml").read_text()) == suggested


@pytest.mark.parametrize("form", ["{}", "{:.0E}"])
def test_whole_grades_of_a_pair_are_a_regression(table, run, form):
    path = table(
        "a.tsv", {1: cycle(*map(form.format, range(6))), 2: TEXTS, 3: OTHERS}, header=False, delimiter="\t"
    )
    task = only(run(path)[0])
    assert (task.kind, task.text, task.label, task.header) == ("regression", [2, 3], [1], False)


@pytest.mark.parametrize("cell", ["-", "0 to 5", "1,5 x"])
@pytest.mark.parametrize(
    ("texts", "scores", "kind"),
    [
        ({"text": TEXTS}, cycle(*range(6)), "classification"),
        ({"text": TEXTS}, cycle("0,5", "1,5", "4", "4,5"), "regression"),
        ({"s1": TEXTS, "s2": OTHERS}, cycle(*range(6)), "regression"),
    ],
)
def test_a_word_among_scores_is_named_and_changes_no_kind(table, run, texts, scores, kind, cell):
    config, proposal = run(table("a.csv", {**texts, "score": [*scores[:7], cell, *scores[8:]]}))
    assert only(config).kind == kind
    assert any(f'a.csv, line 9: "{cell}" is unlike the numbers in "score"' in c for c in proposal.choices)


@pytest.mark.parametrize(("row", "cell"), [(0, "points"), (0, "150"), (N - 1, "150"), (N - 1, "2.53")])
def test_a_row_of_units_or_totals_is_named(table, run, row, cell):
    scores = cycle(*range(6))
    scores[row] = cell
    config, proposal = run(table("a.csv", {"s1": TEXTS, "s2": OTHERS, "score": scores}))
    assert only(config).kind == "regression"
    assert any(f'line {row + 2}: "{cell}"' in choice for choice in proposal.choices)


def test_a_longer_code_among_codes_is_no_stray(table, run):
    _, proposal = run(table("a.csv", {"text": TEXTS, "clause": cycle("1.1", "1.2", "1.2.3", "2.1")}))
    assert any("classification (4 distinct values)" in guess for guess in proposal.guesses)


def test_a_stray_in_a_dev_file_is_named(table, run):
    table("train.csv", {"text": TEXTS, "score": cycle(0.5, 1.5, 4)})
    table("dev.csv", {"text": OTHERS, "score": cycle(0.5, "unsure", 1.5, 4)})
    assert any('dev.csv, line 3: "unsure"' in choice for choice in run()[1].choices)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("amount", cycle(9.5, 20, 120.25, 7)),
        ("amount", cycle(10, 20, 50, 80)),
        ("Antworten", cycle(*range(7))),
    ],
)
@pytest.mark.parametrize("label", ["team", "category"])
def test_numbers_beside_class_words_are_only_offered(table, run, label, name, values):
    config, proposal = run(table("a.csv", {label: TOPICS, "text": TEXTS, name: values}))
    assert only(config).label == [label]
    assert any(f'"{name}" could be predicted too' in choice for choice in proposal.choices)


BRIEF = ["good" if i % 4 else text for i, text in enumerate(TEXTS)]
FOOD, STAFF = cycle(1, 2, 3, 4, 5), cycle(5, 5, 1, 2, 3, 4, 1)


@pytest.mark.parametrize(
    ("columns", "tasks"),
    [
        ({"a": FOOD, "b": BRIEF, "c": STAFF, "d": OTHERS}, {"a": "b", "c": "d"}),
        ({"name": OTHERS, "a": TEXTS, "b": FOOD, "c": OTHERS, "d": STAFF}, {"b": "a", "d": "c"}),
        ({"a": FOOD, "b": TEXTS, "c": STAFF, "d": OTHERS}, {"a": "b", "c": "d"}),
        ({"sex": BITS, "Q1": TEXTS, "Q2": FOOD, "Q3": OTHERS, "Q4": STAFF}, {"Q2": "Q1", "Q4": "Q3"}),
        (
            {"comment 1": TEXTS, "comment 2": OTHERS, "score 2": STAFF, "score 1": TOPICS},
            {"score 1": "comment 1", "score 2": "comment 2"},
        ),
    ],
)
def test_each_comment_of_a_survey_predicts_its_own_score(table, run, tmp_path, columns, tasks):
    path = table("a.csv", columns)
    config, _ = run(path)
    assert {task.label[0]: task.text for task in config.tasks.values()} == {s: [t] for s, t in tasks.items()}
    score, text = list(tasks.items())[1]
    for hint in ({"text": text}, {"label": score}):
        (task,) = init(path, **hint).config["tasks"].values()
        assert (task["text"], task["label"]) == (text, score)


@pytest.mark.parametrize(
    "columns",
    [
        {"title": TEXTS, "category": TOPICS, "body": OTHERS, "priority": FOOD},
        {"text1": TEXTS, "genre1": TOPICS, "text2": OTHERS, "genre2": TOPICS, "label": BITS},
    ],
)
def test_a_pair_with_columns_between_its_texts_is_no_survey(table, run, columns):
    assert {len(task.text) for task in run(table("a.csv", columns))[0].tasks.values()} == {2}


def test_a_second_text_is_the_users_choice(table, run):
    config, proposal = run(table("a.csv", {"reply": OTHERS, "text": TEXTS, "label": BITS}))
    assert only(config).text == ["text"]
    assert any('"reply"' in choice and "--text" in choice for choice in proposal.choices)


@pytest.mark.parametrize(("text", "label"), [(["REPLY"], ["country"]), ([1], ["4"])])
def test_named_columns_replace_the_guess(table, run, text, label):
    path = table("a.csv", {"reply": OTHERS, "text": TEXTS, "label": BITS, "country": TOPICS})
    task = only(run(path, text=text, label=label)[0])
    assert (task.text, task.label, task.header) == (["reply"], ["country"], None)


@pytest.mark.parametrize(
    ("dev", "test"), [("a_val", "a.test"), ("aValidation", "a-test-student"), ("trial", "a_test_annotated")]
)
def test_splits_are_matched_by_name(table, run, dev, test):
    for name in ("a-train", dev):
        table(f"{name}.csv", {"text": TEXTS, "label": BITS})
    table(f"{test}.csv", {"text": TEXTS})
    task = only(run()[0])
    assert names([*task.train, *task.dev, *task.test]) == ["a-train.csv", f"{dev}.csv", f"{test}.csv"]
    assert len(task.dev) == len(task.test) == 1


@pytest.mark.parametrize("pattern", ["{0}-{1}.csv", "{0}/{1}.csv", "{1}/{0}.csv", "{0}/{1}.txt"])
def test_data_sets_with_the_same_columns_stay_apart(table, run, pattern):
    for name in ("spam", "praise"):
        for split in ("train", "dev"):
            table(pattern.format(name, split), {"text": TEXTS, "label": BITS})
    config, _ = run()
    assert set(config.tasks) == {"spam", "praise"}
    for name, task in config.tasks.items():
        assert [s.path.endswith(pattern.format(name, "dev")) for s in task.dev] == [True]


@pytest.mark.parametrize(
    "files",
    [
        {"tickets-jan": BITS, "tickets-feb": BITS},
        {"north": TOPICS, "south": TOPICS},
        {"pos": cycle("good"), "neg": cycle("bad")},
        {"train-00000-of-00002": cycle("a", "b"), "train-00001-of-00002": cycle("c", "d")},
    ],
)
def test_parts_of_one_data_set_are_joined(table, run, files):
    for name, labels in files.items():
        table(f"{name}.csv", {"text": TEXTS, "label": labels})
    assert len(only(run()[0]).train) == 2


def test_files_that_would_mislead_are_left_out(table, run):
    for name in ("reviews", "reviews-train"):
        table(f"{name}.csv", {"text": TEXTS, "label": BITS})
    table("reviews-test.csv", {"text": TEXTS, "label": cycle(-1)})
    config, proposal = run()
    assert (names(only(config).train), only(config).test) == (["reviews-train.csv"], [])
    assert sum(choice.startswith("Left out") for choice in proposal.choices) == 2


def test_a_file_with_other_column_names_carries_its_own(table, run):
    table("train.csv", {"text": TEXTS, "label": TOPICS})
    table("dev.csv", {"topic": TOPICS, "message": TEXTS})
    table("test.csv", {1: TEXTS, 2: TOPICS}, header=False)
    task = only(run()[0])
    assert [(s.text, s.label, s.header) for s in [*task.dev, *task.test]] == [
        (["message"], ["topic"], None),
        ([1], [2], False),
    ]


@pytest.mark.parametrize("sheet", [None, "dev"])
def test_sheets_are_tables(run, tmp_path, sheet):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Exported on Monday")
        book.add_worksheet("Empty")
        for title in ("Train", "dev"):
            page = book.add_worksheet(title)
            page.write_column(0, 0, ["text", *TEXTS])
            page.write_column(0, 1, ["label", *BITS])
    task = only(run(sheet=sheet)[0])
    assert [s.sheet or task.sheet for s in [*task.train, *task.dev]] == (
        [sheet] if sheet else ["Train", "dev"]
    )


def test_label_names_are_found_where_they_fit(table, run, tmp_path):
    (tmp_path / "labels.txt").write_text("a\nb\nc\nd\n")
    config, _ = run(table("a.csv", {"text": TEXTS, "topic": cycle(0, 1, 2, 3), "sentiment": cycle(0, 0, 1)}))
    assert config.tasks["topic"].label_names == str(tmp_path / "labels.txt")
    assert config.tasks["sentiment"].label_names is None


def test_label_names_that_do_not_fit_are_refused(table, run, tmp_path):
    (tmp_path / "mine.txt").write_text("a\nb\n")
    with pytest.raises(MinbertError, match="ids 0 to 1, but the ids run from 1 to 2"):
        run(table("a.csv", {"text": TEXTS, "label": cycle(1, 2)}), label_names=tmp_path / "mine.txt")


@pytest.mark.parametrize(
    ("text", "multilingual"),
    [
        ("Das Paket {} ist nicht angekommen", True),
        ("Mi pedido {} no ha llegado", True),
        ("Посылка {} так и не пришла", True),
        ("包裹{}到现在还没有送到", True),
        ("The café sent the crème brûlée to table {} and it was cold", False),
    ],
)
def test_language(table, run, text, multilingual):
    config, _ = run(table("a.csv", {"x": [text.format(i) for i in range(N)], "label": BITS}))
    assert (config.encoder == MULTILINGUAL) == multilingual


@pytest.mark.parametrize(
    ("repeats", "changes"), [(1, {}), (16, {"max_length": 256, "long_texts": "windows"})]
)
def test_only_long_texts_change_the_training_settings(table, run, repeats, changes):
    config, _ = run(table("a.csv", {"text": [f"{text} " * repeats for text in TEXTS], "label": BITS}))
    assert config.train.model_dump(exclude_unset=True) == changes


def test_a_sorted_file_is_sampled_to_its_end(table, run, monkeypatch):
    monkeypatch.setattr(sample, "KEPT_ROWS", 100)
    texts = [f"{text} {i}" for i in range(50) for text in TEXTS]
    scores = [0] * 2000 + sorted(round(random.Random(i).random(), 2) for i in range(1000))
    assert only(run(table("a.csv", {"text": texts, "value": scores}))[0]).kind == "regression"


def test_odd_names_stay_text(table, run):
    text, label = 'te"xt\\ #', "größe]\n[train]\nsteps = 1\x1b\x7f"
    path = table('~a "b"\n#.csv', {text: TEXTS, label: TOPICS})
    config, proposal = run(path)
    task = only(config)
    assert (task.text, task.label, task.train[0].path, config.train.steps) == (
        [text],
        [label],
        str(path),
        None,
    )
    assert all(sentence.isprintable() for sentence in proposal.guesses + proposal.choices)


def test_paths_are_relative_to_the_config(table, tmp_path):
    out = tmp_path / "configs" / "first.toml"
    init([table("data/a.csv", {"text": TEXTS, "label": BITS})], out)
    assert 'train = "../data/a.csv"' in out.read_text()


def test_nothing_is_overwritten(table, run, tmp_path):
    (tmp_path / "minbert.toml").write_text("mine")
    with pytest.raises(MinbertError, match="already exists"):
        run(table("a.csv", {"text": TEXTS, "label": BITS}))
    assert (tmp_path / "minbert.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("columns", "hints", "message"),
    [
        ({"id": range(N), "text": TEXTS}, {}, "no column of labels.*--label"),
        ({"id": range(N), "label": BITS}, {}, "no column of texts.*--text"),
        ({"text": TEXTS, "label": cycle("a")}, {}, "one value"),
        ({"text": TEXTS, "label": cycle("a")}, {"label": ["label"]}, "one value"),
        ({"text": TEXTS, "labels": cycle("[[0, 4], [5, 9]]", "[]")}, {}, "not sets of labels"),
        ({"text": TEXTS, "label": BITS}, {"label": ["lable"]}, 'has "text" and "label"'),
        ({"text": TEXTS, "label": BITS}, {"label": [1], "text": [1]}, "both"),
        ({"text": TEXTS, "label": BITS}, {"sheet": "one"}, "workbook"),
        ({"text": [], "label": []}, {}, "no rows"),
        (None, {}, "holds no tables"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(table, run, tmp_path, columns, hints, message):
    if columns:
        table("a.csv", columns)
    with pytest.raises(MinbertError, match=message):
        run(**hints)
    assert not (tmp_path / "minbert.toml").exists()
