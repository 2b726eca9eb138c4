import os
from pathlib import Path

import pytest

from minbert.config import Source, files
from minbert.config.files import parse_value, read_draft, split_assignment, to_toml
from minbert.errors import MinbertError

BASE = """
[tasks.mood]
kind = "classification"
train = ["a.csv", { path = "more/b.xlsx", sheet = "2024", text = 2 }]
dev = "dev.csv"
text = "text"
label = "mood"
label_names = "names.txt"
class_weights = { "très bon" = 2.0 }

[tasks.alike]
kind = "regression"
train = "pairs.tsv"
text = [2, 3]
label = 1
header = false

[train]
steps = 500
seed = 3
stages = [{ epochs = 1 }, { epochs = 2 }]
"""
TASK = {"kind": "classification", "text": "text", "label": "label"}


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write_file


@pytest.fixture
def draft(write):
    return read_draft(write("project/base.toml", BASE))


@pytest.fixture
def recipe(write, monkeypatch):
    monkeypatch.setattr(files, "RECIPES", write("recipes/shipped.toml", BASE).parent)


def paths(config):
    task = config.tasks["mood"]
    return [Path(path) for path in (*(file.path for file in task.train + task.dev), task.label_names)]


def paths_in(folder):
    return [folder / name for name in ("a.csv", "more/b.xlsx", "dev.csv", "names.txt")]


def budget(config):
    return config.train.steps, config.train.epochs, config.train.time


def test_paths_are_relative_to_the_file_or_to_data(draft, tmp_path):
    assert paths(draft.validate()) == paths_in(tmp_path / "project")
    assert paths(draft.validate(tmp_path / "data")) == paths_in(tmp_path / "data")


