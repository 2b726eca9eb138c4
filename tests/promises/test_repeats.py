"""The `config.toml` of a stored model repeats its run, whatever the defaults have since become."""

import json
import shutil
from pathlib import Path

import pytest
from torch.testing import assert_close
from toy import weights

import minbert
from minbert.config.files import read_draft
from minbert.corpus.corpus import read_corpus

STORED = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.mark.parametrize("release", STORED, ids=lambda path: path.name)
def test_a_stored_config_trains_the_same_weights(release, tmp_path):
    stored = shutil.copytree(release, tmp_path / "stored")
    again = minbert.train(stored / "model/config.toml", tmp_path / "again")
    assert again.summary["best_step"] == json.loads((stored / "model/summary.json").read_text())["best_step"]
    assert_close(weights(again.folder), weights(stored / "model"), atol=5e-3, rtol=0)


def test_a_config_of_release_1_splits_off_the_rows_that_it_did():
    config = (
        read_draft(STORED[0] / "model/config.toml").updated({"tasks.*.dev": [], "train.seed": 3}).validate()
    )
    lines = {name: task.dev.origins[:, 1].tolist() for name, task in read_corpus(config).tasks.items()}
    assert lines == {
        "mood": [19, 25, 32, 34],
        "pets": [22, 23, 30, 45],
        "price": [4, 25, 30, 33, 41],
    }  # as 1.0.0 gives them
