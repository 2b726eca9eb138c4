"""Markers are planted in all that a user's tables and folders say. None may reach an export or a server."""

import json
import shutil
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import PETS, contents, heads_model, span_rows, toy_rows, write_csv

import minbert
from minbert.store.card import list_in_card
from minbert.store.rows import RowRecord
from minbert.store.stored import read_spec
from minbert.tasks.extras import ExtraColumn
from minbert.tasks.round_numbers import round_knots, round_range

SALARY, PRICE, DAY = 7654321.25, 987654.125, "2031-07-19"
IN_ROWS = ["zqtext", "zqmail", "zqnote", "zqgroup", "zqlabel"]
ELSEWHERE = ["zqfolder", "zqfile", "zqencoder", "zqdescription", "7654321", "987654", DAY]
TRAIN = {"precision": "fp32", "device": "cpu"}


def planted(count, seed):
    rows = [
        row
        | {
            "text": f"zqtext {row['text']}",
            "mail": f"zqmail{i % 3}@example.org",
            "note": f"zqnote number {seed} {i}",
            "salary": SALARY if i == 0 else 1000.37 * i,
            "price": PRICE if i == 0 else row["price"],
            "person": f"zqgroup{seed}-{i // 2}",
            "day": DAY if i > count * 0.7 else f"2030-01-{i % 28 + 1:02}",
        }
        for i, row in enumerate(toy_rows(count, seed))
    ]
    return [*rows, rows[1] | {"mood": "calm" if rows[1]["mood"] == "glad" else "glad"}]  # the audit quotes it


@pytest.fixture(scope="module")
def models(tmp_path_factory, tiny_encoder):
    """A model of each workflow. Between them they have every kind of task."""
    home = tmp_path_factory.mktemp("zqfolder")
    encoder, file = shutil.copytree(tiny_encoder, home / "zqencoder"), home / "zqfile.csv"
    shared = {"train": str(write_csv(file, planted(90, 0))), "text": "text"}
    test = write_csv(home / "zqfile-test.csv", [row | {"mood": "zqlabel"} for row in planted(4, 5)[:2]])
    mood = {"kind": "classification", "label": "mood", "extra_columns": ["mail", "note", "salary"]}
    mood |= {"descriptions": {"glad": "zqdescription good"}, "target_precision": 0.3}
    book = [{"class": pet, "description": "zqdescription", "example 1": f"zqtext {pet}"} for pet in PETS]
    codebook = str(write_csv(home / "zqfile-codebook.csv", book))
    tasks = {
        "mood": shared | mood,
        "pets": shared | {"kind": "multilabel", "label": "pets", "codebook": codebook},
        "price": shared | {"kind": "regression", "label": "price"},
    }
    first = {"mood": tasks["mood"] | {"test": str(test), "group": "person", "date": "day"}}
    heads = {"encoder": str(encoder), "train": TRAIN | {"tune": "heads"}}
    minbert.train(heads | {"tasks": first}, home / "trained")
    minbert.train(heads | {"tasks": tasks}, home / "all", set={"train.report": False})
    new = write_csv(home / "zqfile-new.csv", planted(10, 1)[:-1])
    minbert.update(home / "all", new, home / "updated")
    quick = {"train.steps": 2, "train.report": False}
    minbert.distill(home / "updated", home / "student", layers=1, set=quick)
    minbert.distill(home / "updated", home / "bag", layers=0, set=quick)
    spans = [
        row | {"text": f"{row['text']} zqtext", "things": json.dumps(row["things"])}
        for row in span_rows(40, 2)
    ]
    spans[0]["things"] = json.dumps([[0, 999, "pet"]])
    things = {"kind": "spans", "train": str(write_csv(home / "zqfile-spans.csv", spans)), "text": "text"}
    more = {"tasks": {"things": things | {"label": "things"}}, "train": TRAIN}
    minbert.add_task(home / "updated", more, home / "grown", set=quick)
    return home


def markers_in(data, markers):
    return [marker for marker in markers if marker.encode() in data.lower()]


