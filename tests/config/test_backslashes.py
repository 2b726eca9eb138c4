import pytest

from minbert.config.files import read_draft
from minbert.data.examples import open_source
from minbert.errors import MinbertError


@pytest.mark.parametrize(
    "path", [r"C:\Users\me\train.csv", r"data\reviews\all.csv", r"data\train.csv", r"a\new.csv"]
)
def test_backslashes_in_a_path_are_named_as_the_cause(tmp_path, path):
    config = tmp_path / "minbert.toml"
    config.write_text(f'[tasks.a]\nkind = "classification"\ntext = 1\nlabel = 2\ntrain = "{path}"\n')
    with pytest.raises(MinbertError, match="backslash") as raised:
        open_source(read_draft(config).validate().tasks["a"].train[0], [1, 2])
    assert str(raised.value).isprintable()


def test_other_faults_of_toml_do_not_blame_them(tmp_path):
    (tmp_path / "minbert.toml").write_text("train = [")
    with pytest.raises(MinbertError, match=r"not valid TOML: [^.]*\.$"):
        read_draft(tmp_path / "minbert.toml")
