import json

import pytest
from toy import summary, toy_plan, toy_rows, write_csv

from minbert.audit import audit
from minbert.encoders.published import Published
from minbert.fit import estimate


def findings(config, changes=None):
    found = audit(toy_plan(config, changes)).as_json()["findings"]
    return {(f["code"], f["file"]): (f["lines"], f["count"]) for f in found}


def test_clean_files_have_no_findings(toy):
    assert findings(toy(rows=100)) == {}


def test_each_fault_is_found_at_its_line(toy):
    config = toy(["mood"])
    rows = [{"text": f"good {i}", "mood": "glad" if i % 13 else "calm"} for i in range(130)]
    odd = [  # from line 133, under a title and the header
        ("GOOD 1!", "calm"),
        ("a", ""),
        (" ", "glad"),
        ("very " * 200, "glad"),
        ("dog", "Glad"),
        ("cat", "gald"),
        ("in dev", "glad"),
        ("Total:", "glad"),
    ]
    path = write_csv(config.parent / "mood.csv", rows + [{"text": text, "mood": mood} for text, mood in odd])
    path.write_text("Export of May\n" + path.read_text())
    dev = [("In dev.", "glad"), ("red", "calm"), ("blue", "bored")]
    write_csv(config.parent / "mood-dev.csv", [{"text": text, "mood": mood} for text, mood in dev])
    assert findings(config) == {
        ("reading", "mood.csv"): ([2], 1),
        ("conflicting_labels", "mood.csv"): ([4, 133], 1),
        ("unlabelled", "mood.csv"): ([134], 1),
        ("empty_text", "mood.csv"): ([135], 1),
        ("cut", "mood.csv"): ([136], 1),
        ("spellings", "mood.csv"): ([137], 1),
        ("rare_class", "mood.csv"): ([138], 1),
        ("missing_from_dev", "mood.csv"): ([138], 1),
        ("leak", "mood.csv"): ([139], 1),
        ("totals", "mood.csv"): ([140], 1),
        ("skewed", "mood.csv"): (list(range(3, 134, 13)), 11),
        ("missing_from_train", "mood-dev.csv"): ([4], 1),
    }


def test_another_script_is_mostly_unknown(toy):
    config = toy(["mood"])
    write_csv(
        config.parent / "mood.csv", [row | {"text": f"привет {i}"} for i, row in enumerate(toy_rows(60))]
    )
    assert findings(config)["unknown_tokens", "mood.csv"][1] == 60


@pytest.mark.parametrize(
    ("symmetric", "other", "found"), [(True, 0, True), (False, 0, False), (True, 9e4, False)]
)
def test_a_swapped_pair_conflicts_only_if_symmetric_and_far_apart(toy, symmetric, other, found):
    config, rows = toy(["price"]), toy_rows(60)
    rows[0]["price"] = 89_000
    rows.append(rows[0] | {"text": rows[0]["other"], "other": rows[0]["text"], "price": other})
    write_csv(config.parent / "price.csv", rows)
    assert (
        ("conflicting_labels", "price.csv") in findings(config, {"tasks.price.symmetric": symmetric})
    ) == found


def test_a_conflict_names_its_classes(toy):
    config = toy(["pets"])
    for name, labels in (("pets", ["0,2", "1"]), ("pets-dev", ["0"])):
        write_csv(config.parent / f"{name}.csv", [{"text": name, "pets": label} for label in labels])
    found = audit(toy_plan(config, {"tasks.pets.label_names": ["dog", "cat", "bird"]})).as_json()["findings"]
    (message,) = (f["message"] for f in found if f["code"] == "conflicting_labels")
    assert 'is "dog, bird" here, and "cat" in pets.csv' in message


def test_check_gives_what_train_finds_without_reading_weights(toy, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(estimate, "SECONDS_OF_STEPS", 0)
    config = toy(["mood"])
    write_csv(
        config.parent / "mood.csv", [{"text": i, "mood": "glad" if i % 4 else "calm"} for i in range(20)]
    )
    write_csv(
        config.parent / "mood-dev.csv", [{"text": m, "mood": m} for m in ("glad", "calm", "calm", "calm")]
    )
    trained = cli("train", config, "--out", tmp_path / "model")
    monkeypatch.setattr(Published, "weights", lambda *_: pytest.fail("read the weights"))
    report, words = json.loads(cli("check", config, "--json").out), cli("check", config).out
    guess = report.pop("estimate")
    assert guess["steps"] == 6 and 0 < guess["train_seconds"] < guess["total_seconds"]
    assert report == summary(tmp_path / "model")["audit"]
    assert (
        report["tasks"]["mood"]["labels"] == {"classes": {"calm": 5, "glad": 15}}
        and report["baseline"] == 0.25
    )
    (finding,) = report["findings"]
    said = f"mood.csv, lines 2, 6, 10, ...: {finding['message']} {finding['fix']}"
    assert said in words and said in trained.err and "Training will take about" in words.splitlines()[-1]


@pytest.mark.parametrize("command", ["check", "train"])
def test_escapes_in_a_file_never_reach_the_terminal(toy, tmp_path, cli, monkeypatch, command):
    monkeypatch.setattr(estimate, "SECONDS_OF_STEPS", 0)
    config, escape = toy(["mood"]), "\x1b]0;title\x07"
    rows = [{"text": f"{escape}{i // 2}", "mood": f"{escape}{i % 3}"} for i in range(12)]
    write_csv(config.parent / "mood.csv", rows)
    said = cli(command, config, *(["--out", tmp_path / "model"] if command == "train" else []))
    assert "0;title" in said.out + said.err and not set("\x1b\x07") & set(said.out + said.err)
