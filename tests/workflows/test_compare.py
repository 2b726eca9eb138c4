import json

import pytest
from toy import summary, toy_rows, write_csv, write_toy

import minbert
from minbert.report.comparison import Comparison, has_seen_quora
from minbert.report.differences import Difference


@pytest.fixture(scope="module")
def weak(tmp_path_factory, tiny_encoder):
    folder = tmp_path_factory.mktemp("weak")
    return minbert.train(write_toy(folder, tiny_encoder, ["mood", "pets"], steps=2), folder / "model").folder


def test_a_model_differs_from_itself_by_nothing(trained, tmp_path, cli):
    found = json.loads(cli("compare", trained, trained, "--json", "--out", tmp_path / "page.html").out)
    assert [own["task"] for own in found["differences"]] == ["mood", "pets", "price", None]
    for own in found["differences"]:
        assert (own["difference"], own["low"], own["high"], own["verdict"]) == (0, 0, 0, "within noise")
    assert found["models"][0]["overall"] == pytest.approx(minbert.load(trained).evaluate()["overall"])
    assert found["models"][0]["bytes"] > (trained / "model.safetensors").stat().st_size


def test_it_says_what_is_worse_what_is_noise_and_what_was_left_out(trained, exported, weak, tmp_path, cli):
    said = cli("compare", trained, exported, weak, "--out", tmp_path / "page.html").out
    assert f'{exported} is within noise on "mood", "pets".' in said
    assert f'{weak} is worse on "mood", "pets".' in said
    assert 'alike: "price"' in said and "not the spread between seeds" in said


def test_a_model_that_may_have_trained_on_the_rows_is_named(trained, toy, tmp_path, cli):
    other = minbert.train(toy(["mood"]), tmp_path / "other", set={"tasks.mood.dev": []}).folder
    arguments = ("compare", trained, other, "--out", tmp_path / "page.html")
    assert f'{other} had other dev rows for "mood"' in cli(*arguments).out
    fresh = write_csv(tmp_path / "fresh.csv", toy_rows(57, 9))
    found = json.loads(cli(*arguments, "--dev", f"mood={fresh}", "--json").out)
    assert found["differences"][0]["n"] == 57 and "other dev rows" not in str(found["notes"])


def test_sharing_gives_every_run_the_same_rows_and_each_task_its_examples(toy, tmp_path, cli):
    config, out = toy(["mood", "pets"], steps=10), tmp_path / "sharing"
    one_table = ["--set", "tasks.*.dev=[]", "--set", "tasks.*.train=mood.csv"]
    found = json.loads(cli("compare", config, "--out", out, "--seeds", 2, *one_table, "--json").out)
    assert (found["compared"], found["seeds"]) == ("sharing", 2)
    for own in found["differences"]:
        verdict = "helped" if own["low"] > 0 else "hurt" if own["high"] < 0 else "no clear difference"
        assert own["verdict"] == verdict
    together = [summary(out / f"seed-{seed}/together") for seed in (11711, 11712)]
    alone = [summary(out / f"seed-{seed}/alone-1-mood") for seed in (11711, 11712)]
    assert alone[0]["examples_by_task"] == {"mood": together[0]["examples_by_task"]["mood"]}
    mood = found["differences"][0]
    for side, runs in (("baseline", alone), ("candidate", together)):  # each run's own dev score
        assert mood[side] == pytest.approx(sum(run["dev"]["tasks"]["mood"]["score"] for run in runs) / 2)
    again = cli("compare", config, "--out", out, *one_table)
    assert again.err.count("has already finished") == 3 and "add --seeds 3" in again.out


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [(0.1, 0.3, "helped"), (-0.3, -0.1, "hurt"), (-0.1, 0.3, "no clear difference")],
)
def test_sharing_helps_or_hurts_only_if_the_whole_interval_does(low, high, verdict):
    gap = (low + high) / 2
    difference = Difference("mood", "accuracy", 100, 0.5, 0.5 + gap, gap, low, high)
    assert Comparison("sharing", 1, [], [], []).verdict(difference) == verdict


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
    assert "needs --out DIR" in refusal(toy())
    assert "at least two tasks" in refusal(toy(["mood"]), "--out", tmp_path / "runs")


def test_encoders_that_have_seen_quora_are_marked():
    assert has_seen_quora("sentence-transformers/all-MiniLM-L6-v2") and has_seen_quora("intfloat/e5-small-v2")
    assert not has_seen_quora("FacebookAI/roberta-base")
