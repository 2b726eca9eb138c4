"""The example notebook, cell by cell, with a tiny encoder in place of the published one."""

import json
from pathlib import Path

NOTEBOOK = Path(__file__).parent.parent.parent / "examples/from_a_frame.ipynb"
PUBLISHED = '"sentence-transformers/all-MiniLM-L6-v2"'


def test_the_notebook_runs_and_shows_its_results(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    assert PUBLISHED in sources[0]
    names, shown = {}, []
    for source in sources:  # as plain Python, so a shell command would be a syntax error
        *statements, last = source.replace(PUBLISHED, repr(str(tiny_encoder))).splitlines()
        exec("\n".join(statements), names)
        value = eval(last, names)
        shown.append(value._repr_html_() if hasattr(value, "_repr_html_") else value)

    _, _, training, details, _, export, (answer,) = shown
    assert "out of fold" in training and "95% interval" in details and "differ" in export
    assert len(names["accuracies"]) == 5 and (names["accuracies"] > 0).all()
    filled, topics = names["filled"], set(names["messages"]["topic"])
    assert filled.index.equals(names["inbox"].index) and set(filled["topic_prediction"]) <= topics
    assert set(filled["mood_prediction"]) <= set(names["messages"]["mood"])
    (original,) = names["model"].predict(["My parcel never arrived."], "topic")
    assert answer["prediction"] == original["prediction"]
    assert [path.name for path in tmp_path.iterdir()] == ["shop-model"]
