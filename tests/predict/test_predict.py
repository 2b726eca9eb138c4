import csv
import io
import json
import sys

import numpy as np
import pytest
from toy import toy_rows, write_csv

import minbert
from minbert.predict import answers
from minbert.predict.predictor import Predictor
from minbert.predict.torch_backend import TorchBackend
from minbert.tables import cell_text, open_table

ROWS = [{"id": f"{i:03}", **row} for i, row in enumerate(toy_rows(50, seed=8))]
ADDED = ["mood_prediction", "mood_confidence", "pets_prediction", "pets_confidence"]
ADDED += ["price_prediction", "price_low", "price_high"]


def lines(result):
    return [json.loads(line) for line in result.out.splitlines()]


@pytest.fixture
def file(tmp_path):
    return write_csv(tmp_path / "rows.csv", ROWS)


def test_every_row_comes_back_in_order_whatever_the_windows(trained, file, cli, monkeypatch):
    monkeypatch.setattr(answers, "WINDOW_ROWS", 7)
    found = lines(cli("predict", trained, file))
    assert [list(row) for row in found] == [[*ROWS[0], *ADDED]] * 50
    assert [(row["id"], row["text"]) for row in found] == [(row["id"], row["text"]) for row in ROWS]
    direct = minbert.load(trained).predict([row["text"] for row in ROWS], "mood")
    assert [row["mood_confidence"] for row in found] == pytest.approx(
        [a["confidence"] for a in direct], abs=1e-4
    )


@pytest.mark.parametrize("extension", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_the_format_follows_the_extension(trained, file, tmp_path, cli, extension):
    out = tmp_path / f"out.{extension}"
    assert not cli("predict", trained, file, "--out", out).out
    table = open_table(out, columns=["id"])
    assert table.columns == [*ROWS[0], *ADDED]
    assert [cell_text(row.cells[0]) for row in table.rows()] == [row["id"] for row in ROWS]


def test_scores_recomputed_from_predictions_equal_evaluates(trained, file, cli):
    found = lines(cli("predict", trained, file))
    scores = {
        t: json.loads(cli("evaluate", trained, file, "--task", t, "--json").out) for t in ("mood", "price")
    }
    assert scores["mood"]["overall"] == np.mean([row["mood_prediction"] == row["mood"] for row in found])
    pearson = np.corrcoef([[float(row["price"]), row["price_prediction"]] for row in found], rowvar=False)[
        0, 1
    ]
    assert scores["price"]["overall"] == pytest.approx((pearson + 1) / 2, abs=1e-6)


def test_a_text_asked_of_two_tasks_is_encoded_once(trained, file, cli, monkeypatch):
    sequences, real = [], TorchBackend.outputs
    monkeypatch.setattr(
        TorchBackend, "outputs", lambda s, b: sequences.extend(b.tokens.lengths) or real(s, b)
    )
    cli("predict", trained, file, "--task", "mood", "--task", "pets")
    assert len(sequences) == 50


def test_texts_on_the_command_line_and_standard_input(trained, cli, monkeypatch):
    (single,) = lines(cli("predict", trained, "--text", "a lovely cat is on it"))
    assert (single["mood_prediction"], single["pets_prediction"]) == ("glad", ["cat"])
    (pair,) = lines(cli("predict", trained, "--task", "price", "--text", "a bad dog", "--text", "six of it"))
    assert pair["price_prediction"] > 70_000
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"note\nthe bad dog is on it\n")))
    assert lines(cli("predict", trained, "-", "--column", "note"))[0]["mood_prediction"] == "cross"


def test_rows_without_a_text_are_counted(trained, tmp_path, cli):
    file = write_csv(
        tmp_path / "gaps.csv", [{"id": i, "text": text} for i, text in enumerate(["", "dog", " "])]
    )
    result = cli("predict", trained, file, "--task", "mood")
    assert len(lines(result)) == 3 and "gaps.csv: 2 rows have no text" in result.err


def test_a_formula_stays_text(trained, tmp_path, cli):
    cli("predict", trained, "--text", "=1+1", "--out", tmp_path / "out.csv")
    assert next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))["text"] == "'=1+1"


def test_a_failure_leaves_no_half_written_output(trained, file, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(answers, "WINDOW_ROWS", 7)
    calls, real = iter(range(99)), Predictor.run

    def run(*arguments, **options):
        if next(calls) == 3:
            raise minbert.MinbertError("Out of memory.")
        return real(*arguments, **options)

    monkeypatch.setattr(Predictor, "run", run)
    cli("predict", trained, file, "--out", tmp_path / "out.csv", code=2)
    assert list(tmp_path.iterdir()) == [file]


def test_an_unseen_label_counts_as_wrong_and_is_named(trained, tmp_path, cli):
    rows = [{"text": "a lovely cat is on it", "mood": mood} for mood in ("glad", "Glad", "bored", "GLAD")]
    result = cli("evaluate", trained, write_csv(tmp_path / "new.csv", rows), "--task", "mood", "--json")
    assert json.loads(result.out)["overall"] == 0.75
    assert 'counted as wrong. The first is "bored" in new.csv, line 4' in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "--task", "mod", "--text", "a"], 'no task "mod". Its tasks are "mood"'),
        (["predict", "--task", "price", "--text", "a"], "Give --text twice"),
        (["predict"], "either a FILE"),
        (["predict", "FILE", "--column", "txt"], 'Did you mean "text"'),
        (["evaluate", "FILE", "--label", "mood"], "Name a task"),
    ],
)
def test_mistakes_name_their_fix(trained, file, cli, arguments, message):
    command, *rest = [file if word == "FILE" else word for word in arguments]
    assert message in cli(command, trained, *rest, code=2).err


@pytest.mark.parametrize(
    ("inputs", "task"), [("a text", "mood"), (["a text"], "price"), ([("a", "b")], "mood")]
)
def test_inputs_of_the_wrong_shape_are_refused(trained, inputs, task):
    with pytest.raises(minbert.MinbertError, match="takes"):
        minbert.load(trained).predict(inputs, task)
