"""`minbert init`."""

from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli import options
from minbert.cli.output import print_lines, say_next


def init(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Labelled tables, or folders of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The config to write.")] = Path("minbert.toml"),
    text: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The text column. Twice for a pair.")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A label column.")] = None,
    label_names: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A name a line, for ids from 0.")
    ] = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
) -> None:
    """Look at labelled files, and write a config for them.

    Example: minbert init reviews.xlsx pairs.csv
    """
    proposal = minbert.init(
        files,
        out,
        text=options.columns(text),
        label=options.columns(label),
        label_names=label_names,
        sheet=sheet,
        encoding=encoding,
    )
    print_lines(proposal, f"Wrote {out}.")
    say_next("check", out)
