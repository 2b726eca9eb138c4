"""From a codebook to coded rows, and what happens to those when the codebook changes."""

import pytest
from sheets import learned, rows_after, worksheet
from toy import MOODS, PETS, heads_model, toy_rows, write_csv

import minbert
from minbert.evaluate.model_rows import ModelRows
from minbert.tables import write_table
from minbert.tables.layout import Layout

CODEBOOK = [{"class": pet, "description": f"a {pet}", "parent": "animal"} for pet in PETS]
ROWS = toy_rows(60, 3)
COMMENTS = [{"who": f"P{i // 2}", "comment": row["text"]} for i, row in enumerate(ROWS)]


def kind_of(folder):
    return ModelRows.of(folder).spec.kinds["pets"]


@pytest.fixture(scope="module")
def coded(tmp_path_factory, tiny_encoder):
    """The analyst's way, with a text column that the first model has not heard of."""
    folder = tmp_path_factory.mktemp("codebook")
    task = {"kind": "multilabel", "text": "text", "codebook": str(write_csv(folder / "pets.csv", CODEBOOK))}
    config = {"encoder": str(tiny_encoder), "tasks": {"pets": task}, "train": {"report": False}}
    first = minbert.train(config, folder / "first").folder
    truth = {row["text"]: row["pets"] for row in ROWS}
    sheet = worksheet(first, COMMENTS, folder / "sent.csv", columns=["comment"])
    back = write_csv(folder / "back.csv", [r | {"pets_label": truth[r["comment"]] or "none"} for r in sheet])
    (folder / "pets.csv").unlink()
    return minbert.update(first, back, folder / "coded", set={"tasks.pets.group": "who"}).folder


def test_the_first_coded_rows_keep_the_codebook_and_give_their_columns(coded):
    assert kind_of(coded).parents == dict.fromkeys(PETS, "animal")
    assert kind_of(coded).descriptions == {pet: [f"a {pet}"] for pet in PETS}
    assert ModelRows.of(coded).spec.tasks["pets"].text == ["comment"]
    kept = {row["text"]: row["who"] for row in rows_after(coded)}
    assert kept == {row["comment"]: row["who"] for row in COMMENTS}


def test_a_class_added_later_is_unknown_until_a_worksheet_has_asked(coded, tmp_path, cli):
    more = [{"class": "red", "description": "red", "parent": "", "text column": "comment"}]
    said = cli("update", coded, write_csv(tmp_path / "more.csv", more), "--out", new := tmp_path / "new").err
    assert '60 rows were not checked for "red"' in said and f"predict {new} FILE" in said
    assert set(kind_of(new).classes) == {*PETS, "animal", "red"}
    assert all(row["label"]["red"] is None for row in rows_after(new))

    sheet = worksheet(new, [{"comment": row["text"]} for row in toy_rows(5, 4)], tmp_path / "sent.csv")
    asked = [row for row in sheet if row["pets_question"]]
    assert asked == sheet[:15] and len(sheet) == 20 and '"red"' in asked[0]["pets_question"]
    chances = {
        row["text"]: answer["probabilities"]["red"]
        for row, answer in zip(
            ROWS, minbert.load(new).predict([row["text"] for row in ROWS], probabilities=True), strict=True
        )
    }
    assert min(chances[row["comment"]] for row in asked) >= sorted(chances.values())[-15] - 1e-4

    asked[0]["pets_label_4"], asked[0]["pets_none"], asked[1]["pets_ok"] = "red", "", "x"
    checked = {row["text"]: row["label"] for row in rows_after(new, sheet) if isinstance(row["label"], list)}
    assert {text: "red" in label for text, label in checked.items()} == {
        asked[0]["comment"]: True,
        asked[1]["comment"]: False,
    }


