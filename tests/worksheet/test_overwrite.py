import os
import shutil
from pathlib import Path

import pytest
from xlsxwriter import Workbook

from minbert.errors import MinbertError
from minbert.predict.predictor import Predictor
from minbert.store.stored import read_spec
from minbert.tables import open_table, written
from minbert.worksheet.overwrite import check_overwrite

STORED = Path(__file__).parents[1] / "promises/stored/1.0"
FORMATS = ["csv", "tsv", "xlsx", "parquet", "jsonl"]
ANSWERS = "mood_prediction,mood_confidence"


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


@pytest.fixture
def refusal(predict, monkeypatch):
    def refused(out):
        before = Path(out).read_bytes()
        monkeypatch.delattr(Predictor, "run")  # the work must not start
        message = predict(out, code=2).err
        assert Path(out).read_bytes() == before and "Choose another name" in message
        return message

    return refused


def forget():
    shutil.rmtree("cache")


@pytest.mark.parametrize("name", ["mood.csv", "pets-dev.csv"])
def test_the_models_own_files_are_kept_whatever_they_hold(predict, refusal, name):
    predict("out.csv")
    shutil.copy("out.csv", f"data/{name}")
    assert "labelled rows of this model" in refusal(f"data/{name}")


@pytest.mark.parametrize("content", [b"text,mood\nmine,glad\n", b"a,b\n1,2\n", b"\0\1\2", b"notes"])
def test_a_file_that_predict_did_not_write_is_kept(refusal, content):
    Path("out.csv").write_bytes(content)
    assert "did not write" in refusal("out.csv")


def test_a_workbooks_other_sheets_are_kept(refusal):
    with Workbook("book.xlsx") as book:
        book.add_worksheet().write_row(0, 0, ["text", *ANSWERS.split(",")])
        book.add_worksheet().write(0, 0, "budget")
    assert "has 2 sheets" in refusal("book.xlsx")


def test_a_corrected_prediction_is_kept(predict, refusal):
    predict("out.csv")
    header, first, second = Path("out.csv").read_text().splitlines()
    text, label, _, *rest = second.split(",")
    Path("out.csv").write_text("\n".join([header, first, ",".join([text, label, "corrected", *rest])]))
    assert "has been changed since" in refusal("out.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"text,{ANSWERS},mood_checked\na bad dog,glad,0.5,cross\n", 'lacks: "mood_checked"'),
        (f"text,truth,{ANSWERS}\na bad dog,cross,glad,0.5\n", 'lacks: "truth"'),
        (
            f"text,mood,{ANSWERS}\na bad dog,cross,glad,0.5\n",
            "labels that the input lacks, the first in line 2",
        ),
    ],
)
def test_labels_added_to_an_output_from_elsewhere_are_kept(refusal, content, message):
    Path("out.csv").write_text(content)
    assert message in refusal("out.csv")


@pytest.mark.parametrize("extension", FORMATS)
def test_a_script_writes_over_its_own_output(predict, extension):
    out = Path(f"out.{extension}")
    out.touch()  # as mktemp leaves it
    predict(out)
    forget()  # as if release 1.0.0 had written it
    predict(out)
    Path("other.csv").write_text("id,text\n7,the next day\n")
    predict(out, "other.csv")
    assert open_table(out).columns[:2] == ["id", "text"]


def test_another_commands_output_is_known_by_all_its_columns():
    arguments = Path("out.csv"), open_table("new.csv"), ["group", "similarity"], read_spec(Path("export"))
    Path("out.csv").write_text("text,group,similarity\na,1,0.9\n")
    check_overwrite(*arguments)
    Path("out.csv").write_text("text,group\na,billing\n")
    with pytest.raises(MinbertError, match="did not write"):
        check_overwrite(*arguments)


def test_writing_works_without_a_cache(predict):
    Path("cache").write_text("not a folder")
    predict("out.csv")
    predict("out.csv")


def test_the_record_stays_short(predict, monkeypatch):
    monkeypatch.setattr(written, "KEPT_LINES", 1)
    for _ in range(5):
        predict("out.xlsx")
    assert len(Path("cache", written.RECORD_FILE).read_text().splitlines()) <= 3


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