@pytest.mark.parametrize(
    ("model", "options"),
    [("grown", {"int8": True}), ("bag", {}), ("student", {"transformers": "pets"})],
    ids=["trained, updated and grown", "distilled", "for transformers"],
)
def test_no_byte_of_an_export_is_of_the_rows_or_their_files(
    models, tmp_path, serve, monkeypatch, model, options
):
    monkeypatch.setattr("minbert.export.int8_check.MOST_LOSS", 2)  # these answers are all near ties
    folder = minbert.load(models / model).export(tmp_path / "zqfolder", **options).folder
    keys = RowRecord.read(models / model, read_spec(models / model)).all_trained.tolist()
    assert keys
    binary = [struct.pack(form, number) for form in ("<f", "<d") for number in (SALARY, PRICE)]
    for name, data in contents(folder).items():
        assert not markers_in(data, [*IN_ROWS, *ELSEWHERE, tmp_path.parent.name, "site-packages"]), name
        assert not [key for key in keys if struct.pack("<q", key) in data or str(key).encode() in data], name
        assert not any(number in data for number in binary), name
    if "transformers" not in options:
        server = serve(folder)
        told = [server(path).body for path in ("/", "/tasks", "/docs", "/openapi.json", "/metrics")]
        assert not markers_in(json.dumps(told).encode(), IN_ROWS + ELSEWHERE)


def test_the_server_of_a_model_tells_no_more_than_that_of_its_export(models, serve):
    server = serve(models / "grown")
    told = [server(path).body for path in ("/", "/tasks", "/docs", "/openapi.json", "/metrics")]
    told.append(server("/predict", {"task": "mood", "inputs": [{"text": "a"}]}).body)
    assert not markers_in(json.dumps(told).encode(), IN_ROWS + ELSEWHERE)


@pytest.mark.parametrize("model", ["trained", "all", "updated", "grown", "student", "bag"])
def test_a_models_card_lists_the_files_that_quote_rows(models, model):
    files = {str(name): data for name, data in contents(models / model).items()}
    listed = [line[3:-1] for line in files["README.md"].decode().splitlines() if line.startswith("- `")]
    assert sorted(listed) == sorted(name for name, data in files.items() if markers_in(data, IN_ROWS))


def test_a_page_that_is_written_later_joins_the_cards_list(models, tmp_path):
    for model in ("trained", "student"):
        page = shutil.copytree(models / model, tmp_path / model) / "later.html"
        page.write_text("zqtext")
        for _ in range(2):
            list_in_card(page)
        test_a_models_card_lists_the_files_that_quote_rows(tmp_path, model)


def test_rows_that_were_in_memory_are_asked_for(tiny_encoder, tmp_path):
    heads_model(tiny_encoder, toy_rows(30), tmp_path / "model")
    with pytest.raises(minbert.MinbertError, match=r"were in memory.*--dev"):
        minbert.load(tmp_path / "model").export(tmp_path / "export")


def test_categories_that_were_stored_as_words_are_still_known_and_not_stored_again():
    column = ExtraColumn.model_validate({"column": "mail", "type": "category", "categories": ["ann", "bo"]})
    again = ExtraColumn.model_validate_json(column.model_dump_json())
    assert again == column and "ann" not in column.model_dump_json()
    assert again.features(["Bo", "ann", "cy", ""]).tolist() == [[0, 1], [1, 0], [0, 0], [0, 0]]


def test_round_numbers_stay_and_others_move_a_little():
    assert round_range(1, 5) == (1, 5) and round_range(3.712, 987654.3) == (0, 988000)
    assert round_knots([1, 2, 3]) == (1, 2, 3) and round_knots([45123, 47290.5, 987654]) == (
        45100,
        47300,
        990000,
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.floats(-1e100, 1e100, allow_subnormal=False), min_size=2, max_size=17, unique=True).map(
        sorted
    )
)
def test_rounding_keeps_the_order_and_the_range_and_is_done_once(values):
    knots, (low, high) = round_knots(values), round_range(values[0], values[-1])
    assert list(knots) == sorted(set(knots)) and round_knots(knots) == knots
    assert low <= values[0] and values[-1] <= high and round_range(low, high) == (low, high)
