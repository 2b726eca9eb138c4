"""`minbert report`."""

from pathlib import Path
from typing import Annotated

import typer

from minbert.cli import options
from minbert.cli.output import say_next


def report(
    model: options.ModelArgument,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: report.html in MODEL.")] = None,
    dev: options.DevFiles = None,
    device: options.Device = "auto",
) -> None:
    """Write one HTML page on how far to trust a model.

    Example: minbert report model --dev sentiment=new-reviews.csv --out new.html
    """
    from minbert.report import rescore as workflow

    print(workflow.report(model, out, options.by_task(dev), device))
    say_next("export", model, "--out", "exported", "--int8")
