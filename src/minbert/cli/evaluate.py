"""`minbert evaluate`."""

import sys
from typing import Annotated, Any, cast

import typer

import minbert
from minbert.cli import options
from minbert.cli.output import (
    print_json,
    print_scores,
    say_next,
)


def evaluate(
    model: options.ModelArgument,
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Default: the dev rows of training.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: every task whose columns FILE has.")
    ] = None,
    column: options.Columns = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help="The label column.")] = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
) -> None:
    """Score a model on its dev rows, or on a labelled file.

    Example: minbert evaluate model new-reviews.csv
    """
    loaded = minbert.load(model, device=device, precision=cast(Any, precision))
    source = sys.stdin.buffer if file == "-" else file
    scores = loaded.evaluate(
        source,
        task,
        text=options.columns(column),
        label=options.columns(label),
        sheet=sheet,
        encoding=encoding,
    )
    if as_json:
        print_json(scores)
    else:
        print_scores(scores, "dev" if file is None else "task")
    say_next("predict", model, "FILE", "--out", "predictions.xlsx")
