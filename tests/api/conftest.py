import pandas as pd
import pytest
from toy import TASKS, toy_rows

import minbert


@pytest.fixture(scope="session")
def frame_config(tiny_encoder):
    """A config whose rows are in a frame, and whose heads are fitted in a moment."""

    def make(*tasks, frame=None, **train):
        frame = pd.DataFrame(toy_rows(90)) if frame is None else frame
        return {
            "encoder": tiny_encoder,
            "tasks": {name: TASKS[name] | {"train": frame} for name in tasks or ["mood"]},
            "train": {"tune": "heads", "device": "cpu", "precision": "fp32", "report": False, **train},
        }

    return make


@pytest.fixture
def model(frame_config):
    return minbert.train(frame_config())


@pytest.fixture
def other_model(frame_config):
    return minbert.train(frame_config(frame=pd.DataFrame(toy_rows(90, seed=1))))
