"""Worksheets that earlier releases wrote, each of the model that is stored with its release."""

import shutil
from pathlib import Path

import pytest
from sheets import learned, worksheet
from toy import read_rows

from minbert import MinbertError

FILE = Path(__file__).parent / "stored/written-by-1.1.0.xlsx"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    stored = tmp_path_factory.mktemp("release") / "stored"
    return shutil.copytree(Path(__file__).parents[1] / "promises/stored/1.1", stored) / "model"


@pytest.fixture
def rows():
    rows = read_rows(FILE)
    rows[3]["mood_label"], rows[4]["mood_label_by"], rows[0]["mood_label"] = "cross", "person", "calm"
    rows[5]["pets_label"], rows[6]["pets_label"], rows[7]["price_label"] = "cat, bird", "[]", 12.5
    return rows


def moods(rows):
    return {rows[i]["text"]: mood for i, mood in enumerate(["calm", "calm", "calm", "cross", "glad"])}


def test_only_what_people_gave_is_learned(model, rows):
    assert learned(model, FILE) == {row["text"]: row["mood"] for row in rows[:3]}
    assert learned(model, rows) == learned(model, rows, FILE) == moods(rows)
    assert learned(model, rows, task="pets") == {rows[5]["text"]: {"cat", "bird"}, rows[6]["text"]: set()}
    assert learned(model, rows, task="price") == {rows[7]["text"]: 12.5}
    assert learned(model, [row | {"mood": row["mood_label"]} for row in rows]) == moods(rows)


def test_predict_makes_a_worksheet_of_today_with_the_same_labels(model, rows, tmp_path):
    again = worksheet(model, rows, out := tmp_path / "again.xlsx")
    assert "mood_suggested" not in again[0] and learned(model, out) == moods(rows)


@pytest.mark.parametrize("column", ["mood_label", "mood_label_by", "mood_suggested"])
def test_a_lost_column_is_refused(column, model, rows):
    with pytest.raises(MinbertError, match=f'lost its column "{column}"'):
        learned(
            model, [{"mine" if name == column else name: cell for name, cell in row.items()} for row in rows]
        )


@pytest.mark.parametrize("count", [2, 5, 7])
def test_sorting_only_the_first_columns_is_refused(count, model, rows):
    pairs = zip(rows, sorted(rows, key=lambda row: row["text"]), strict=True)
    with pytest.raises(MinbertError, match="columns were sorted"):
        learned(model, [row | dict(list(moved.items())[:count]) for row, moved in pairs])


def test_a_worksheet_with_stamps(tmp_path):
    model = shutil.copytree(Path(__file__).parents[1] / "promises/stored/1.2", tmp_path / "stored") / "model"
    rows = read_rows(file := FILE.with_name("written-by-1.2.0.xlsx"))
    given = {row["text"]: row["mood"] for row in rows if row["mood"]}
    assert len(given) == 3 and learned(model, file) == given
    rows[0]["mood_ok"], rows[1]["mood_label"], rows[2]["pets_none"] = "x", "cross", "x"
    assert learned(model, rows) == given | {rows[0]["text"]: "calm", rows[1]["text"]: "cross"}
    assert learned(model, rows, task="pets") == {rows[2]["text"]: set()}
