"""`minbert train`."""

from pathlib import Path
from typing import Annotated

import typer

from minbert.cli import options
from minbert.cli.output import print_results, resumable, say_next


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
    from minbert.workflows.configs import load_config

    checked = load_config(config, data, options.changes(assignments, time))
    with resumable(add_resume=not resume):
        from minbert.workflows import train as workflow

        if not workflow.train(checked, out, resume=resume):
            return
    print_results(out)
    say_next("predict", out, "FILE", "--out", "predictions.csv")
