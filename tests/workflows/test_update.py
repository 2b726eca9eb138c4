import json
import shutil
from pathlib import Path

import pandas
import pytest
from sheets import worksheet
from toy import HOSTILE, contents, heads_model, read_rows, span_rows, summary, toy_rows, write_csv

import minbert
from minbert.data.repeats import repeat_keys
from minbert.evaluate.model_rows import ModelRows

STORED = Path(__file__).parent.parent / "promises/stored/1.0"
OLD, NEW = toy_rows(100, 1), toy_rows(30, 2)


@pytest.fixture
def train_file(tmp_path):
    return write_csv(tmp_path / "train.csv", OLD)


@pytest.fixture
def old(tiny_encoder, train_file, tmp_path):
    """Cross-validated, and so trained on every row."""
    return heads_model(tiny_encoder, str(train_file), tmp_path / "old").folder


def kept(folder, split="train", task="mood"):
    (file,) = folder.glob(f"labels-*-{task}-{split}.jsonl")
    return {row["text"]: row[task] for row in read_rows(file)}


def labels(rows, task="mood"):
    return {row["text"]: row[task] for row in rows}


def record(folder, task="mood"):
    return ModelRows.of(folder).record.tasks[task]


def classes(folder, task="mood"):
    return ModelRows.of(folder).spec.kinds[task].classes


def other(row):
    return row | {"mood": "calm" if row["mood"] == "glad" else "glad"}


def test_corrections_replace_and_new_rows_add_and_the_old_model_stays(old, tmp_path, cli):
    before, fixed = contents(old), other(OLD[0]) | {"text": OLD[0]["text"].upper() + " "}
    file = write_csv(tmp_path / "more.csv", [fixed, OLD[1], *NEW, toy_rows(1, 3)[0] | {"mood": ""}])
    said = cli("update", old, file, "--out", new := tmp_path / "new")
    assert kept(new) == labels([*OLD[1:], other(OLD[0]), *NEW]) and contents(old) == before
    assert "30 new rows and 1 corrected label." in said.err and summary(new)["steps"] == 0
    assert f"Against {old}, {new} is" in said.out and (new / "comparison.html").is_file()


def test_only_the_same_text_is_corrected(tiny_encoder):
    pairs = {"Got my card :)": "Got my card :(", "Rate 1.5 today": "Rate 15% today", "It is 50": "It is -50"}
    before = [{"text": text, "mood": "glad"} for text in pairs]
    after = [{"text": text, "mood": "cross"} for text in pairs.values()]
    new = minbert.update(heads_model(tiny_encoder, [*OLD[:30], *before]), after)
    assert sum(new.summary["audit"]["tasks"]["mood"]["labels"]["classes"].values()) == 36


def test_it_gives_the_model_that_training_on_all_the_rows_would(old, tiny_encoder, tmp_path):
    texts = [row["text"] for row in toy_rows(20, 4)]
    fresh = heads_model(tiny_encoder, [*OLD, *NEW]).predict(texts)
    updated = minbert.update(old, NEW, tmp_path / "new")
    again = minbert.train(tmp_path / "new/config.toml")
    for model in (updated, again):
        assert [answer["prediction"] for answer in model.predict(texts)] == [
            answer["prediction"] for answer in fresh
        ]


def test_cross_validated_models_are_compared_out_of_fold_on_the_old_rows_in_their_folds(old, tmp_path):
    new = minbert.update(old, NEW, tmp_path / "new").folder
    before, after = (dict(zip(rows.scored, rows.folds, strict=True)) for rows in (record(old), record(new)))
    assert {key: after[key] for key in before} == before
    found = minbert.compare(old, new).as_json()
    (change,) = found["differences"]
    assert (change["n"], change["baseline"]) == (100, pytest.approx(summary(old)["dev"]["overall"]))
    assert "30 rows labelled for an update" in str(found["notes"]) and "errs low" in str(found["notes"])
    assert minbert.compare(new, old).as_json()["differences"][0]["difference"] == -change["difference"]


