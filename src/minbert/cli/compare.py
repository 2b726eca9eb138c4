"""`minbert compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from minbert.cli import options
from minbert.cli.output import print_json, print_table, resumable, say_next
from minbert.errors import MinbertError
from minbert.runtime.console import say

if TYPE_CHECKING:
    from minbert.report.comparison import Comparison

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

    Example: minbert compare minbert.toml --out sharing --seeds 3
    """
    from minbert.report.page import require_page_name

    if len(what) > 1:
        if seeds or data or time or assignments:
            raise MinbertError(
                "--seeds, --data, --time and --set are for a config. Models are compared as they are."
            )
        from minbert.workflows.compare import compare_models

        page = require_page_name(out or Path(COMPARISON_FILE))
        comparison = compare_models(list(map(Path, what)), options.by_task(dev), rows, device)
    else:
        if Path(what[0]).is_dir():
            raise MinbertError(f"Give another model to compare {what[0]} with, or one config.")
        if dev or not out:
            raise MinbertError("A config is scored on its own dev rows, and needs --out DIR for its runs.")
        from minbert.workflows.configs import load_config

        changes = options.changes(assignments, time) | ({} if device == "auto" else {"train.device": device})
        checked, page = load_config(what[0], data, changes), out / COMPARISON_FILE
        with resumable():
            from minbert.workflows.sharing import compare_sharing

            comparison = compare_sharing(checked, out, seeds or 1, rows)
    comparison.write(page)
    if as_json:
        print_json(comparison.as_json())
    else:
        print_comparison(comparison)
    say(f"\nWrote {page}.")
    best = max(comparison.entries, key=lambda entry: entry.overall).name
    if len(what) > 1:
        say_next("serve", best)
    else:
        say_next("train", what[0], "--out", "model", *(("--data", data) if data else ()))


def print_comparison(comparison: "Comparison") -> None:
    for table in comparison.tables():
        print()
        print_table(table.headings, table.rows)
    print("", *comparison.sentences(), *comparison.caveats(), sep="\n")
