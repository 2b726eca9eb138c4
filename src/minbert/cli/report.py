"""`minbert report`."""

from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli import options
from minbert.cli.output import (
    print_lines,
    say_next,
)


def report(
    model: options.ModelArgument,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: report.html in MODEL.")] = None,
    dev: options.DevFiles = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
) -> None:
    """Write one HTML page on how far to trust a model.

    Example: minbert report model --dev sentiment=new-reviews.csv --out new.html
    """
    from minbert.store.stored import REPORT_FILE

    loaded = minbert.load(model, device=device)
    print_lines(loaded.report(out or model / REPORT_FILE, dev=options.by_task(dev), encoding=encoding).path)
    say_next("export", model, "--out", "exported", "--int8")