def test_held_out_rows_stay_held_out_through_two_updates(tiny_encoder, train_file, tmp_path):
    old = heads_model(tiny_encoder, str(train_file), tmp_path / "old", dev_share=0.2).folder
    held = [row for row in OLD if repeat_keys([[row["text"]]])[0] in record(old).scored]
    bored = [row | {"mood": "bored"} for row in toy_rows(10, 5)]
    new = minbert.update(old, [other(held[0]), held[1], *NEW, *bored], tmp_path / "new").folder
    dev = kept(new, "dev")
    assert {text: m for text, m in dev.items() if m != "bored"} == labels([other(held[0]), *held[1:]])
    assert list(dev.values()).count("bored") == 1 and not dev.keys() & kept(new).keys()
    train_file.unlink()
    moved = shutil.move(new, tmp_path / "moved")
    newer = minbert.update(moved, [*held[1:], *toy_rows(9, 6)], tmp_path / "newer").folder
    assert kept(newer, "dev") == dev and len(kept(newer)) == len(kept(moved)) + 9
    assert set(record(newer).scored) > set(record(old).scored)
    assert minbert.compare(old, newer).as_json()["differences"][0]["n"] == len(held)


def test_a_merge_is_no_gain_and_a_swap_is_no_loss(tiny_encoder, tmp_path, cli):
    rows = [other(row) if number % 5 == 0 else row for number, row in enumerate(OLD)]
    old = heads_model(tiny_encoder, str(write_csv(tmp_path / "train.csv", rows)), tmp_path / "old").folder
    cli("update", old, "--rename", "glad=cross", "--rename", "cross=glad", "--out", tmp_path / "swapped")
    swap = {"glad": "cross", "cross": "glad", "calm": "calm"}
    assert kept(tmp_path / "swapped") == {text: swap[mood] for text, mood in labels(rows).items()}
    (change,) = minbert.compare(old, tmp_path / "swapped").as_json()["differences"]
    assert change["baseline"] == pytest.approx(summary(old)["dev"]["overall"])

    merged = minbert.update(old, None, tmp_path / "merged", rename={"CALM": "Glad"}).folder
    assert classes(merged) == ["cross", "glad"]
    known = ModelRows.of(old)
    guesses = known.spec.kinds["mood"].predictions(record(old).out_of_fold)
    right = [
        (a["prediction"] == "cross") == (b["mood"] == "cross") for a, b in zip(guesses, rows, strict=True)
    ]
    (change,) = minbert.compare(old, merged).as_json()["differences"]
    assert (
        change["baseline"] == pytest.approx(sum(right) / 100)
        and change["baseline"] > summary(old)["dev"]["overall"]
    )


def test_a_mistyped_or_lone_class_is_asked_about(old, tmp_path):
    names = ["gald", "?", "bored", "bored", "bored", "borde"]
    rows = [row | {"mood": name} for row, name in zip(NEW, names, strict=False)]
    with pytest.raises(minbert.MinbertError) as refusal:
        minbert.update(old, rows)
    assert str(refusal.value).splitlines()[:-1] == [
        'the data, row 1: "gald" is not one of the classes. Did you mean "glad"?',
        'the data, row 2: "?" is not one of the classes, and no other row has it.',
        'the data, row 6: "borde" is not one of the classes. Did you mean "bored"?',
    ]
    minbert.update(old, rows, tmp_path / "new", rename={"gald": "glad", "borde": "bored"}, new_classes="?")
    assert classes(tmp_path / "new") == ["?", "bored", "calm", "cross", "glad"]


def test_the_training_file_may_be_edited_in_place(old, train_file, tmp_path, cli):
    edited = [other(OLD[0]), *OLD[5:], *NEW][::-1]
    command = ("update", old, write_csv(train_file, edited), "--out", tmp_path / "new")
    assert "add --forget" in cli(*command, code=2).err
    said = cli(*command, "--forget").err
    assert kept(tmp_path / "new") == labels(edited)
    assert "30 new rows" in said and "4 of the 100 rows that the model had are missing" in said


