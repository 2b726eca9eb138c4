"""Layouts as a config states them, or leaves them to the reader."""

import json
import random

import pytest
from coded import SEVERAL, THEMES, answers, codes, learned, ticks, truth, write
from pydantic import ValidationError

from minbert.config import TaskConfig
from minbert.corpus.corpus import read_split
from minbert.data.codebook import codebook_of
from minbert.data.layouts.coders import consensus
from minbert.errors import MinbertError
from minbert.tasks import check_kind
from minbert.tasks.label_sets import unknown_in


@pytest.fixture
def read(tmp_path):
    def read(header, rows, label=THEMES, kind="multilabel", **keys):
        path = write(tmp_path / "a.csv", ["text", *header], rows)
        return read_split(TaskConfig(kind=kind, train=str(path), text="text", label=label, **keys), "train")

    return read


def codes_of(rows):
    return [problem.code for problem in rows.files[0].problems]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        (["a", "b", "c"], lambda said: codes(said, "N/A")),
        (["a"] * 3, codes),
        (THEMES, lambda said: ticks(said, len(said), 0)),
        (THEMES, lambda said: [said.get(theme, "") for theme in THEMES]),
        (THEMES, lambda said: ticks(said, "✓", "x")),
    ],
)
def test_several_columns_need_no_layout(read, header, cells):
    rows = [[text, *cells(said)] for text, said in SEVERAL.items()]
    assert learned(read(header, rows, list(dict.fromkeys(header)))) == truth(SEVERAL)


def test_a_name_in_a_code_column_keeps_its_commas(read):
    assert read(["a", "b"], [["one", "Food, drink", "Cost"]], ["a", "b"]).labels == [("Food, drink", "Cost")]


def test_an_odd_cell_among_ticks_is_refused_unless_the_layout_says_ticks(read):
    rows = [["one", "x", "", "x", ""], ["two", "", "maybe", "x", "?"]]
    with pytest.raises(MinbertError, match=r'line 3: "maybe" in column "Noise"'):
        read(THEMES, rows)
    found = read(THEMES, rows, layout="ticks")
    assert (tuple(found.labels[1]), unknown_in(found.labels[1])) == (("Noise", "Time"), ("Books",))
    assert codes_of(found) == ["odd_tick"]


def test_a_theme_that_was_added_to_a_sheet_of_noughts_is_unknown_before(read):
    rows = [[text, *ticks(said, 1, 0)] for text, said in SEVERAL.items()]
    found = read(THEMES, [[*row[:-1], ""] for row in rows[:40]] + rows[40:])
    assert list(map(unknown_in, found.labels)) == [("Books",)] * 40 + [()] * 20


def test_one_stray_nought_among_ticks_is_a_no(read):
    rows = [[text, *ticks(said, 1)] for text, said in SEVERAL.items()]
    rows[0][rows[0].index("")] = 0
    assert not any(map(unknown_in, read(THEMES, rows).labels))


SURVEY = list(answers(400, [1, 0, 2, 1]).items())  # a quarter have no theme
SCATTERED = set(random.Random(0).sample(range(400), 100))


def survey(coded, beside=lambda row: []):
    return [
        [text, *ticks(said if i in coded else (), 1), *beside(i)] for i, (text, said) in enumerate(SURVEY)
    ]


@pytest.mark.parametrize("coded", [range(400), range(100), [*range(52, 152), *range(300, 400)]])
def test_blank_rows_among_coded_ones_have_no_theme(read, coded):
    found = read(THEMES, survey(coded))
    assert learned(found) == truth(dict(SURVEY[i] for i in coded))
    assert codes_of(found) == ["no_class"]


@pytest.mark.parametrize(("name", "cell"), [("Checked", "x"), ("Mood", "3"), ("Coder", "MK")])
def test_another_filled_cell_shows_that_a_row_was_coded(read, name, cell):
    found = read([*THEMES, name], survey(SCATTERED, lambda row: [cell * (row in SCATTERED)]))
    assert learned(found) == truth(dict(SURVEY[i] for i in SCATTERED))


def test_a_column_that_is_filled_for_other_reasons_shows_nothing(read):
    found = read([*THEMES, "Ward"], survey(SCATTERED, lambda row: ["A" * (row % 10 > 0)]))
    assert (all(found.labels), codes_of(found)) == (True, ["unclear_blanks"])


@pytest.mark.parametrize(("coded", "rows"), [("all", 400), ("labelled", 75), ("Mine", 200)])
def test_the_config_may_say_which_rows_were_coded(read, coded, rows):
    assert len(read([*THEMES, "Mine"], survey(range(100), lambda row: [row < 200]), coded=coded)) == rows


def test_where_noes_are_written_out_a_blank_row_was_not_coded(read):
    rows = [[text, *(ticks(said, 1, 0) if i % 7 else [""] * 4)] for i, (text, said) in enumerate(SURVEY[:70])]
    assert len(read(THEMES, rows)) == 60


