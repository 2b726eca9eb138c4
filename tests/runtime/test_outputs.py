import os
import shutil
from pathlib import Path

import pytest

from minbert.predict.predictor import Predictor
from minbert.runtime import outputs
from minbert.tables import open_table

STORED = Path(__file__).parents[1] / "promises/stored/1.0"
FORMATS = ["csv", "tsv", "xlsx", "parquet", "jsonl"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in ("export", "data"):
        shutil.copytree(STORED / name, tmp_path / name)
    monkeypatch.setenv("MINBERT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text("text,mood\n=a good cat,glad\na bad dog,\n")


@pytest.fixture
def predict(cli):
    return lambda out, file="new.csv", code=0: cli("predict", "export", file, "--out", out, code=code)


def edit(path):
    Path(path).write_text(edited := Path(path).read_text().replace("a bad dog,,", "a bad dog,cross,"))
    return edited


@pytest.mark.parametrize("out", ["new.csv", "data/mood.csv"])
def test_a_file_that_minbert_did_not_write_is_kept(predict, out):
    before = Path(out).read_bytes()
    said = predict(out).err
    beside = Path(out).with_suffix(".new.csv")
    assert Path(out).read_bytes() == before and "mood_prediction" in beside.read_text()
    assert f"Wrote 2 rows to {beside}" in said


def test_corrections_are_kept_after_their_folder_is_renamed(predict):
    predict("a/x.csv")
    edited = edit("a/x.csv")
    Path("a").rename("b")
    predict("b/x.csv")
    again = edit("b/x.new.csv")
    predict("b/x.csv")
    predict("b/x.csv")
    assert (Path("b/x.csv").read_text(), Path("b/x.new.csv").read_text()) == (edited, again)
    assert {path.name for path in Path("b").iterdir()} == {"x.csv", "x.new.csv", "x.new-2.csv"}


def test_an_edit_that_is_saved_during_the_run_is_kept(predict, monkeypatch):
    predict("out.csv")
    run, edits = Predictor.run, []
    monkeypatch.setattr(Predictor, "run", lambda *a, **k: (edits.append(edit("out.csv")), run(*a, **k))[1])
    assert "out.new.csv" in predict("out.csv").err
    assert Path("out.csv").read_text() == edits[0]


def test_a_file_that_another_program_holds_is_kept(monkeypatch):
    outputs.write_output(Path("page.html"), "old")
    opened = Path.open

    def held(path, *arguments, **options):
        if path.name == "page.html":
            raise PermissionError(13, "Permission denied")
        return opened(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", held)
    assert outputs.write_output(Path("page.html"), "new").read_text() == "new"


def test_a_page_is_replaced_only_until_someone_edits_it():
    page = Path("page.html")
    assert [outputs.write_output(page, text) for text in ("first", "second")] == [page, page]
    page.write_text("second, with a remark")
    assert outputs.write_output(page, "third") == Path("page.new.html")
    assert page.read_text() == "second, with a remark"


@pytest.mark.parametrize("extension", FORMATS)
def test_a_script_writes_over_its_own_output(predict, extension):
    out = Path(f"out.{extension}")
    out.touch()  # as mktemp leaves it
    predict(out)
    Path("other.csv").write_text("id,text\n7,the next day\n")
    predict(out, "other.csv")
    assert open_table(out).columns[:2] == ["id", "text"]


def test_without_a_cache_nothing_is_replaced(predict):
    Path("cache").write_text("not a folder")
    predict("out.csv")
    assert "out.new.csv" in predict("out.csv").err


def test_the_record_stays_short(predict, monkeypatch):
    monkeypatch.setattr(outputs, "KEPT_LINES", 1)
    for _ in range(5):
        predict("out.xlsx")
    assert len(Path("cache", outputs.RECORD_FILE).read_text().splitlines()) <= 3


@pytest.mark.parametrize("out", ["/dev/stdout", "-"])
def test_standard_output_by_name(predict, out):
    assert predict(out).out.count("mood_prediction") == 2


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_a_pipe_is_never_read(predict):
    os.mkfifo("pipe.csv")
    reader = os.open("pipe.csv", os.O_RDONLY | os.O_NONBLOCK)
    predict("pipe.csv")
    assert os.read(reader, 9) == b"text,mood"
    os.close(reader)


def test_the_input_and_the_output_each_have_an_encoding(cli):
    Path("new.csv").write_bytes("text\nя\n".encode("koi8-r"))
    cli("predict", "export", "new.csv", "--encoding", "koi8-r", "--out", "out.csv", "--bom")
    text = Path("out.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufefftext,") and "\nя," in text
