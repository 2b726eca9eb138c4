import io
import json
from dataclasses import replace
from pathlib import Path

import narwhals as nw
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from minbert.errors import MinbertError
from minbert.predict.loading import open_predictor
from minbert.tasks.detail import Detail
from minbert.workflows.predict import predict_file, predict_frame

COLUMNS = {"id": [3, 1, 2], "text": ["a lovely cat", "a bird", "the bad dog"], "other": ["six", "two", ""]}
KINDS = pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
DETAIL = Detail(top_k=2, probabilities=True)


@pytest.fixture(scope="module")
def predictor():
    return open_predictor(Path(__file__).parents[1] / "promises/stored/1.0/export")


@KINDS
def test_a_frame_gains_the_very_columns_of_a_file(predictor, make, tmp_path):
    pd.DataFrame(COLUMNS).to_csv(tmp_path / "rows.csv", index=False)
    predict_file(predictor, tmp_path / "rows.csv", lines := io.StringIO(), detail=DETAIL)
    expected = [list(json.loads(line).items())[3:] for line in lines.getvalue().splitlines()]
    frame = make(COLUMNS)
    result = predict_frame(predictor, frame, detail=DETAIL)
    assert type(result) is type(frame) and frame.equals(make(COLUMNS))
    assert [list(row.items())[3:] for row in nw.from_native(result).rows(named=True)] == expected
    assert nw.from_native(result).select(list(COLUMNS)).to_native().equals(frame)


@KINDS
def test_an_empty_frame_gains_the_same_columns_and_types(predictor, make):
    frame = nw.from_native(make(COLUMNS))
    full, empty = (predict_frame(predictor, frame.head(n).to_native(), detail=DETAIL) for n in (3, 0))
    assert len(empty) == 0 and empty.equals(full[:0])
    assert make is pd.DataFrame or empty.schema == full.schema


@pytest.mark.parametrize(
    "index",
    [[7, 7, 0], pd.Index(["c", "a", "b"], name="key"), pd.MultiIndex.from_tuples([(1, 2), (1, 2), (0, 1)])],
)
def test_the_index_and_the_types_are_kept(predictor, index):
    frame = pd.DataFrame(COLUMNS, index=index).astype({"id": "Int8", "text": "string", "other": "category"})
    result = predict_frame(predictor, frame, tasks=["price", "mood"])
    pd.testing.assert_frame_equal(result[list(COLUMNS)], frame)
    plain = predict_frame(predictor, pd.DataFrame(COLUMNS), tasks=["price", "mood"])
    assert result.iloc[:, 3:].to_dict("list") == plain.iloc[:, 3:].to_dict("list")
    result.iloc[0, 0] = 99
    assert frame.iloc[0, 0] == 3


def test_columns_named_by_numbers(predictor):
    expected = predict_frame(predictor, pd.DataFrame(COLUMNS), tasks="mood")["mood_confidence"].tolist()
    frame = pd.DataFrame(COLUMNS).set_axis([0, 1, 2], axis=1)
    result = predict_frame(predictor, frame, tasks="mood", columns=[1])
    assert list(result.columns[:3]) == [0, 1, 2] and result["mood_confidence"].tolist() == expected


@KINDS
@pytest.mark.parametrize("task", ["mood", "pets"])
def test_classes_of_mixed_types(predictor, make, task):
    kind = predictor.spec.tasks[task].labels
    classes = [1, *kind.classes[1:]]
    spec = predictor.spec.with_labels({task: kind.model_copy(update={"classes": classes})})
    result = predict_frame(replace(predictor, spec=spec), make(COLUMNS), tasks=[task], detail=Detail(top_k=9))
    row = nw.from_native(result).rows(named=True)[0]
    ranked = {row[f"{task}_top{rank + 1}"] for rank in range(len(classes))}
    assert ranked == set(classes if make is pd.DataFrame else map(str, classes))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (["a text"], {}, "Expected a pandas or polars DataFrame .* got a list"),
        ("rows.csv", {}, "got a str"),
        (pd.Series(["a"]), {}, "got a Series"),
        (pl.LazyFrame(COLUMNS), {}, "Collect it"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), {}, "Rename those that repeat"),
        (pd.DataFrame({("text", "a"): ["a"]}), {}, "one level"),
        (pd.DataFrame(), {}, 'expected a column named "text"'),
        (pd.DataFrame({"txt": ["a"]}), {}, r"Did you mean .* columns=\[NAME\]"),
        (pd.DataFrame({"text": ["a"], "mood_prediction": ["b"]}), {}, "already has a column"),
        (pd.DataFrame(COLUMNS), {"tasks": [1]}, "list of names for tasks"),
        (pd.DataFrame(COLUMNS), {"tasks": ["mod"]}, 'no task "mod"'),
    ],
)
def test_anything_else_is_told_what_was_expected(predictor, frame, options, message):
    with pytest.raises(MinbertError, match=message):
        predict_frame(predictor, frame, **options)