def test_a_training_file_that_has_moved_must_be_given(tiny_encoder, train_file, tmp_path, cli):
    old = heads_model(tiny_encoder, str(train_file), tmp_path / "old", dev_share=0.2).folder
    moved, more = train_file.rename(tmp_path / "moved.csv"), write_csv(tmp_path / "more.csv", NEW)
    refusal = cli("update", old, more, "--out", tmp_path / "new", code=2).err
    assert "100 of the 100 rows" in refusal and "train.csv" in refusal and "MODEL OLD NEW" in refusal
    cli("update", old, moved, more, "--out", tmp_path / "new")
    assert set(record(tmp_path / "new").scored) == set(record(old).scored)


def test_a_model_from_a_frame(tiny_encoder, tmp_path):
    frame = pandas.DataFrame(OLD)
    model = heads_model(tiny_encoder, frame)
    twice = minbert.update(minbert.update(model, pandas.DataFrame(NEW[:20])), NEW[20:])
    assert twice.evaluate()["tasks"]["mood"]["n"] == 130 and twice.summary["steps"] == 0
    assert minbert.compare(model, twice).as_json()["differences"][0]["n"] == 100
    assert kept(twice.save(tmp_path / "twice")) == labels([*OLD, *NEW])
    assert kept(minbert.load(tmp_path / "twice").save(tmp_path / "copy")) == labels([*OLD, *NEW])
    saved = model.save(tmp_path / "saved")
    with pytest.raises(minbert.MinbertError, match="given from Python"):
        minbert.update(saved, NEW)
    assert minbert.update(saved, [frame, NEW]).summary["dev"]["tasks"]["mood"]["n"] == 130


def test_heads_need_no_encoder_but_the_models_own(tiny_encoder, train_file, tmp_path):
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    old = heads_model(encoder, str(train_file), tmp_path / "old").folder
    shutil.rmtree(encoder)
    new = minbert.update(old, NEW, tmp_path / "new").folder
    assert ModelRows.of(new).configs()[0].encoder == ModelRows.of(new).spec.encoder == str(encoder)


def test_every_kind_of_task_learns_from_one_worksheet(tiny_encoder, train_file, tmp_path, cli):
    old = heads_model(tiny_encoder, str(train_file), tmp_path / "old", ["mood", "pets", "price"]).folder
    inbox = write_csv(tmp_path / "inbox.csv", [{"text": row["text"], "other": row["other"]} for row in NEW])
    cli("predict", old, inbox, "--worksheet", "--out", tmp_path / "work.csv")
    rows = sorted(read_rows(tmp_path / "work.csv"), key=lambda row: row["pets_stamp"])
    rows[0]["pets_label"], rows[1]["pets_label"], rows[2]["pets_label"] = "fish; Dog", "fish", "none"
    rows[3]["price_label"] = "1234.5"
    file = write_csv(tmp_path / "back.csv", rows)
    cli("update", old, file, "--out", new := tmp_path / "new", "--rename", "pets:bird=cat")
    assert kept(new) == labels(OLD) and kept(new, task="price") == labels(OLD, "price") | {
        NEW[3]["text"]: 1234.5
    }
    assert [kept(new, task="pets")[row["text"]] for row in NEW[:3]] == [["fish", "dog"], ["fish"], []]
    assert classes(new, "pets") == ["cat", "dog", "fish"]
    mood, pets, _ = minbert.compare(old, new).as_json()["changes"]
    assert not mood["rows"]  # nothing of it changed, not even by the luck of the folds
    assert [pet["name"] for pet in pets["classes"]] == ["cat", "dog"]  # no old row was checked for fish


