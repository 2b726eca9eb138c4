import zipfile

import pytest
from office import step, work_in_calc
from sheets import CODES, learned, worksheet
from toy import PETS, heads_model, read_rows, toy_rows, write_csv

import minbert
from minbert import MinbertError
from minbert.tables import open_table
from minbert.worksheet import asking

ODD_NAMES = {"glad": "=1+1", "cross": "007", "calm": 'a, "b" <c>'}


@pytest.fixture(scope="module")
def odd(tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp("worksheet")
    rows = [row | {"mood": ODD_NAMES[row["mood"]]} for row in toy_rows(90)]
    train = str(write_csv(folder / "train.csv", rows))
    return heads_model(tiny_encoder, train, folder / "model", task={"target_precision": 0.8}).folder


@pytest.fixture
def inbox(tmp_path):
    rows = [{"id": f"T{i}", "text": row["text"], "mood": ""} for i, row in enumerate(toy_rows(30, 5))]
    rows[0]["mood"], rows[1]["text"], rows[2]["text"] = "007", "=2+2 dog", ""
    return write_csv(tmp_path / "inbox.csv", rows)


@pytest.fixture
def sheet(models, tmp_path):
    """Gives a layout's model, and the rows of its worksheet by id."""

    def make(layout):
        model, table = models[layout]
        return model, {row["id"]: row for row in worksheet(model, table, tmp_path / f"sent-{layout}.csv")}

    return make


@pytest.fixture
def saved(tmp_path):
    return lambda rows, name="back": write_csv(tmp_path / f"{name}.csv", [*rows.values()])


def parts(path):
    with zipfile.ZipFile(path) as book:
        return {name: book.read(name).decode() for name in book.namelist() if name.endswith(".xml")}


def other_mood(row):
    return "calm" if row["mood"] == "glad" else "glad"


def renamed(rows, old, new):
    return {id: {new if name == old else name: c for name, c in row.items()} for id, row in rows.items()}


def without(rows, column):
    return {id: {name: cell for name, cell in row.items() if name != column} for id, row in rows.items()}


def test_the_text_comes_first_and_no_label_column_holds_a_guess(odd, inbox, tmp_path, cli):
    cli("predict", odd, inbox, "--out", tmp_path / "plain.xlsx")
    cli("predict", odd, inbox, "--worksheet", "--out", out := tmp_path / "work.xlsx")
    plain, rows = read_rows(tmp_path / "plain.xlsx"), read_rows(out)
    assert list(rows[0])[:6] == ["text", "mood_prediction", "mood_ok", "mood_label", "mood", "mood_priority"]
    in_order = sorted(rows, key=lambda row: row["mood_stamp"])
    assert [{name: row[name] for name in plain[0]} for row in in_order] == plain
    assert not any(row["mood_label"] or row["mood_ok"] for row in rows)
    # Neither the labelled row nor the blank one is asked for.
    assert [row["mood_priority"] for row in rows] == [*range(1, 29), None, None]
    assert [row["id"] for row in rows[-2:]] == ["T0", "T2"]
    assert not any("<f>" in part for part in parts(out).values())
    xml = parts(out)["xl/worksheets/sheet1.xml"]
    assert 'xSplit="3"' in xml and "<autoFilter" in xml and "'codebook'!$A$2:" in xml
    assert {row.cells[0] for row in open_table(out, sheet="codebook").rows()} == set(ODD_NAMES.values())
    assert "$F2=TRUE" in parts(tmp_path / "plain.xlsx")["xl/worksheets/sheet1.xml"]


@pytest.mark.parametrize(
    ("layout", "fields"),
    [("ticks", PETS), ("codes", CODES), ("joined", ["pets", "pets_label", "pets_label_2", "pets_label_3"])],
)
def test_many_classes_stand_beside_the_text_in_the_users_layout(layout, fields, models, sheet):
    _, rows = sheet(layout)
    assert list(rows["T0"])[: len(fields) + 5] == [
        *("text", "pets_prediction", "pets_ok", "pets_none"),
        *(*fields, "pets_priority"),
    ]
    assert all(rows[row["id"]].items() >= row.items() for row in models[layout][1])


def test_the_round_trip_through_libreoffice(odd, inbox, tmp_path, cli):
    sent = {row["id"]: row for row in worksheet(odd, inbox, tmp_path / "sent.xlsx")}
    other = next(name for name in ODD_NAMES.values() if name != sent["T1"]["mood_prediction"])
    steps = [
        step("AddColumn", 0, "checked by"),
        step("AddColumn", 5, "remarks"),
        step("Enter", "T1", "mood_label", other),
        step("Enter", "T5", "mood_ok", "x"),
        step("Enter", "T6", "remarks", "looks right"),
        step("Enter", "T7", "mood_label", "0007"),
        step("SortBy", "text"),
        step("ShowOnly", "mood_ok", "x"),
    ]
    back = work_in_calc(tmp_path / "sent.xlsx", tmp_path / "back.xlsx", steps, tmp_path / "profile")
    returned = read_rows(back)
    assert [row["id"] for row in returned] != list(sent)
    assert any('hidden="true"' in row for row in parts(back)["xl/worksheets/sheet1.xml"].split("<row ")[1:])

    line = [row["id"] for row in returned].index("T7") + 2
    asked = cli("update", odd, back, "--out", tmp_path / "new", code=2).err
    assert f'row {line}: "0007" is not one of the classes. Did you mean "007"?' in asked
    cli("update", odd, back, "--out", tmp_path / "new", "--rename", "0007=007")
    expected = {"T0": "007", "T1": other, "T5": sent["T5"]["mood_prediction"], "T7": "007"}
    kept = read_rows(tmp_path / "new/labels-1-mood-train.jsonl")[90:]
    assert {row["text"]: row["mood"] for row in kept} == {sent[id]["text"]: x for id, x in expected.items()}

    cli("predict", tmp_path / "new", back, "--out", tmp_path / "again.xlsx")
    again = {row["id"]: row for row in read_rows(tmp_path / "again.xlsx")}
    assert set(again["T0"]) == set(returned[0]) and again["T6"]["remarks"] == "looks right"
    assert {id: x for id, row in again.items() if (x := row["mood_label"] or row["mood"])} == expected
    refusal = cli("update", tmp_path / "new", tmp_path / "again.xlsx", "--out", tmp_path / "newer", code=2)
    assert "no label that a person gave" in refusal.err


def test_ticks_and_a_new_theme_through_libreoffice(models, tmp_path):
    model, table = models["ticks"]
    sent = {row["id"]: row for row in worksheet(model, table, tmp_path / "sent.xlsx")}
    steps = [
        step("AddColumn", 6, "fish"),
        step("Enter", "T11", "fish", "1"),
        step("Enter", "T11", "cat", "x"),
        step("Enter", "T12", "pets_none", "x"),
        step("AddClass", "fish", "It swims."),
    ]
    back = work_in_calc(tmp_path / "sent.xlsx", tmp_path / "back.ods", steps, tmp_path / "profile")
    assert learned(model, back) == {sent["T11"]["text"]: {"cat", "fish"}, sent["T12"]["text"]: set()}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_untouched_guesses_are_no_labels_in_any_format(suffix, trained, odd, tmp_path):
    table = [{"text": row["text"], "other": row["other"]} for row in toy_rows(12, 7)]
    for number, model in enumerate((trained, odd)):
        worksheet(model, table, out := tmp_path / f"work{number}{suffix}")
        with pytest.raises(MinbertError, match="no label that a person gave"):
            learned(model, out)


def test_renaming_the_label_column_to_the_tasks_loses_and_adds_nothing(sheet, saved):
    model, rows = sheet("one")
    rows["T11"]["mood_label"] = "calm"
    expected = {rows["T11"]["text"]: "calm"}
    assert learned(model, saved(rows), label=["mood_label"]) == expected
    assert (
        learned(
            model, saved({id: row | {"mood": row["mood"] or row["mood_label"]} for id, row in rows.items()})
        )
        == expected
    )
    assert learned(model, saved(renamed(rows, "mood_stamp", "whatever"))) == expected
    assert learned(model, saved(renamed(rows, "mood_label", "mine")), label=["mine"]) == expected
    assert learned(model, saved(without(rows, "mood_stamp")), label=["mood_label"]) == expected
    rows["T11"]["text"] += " mended"
    assert learned(model, saved(rows)) == {rows["T11"]["text"]: "calm"}


def part_sorted(rows, columns):
    moved = sorted(rows.values(), key=lambda row: row["text"])
    return {
        id: row | {name: new[name] for name in columns}
        for (id, row), new in zip(rows.items(), moved, strict=True)
    }


def with_cell(rows, **cells):
    return rows | {"T11": rows["T11"] | cells}


def with_guesses_in(rows, column):
    return {id: row | {column: row[column] or row["mood_prediction"]} for id, row in rows.items()}


@pytest.mark.parametrize(
    ("layout", "edit", "cause"),
    [
        ("one", lambda rows: renamed(rows, "mood_label", "mine"), 'cannot be found, such as "mood_label"'),
        ("one", lambda rows: without(rows, "mood_ok"), 'lost its column "mood_ok"'),
        ("one", lambda rows: without(rows, "mood_stamp"), 'lost its column "mood_stamp"'),
        ("one", lambda rows: part_sorted(rows, list(rows["T0"])[:4]), "only some of the columns are sorted"),
        ("one", lambda rows: part_sorted(rows, list(rows["T0"])[1:4]), "is not the guess"),
        ("one", lambda rows: part_sorted(rows, list(rows["T0"])[2:7]), '"mood_priority" is not what'),
        ("one", lambda rows: with_guesses_in(rows, "mood"), "with the model's guesses"),
        ("one", lambda rows: with_guesses_in(rows, "mood_label"), "with the model's guesses"),
        ("one", lambda rows: with_cell(rows, mood_prediction="sad"), 'put it in "mood_label" too'),
        ("one", lambda rows: with_cell(rows, mood_ok="maybe"), '"maybe" in column "mood_ok" is no mark'),
        ("one", lambda rows: with_cell(rows, mood="glad", mood_label="calm"), "Leave one"),
        ("ticks", lambda rows: renamed(rows, "cat", "cats"), 'cannot be found, such as "cat"'),
        ("ticks", lambda rows: without(rows, "pets_none"), 'lost its column "pets_none"'),
        ("ticks", lambda rows: with_cell(rows, cat="x", pets_none="x"), "Clear one"),
        ("ticks", lambda rows: rows | {"T0": rows["T0"] | dict.fromkeys(PETS)}, "labels were cleared"),
    ],
)
def test_a_refusal_names_its_cause(layout, edit, cause, sheet, saved):
    model, rows = sheet(layout)
    with pytest.raises(MinbertError, match=cause):
        learned(model, saved(edit(rows)))


def test_guesses_are_refused_as_labels(odd, inbox, sheet, saved, tmp_path, cli):
    file = write_csv(tmp_path / "texts.csv", [{"text": row["text"]} for row in read_rows(inbox)[3:]])
    cli("predict", odd, file, "--out", out := tmp_path / "plain.csv")
    for label in ([], ["mood_prediction"]):
        with pytest.raises(MinbertError, match="holds a model's answers"):
            learned(odd, out, label=label)
    model, rows = sheet("one")
    with pytest.raises(MinbertError, match="holds the model's guesses"):
        learned(model, saved(rows), label=["mood_prediction"])
    with pytest.raises(MinbertError, match="holds the model's guesses"):
        minbert.load(model).evaluate(saved(rows), label="mood_prediction")


@pytest.mark.parametrize("layout", ["one", "ticks"])
def test_an_untouched_copy_says_nothing_and_a_label_can_be_changed_back(layout, sheet, saved, tmp_path):
    model, rows = sheet(layout)
    is_one, text = layout == "one", rows["T0"]["text"]
    was = rows["T0"]["mood"] if is_one else {pet for pet in PETS if rows["T0"][pet]}
    change = {"mood_label": other_mood(rows["T0"])} if is_one else dict.fromkeys(PETS) | {"pets_none": "x"}
    mine, untouched = saved(rows | {"T0": rows["T0"] | change}, "mine"), saved(rows, "theirs")
    expected = {text: change.get("mood_label", set())}
    assert learned(model, mine, untouched) == learned(model, untouched, mine) == expected
    new = minbert.update(model, mine, tmp_path / "new").folder
    with pytest.raises(MinbertError, match="model's label stays for 1 row"):
        learned(new, untouched)
    assert learned(new, saved(rows, "mine")) == {text: was}
    confirmed = rows["T0"] | ({"mood_label": was} if is_one else {"pets_ok": "x"})
    assert learned(new, saved(rows | {"T0": confirmed}, "under another name")) == {text: was}


def test_rows_on_which_people_disagree_are_listed(sheet, saved):
    model, rows = sheet("one")
    hers = saved(with_cell(rows, mood_label="glad") | {"T12": rows["T12"] | {"mood_label": "calm"}}, "hers")
    his = saved(with_cell(rows, mood_label="cross") | {"T12": rows["T12"] | {"mood_label": "Calm"}}, "his")
    line = list(rows).index("T11") + 2
    with pytest.raises(MinbertError) as refusal:
        learned(model, hers, his)
    assert str(refusal.value).splitlines()[:2] == [
        "People gave different labels to 1 row:",
        f'"{rows["T11"]["text"]}": hers.csv, line {line} has "glad"; his.csv, line {line} has "cross"',
    ]


def test_a_class_with_a_comma_is_typed_as_it_is(tiny_encoder, tmp_path):
    odd = "cats, kittens & more"
    rows = [{"text": r["text"], "pets": r["pets"].replace("cat", "?").split(",")} for r in toy_rows(40)]
    rows = [row | {"pets": [odd if pet == "?" else pet for pet in row["pets"]]} for row in rows]
    file = tmp_path / "train.jsonl"
    file.write_text("".join(f"{row}\n".replace("'", '"') for row in rows))
    model = heads_model(tiny_encoder, str(file), tmp_path / "model", ["pets"]).folder
    sent = worksheet(model, [{"text": row["text"]} for row in toy_rows(3, 8)], tmp_path / "sent.csv")
    for row, typed in zip(sent, (odd, f"dog; {odd}", "dog, bird"), strict=True):
        row["pets_label_2"] = typed
    assert list(learned(model, sent).values()) == [{odd}, {"dog", odd}, {"dog", "bird"}]


@pytest.mark.parametrize("layout", ["one", "ticks", "codes"])
def test_training_and_scoring_on_a_worksheet_take_only_peoples_labels(layout, sheet, saved):
    model, rows = sheet(layout)
    file = saved(with_cell(rows, **{"mood_ok" if layout == "one" else "pets_ok": "x"}))
    (scores,) = minbert.load(model).evaluate(file)["tasks"].values()
    assert scores["n"] == 11


def test_labels_that_the_model_lacks_go_on_to_the_next_worksheet_and_are_not_written_over(
    sheet, saved, models, tmp_path
):
    model, rows = sheet("codes")
    rows["T11"]["pets_ok"], rows["T12"]["pets_none"], rows["T0"]["Code 3"] = "x", "x", "fish"
    worksheet(model, back := saved(rows), out := tmp_path / "next.xlsx")
    assert learned(model, out, new_classes=["fish"]) == learned(model, back, new_classes=["fish"])
    assert len(learned(model, out, new_classes=["fish"])) == 3
    before = out.read_bytes()
    worksheet(model, models["codes"][1], out)
    assert out.read_bytes() == before and out.with_name("next.new.xlsx").exists()


def test_ranks_follow_their_rows_across_windows(models, tmp_path, monkeypatch):
    monkeypatch.setattr(asking, "MOST_CANDIDATES", 5)
    monkeypatch.setattr(asking, "MOST_ASKED", 9)
    model, table = models["one"]
    whole = worksheet(model, table, tmp_path / "whole.xlsx")
    monkeypatch.setattr("minbert.predict.answers.WINDOW_ROWS", 7)
    rows = worksheet(model, table, tmp_path / "work.xlsx")
    assert [row["id"] for row in rows] == [row["id"] for row in whole]
    unsure = sorted((row for row in rows if not row["mood"]), key=lambda row: row["mood_confidence"])
    assert rows[0] in unsure[:5] and all(row["mood_priority"] for row in unsure[:5])
