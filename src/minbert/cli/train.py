"""`minbert train`."""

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


def train(
    config: options.ConfigArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the model.")],
    data: options.Data = None,
    time: options.Time = None,
    assignments: options.Set = None,
    resume: options.Resume = False,
) -> None:
    """Train one model on all the tasks of a config.

    Example: minbert train minbert.toml --out model --time 10m
    """
    require_no_model(out, resume=resume)
    with resumable(add_resume=not resume):
        model = minbert.train(config, out, data=data, set=options.changes(assignments, time), resume=resume)
    print_training(out, model.summary)
    say_next("predict", out, "FILE", "--out", "predictions.xlsx")