def test_an_old_copy_in_a_worksheet_does_not_undo_a_correction(old, train_file, tmp_path, cli):
    new = minbert.update(old, [other(OLD[0])], tmp_path / "new").folder
    cli("predict", new, train_file, "--worksheet", "--out", tmp_path / "work.csv")
    rows = read_rows(tmp_path / "work.csv")
    rows[1]["mood_label"], rows[2]["mood"] = other(OLD[1])["mood"], other(OLD[2])["mood"]
    said = cli("update", new, write_csv(tmp_path / "back.csv", rows), "--out", tmp_path / "newer").err
    assert kept(tmp_path / "newer") == labels([*map(other, OLD[:3]), *OLD[3:]])
    assert "2 corrected labels" in said


def test_columns_by_position_and_classes_by_number(tiny_encoder, tmp_path, cli):
    def file(name, rows):
        lines = [f"{list(names).index(row['mood'])}\t{row['text']}\n" for row in rows]
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    names = {"glad": "1", "cross": "2", "calm": "3"}  # each is also the position of another
    task = {"text": 2, "label": 1, "label_names": list(names.values())}
    old = heads_model(tiny_encoder, str(file("old.tsv", OLD)), tmp_path / "old", task=task).folder
    cli("update", old, file("new.tsv", NEW[1:]), "--out", new := tmp_path / "new")
    cli("predict", new, file("inbox.tsv", NEW[:1]), "--worksheet", "--out", tmp_path / "work.csv")
    (row,) = read_rows(tmp_path / "work.csv")
    row["mood_label"] = names[NEW[0]["mood"]]
    cli("update", new, write_csv(tmp_path / "back.csv", [row]), "--out", newer := tmp_path / "newer")
    counts = {name: sum(row["mood"] == mood for row in (*OLD, *NEW)) for mood, name in names.items()}
    assert summary(newer)["audit"]["tasks"]["mood"]["labels"]["classes"] == counts
    assert minbert.load(newer).evaluate(tmp_path / "new.tsv")["tasks"]["mood"]["n"] == 29


def test_descriptions_alone_gain_their_first_labels(tiny_encoder, tmp_path):
    words = {"glad": "good great", "cross": "bad awful", "calm": "fine slow"}
    task = {"kind": "classification", "text": "text", "descriptions": words}
    old = minbert.train({"encoder": str(tiny_encoder), "tasks": {"mood": task}, "train": {"report": False}})
    new = minbert.update(old, NEW, label="mood", rename={"glad": "happy"})
    assert new.summary["dev"]["tasks"]["mood"]["out_of_fold"] and new.summary["steps"] == 0
    found = minbert.compare(old, new).as_json()
    assert found["differences"][0]["n"] == 30 and "All the rows" in str(found["notes"])


@pytest.mark.parametrize("kind", ["model", "grown"])
def test_a_model_from_release_1(kind, tmp_path, cli):
    stored = shutil.copytree(STORED, tmp_path / "stored")
    more = write_csv(tmp_path / "more.csv", toy_rows(30, 77))
    said = cli("update", stored / kind, more, "--out", new := tmp_path / "new", "--set", "train.steps=4").out
    assert minbert.load(new).tasks == minbert.load(stored / kind).tasks and "from minbert 1.0.0" in said
    assert kept(new, "dev") == labels(read_rows(stored / "data/mood-dev.csv"))
    assert len(kept(new)) == 70 and summary(new)["steps"] == 4


def test_a_fine_tuned_model_is_trained_again_for_as_many_passes(toy, tmp_path):
    old = minbert.train(toy(["mood"], rows=60, steps=4), tmp_path / "old")
    assert minbert.update(old, NEW).summary["steps"] == 6