def test_labels_from_before_a_class_leave_it_unknown_in_later_worksheets(coded, tmp_path):
    sheet = worksheet(coded, [{"comment": text} for text in ("red dog", "red cat")], tmp_path / "first.csv")
    sheet[0]["pets_label"] = "dog"
    new = minbert.update(coded, [sheet, [{"class": "red", "description": "red"}]], tmp_path / "new").folder
    sheet[1]["pets_label"] = "cat"
    again = {row["comment"]: row for row in worksheet(new, sheet, tmp_path / "second.csv")}
    assert [again[row["comment"]]["pets_ok"] for row in sheet] == ["", "x"]  # only the second is still new
    labels = {row["text"]: row["label"] for row in rows_after(new, tmp_path / "second.csv")}
    assert [labels[row["comment"]] for row in sheet] == [{"dog": 1, "red": None}, {"cat": 1, "red": None}]


def test_a_new_version_of_the_codebook_changes_descriptions_and_keeps_classes_with_rows(
    coded, tmp_path, caplog
):
    edited = [
        CODEBOOK[0] | {"description": "it barks"},
        {"class": "fish", "description": "", "parent": "animal"},
    ]
    kind = kind_of(minbert.update(coded, edited, tmp_path / "new").folder)
    assert kind.descriptions[PETS[0]] == ["it barks"]
    assert kind.parents == dict.fromkeys([*PETS, "fish"], "animal")
    assert "which the codebook lacks but rows have" in caplog.text


def test_a_worksheets_codebook_counts_where_it_was_edited(tiny_encoder, tmp_path):
    """With one label a row, where a parent is no class."""
    codebook = [{"class": mood, "description": f"so {mood}", "parent": "feeling"} for mood in MOODS]
    old = heads_model(
        tiny_encoder,
        str(write_csv(tmp_path / "train.csv", ROWS)),
        tmp_path / "old",
        task={"codebook": codebook},
    ).folder
    rows = worksheet(old, [{"text": "a new text"}], untouched := tmp_path / "sent.xlsx")
    with pytest.raises(minbert.MinbertError, match="no label that a person gave"):
        minbert.update(old, untouched)
    codebook[0]["description"] = "reworded"
    sheets = {"codebook": [list(codebook[0]), *(list(row.values()) for row in codebook)]}
    with write_table(
        edited := tmp_path / "back.xlsx", list(rows[0]), layout=Layout(further_sheets=sheets)
    ) as write:
        write([list(row.values()) for row in rows])
    new = minbert.update(old, [edited, untouched], tmp_path / "new").folder
    newer = minbert.update(new, [untouched, toy_rows(3, 5)], tmp_path / "newer").folder
    kind = ModelRows.of(newer).spec.kinds["mood"]
    assert kind.descriptions == {row["class"]: [row["description"]] for row in codebook}
    assert kind.parents == dict.fromkeys(MOODS, "feeling") and set(kind.classes) == set(MOODS)


def test_a_label_stays_on_its_row_when_others_have_the_same_text(coded, tmp_path):
    text = ROWS[59]["text"]
    sheet = worksheet(coded, [*COMMENTS[:3], COMMENTS[59], *COMMENTS[4:]], tmp_path / "sent.csv")
    copy, labelled = sorted(
        (row for row in sheet if row["comment"] == text), key=lambda row: row["pets_stamp"]
    )
    assert copy["pets_priority"] and not labelled["pets_priority"]
    assert not (copy["pets_label"] or copy["pets_none"]) and (labelled["pets_label"] or labelled["pets_none"])
    copy["pets_label"] = "; ".join(PETS)
    assert len(rows_after(coded, sheet)) == 61


def test_labels_beside_an_accepted_guess_count_alone_and_that_is_said(coded, tmp_path, caplog):
    (row,) = worksheet(coded, [{"comment": "dog dog dog"}], tmp_path / "sent.csv")
    assert "dog" in row["pets_prediction"]
    back = write_csv(tmp_path / "back.csv", [row | {"pets_ok": "x", "pets_label": "cat"}])
    assert learned(coded, back) == {"dog dog dog": {"cat"}}
    assert "back.csv, line 2: 1 row has a mark beside the guess" in caplog.text
