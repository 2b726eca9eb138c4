import tomllib

import pandas as pd
import polars as pl
import pytest

from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus
from minbert.errors import MinbertError
from minbert.guess import init

ROWS = {"body": [f"The parcel with order {i} is late" for i in range(40)], "team": ["sales", "post"] * 20}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(ROWS).write_csv(tmp_path / "tickets.csv")
    return tmp_path / "tickets.csv"


def classes(proposal):
    (task,) = read_corpus(read_draft(proposal.config).validate()).tasks.values()
    return task.kind.classes


@pytest.mark.parametrize(
    "form", [str, lambda path: path, lambda path: (str(path),), lambda path: iter([path])]
)
def test_without_out_nothing_is_written_or_printed(path, form, capsys):
    proposal = init(form(path), text="body", label=2)
    assert tomllib.loads(proposal.toml)["tasks"]["team"]["train"] == "tickets.csv"
    assert list(path.parent.iterdir()) == [path]
    assert capsys.readouterr() == ("", "")


def test_the_dict_holds_after_the_working_folder_changes(path, monkeypatch, tmp_path_factory):
    proposal = init("tickets.csv")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert classes(proposal) == ["post", "sales"]


def test_running_twice_is_no_error_until_the_config_is_edited(path):
    out = path.parent / "first.toml"
    assert init(path, "first.toml").toml == init(path, out).toml == out.read_text()
    out.write_text(out.read_text() + "steps = 5\n")
    with pytest.raises(MinbertError, match="already exists"):
        init(path, out)
    assert out.read_text().endswith("steps = 5\n")


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_stands_for_a_file(library):
    frame = library.DataFrame(ROWS)
    proposal = init(frame)
    assert proposal.config["tasks"]["team"]["train"] is frame
    assert "train" not in tomllib.loads(proposal.toml)["tasks"]["team"]
    assert classes(proposal) == ["post", "sales"]


def test_a_notebook_shows_names_as_text():
    proposal = init(pl.DataFrame({"<script>x</script>": ROWS["body"], "label": ROWS["team"]}))
    assert "<script>" not in proposal._repr_html_()
    assert proposal._repr_html_().count("&lt;script&gt;") == 2
    assert repr(proposal).startswith("Guessed:\n- ") and repr(proposal).endswith(proposal.toml)


def test_a_given_encoding_is_used_and_kept(tmp_path, cli):
    path, out = tmp_path / "a.csv", tmp_path / "a.toml"
    path.write_text(pl.DataFrame(ROWS | {"team": ["да", "нет"] * 20}).write_csv(), encoding="cp866")
    assert "read as" not in cli("init", path, "--out", out, "--encoding", "cp866").out
    assert 'encoding = "cp866"' in out.read_text()
    assert classes(init(path, encoding="cp866")) == ["да", "нет"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"files": 3}, "files: expected a path, a list of paths or one data frame"),
        ({"files": None}, "files: expected"),
        ({"files": ROWS}, "files: expected"),
        ({"files": [pl.DataFrame(ROWS)]}, "one data frame"),
        ({"files": []}, "No table"),
        ({"files": pl.DataFrame(ROWS), "out": "a.toml"}, r"\.config"),
        ({"out": 1}, "out: expected a path"),
        ({"out": "."}, "already exists"),
        ({"text": 1.5}, "text: expected columns' names or positions"),
        ({"label": [True]}, "label: expected"),
        ({"label": 0}, "counted from 1"),
        ({"label_names": ["a", "b"]}, "label_names: expected a path"),
        ({"sheet": 0}, "sheet: expected a name"),
        ({"encoding": "russian-ish"}, "not a known encoding"),
    ],
)
def test_a_wrong_argument_says_what_was_expected(path, arguments, message):
    with pytest.raises(MinbertError, match=message):
        init(**{"files": path} | arguments)
