"""An export's example for Node.js against `minbert predict`. `.ci/run` installs what it needs."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from tiny import write_encoder
from toy import TASKS, toy_rows, write_csv

import minbert

MODULES = Path(__file__).parent / "node/node_modules"
ODD = ["", "  ", "Crème 東京 😀", "cow " * 9, "good dog " * 20 + "bad cat " * 31]
MODELS = {"cut, in int8": ("mood", "pets", "price"), "windows": ("mood", "dear")}
pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and MODULES.is_dir()), reason="needs npm install in tests/export/node"
)


def node(folder, *words, given=None):
    command = ["node", folder / "example.mjs", *words]
    return subprocess.run(command, input=json.dumps(given), capture_output=True, encoding="utf-8")


@pytest.fixture(scope="module", params=MODELS)
def export(request, tmp_path_factory):
    """Of the default heads. A fifth of the labels are wrong, so that some answers go to review."""
    home, in_windows = tmp_path_factory.mktemp("node"), request.param == "windows"
    rows = toy_rows(200)
    rows[::5] = [row | {"text": other["text"]} for row, other in zip(rows[::5], toy_rows(40, 1), strict=True)]
    file = str(write_csv(home / "rows.csv", rows))
    tasks = {name: task | {"train": file} for name, task in TASKS.items()}
    tasks["mood"]["target_precision"] = tasks["pets"]["target_precision"] = 0.8
    tasks["price"]["head"] = {"type": "layers", "pooling": "mean", "pair": "joint"}
    tasks["dear"]["head"] = {"type": "layers", "pooling": "mean", "pair": "apart"}
    tasks = {name: tasks[name] for name in MODELS[request.param]}
    train = {"tune": "heads", "precision": "fp32", "device": "cpu", "report": False, "max_length": 32}
    train["long_texts"] = "windows" if in_windows else "cut"
    encoder = write_encoder(home / "encoder", "roberta" if in_windows else "bert")
    model = minbert.train({"encoder": str(encoder), "tasks": tasks, "train": train}, home / "model").folder
    spec = json.loads((model / "minbert.json").read_text())
    (model / "minbert.json").write_text(json.dumps(spec | {"vectors": {"prefix": "this is "}}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("minbert.export.int8_check.MOST_LOSS", 2)
        folder = minbert.load(model).export(home / "export", int8=not in_windows).folder
    try:
        (home / "node_modules").symlink_to(MODULES.resolve())
    except OSError:
        pytest.skip("needs the right to make links")
    return folder


def test_it_answers_as_predict_does(export, cli, tmp_path):
    for task in minbert.load(export).tasks:
        compare_with_predict(export, task, cli, tmp_path)


def compare_with_predict(export, task, cli, tmp_path):
    rows = toy_rows(40, 2) + [{"text": text, "other": text[:5]} for text in ODD]
    columns = ["text", "other"] if task in ("price", "dear") else ["text"]
    file = write_csv(tmp_path / "rows.csv", [{"id": 1} | {x: row[x] for x in columns} for row in rows])
    lines = cli("predict", export, file, "--task", task, "--mark-cut").out.splitlines()
    ran = node(export, task, given=[[row[x] for x in columns] for row in rows])
    assert not ran.stderr
    for line, found in zip(lines, map(json.loads, ran.stdout.splitlines()), strict=True):
        ours = {key.removeprefix(f"{task}_"): x for key, x in json.loads(line).items() if task in key}
        assert {"cut": False} | found == {
            key: pytest.approx(x, rel=1e-3, abs=2e-3) if isinstance(x, float) else x
            for key, x in ours.items()
        }


def test_it_checks_itself_and_refuses_html(export):
    assert "Take the tags out" in node(export, "mood", given=["good<br>dog"]).stderr
    ran = node(export)
    assert (ran.returncode, ran.stdout.count("as expected")) == (0, len(minbert.load(export).tasks)), ran
    expected = json.loads((export / "example-answers.json").read_bytes())
    expected["mood"][0]["answer"]["confidence"] += 0.05
    (export / "example-answers.json").write_text(json.dumps(expected))
    ran = node(export)
    assert ran.returncode == 1 and "mood: 8 of 9" in ran.stdout
