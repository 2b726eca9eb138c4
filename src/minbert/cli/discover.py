"""`minbert discover`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli import options
from minbert.cli.embed import File, flags
from minbert.cli.output import print_result, say_next
from minbert.runtime.console import say


def discover(
    file: File,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="A codebook to edit (.xlsx), a page (.html), or the rows with their themes (.csv). "
            "It may be repeated.",
        ),
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The text column, or its position. Default: a guess.")
    ] = None,
    themes: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many to find. Default: as the texts suggest.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Find only what this model's classes do not cover.")
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model's task, if it has several.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="A published encoder. Default: as init would choose.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Another gives somewhat other themes.")] = 0,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
) -> None:
    """Find named themes in texts that have no labels.

    Example: minbert discover comments.xlsx --out themes.xlsx
    """
    from minbert.discover.result import WORKBOOK

    found = minbert.discover(
        sys.stdin.buffer if file == "-" else Path(file),
        column=options.columns([column])[0] if column else None,
        themes=themes,
        model=model,
        task=task,
        out=out,
        encoder=encoder,
        seed=seed,
        sheet=sheet,
        encoding=encoding,
        device=device,
    )
    print_result(found)
    for path in found.written:
        say(f"Wrote {path}.")
    codebooks = [path for path in found.written if path.suffix.lower() == WORKBOOK]
    if not found.themes:
        say("Next: go on with the model as it is, and look again when more rows have come in.")
    elif not codebooks:
        given = flags(column=column, themes=themes, model=model, task=task, encoder=encoder)
        given += flags(seed=seed or None, sheet=sheet, encoding=encoding)
        say("A workbook of these themes is a codebook, which you can edit and train on.")
        say_next("discover", file, *given, "--out", "themes.xlsx")
    elif model:
        say(f"In {codebooks[0]}, rename the new themes that you want, and delete the other new ones.")
        say_next("update", model, codebooks[0], *["--task", task] * bool(task), "--out", "updated")
    else:
        say(f"In {codebooks[0]}, rename, merge, delete or add themes until they say what you mean.")
        say_next("init", codebooks[0])
