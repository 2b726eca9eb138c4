"""`minbert shares`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from minbert.cli import options
from minbert.cli.output import print_json, print_result, say_next
from minbert.runtime.console import say


def shares(
    model: options.ModelArgument,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table, or - for standard input.")],
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Default: every task that fits.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Groups to compare. It may be repeated.")
    ] = None,
    date: Annotated[str | None, typer.Option(metavar="COLUMN", help="Dates, for figures over time.")] = None,
    every: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="day, week, month, quarter or year. Default: month.")
    ] = None,
    weight: Annotated[str | None, typer.Option(metavar="COLUMN", help="Survey weights.")] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A page (.html), a workbook (.xlsx) or a table (.csv). It may be repeated."
        ),
    ] = None,
    quote: Annotated[bool, typer.Option("--quote", help="Quote typical rows with each change.")] = False,
    column: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Say how often each class occurs in a table, with its margin, and what changed.

    Example: minbert shares model comments.xlsx --by Trust --date Date --out shares.html
    """
    from minbert.api.model import load
    from minbert.shares.result import check_name

    paths = [check_name(path) for path in out or ()]
    found = load(model, device=device).shares(
        sys.stdin.buffer if file == "-" else Path(file),
        task,
        by=options.columns(by),
        date=options.columns([date])[0] if date else None,
        every=every,
        weight=options.columns([weight])[0] if weight else None,
        columns=options.columns(column),
        quote=quote,
        sheet=sheet,
        encoding=encoding,
    )
    written = [found.save(path) for path in paths]
    if as_json:
        print_json(found.as_json())
    else:
        print_result(found)
    for path in written:
        say(f"Wrote {path}.")
    if written:
        say("For narrower margins, label more rows.")
        say_next("predict", model, file, "--worksheet", "--out", "coding.xlsx")
    else:
        say_next(*(word for word in sys.argv[1:] if word != "--json"), "--out", "shares.html")
