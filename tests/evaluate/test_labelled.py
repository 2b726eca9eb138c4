import io
import json

from toy import read_rows, toy_rows, write_csv

import minbert


def test_a_file_is_scored_for_every_task_whose_columns_it_has(trained, tmp_path, cli, monkeypatch):
    rows = [{key: row[key] for key in ("text", "mood", "pets")} for row in toy_rows(30, 4)]
    file, model = write_csv(tmp_path / "new.csv", rows), minbert.load(trained)
    expected = {task: model.evaluate(rows, task)["tasks"][task] for task in ("mood", "pets")}
    said = cli("evaluate", trained, file, "--json")
    assert json.loads(said.out)["tasks"] == model.evaluate(iter(rows))["tasks"] == expected
    assert '"price" is not scored' in said.err
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(file.read_bytes())))
    assert json.loads(cli("evaluate", trained, "-", "--json").out)["tasks"] == expected
    unlabelled = write_csv(file, [{"text": "a", "id": 1}])
    assert "No task can be scored" in cli("evaluate", trained, unlabelled, code=2).err


def test_another_tasks_labels_under_the_same_heading_are_not_scored(tiny_encoder):
    def rows_of(task):
        return [{"text": row["text"], "label": row[task]} for row in toy_rows(40, task)]

    tasks = {
        task: {"kind": "classification", "train": rows_of(task), "text": "text", "label": "label"}
        for task in ("mood", "dear")
    }
    settings = {"tune": "heads", "report": False}
    model = minbert.train({"encoder": str(tiny_encoder), "tasks": tasks, "train": settings})
    assert list(model.evaluate(rows_of("dear"))["tasks"]) == ["dear"]


def test_micro_f1_stands_beside_macro_f1_on_the_rows_that_a_model_has_not_seen(trained, capsys):
    model, seen = minbert.load(trained), read_rows(trained.parent / "data/pets.csv")[:20]
    new = [{"text": f"{row['text']} on the car", "pets": "dog"} for row in toy_rows(30, 4)]
    alone = model.evaluate(new, "pets")["tasks"]["pets"]
    mixed = model.evaluate(seen + new, "pets")["tasks"]["pets"]
    assert (mixed["micro_f1_on_others"], mixed["score_on_others"]) == (alone["micro_f1"], alone["macro_f1"])
    assert f"micro-F1 {alone['micro_f1']:.3f} and macro-F1 {alone['macro_f1']:.3f}" in capsys.readouterr().err
