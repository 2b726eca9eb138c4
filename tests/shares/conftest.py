from functools import partial

import pytest
from simulated import Simulated
from toy import heads_model, toy_rows


@pytest.fixture(scope="session")
def model(tmp_path_factory, tiny_encoder):
    """Cross-validated heads for a class, several classes and a score."""
    folder = tmp_path_factory.mktemp("shares") / "model"
    return heads_model(tiny_encoder, toy_rows(150), folder, ("mood", "pets", "price"))


@pytest.fixture(scope="session")
def simulate(model):
    """Takes a seed."""
    return partial(Simulated, model._predictor.spec)


@pytest.fixture
def simulated(simulate):
    return simulate(0)
