from pathlib import Path

import pytest

from minbert.config.files import read_draft
from minbert.guess import init
from minbert.guess.encoder import MULTILINGUAL

PAIR, SICK = ["sentence1", "sentence2"], ["sentence_A", "sentence_B"]
# kind, text, label, symmetric, and the number of train, dev and test files
SST = ("classification", ["sentence"], ["sentiment"], False, (1, 1, 1))
COURSE_PAIRS = {
    "duplicate": ("classification", PAIR, ["is_duplicate"], True, (1, 1, 0)),
    "similarity": ("regression", PAIR, ["similarity"], True, (1, 1, 1)),
}
EXPECTED = {
    "banking77": {"category": ("classification", ["text"], ["category"], False, (1, 0, 1))},
    "sick/*": {
        "relatedness": ("regression", SICK, ["relatedness_score"], True, (1, 1, 0)),
        "entailment": ("classification", SICK, ["entailment_judgment"], False, (1, 1, 0)),
    },
    "restaurant-reviews": {"liked": ("classification", ["Review"], ["Liked"], False, (1, 0, 0))},
    "cs224n": {"cfimdb_sentiment": SST, "sst_sentiment": SST, **COURSE_PAIRS},
    "cs224n/ids-sst-* cs224n/quora-* cs224n/sts-*": {"sentiment": SST, **COURSE_PAIRS},
    "goemotions/*": {"goemotions": ("multilabel", [1], [2], False, (1, 1, 0))},
    "stsb-de/*": {"stsb_de": ("regression", [1, 2], [3], False, (1, 1, 0))},
    "semeval": {"semeval": ("regression", [2, 3], [1], False, (2, 0, 0))},
}


@pytest.mark.parametrize("patterns", EXPECTED)
def test_public_data_needs_no_hints(real_data, tmp_path, patterns):
    init(
        [path for pattern in patterns.split() for path in sorted(real_data.glob(pattern))],
        tmp_path / "a.toml",
    )
    config = read_draft(tmp_path / "a.toml").validate()
    found = {
        name: (
            task.kind,
            task.text,
            task.label,
            task.symmetric,
            (len(task.train), len(task.dev), len(task.test)),
        )
        for name, task in config.tasks.items()
    }
    assert found == EXPECTED[patterns]
    assert (config.encoder == MULTILINGUAL) == ("stsb_de" in found)
    assert config.train.max_length == (256 if "cfimdb_sentiment" in found else None)
    lists = [Path(task.label_names).name for task in config.tasks.values() if task.label_names]
    assert lists == (["labels.txt"] if "goemotions" in found else [])
