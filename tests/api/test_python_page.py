"""The reference in docs/python.md against the code."""

import inspect
import re
from pathlib import Path

import minbert
from minbert.sklearn import Classifier

PAGE = (Path(__file__).parent.parent.parent / "docs/python.md").read_text(encoding="utf-8")


def as_documented(name, member):
    if not callable(member):
        return name
    kept = [one for one in inspect.signature(member).parameters.values() if one.name != "self"]
    bare = [one.replace(annotation=one.empty, default=one.empty) for one in kept]
    return f"{name}{inspect.Signature(bare)}"


def first_cells(section):
    table = re.search(rf"^#+ {section}\n.*?^(\|.*?)\n\n", PAGE, re.MULTILINE | re.DOTALL)[1]
    return set(re.findall(r"^\| `(.*?)` \|", table, re.MULTILINE))


def test_every_function_is_listed_with_its_arguments():
    names = filter(str.islower, minbert.__all__)
    assert first_cells("Functions") == {as_documented(name, getattr(minbert, name)) for name in names}


def test_every_member_of_a_model_is_listed_with_its_arguments(model):
    names = [name for name in dir(model) if not name.startswith("_")]
    assert first_cells("Model") == {as_documented(name, getattr(model, name)) for name in names}


def test_every_parameter_of_an_estimator_is_listed():
    assert first_cells("scikit-learn") == set(Classifier().get_params())
