import zipfile

import numpy as np
import pytest
from office import step, work_in_calc
from toy import heads_model, read_rows, toy_rows, write_csv

import minbert
from minbert.worksheet import priority
from minbert.worksheet.priority import labelling_order

ODD_NAMES = {"glad": "=1+1", "cross": "007", "calm": 'a, "b" <c>'}


@pytest.fixture(scope="module")
def model(tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp("worksheet")
    rows = [row | {"mood": ODD_NAMES[row["mood"]]} for row in toy_rows(90)]
    train = str(write_csv(folder / "train.csv", rows))
    return heads_model(tiny_encoder, train, folder / "model", task={"target_precision": 0.8}).folder


@pytest.fixture
def inbox(tmp_path):
    rows = [{"id": f"T{i}", "text": row["text"], "mood": ""} for i, row in enumerate(toy_rows(30, 5))]
    rows[0]["mood"], rows[1]["text"], rows[2]["text"], rows[4]["text"] = (
        "007",
        "=2+2 dog",
        "",
        rows[3]["text"],
    )
    return write_csv(tmp_path / "inbox.csv", rows)


def worksheet(cli, model, file, out):
    cli("predict", model, file, "--worksheet", "--out", out)
    return read_rows(out)


def parts(path):
    with zipfile.ZipFile(path) as book:
        return {name: book.read(name).decode() for name in book.namelist() if name.endswith(".xml")}


def test_a_worksheet_adds_to_the_plain_columns_and_changes_none(model, inbox, tmp_path, cli):
    cli("predict", model, inbox, "--out", tmp_path / "plain.xlsx")
    plain, rows = read_rows(tmp_path / "plain.xlsx"), worksheet(cli, model, inbox, tmp_path / "work.xlsx")
    assert [{name: row[name] for name in plain[0]} for row in rows] == plain
    assert [n for n in rows[0] if n not in plain[0]] == [
        "mood_label",
        "mood_label_by",
        "mood_suggested",
        "mood_priority",
    ]
    assert (rows[0]["mood_label"], rows[0]["mood_label_by"]) == ("007", "person")
    assert all(
        (row["mood_label"], row["mood_label_by"]) == (row["mood_prediction"], "model") for row in rows[1:]
    )
    # Not the labelled row, the blank one, or the repeat.
    assert [i for i, row in enumerate(rows) if row["mood_priority"] is None] == [0, 2, 4]
    assert sorted(filter(None, (row["mood_priority"] for row in rows))) == list(range(1, 28))
    sheet = parts(tmp_path / "plain.xlsx")["xl/worksheets/sheet1.xml"]
    assert 'state="frozen"' in sheet and "<autoFilter" in sheet and "$F2=TRUE" in sheet
    assert list(plain[0])[5] == "mood_review"


def test_texts_and_classes_stay_text(model, inbox, tmp_path, cli):
    from minbert.tables import open_table

    rows = worksheet(cli, model, inbox, out := tmp_path / "work.xlsx")
    assert rows[1]["text"] == "=2+2 dog" and not any("<f>" in own for own in parts(out).values())
    classes = open_table(out, sheet="classes", header=False)
    assert {row.cells[0] for row in classes.rows()} == set(ODD_NAMES.values())
    assert "classes!$A$1:$A$3" in parts(out)["xl/worksheets/sheet1.xml"]


def test_the_round_trip_through_libreoffice(model, inbox, tmp_path, cli):
    sent = {row["id"]: row for row in worksheet(cli, model, inbox, tmp_path / "sent.xlsx")}
    other = {id: next(n for n in ODD_NAMES.values() if n != row["mood_label"]) for id, row in sent.items()}
    steps = [
        step("SortBy", "mood_priority"),
        step("AddColumn", 0, "checked by"),
        step("AddColumn", 5, "remarks"),
        step("Enter", "T1", "mood_label", other["T1"]),
        step("Enter", "T5", "mood_label_by", "person"),
        step("Enter", "T6", "remarks", "looks right"),
        step("Enter", "T7", "mood_label", "0007"),
        step("SortBy", "text"),
        step("ShowOnly", "mood_label_by", "model"),
    ]
    back = work_in_calc(tmp_path / "sent.xlsx", tmp_path / "back.xlsx", steps, tmp_path / "profile")
    returned = read_rows(back)
    assert [row["id"] for row in returned] != list(sent)
    assert any('hidden="true"' in row for row in parts(back)["xl/worksheets/sheet1.xml"].split("<row ")[1:])

    line = [row["id"] for row in returned].index("T7") + 2
    asked = cli("update", model, back, "--out", tmp_path / "new", code=2).err
    assert f'row {line}: "0007" is not one of the classes. Did you mean "007"?' in asked
    assert not (tmp_path / "new").exists()
    cli("update", model, back, "--out", tmp_path / "new", "--rename", "0007=007")
    expected = {"T0": "007", "T1": other["T1"], "T5": sent["T5"]["mood_label"], "T7": "007"}
    learned = read_rows(tmp_path / "new/labels-1-mood-train.jsonl")[90:]
    assert {row["text"]: row["mood"] for row in learned} == {
        sent[id]["text"]: x for id, x in expected.items()
    }

    cli("predict", tmp_path / "new", back, "--out", tmp_path / "again.xlsx")
    again = {row["id"]: row for row in read_rows(tmp_path / "again.xlsx")}
    assert set(again["T0"]) == set(returned[0]) and again["T6"]["remarks"] == "looks right"
    assert {id for id, row in again.items() if row["mood_label_by"] == "person"} == set(expected)
    said = cli("update", tmp_path / "new", tmp_path / "again.xlsx", "--out", tmp_path / "newer").err
    assert "0 new rows and 0 corrected labels" in said and '"0007" is read as "007"' in said


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_untouched_answers_are_no_labels_in_any_format(suffix, trained, model, tmp_path, cli):
    file = write_csv(tmp_path / "in.csv", [{"text": r["text"], "other": r["other"]} for r in toy_rows(12, 7)])
    for number, own in enumerate((trained, model)):
        worksheet(cli, own, file, out := tmp_path / f"work{number}{suffix}")
        refusal = cli("update", own, out, "--out", tmp_path / "new", code=2).err
        assert "no label that a person gave" in refusal and "changed or moved" not in refusal


def test_edits_that_cannot_be_trusted_are_not_labels(model, inbox, tmp_path, cli):
    rows = worksheet(cli, model, inbox, tmp_path / "work.csv")

    def said(changed, name):
        return cli(
            "update", model, write_csv(tmp_path / f"{name}.csv", changed), "--out", tmp_path / name
        ).err

    hidden = [rows[0]["mood_suggested"], *(row["mood_suggested"] for row in rows[:0:-1])]
    badly_sorted = said(
        [row | {"mood_suggested": own} for row, own in zip(rows, hidden, strict=True)], "sorted"
    )
    assert "labelled 1 of 30" in badly_sorted and "changed or moved" in badly_sorted
    lost = said([{k: v for k, v in row.items() if k != "mood_suggested"} for row in rows], "lost")
    assert "labelled 1 of 30" in lost and "lost its hidden column" in lost


def test_plain_predictions_are_refused_as_labels(model, inbox, tmp_path, cli):
    file = write_csv(tmp_path / "texts.csv", [{"text": row["text"]} for row in read_rows(inbox)[3:]])
    cli("predict", model, file, "--out", out := tmp_path / "plain.csv")
    for more in ((), ("--label", "mood_prediction")):
        assert (
            "holds a model's answers"
            in cli("update", model, out, "--out", tmp_path / "new", *more, code=2).err
        )


def test_training_on_a_worksheet_takes_only_confirmed_rows(model, inbox, tmp_path, cli):
    worksheet(cli, model, inbox, out := tmp_path / "work.xlsx")
    assert minbert.load(model).evaluate(out, label="mood_label")["tasks"]["mood"]["n"] == 1


def test_kept_labels_are_not_written_over(model, inbox, tmp_path, cli):
    rows = worksheet(cli, model, inbox, tmp_path / "first.csv")
    worksheet(cli, model, inbox, tmp_path / "first.csv")  # nobody has worked in it
    rows[5]["mood_label_by"] = "person"
    worksheet(cli, model, write_csv(tmp_path / "back.csv", rows), tmp_path / "next.csv")
    refusal = cli("predict", model, inbox, "--worksheet", "--out", tmp_path / "next.csv", code=2).err
    assert "labels that people gave and the input lacks, the first in line 7" in refusal


def test_ranks_follow_their_rows_across_windows(model, inbox, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(priority, "MOST_CANDIDATES", 5)
    monkeypatch.setattr("minbert.predict.answers.WINDOW_ROWS", 7)
    rows = worksheet(cli, model, inbox, tmp_path / "work.xlsx")
    open_rows = sorted((rows[1], rows[3], *rows[5:]), key=lambda row: row["mood_confidence"])
    assert {row["id"] for row in rows if row["mood_priority"]} == {row["id"] for row in open_rows[:5]}


def test_the_order_prefers_doubt_that_is_shared_and_not_yet_covered():
    chance = np.random.default_rng(0)
    groups = np.repeat(np.arange(21), [*[6] * 20, 1])  # the last is a text like no other
    vectors = (np.eye(32)[groups] + 0.02 * chance.normal(size=(len(groups), 32))).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    doubt = np.select([groups == 0, groups == 1, groups == 2, groups == 20], [0.9, 0.8, 0.7, 1.0], 0.05)
    assert groups[labelling_order(doubt, vectors, 4)].tolist() == [0, 1, 2, 20]
