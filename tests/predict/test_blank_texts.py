import pandas as pd
import polars as pl
import pytest
from toy import heads_model, read_rows, toy_rows, write_csv

import minbert


@pytest.fixture(scope="module")
def model(tiny_encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("blanks") / "model"
    rows = [row | {"mood": len(row["mood"])} for row in toy_rows(60)]  # numbers, which pandas keeps apart
    return heads_model(tiny_encoder, rows, out, ("mood", "pets"), task={"target_precision": 0.6})


def test_a_blank_text_gets_no_label_in_python_or_from_the_server(model, serve):
    texts = ["", "good dog", " \n"]
    for task in model.tasks:
        empty, filled, spaces = answers = model.predict(texts, task, top_k=2)
        assert filled["prediction"] and list(empty) == list(filled)
        for blank in (empty, spaces):
            assert (blank["prediction"], blank["confidence"], blank["top"]) == (None, None, None)
            assert (blank["review"], blank["review_reason"]) == (True, "no text")
    served = serve(model.folder)("/predict", {"task": "pets", "inputs": texts}).body["predictions"]
    assert [answer["prediction"] for answer in served] == [answer["prediction"] for answer in answers]


def test_a_blank_cell_gets_blank_cells_in_their_own_columns(model, tmp_path, cli):
    file = write_csv(tmp_path / "new.csv", [{"id": 1, "text": ""}, {"id": 2, "text": "good dog"}])
    said = cli("predict", model.folder, file, "--top-k", 2, "--explain", "--out", tmp_path / "out.csv").err
    blank, _ = read_rows(tmp_path / "out.csv")
    marks = [f"{task}_{field}" for task in model.tasks for field in ("review", "review_reason", "novelty")]
    assert [column for column, cell in blank.items() if cell] == ["id", *marks]
    assert "1 row has no text, and so no label" in said


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_has_nulls(model, library):
    frame = model.predict_table(library.DataFrame({"id": [1, 2], "text": ["", "good dog"]}))
    for task in model.tasks:
        blank, filled = frame[f"{task}_prediction"].to_list()
        assert (blank, filled) == (None, model.predict(["good dog"], task)[0]["prediction"])


def test_blank_texts_that_were_labelled_in_training_get_that_label(tiny_encoder, tmp_path):
    heads_model(tiny_encoder, toy_rows(60) + [{"text": "", "mood": "silent"}] * 10, tmp_path / "model")
    assert minbert.load(tmp_path / "model").predict([""])[0]["prediction"] == "silent"
