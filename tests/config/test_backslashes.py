import pytest

from minbert.config.files import read_draft
from minbert.data.examples import open_source
from minbert.errors import MinbertError
from minbert.guess import init
from minbert.tables import open_table


@pytest.mark.parametrize(
    "path", [r"C:\Users\me\train.csv", r"data\reviews\all.csv", r"data\train.csv", r"a\new.csv"]
)
def test_backslashes_in_a_path_are_named_as_the_cause(tmp_path, path):
    config = tmp_path / "minbert.toml"
    config.write_text(f'[tasks.a]\nkind = "classification"\ntext = 1\nlabel = 2\ntrain = "{path}"\n')
    with pytest.raises(MinbertError, match="backslash") as raised:
        open_source(read_draft(config).validate().tasks["a"].train[0], [1, 2])
    assert str(raised.value).isprintable()


@pytest.mark.parametrize(
    "lines",
    [r'encoder = "models\bert"', r'extends = "configs\base.toml"', '[tasks.a]\nlabel_names = "a\\names.txt"'],
)
def test_every_key_that_takes_a_path_names_them(tmp_path, lines):
    (tmp_path / "minbert.toml").write_text(lines)
    with pytest.raises(MinbertError, match=r"\\[bn].*no such file.*backslash"):
        read_draft(tmp_path / "minbert.toml").validate()


@pytest.mark.parametrize("function", [init, open_table])
def test_a_path_from_python_names_them_too(function):
    with pytest.raises(MinbertError, match=r"data\\train.csv: no such file.*backslash"):
        function("data\train.csv")


@pytest.mark.parametrize(("line", "name"), [('a =\xa0"b"', "NO-BREAK SPACE"), ("a = “b”", "QUOTATION MARK")])
def test_a_character_that_only_looks_right_is_named(tmp_path, line, name):
    (tmp_path / "minbert.toml").write_text(f"# Ours\n{line}\n", encoding="utf-8")
    with pytest.raises(MinbertError, match=f"line 2.*Found the character .*{name}"):
        read_draft(tmp_path / "minbert.toml")


def test_other_faults_of_toml_do_not_blame_them(tmp_path):
    (tmp_path / "minbert.toml").write_text("train = [")
    with pytest.raises(MinbertError, match=r"not valid TOML: [^.]*\.$"):
        read_draft(tmp_path / "minbert.toml")
