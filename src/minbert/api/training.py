"""`check`, `train`, `add_task` and `distill`. A mistake in a config shows before the wait for torch."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from minbert.api.arguments import (
    Changes,
    Columns,
    ConfigLike,
    Count,
    Flag,
    Layers,
    Name,
    OptionalConfig,
    OptionalLocation,
    Time,
    as_columns,
    as_path,
    checks_arguments,
    with_time,
)
from minbert.api.model import Model, ModelLike, load, stored_folder
from minbert.config import Config
from minbert.errors import MinbertError, ModelIsElsewhere
from minbert.evaluate.model_rows import ModelRows
from minbert.runtime.console import is_first_process
from minbert.store.stored import SPEC_FILE, read_spec
from minbert.workflows.configs import load_config

if TYPE_CHECKING:
    from minbert.workflows.check import Checked
    from minbert.workflows.train import Run


@checks_arguments
def check(
    config: ConfigLike, *, data: OptionalLocation = None, time: Time = None, set: Changes = None
) -> "Checked":
    """Audit a config's data, and estimate how long training will take. It takes the arguments of `train`."""
    checked = load_config(config, data, with_time(set, time))

    from minbert.workflows import check as workflow

    return workflow.check(checked)


@checks_arguments
def train(
    config: ConfigLike,
    out: OptionalLocation = None,
    *,
    data: OptionalLocation = None,
    time: Time = None,
    set: Changes = None,
    resume: Flag = False,
    overwrite: Flag = False,
) -> Model:
    """Train one model on all the tasks of a config, and return it. With `out`, save it in that folder too.

    `config` is a TOML file, a recipe's name, or a dict of the same keys, where a list of dicts or a data
    frame can stand for a file. `data` is the folder that its paths start from, `time` a ceiling such as
    "10m", and `set` changes keys, as in `{"train.seed": 1}`. If `out` holds the model of this very config
    and these rows, that model is returned. Another model is replaced only with `overwrite`.
    """
    checked = load_config(config, data, with_time(set, time))

    from minbert.workflows.train import Run

    return model_of(Run(checked), out, [], resume=resume, overwrite=overwrite)


@checks_arguments
def add_task(
    model: ModelLike,
    config: ConfigLike,
    out: OptionalLocation = None,
    *,
    layers: Count = None,
    data: OptionalLocation = None,
    time: Time = None,
    set: Changes = None,
    resume: Flag = False,
    overwrite: Flag = False,
) -> Model:
    """A new model that also does the tasks of `config`, and answers the old ones exactly as `model` does."""
    folder = folder_apart(model, out)
    checked = load_config(config, data, with_time(set, time) | _given({"tasks.*.branch.layers": layers}))

    from minbert.workflows.add_task import growth

    earlier = []
    with suppress(MinbertError):  # they serve only to find the old tasks' dev rows again
        earlier = _configs(model)
    return model_of(growth(folder, checked), out, earlier, resume=resume, overwrite=overwrite)


@checks_arguments
def distill(
    model: ModelLike,
    out: OptionalLocation = None,
    *,
    encoder: OptionalLocation = None,
    layers: Layers = None,
    unlabelled: object = None,
    column: Columns = None,
    encoding: Name = None,
    config: OptionalConfig = None,
    data: OptionalLocation = None,
    time: Time = None,
    set: Changes = None,
    resume: Flag = False,
    overwrite: Flag = False,
) -> Model:
    """A smaller model, trained on this one's answers and the labels.

    Unless `encoder` or `layers` says otherwise, it starts from the default encoder if the teacher is a much
    larger English one, and else from half of the teacher's layers. `layers=0` is by far the fastest.
    `unlabelled` is a file or a frame of further texts, or a list of them. `config` names the tasks' files
    if they have moved.
    """
    folder = folder_apart(model, out)
    if data and not config:
        raise MinbertError("--data says where the files of --config are. Give both, or neither.")
    configs = [load_config(config, data)] if config else _configs(model)
    changes = with_time(set, time) | _given({"encoder": encoder, "encoder_layers": layers})

    from minbert.workflows.distill import distillation
    from minbert.workflows.unlabelled import Unlabelled

    more = Unlabelled(as_tables(unlabelled), as_columns(column), encoding)
    run = distillation(folder, configs, changes, more, as_path(out) if resume and out else None)
    return model_of(run, out, [], resume=resume, overwrite=overwrite)


def model_of(
    run: "Run", out: OptionalLocation, earlier: Sequence[Config], *, resume: Flag, overwrite: Flag
) -> Model:
    from minbert.workflows import train as workflow

    if resume and out is None:
        raise MinbertError("resume needs out, the folder of the run that is to go on.")
    folder = None if out is None else as_path(out)
    trained = workflow.train(run, folder, resume=bool(resume), overwrite=bool(overwrite))
    configs, device = [*earlier, run.config], run.config.train.device
    if trained:
        return Model._of(trained, folder if is_first_process() else None, configs, device)
    if folder and not is_first_process() and not (folder / SPEC_FILE).exists():
        raise ModelIsElsewhere(
            f"The run has already finished. Its model is in {folder} on the first machine."
        )
    model = load(folder or "", device=device)
    model._rows.configs_in_memory = configs
    return model


def folder_apart(model: ModelLike, out: OptionalLocation) -> Path:
    folder = stored_folder(model)
    read_spec(folder)
    if out is not None and as_path(out).resolve().is_relative_to(folder.resolve()):
        raise MinbertError(f"{folder} stays as it is, so --out must be a folder outside it.")
    return folder


def _configs(model: ModelLike) -> list[Config]:
    """Of the runs that made it. Those of a model that was trained just now still hold their frames."""
    return model._rows.configs() if isinstance(model, Model) else ModelRows.of(as_path(model)).configs()


def _given(keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def as_tables(given: object) -> Sequence[object]:
    """A list of dicts is one table."""
    if given is None:
        return []
    if isinstance(given, list | tuple) and not any(isinstance(item, dict) for item in given):
        return given
    return [given]