@pytest.mark.parametrize("text", ["Total", "", "All answers"])
def test_a_row_of_totals_is_no_row(read, text):
    rows = [[answer, *ticks(said)] for answer, said in SEVERAL.items()]
    sums = [sum(theme in said for said in SEVERAL.values()) for theme in THEMES]
    found = read(THEMES, [*rows, [text, *sums], ["%", *(f"{n / 60:.0%}" for n in sums)]])
    assert (learned(found), codes_of(found)) == (truth(SEVERAL), ["totals"] * 2)


def test_a_last_comment_that_says_average_is_a_row(read):
    rows = [[text, i % 5 + 1] for i, text in enumerate(SEVERAL)]
    assert len(read(["stars"], [*rows, ["Average", 3]], "stars", "regression")) == 61


@pytest.mark.parametrize(
    ("labels", "merged"),
    [
        (["a", "B", "b"], "B"),
        (["a", "b"], "a"),
        ([1.0, 2.0], 1.5),
        ([("a", "b"), ("b", "c")], ("a", "b")),
        ([("a", "b"), ("b", "c"), ("c", "d")], ("b", "c")),
    ],
)
def test_the_majority_counts_and_then_the_first_coder(labels, merged):
    assert consensus(labels) == merged


@pytest.mark.parametrize(("kind", "labels"), [("regression", [1.5, 4]), ("classification", ["1", "4"])])
def test_a_missing_value_among_numbers_is_a_blank(read, kind, labels):
    found = read(["a"], [["one", labels[0]], ["two", "NA"], ["three", labels[1]]], ["a"], kind)
    assert (found.labels, [problem.line for problem in found.files[0].problems]) == (labels, [3])


def test_among_words_a_missing_value_is_a_blank_only_for_a_coder(read):
    rows = [["one", "EU", "NA"], ["two", "NA", "Asia"]]
    assert read(["a", "b"], rows, ["a"], "classification").labels == ["EU", "NA"]
    assert read(["a", "b"], rows, ["a", "b"], "classification", layout="column_per_coder").labels == [
        "EU",
        "Asia",
    ]


def test_a_text_that_many_people_wrote_stays_many_rows(read):
    found = read(
        ["a", "b"], [["Nothing", "x", "x"]] * 3, ["a", "b"], "classification", layout="column_per_coder"
    )
    assert found.labels == ["x"] * 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"kind": "classification", "layout": "row_per_label"}, 'needs kind = "multilabel"'),
        ({"kind": "multilabel", "layout": ["ticks", "names"]}, "cannot be both"),
        ({"kind": "classification", "label": ["a", "b"]}, "column_per_coder"),
    ],
)
def test_a_layout_that_cannot_work_is_refused(keys, message):
    with pytest.raises((ValidationError, MinbertError), match=message):
        check_kind("task", TaskConfig(**{"train": "a.csv", "text": "text", "label": "a"} | keys))


def test_paths_in_labels_give_parents():
    book = codebook_of(
        [{"class": "Rude", "parent": "Staff"}], ["staff > rude", "Food > Cold", "Cold", "Wifi"]
    )
    assert book.classes == ["Staff", "Rude", "Food", "Cold", "Wifi"]
    assert book.parents == {"Rude": "Staff", "Cold": "Food"}


def from_tool(tmp_path, records, label="label", kind="multilabel", **keys):
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    task = TaskConfig(kind=kind, train=str(tmp_path / "a.jsonl"), text="text", label=label, **keys)
    return read_split(task, "train")


def test_doccanos_empty_lists_are_unopened_rows(tmp_path):
    rows = [
        {"id": i, "text": text, "label": [*said], "Comments": []} for i, (text, said) in enumerate(SURVEY)
    ]
    assert len(from_tool(tmp_path, rows)) == 300
    assert len(from_tool(tmp_path, rows, coded="all")) == 400
    spans = [row | {"label": [[0, 4, "word"]] if row["label"] and row["id"] < 100 else []} for row in rows]
    assert len(from_tool(tmp_path, spans, kind="spans")) == 100


def test_label_studios_empty_result_is_no_class_and_its_taxonomy_gives_paths(tmp_path):
    paths = {"from_name": "topic", "type": "taxonomy", "value": {"taxonomy": [["Room", "Noise"], ["Cost"]]}}
    annotations = [[{"result": [paths]}], [{"result": []}], [], [{"result": [], "was_cancelled": True}]]
    tasks = [{"data": {"text": "a text"}, "annotations": given} for given in annotations]
    assert from_tool(tmp_path, tasks, "topic").labels == [("Room > Noise", "Cost"), ()]


def test_one_confirmed_span_from_prodigy_does_not_label_its_text(tmp_path):
    row = {"text": "Ann met Bo", "spans": [{"start": 0, "end": 3, "label": "who"}], "_task_hash": 1}
    binary, manual = (row | {"answer": "accept", "_view_id": view} for view in ("ner", "ner_manual"))
    assert from_tool(tmp_path, [binary, manual], "spans", "spans").files[0].unlabelled_lines == [1]
    with pytest.raises(MinbertError, match="confirms one span"):
        from_tool(tmp_path, [binary, binary], "spans", "spans")