@pytest.mark.parametrize("file", ["a.csv", Path("a.csv"), {"path": "a.csv"}, Source(path="a.csv")])
def test_paths_in_a_dict_are_relative_to_the_working_folder(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = read_draft({"tasks": {"t": TASK | {"train": file}}}).validate()
    assert config.tasks["t"].train == [Source(path=str(tmp_path / "a.csv"))]


def test_rows_in_memory_are_kept():
    rows = [{"text": "good", "label": "yes"}]
    config = read_draft({"tasks": {"t": TASK | {"train": rows}}}).validate()
    assert config.tasks["t"].train == [Source(path="", rows=rows)]


def test_a_tilde_is_home_only_as_a_folder(draft, tmp_path, monkeypatch):
    monkeypatch.setenv("USERPROFILE" if os.name == "nt" else "HOME", str(tmp_path / "home"))
    config = draft.updated({"tasks.mood.train": ["~/a.csv", "~old.csv"]}).validate()
    assert paths(config)[:2] == [tmp_path / "home/a.csv", tmp_path / "project/~old.csv"]


def test_a_link_keeps_its_extension(draft, write, tmp_path):
    (tmp_path / "project/a.csv").symlink_to(write("store/0f3a", ""))
    assert paths(draft.validate())[0] == tmp_path / "project/a.csv"


def test_an_encoder_is_a_folder_if_there_is_one(draft, tmp_path):
    folder = tmp_path / "project/org/model"
    named = draft.updated({"encoder": "org/model"})
    assert named.validate().encoder == "org/model"
    folder.mkdir(parents=True)
    assert named.validate().encoder == named.validate(tmp_path / "data").encoder == str(folder)
    assert draft.updated({"encoder": folder}).validate().encoder == str(folder)


def test_extends_merges_tables_and_replaces_the_budget(draft, write):
    text = 'extends = "base.toml"\ntrain.time = "2m"\ntasks.mood.label = "stars"'
    config = read_draft(write("project/child.toml", text)).validate()
    assert (budget(config), config.train.seed) == ((None, None, "2m"), 3)
    assert (config.tasks["mood"].label, config.tasks["mood"].text) == (["stars"], ["text"])
    assert config.tasks["alike"] == draft.validate().tasks["alike"]


def test_inherited_paths_stay_relative_to_their_own_file(write, tmp_path):
    write("project/base.toml", f'encoder = "bert"\n{BASE}')
    (tmp_path / "project/bert").mkdir()
    write("middle/m.toml", 'extends = "../project/base.toml"\ntasks.alike.dev = "dev.csv"')
    child = read_draft(write("child.toml", 'extends = "middle/m.toml"\ntasks.alike.test = "dev.csv"'))
    config = child.updated({"train.seed": 1}).validate()
    assert paths(config) == paths_in(tmp_path / "project")
    assert config.encoder == str(tmp_path / "project/bert")
    assert config.tasks["alike"].dev[0].path == str(tmp_path / "middle/dev.csv")
    assert config.tasks["alike"].test[0].path == str(tmp_path / "dev.csv")
    assert paths(child.validate(tmp_path / "data")) == paths_in(tmp_path / "data")


@pytest.mark.usefixtures("recipe")
def test_a_recipe_is_read_or_extended_by_name(write, tmp_path):
    assert paths(read_draft("shipped").validate(tmp_path)) == paths_in(tmp_path)
    child = write("mine/child.toml", 'extends = "shipped"')
    assert paths(read_draft(child).validate()) == paths_in(tmp_path / "mine")
    with pytest.raises(MinbertError, match=r"neither a config file nor a recipe \(shipped\)"):
        read_draft("shiped")


def test_a_cycle_of_extends(write):
    write("a.toml", 'extends = "b.toml"')
    with pytest.raises(MinbertError, match="extends itself"):
        read_draft(write("b.toml", 'extends = "a.toml"'))


def test_reading_leaves_the_callers_dict_alone(draft):
    given = {"extends": draft.name, "train": {"seed": 9}}
    assert read_draft(given).updated({"train.epochs": 2}).validate().train.seed == 9
    assert given == {"extends": draft.name, "train": {"seed": 9}}


def test_a_byte_order_mark_is_skipped(draft, write):
    assert read_draft(write("project/marked.toml", "\ufeff" + BASE)).validate() == draft.validate()


@pytest.mark.parametrize(("content", "said"), [(b"a = 1\nb =\n", "line 2"), (b"\xff\xfea\0", "UTF-8")])
def test_a_file_that_is_not_toml(tmp_path, content, said):
    (tmp_path / "c.toml").write_bytes(content)
    with pytest.raises(MinbertError, match=f"c.toml.*{said}"):
        read_draft(tmp_path / "c.toml")


def test_a_sweep_is_sent_to_its_command(draft):
    with pytest.raises(MinbertError, match="minbert sweep"):
        draft.updated({"sweep.seeds": [1, 2]}).validate()


def test_updates_reach_tables_lists_and_every_task(draft):
    before = draft.validate()
    changes = {
        "train.sampler.type": "cycling",
        "train.stages.1.epochs": 5,
        "train.stages.*.rate_factor": 0.5,
        "tasks.*.head.pooling": "mean",
    }
    config = draft.updated(changes).validate()
    assert config.train.sampler.type == "cycling"
    assert [(stage.epochs, stage.rate_factor) for stage in config.train.stages] == [(1, 0.5), (5, 0.5)]
    assert [task.head.pooling for task in config.tasks.values()] == ["mean", "mean"]
    assert draft.validate() == before


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"train.time": "90s"}, (None, None, "90s")),
        ({"train.time": "90s", "train.epochs": 2}, (None, 2, None)),
        ({"train.time": None}, (500, None, None)),
        ({"train.seed": 1}, (500, None, None)),
    ],
)
def test_a_new_budget_replaces_the_old(draft, changes, expected):
    assert budget(draft.updated(changes).validate()) == expected


@pytest.mark.parametrize(
    ("key", "said"),
    [
        ("tasks.mod.weight", 'no task "mod". The tasks are "mood", "alike"'),
        ("train.stages.2.epochs", 'no "2" there'),
        ("train.steps.max", 'no "max" there'),
        ("task.*.weight", r'no "\*" there'),
        ("train.stesp", 'Did you mean "steps"'),
    ],
)
def test_an_update_that_has_no_place(draft, key, said):
    with pytest.raises(MinbertError, match=said):
        draft.updated({key: 1}).validate()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("500", 500),
        ("2e-5", 2e-5),
        ("False", False),
        ("10m", "10m"),
        ('"500"', "500"),
        ("org/model", "org/model"),
        ('["a", 2]', ["a", 2]),
        ("a=b", "a=b"),
    ],
)
def test_values_typed_on_the_command_line(text, value):
    key, typed = split_assignment(f"some.key ={text}")
    assert (key, parse_value(typed), type(parse_value(typed))) == ("some.key", value, type(value))


@pytest.mark.parametrize("text", ["train.steps", "=5"])
def test_an_assignment_needs_a_key_and_a_value(text):
    with pytest.raises(MinbertError, match="KEY=VALUE"):
        split_assignment(text)


def test_the_resolved_config_reads_back_from_anywhere(draft, write):
    config = draft.updated({"tasks.alike.head.type": "cosine", "train.learning_rate": 2e-5}).validate()
    assert read_draft(write("elsewhere/config.toml", to_toml(config))).validate() == config
