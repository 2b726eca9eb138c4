import pytest
from coded import SEVERAL, THEMES, ticks, write
from sklearn.metrics import f1_score

from minbert.audit import coders
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus
from minbert.tasks.agreement import agreement
from minbert.tasks.classification import Classification
from minbert.tasks.regression import Regression

# The worked example of Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability": a row a unit.
UNITS = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11"]


def test_alpha_is_krippendorffs():
    classes = Classification(classes=[1, 2, 3, 4, 5])
    assert agreement(classes, UNITS)["alpha"] == pytest.approx(0.743, abs=5e-4)
    numbers = [list(map(float, unit)) for unit in UNITS]
    assert agreement(Regression.model_construct(), numbers)["alpha"] == pytest.approx(0.849, abs=5e-4)


@pytest.mark.parametrize("layout", [["file_per_coder"], []])
def test_two_coders_are_compared_theme_by_theme(tmp_path, layout):
    first = [set(said) for said in SEVERAL.values()]
    second = [themes ^ {"Noise"} if i % 5 == 2 else themes for i, themes in enumerate(first)]
    files = [
        write(
            tmp_path / name,
            ["text", *THEMES],
            [[t, *ticks(s, 1, 0)] for t, s in zip(SEVERAL, sets, strict=True)],
        )
        for name, sets in (("mira.csv", first), ("jon.csv", second))
    ]
    keys = {"kind": "multilabel", "train": files, "text": "text", "label": THEMES, "layout": layout}
    task = read_corpus(read_draft({"tasks": {"t": keys}}).validate()).tasks["t"]
    found = coders.coders_of(task)
    marks = [[ticks(themes, 1, 0) for themes in sets] for sets in (first, second)]
    assert found["metrics"] == pytest.approx(
        {f"{a}_f1": f1_score(*marks, average=a) for a in ("micro", "macro")}
    )
    assert [name for name, scores in found["classes"].items() if scores["alpha"] < 1] == ["Noise"]
    assert [row["place"] for row in found["differences"]] == [f"mira.csv, line {i}" for i in range(4, 62, 5)]
    assert sum("mira.csv, line" in line for line in coders.in_full("t", found)) == 12
    (finding,) = coders.coder_findings(task, found)
    assert (len(task.train), "file_per_coder" in finding.fix) == ((60, False) if layout else (120, True))
