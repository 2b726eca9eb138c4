"""The functions behind `minbert.train` and `minbert.load`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from minbert.api.model import Model
from minbert.config.schema import Precision
from minbert.errors import MinbertError
from minbert.inference.loading import open_predictor
from minbert.spec.stored import SPEC_FILE
from minbert.workflows.configs import ConfigSource, load_config


def train(
    config: ConfigSource,
    out: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | None = None,
    time: str | None = None,
    set: Mapping[str, Any] | None = None,
    resume: bool = False,
) -> Model:
    """Train one model on all the tasks of a config, save it in the folder `out`, and return it.

    `config` is a TOML file, a recipe's name, or a dict of the same keys, where a list of dicts or a data
    frame can stand for a file. `data` is the folder that its paths start from, `time` a budget such as
    "10m", and `set` changes keys, as in `{"train.seed": 1}`.
    """
    checked = load_config(config, data, {**(set or {}), **({"train.time": time} if time else {})})

    from minbert.workflows import train as workflow

    folder = Path(out).expanduser()
    if not workflow.train(checked, folder, resume=resume) and not (folder / SPEC_FILE).exists():
        raise MinbertError(
            f"The model is in {folder} on the first machine of this job, which this one cannot see."
        )
    return load(folder, device=checked.train.device)


def load(path: str | os.PathLike[str], *, device: str = "auto", precision: Precision | None = None) -> Model:
    """Open a model or an export. `precision` is "auto", "fp32" or "bf16"; by default, as in training."""
    folder = Path(path).expanduser()
    return Model(folder, open_predictor(folder, device, precision))
