"""`minbert add-task`."""

from pathlib import Path
from typing import Annotated

import typer

from minbert.cli import options
from minbert.cli.output import print_results, resumable, say_next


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
    from minbert.workflows import add_task as workflow

    changes = options.changes(assignments, time) | options.given({"tasks.*.branch.layers": layers})
    with resumable(add_resume=not resume):
        if workflow.add_task(model, config, out, data, changes, resume=resume):
            print_results(out)
            say_next("predict", out, "FILE", "--out", "predictions.csv")
