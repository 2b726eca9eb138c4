"""`minbert compare`."""

from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli import options
from minbert.cli.output import (
    print_json,
    print_result,
    resumable,
    say_next,
)
from minbert.runtime.console import say

COMPARISON_FILE = "comparison.html"


def compare(
    what: Annotated[
        list[str], typer.Argument(metavar="MODEL MODEL... | CONFIG", help="Models or exports, or one config.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help=f"For models, the page ({COMPARISON_FILE}). For a config, a folder."
        ),
    ] = None,
    dev: options.DevFiles = None,
    predictions: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Outside answers, in the table of the rows.")
    ] = None,
    rename: options.Renames = None,
    encoding: options.Encoding = None,
    rows: Annotated[int | None, typer.Option(metavar="N", min=1, help="Score a sample of each task.")] = None,
    seeds: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=100, help="Train a config so many times. Default: 1."),
    ] = None,
    data: options.Data = None,
    time: options.Time = None,
    assignments: options.Set = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Say which differences between models are more than noise, or whether a config's tasks gain by sharing.

    Example: minbert compare model student

    Example: minbert compare model --dev intent=tickets.csv --predictions old_system

    Example: minbert compare minbert.toml --out sharing --seeds 3
    """
    of_models = len(what) > 1 or bool(predictions)
    with resumable():
        comparison = minbert.compare(
            *what,
            out=out or (COMPARISON_FILE if of_models else None),
            dev=options.by_task(dev),
            rows=rows,
            predictions=options.columns(predictions),
            rename=options.renames(rename),
            encoding=encoding,
            seeds=seeds,
            data=data,
            set=options.changes(assignments, time),
            device=device,
        )
    if as_json:
        print_json(comparison.as_json())
    else:
        print_result(comparison)
    if of_models:
        say(f"\nWrote {out or COMPARISON_FILE}.")
        say_next("serve", max(comparison.entries[: len(what)], key=lambda entry: entry.overall).name)
    else:
        say(f"\nWrote {out}/{COMPARISON_FILE}.")
        say_next("train", what[0], "--out", "model", *(("--data", data) if data else ()))
