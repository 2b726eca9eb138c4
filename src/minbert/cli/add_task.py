"""`minbert add-task`."""

from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli import options
from minbert.cli.output import (
    print_training,
    require_no_model,
    resumable,
    say_next,
)


def add_task(
    model: options.ModelArgument,
    config: options.ConfigArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the grown model.")],
    layers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The top layers that a branch adapts. Default: 4.")
    ] = None,
    data: options.Data = None,
    time: options.Time = None,
    assignments: options.Set = None,
    resume: options.Resume = False,
) -> None:
    """Teach a model the tasks of a config, and leave its old answers exactly as they are.

    Example: minbert add-task model intents.toml --out grown
    """
    require_no_model(out, resume=resume)
    changes = options.changes(assignments, time)
    with resumable(add_resume=not resume):
        grown = minbert.add_task(model, config, out, layers=layers, data=data, set=changes, resume=resume)
    print_training(out, grown.summary)
    say_next("predict", out, "FILE", "--out", "predictions.xlsx")
