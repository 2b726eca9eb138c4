import json
import re
from statistics import fmean

import pytest
from printing import is_cut_off, printed_text
from toy import heads_model, summary, toy_rows, write_csv, write_toy

import minbert
from minbert.compare.comparison import Comparison, Entry, has_seen_quora
from minbert.compare.differences import Difference


@pytest.fixture(scope="module")
def weak(tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp("weak")
    return minbert.train(write_toy(folder, tiny_encoder, ["mood", "pets"], steps=2), folder / "model").folder


def test_a_model_differs_from_itself_by_nothing(trained, tmp_path, cli):
    found = json.loads(cli("compare", trained, trained, "--json", "--out", tmp_path / "page.html").out)
    assert [entry["task"] for entry in found["differences"]] == ["mood", "pets", "price", None]
    for entry in found["differences"]:
        assert (entry["difference"], entry["low"], entry["high"], entry["verdict"]) == (
            0,
            0,
            0,
            "within noise",
        )
    assert found["models"][0]["overall"] == pytest.approx(minbert.load(trained).evaluate()["overall"])
    assert found["models"][0]["bytes"] > (trained / "model.safetensors").stat().st_size


def test_it_says_what_is_worse_what_is_noise_and_what_was_left_out(trained, exported, weak, tmp_path, cli):
    said = cli("compare", trained, exported, weak, "--out", tmp_path / "page.html").out
    assert f'{exported} is within noise on "mood", "pets".' in said
    assert f'{weak} is worse on "mood", "pets".' in said
    assert 'alike: "price"' in said and "not the spread between seeds" in said


def compared(cli, tmp_path, *arguments):
    return json.loads(cli("compare", *arguments, "--json", "--out", tmp_path / "page.html").out)


def accuracy(model, rows, names=None):
    guesses = [entry["prediction"] for entry in model.predict([row["text"] for row in rows], "mood")]
    names = names or {}
    return fmean(
        names.get(a, a) == names.get(b["mood"], b["mood"]) for a, b in zip(guesses, rows, strict=True)
    )


def test_rows_that_a_model_trained_on_are_left_out(trained, toy, tmp_path, cli):
    other = minbert.train(toy(["mood"]), tmp_path / "other")
    seen, fresh = toy_rows(20, 0), toy_rows(57, 9)
    mixed = write_csv(tmp_path / "mixed.csv", seen + fresh)
    found = compared(cli, tmp_path, trained, other.folder, "--dev", f"mood={mixed}")
    (entry,) = found["differences"]
    assert (entry["n"], entry["candidate"]) == (57, pytest.approx(accuracy(other, fresh)))
    assert f'{other.folder} trained on 20 of the 77 rows of "mood". They are left out.' in found["notes"]
    only_seen = compared(cli, tmp_path, trained, other.folder, "--dev", f"mood={write_csv(mixed, seen)}")
    assert only_seen["differences"][0]["n"] == 20 and "not fair" in str(only_seen["notes"])


def test_merged_classes_are_mapped_and_a_new_one_stands_apart(tiny_encoder, tmp_path, cli):
    rows, test = toy_rows(200, 1), toy_rows(90, 2)
    for row in (row for row in (*rows, *test) if "slow" in row["text"]):
        row["mood"] = "bored"
    old = heads_model(tiny_encoder, [row for row in rows if row["mood"] != "bored"], tmp_path / "old")
    merged = [row | {"mood": row["mood"].replace("cross", "glad")} for row in rows]
    new = heads_model(tiny_encoder, merged, tmp_path / "new")
    file = write_csv(tmp_path / "test.csv", test)
    found = compared(cli, tmp_path, old.folder, new.folder, "--dev", f"mood={file}", "--rename", "cross=glad")
    (entry,), shared = found["differences"], [row for row in test if row["mood"] != "bored"]
    expected = [accuracy(model, shared, {"cross": "glad"}) for model in (old, new)]
    assert (entry["n"], [entry["baseline"], entry["candidate"]]) == (len(shared), pytest.approx(expected))
    classes = {entry["name"]: entry for entry in found["changes"][0]["classes"]}
    assert {name: entry["apart"] for name, entry in classes.items()} == {
        "glad": False,
        "calm": False,
        "bored": True,
    }
    bored = [row for row in test if row["mood"] == "bored"]
    assert classes["bored"]["candidate_recall"] == pytest.approx(accuracy(new, bored))


def test_outside_predictions_show_a_class_that_fell_and_the_rows_that_changed(trained, tmp_path, cli):
    rows = toy_rows(90, 11)
    assert accuracy(minbert.load(trained), rows) == 1
    calm = [row for row in rows if row["mood"] == "calm"]
    for row in rows:
        row["theirs"] = row["mood"].upper().replace("GLAD", "happy")
    for row, answer in zip(calm, ["cross", "cross", "cross", "", "unsure"], strict=False):
        row["theirs"] = answer
    file = write_csv(tmp_path / "answers.csv", rows)
    arguments = (trained, "--dev", f"mood={file}", "--predictions", "theirs", "--rename", "happy=glad")
    found = compared(cli, tmp_path, *arguments)
    (changes,) = found["changes"]
    assert found["differences"][0]["candidate"] == pytest.approx(85 / 90)
    assert (changes["worse"], changes["better"], found["models"][1]["bytes"]) == (5, 0, None)
    assert [entry["texts"] for entry in changes["rows"]] == [[row["text"]] for row in calm[:5]]
    said = cli("compare", *arguments, "--out", tmp_path / "page.html").out
    assert f'fell for "calm" from 1.00 to {1 - 5 / len(calm):.2f} ({len(calm)} rows).' in said
    assert '2 answers with no such class, counted as wrong: "(blank)", "unsure"' in said


@pytest.mark.parametrize("task", ["pets", "price"])
def test_outside_predictions_of_sets_and_numbers(task, trained, tmp_path):
    rows = [row | {"theirs": row[task]} for row in toy_rows(60, 12)]
    (entry,) = minbert.compare(trained, dev={task: rows}, predictions="theirs").as_json()["differences"]
    score = minbert.load(trained).evaluate(rows, task)["tasks"][task]["score"]
    assert (entry["baseline"], entry["candidate"]) == pytest.approx((score, 1))


@pytest.mark.parametrize(
    ("low", "high", "verdict", "words"),
    [
        (0.01, 0.2, "helped", "helped"),
        (-0.2, -0.01, "hurt", "hurt"),
        (-0.1, 0.1, "no clear difference", "made no clear difference to"),
    ],
)
def test_the_verdict_on_sharing_follows_the_interval(low, high, verdict, words):
    difference = Difference("mood", "accuracy", 50, 0.5, 0.5, (low + high) / 2, low, high)
    comparison = Comparison(
        "sharing", 1, [Entry("alone", 0.5), Entry("together", 0.5)], [[difference]], [[]], []
    )
    assert comparison.as_json()["differences"][0]["verdict"] == verdict
    assert list(comparison.sentences()) == [f'Sharing {words} "mood".']


def test_sharing_gives_every_run_the_same_rows_and_each_task_its_examples(toy, tmp_path, cli):
    config, out = toy(["mood", "pets"], steps=10), tmp_path / "sharing"
    one_table = ["--set", "tasks.*.dev=[]", "--set", "tasks.*.train=mood.csv"]
    found = json.loads(cli("compare", config, "--out", out, "--seeds", 2, *one_table, "--json").out)
    assert (found["compared"], found["seeds"]) == ("sharing", 2)
    for entry in found["differences"]:
        verdict = "helped" if entry["low"] > 0 else "hurt" if entry["high"] < 0 else "no clear difference"
        assert entry["verdict"] == verdict
    together = [summary(out / f"seed-{seed}/together") for seed in (11711, 11712)]
    alone = [summary(out / f"seed-{seed}/alone-1-mood") for seed in (11711, 11712)]
    assert alone[0]["examples_by_task"] == {"mood": together[0]["examples_by_task"]["mood"]}
    mood = found["differences"][0]
    for side, runs in (("baseline", alone), ("candidate", together)):  # each run's own dev score
        assert mood[side] == pytest.approx(sum(run["dev"]["tasks"]["mood"]["score"] for run in runs) / 2)
    assert mood["difference"] == pytest.approx(mood["candidate"] - mood["baseline"])
    again = cli("compare", config, "--out", out, *one_table)
    assert again.err.count("has already finished") == 3 and "add --seeds 3" in again.out


def test_changed_sets_show_the_labels_added_and_dropped_in_counts_that_add_up(trained, tmp_path, page):
    rows = [row | {"pets": "dog,cat", "text": f"good dog cat {row['other']}"} for row in toy_rows(400, 13)]
    rows = list({row["text"]: row for row in rows}.values())[:120]
    assert minbert.load(trained).evaluate(rows, "pets")["tasks"]["pets"]["micro_f1"] == 1
    cases = [("dog,cat", "dog,cat,bird")] * 70 + [("dog", "dog")] * 30 + [("dog,bird", "dog")] * 20
    rows = [row | {"pets": label, "theirs": theirs} for row, (label, theirs) in zip(rows, cases, strict=True)]
    for row in rows[-5:]:
        row |= {"pets": "dog", "theirs": "dog,bird"}
    comparison = minbert.compare(
        trained, dev={"pets": rows}, predictions="theirs", out=tmp_path / "page.html"
    )
    (difference,), (changes,) = (comparison.as_json()[key] for key in ("differences", "changes"))
    micro_f1 = minbert.load(trained).evaluate(rows, "pets")["tasks"]["pets"]["micro_f1"]
    assert difference["micro_f1"]["baseline"] == pytest.approx(micro_f1)
    assert (changes["rows"][0]["added"], changes["rows"][0]["dropped"]) == (["bird"], [])
    page.goto((tmp_path / "page.html").as_uri())
    text = page.inner_text(".summary")
    assert "120 answers changed: 45 for the better, 70 for the worse, and 5 are as far" in text
    assert "It added 75 labels (0 rightly), and dropped 50 (50 rightly)." in text
    printed = printed_text(page)
    assert len(re.findall(r"good dog cat", printed)) == 120 and "micro-F1" in printed
    page.get_by_label("Outcome").select_option(label="no nearer (5)")
    assert page.locator("table").last.locator("tbody tr:visible").count() == 5
    page.set_viewport_size({"width": 375, "height": 700})
    assert not is_cut_off(page)


def test_parents_change_no_score_and_one_that_was_a_plain_class_is_compared(tiny_encoder, tmp_path):
    book = write_csv(tmp_path / "book.csv", [{"class": pet, "parent": "mammal"} for pet in ("dog", "cat")])
    rows, new = toy_rows(80), [row | {"pets": "dog"} for row in toy_rows(40, 5)]
    nested = heads_model(tiny_encoder, rows, tmp_path / "nested", ["pets"], {"codebook": str(book)})
    scores = nested.evaluate(new)["tasks"]["pets"]
    comparison = minbert.compare(nested, nested, dev={"pets": new}, out=nested.folder / "comparison.html")
    (found,) = comparison.as_json()["differences"]
    assert (found["baseline"], found["micro_f1"]["baseline"]) == pytest.approx(
        (scores["macro_f1"], scores["micro_f1"])
    )
    assert "where people gave 1.0." in nested.report(dev={"pets": new}).html
    assert "Rows a second" not in str(comparison)
    assert "`comparison.html`" in (nested.folder / "README.md").read_text()
    coarse = [row | {"pets": re.sub("dog|cat", "mammal", row["pets"])} for row in rows]
    flat = heads_model(tiny_encoder, coarse, tmp_path / "flat", ["pets"])
    (changes,) = minbert.compare(flat, nested, dev={"pets": new}).as_json()["changes"]
    assert {one["name"]: one["n"] for one in changes["classes"] if not one["apart"]} == {"mammal": 40}


def test_the_page_needs_nothing_else_and_keeps_names_as_text(trained, weak, tmp_path, cli, page):
    (named := tmp_path / "<img src=x onerror=alert(1)>").symlink_to(weak)
    cli("compare", trained, named, "--out", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert named.name in page.inner_text("body") and page.locator("img").count() == 1
    assert all(address.startswith(("file:", "data:")) for address in page.asked) and not page.errors


def test_what_cannot_be_compared_is_refused(trained, weak, toy, tmp_path, cli):
    def refusal(*arguments):
        return cli("compare", *arguments, code=2).err

    pairs = minbert.train(toy(["dear"]), tmp_path / "pairs").folder
    assert "Give another model" in refusal(trained)
    assert "same name, kind and number of texts" in refusal(trained, pairs)
    assert "are for a config" in refusal(trained, weak, "--seeds", 2)
    assert "must end in .html" in refusal(trained, weak, "--out", tmp_path)
    assert "are for one task" in refusal(trained, "--predictions", "text")
    assert "there is no such class" in refusal(trained, weak, "--rename", "sad=cross")
    assert "needs --out DIR" in refusal(toy())
    assert "at least two tasks" in refusal(toy(["mood"]), "--out", tmp_path / "runs")


def test_encoders_that_have_seen_quora_are_marked():
    assert has_seen_quora("sentence-transformers/all-MiniLM-L6-v2") and has_seen_quora("intfloat/e5-small-v2")
    assert not has_seen_quora("FacebookAI/roberta-base")