def test_a_task_of_spans_keeps_its_rows_and_takes_more(tiny_encoder, tmp_path):
    rows, more = span_rows(40, 0), span_rows(5, 1)
    train = str(write_csv(tmp_path / "spans.csv", rows))
    kinds = {"mood": "classification", "things": "spans"}
    tasks = {
        name: {"kind": kind, "train": train, "text": "text", "label": name} for name, kind in kinds.items()
    }
    config = {"encoder": str(tiny_encoder), "tasks": tasks, "train": {"steps": 2, "report": False}}
    old = minbert.train(config, tmp_path / "old").folder
    sheet = worksheet(old, [{"text": row["text"]} for row in NEW[:3]], tmp_path / "work.csv")
    assert "things_prediction" in sheet[0] and "things_ok" not in sheet[0]
    new = minbert.update(old, [[sheet[0] | {"mood_ok": "x"}], more], tmp_path / "new").folder
    found = {
        row["text"]: [[span["start"], span["end"], span["label"]] for span in row["things"]]
        for file in new.glob("labels-*-things-*.jsonl")
        for row in read_rows(file)
    }
    assert found == labels([*rows, *more], "things") and sheet[0]["text"] in kept(new)
    assert minbert.compare(old, new).as_json()["differences"][1]["task"] == "things"


def test_an_export_holds_no_texts_and_still_tells_its_score(old, tmp_path):
    minbert.update(old, NEW, tmp_path / "new").export(out := tmp_path / "export")
    assert not any(NEW[0]["text"].encode() in file for file in contents(out).values())
    assert minbert.load(out).evaluate()["tasks"]["mood"]["n"] == 130


def test_test_rows_are_corrected_and_never_trained_on(tiny_encoder, train_file, tmp_path):
    test = toy_rows(10, 8)
    file = write_csv(tmp_path / "test.csv", [*test[:9], test[9] | {"mood": ""}])
    old = heads_model(tiny_encoder, str(train_file), tmp_path / "old", task={"test": str(file)}).folder
    new = minbert.update(old, [other(test[0]), test[9], *NEW], tmp_path / "new").folder
    assert kept(new, "test") == labels([other(test[0]), *test[1:9], test[9] | {"mood": None}])
    assert set(record(new).trained) == set(repeat_keys([row["text"]] for row in (*OLD, *NEW)))


def test_users_text_stays_text_on_the_page(tiny_encoder, tmp_path, cli, page):
    rows = [row | {"text": HOSTILE["text"] + row["text"]} for row in OLD]
    old = heads_model(tiny_encoder, str(write_csv(tmp_path / "train.csv", rows)), tmp_path / "old").folder
    file, name = write_csv(tmp_path / "more.csv", list(map(other, rows))), HOSTILE["glad"].replace("=", r"\=")
    cli("update", old, file, "--out", tmp_path / "new", "--rename", f"glad={name}")
    page.goto((tmp_path / "new/comparison.html").as_uri())
    assert HOSTILE["glad"] in page.inner_text("body") and HOSTILE["text"] in page.inner_text("body")
    assert page.locator("img").count() == 1 and not page.locator("script").count() and not page.errors


def test_refusals(old, exported, tmp_path, cli):
    def refusal(*arguments, model=old, out=tmp_path / "new"):
        return cli("update", model, *arguments, "--out", out, code=2).err

    file = write_csv(tmp_path / "more.csv", NEW)
    renamed = write_csv(tmp_path / "other.csv", [{"body": row["text"], "tag": row["mood"]} for row in NEW])
    assert "Give a worksheet" in refusal()
    assert "is an export" in refusal(file, model=exported)
    assert "already holds a model" in refusal(file, out=old)
    assert "stays as it is" in refusal(file, out=old / "inner")
    assert "OLD=NEW" in refusal(file, "--rename", "glad")
    assert "two new names" in refusal(file, "--rename", "glad=a", "--rename", "glad=b")
    assert "no such class" in refusal(file, "--rename", "happy=glad")
    assert "no row has such a new class" in refusal(file, "--new-class", "bored")
    assert "Name the column with --label" in refusal(renamed)
    assert "--column" in refusal(renamed, "--label", "tag")
    assert not (tmp_path / "new").exists()
    cli("update", old, renamed, "--label", "tag", "--column", "body", "--out", tmp_path / "new")
    assert json.loads((tmp_path / "new/minbert.json").read_text())["tasks"]["mood"]["text"] == ["text"]
