"""The recipes, sweeps and the course's files, on toy rows under the course's names."""

import json
import re

import pytest
from toy import contents, journal, write_course

from minbert.config.files import read_draft, recipe_names
from minbert.config.schema import TrainConfig


@pytest.fixture
def course(tmp_path, tiny_encoder):
    """The arguments that point a recipe at the toy files."""
    folder = write_course(tmp_path / "cs224n")
    settings = [f"encoder={tiny_encoder}", "train.max_length=64", "train.steps=36", "train.device=cpu"]
    return ["--data", folder, *(word for setting in settings for word in ("--set", setting))]


@pytest.mark.parametrize("recipe", ["paper-m1-mlp", "paper-m1-cosine", "paper-m2"])
def test_a_shortened_recipe_keeps_the_papers_schedule(recipe, course, tmp_path, cli):
    cli("train", recipe, *course, "--out", tmp_path / "model")
    records = journal(tmp_path / "model")
    assert [r["learning_rate"] for r in records] == pytest.approx([1e-5] * 30 + [1e-6] * 6)
    assert [r["step"] for r in records if "dev" in r] == list(range(3, 37, 3))
    for epoch in range(12):
        tasks = {task for r in records[3 * epoch : 3 * epoch + 3] for task in r["loss"]}
        assert tasks == {"sentiment", "paraphrase", "similarity"}
    if recipe == "paper-m2":
        losses = [r["loss"]["similarity"] for r in records]
        expected = [1 / max(losses[:14]), *[15 / sum(losses[:15])] * 15, *[15 / sum(losses[15:30])] * 6]
        assert [r["weight"]["similarity"] for r in records[14:]] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("recipe", [name for name in recipe_names() if name.startswith("paper")])
def test_the_papers_recipes_inherit_none_of_our_defaults(recipe):
    apart_from_learning = {"steps", "epochs", "time", "device", "precision", "pass_tokens", "keep_leaks"}
    apart_from_learning |= {"patience", "checkpoint_every", "conflict_every", "tensorboard", "report"}
    apart_from_learning |= {"only", "split", "split_seed", "dev_share", "folds"}  # they have dev files
    apart_from_learning |= {"continue_trial"}  # and make no trial
    assert set(read_draft(recipe).tree["train"]) >= set(TrainConfig.model_fields) - apart_from_learning


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, (18, 10)),
        ({"train.freeze_layers": 2}, (18, 2)),
        ({"encoder": "FacebookAI/roberta-base"}, (None, None)),
        ({"encoder_layers": 6}, (6, None)),
    ],
)
def test_the_best_recipe_has_its_depth_only_with_its_own_encoder(changes, expected):
    config = read_draft("cs224n-best").updated(changes).validate()
    assert (config.encoder_layers, config.train.freeze_layers) == expected


def test_the_best_recipe_trains_a_shallow_encoder(course, tmp_path, cli):
    assert "paraphrase" in cli("train", "cs224n-best", *course, "--out", tmp_path / "model").out


def test_a_depth_that_is_no_table_is_refused(toy, tmp_path, cli):
    assert "depth_of" in cli("train", toy(), "--set", "depth_of=3", "--out", tmp_path / "model", code=2).err


def test_a_recipe_without_its_data_names_the_download(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("minbert.workflows.configs.cache_folder", lambda: tmp_path)
    assert "minbert data fetch cs224n" in cli("train", "paper-m2", "--out", tmp_path / "model", code=2).err


def test_a_recipe_finds_downloaded_data(course, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("minbert.workflows.configs.cache_folder", lambda: tmp_path)
    assert "paraphrase" in cli("train", "cs224n", *course[2:], "--out", tmp_path / "model").out


def test_the_submission_files_have_the_courses_bytes(course, tmp_path, cli):
    cli("train", "paper-m2", *course, "--out", tmp_path / "model")
    (course[1] / "quora-test-student.csv").unlink()
    result = cli("submission", tmp_path / "model", *course[:2], "--out", tmp_path / "out")
    assert "Skipping para-test-output.csv: there is no quora-test-student.csv" in result.err
    forms = {
        "sst": ("Sentiment", r"\d"),
        "para": ("Is_Paraphrase", r"[01]\.0"),
        "sts": ("Similiary", r"-?\d\.\d+"),
    }
    written = contents(tmp_path / "out")
    assert len(written) == 5
    for path, data in written.items():
        heading, value = forms[path.name.split("-")[0]]
        rows = "".join(f"0{i}e , {value} \n" for i in range(30))
        assert re.fullmatch(f"id \t Predicted_{heading} \n{rows}", data.decode())


def test_a_sweep_ranks_its_runs_and_skips_those_done(toy, tmp_path, cli):
    command = ["sweep", toy(["mood"], steps=25), "--out", tmp_path / "runs", "--json", "--grid"]
    runs = json.loads(cli(*command, "train.learning_rate=1e-9,1e30,3e-3").out)
    assert [run["settings"]["train.learning_rate"] for run in runs] == [3e-3, 1e-9, 1e30]
    assert runs[0]["overall"] > runs[1]["overall"] and "NaN" in runs[2]["error"]
    again = cli(*command, "train.learning_rate=1e-9,1e-3,3e-3")
    assert (again.err.count("already finished"), again.err.count("Training ")) == (2, 1)


def test_a_shipped_grid_runs(course, tmp_path, cli):
    table = cli(
        "sweep", "paper-sweep-dropout", *course, "--set", "train.steps=2", "--out", tmp_path / "runs"
    ).out
    assert sorted(line.split()[0] for line in table.splitlines()[2:]) == ["0.1", "0.2", "0.3"]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("train.drop=0,0.1", 'unknown key "train.drop"'),
        ("tasks.mood.head.type=linear,cosine", "cosine head"),
        ("encoder_layers=1,9", "has only 2"),
    ],
)
def test_a_grid_that_cannot_work_is_refused_before_training(toy, tmp_path, cli, grid, message):
    assert message in cli("sweep", toy(), "--out", tmp_path / "runs", "--grid", grid, code=2).err
    assert not (tmp_path / "runs").exists()
