"""`minbert sweep`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from minbert.cli import options
from minbert.cli.output import print_json, print_table, resumable, say_next
from minbert.errors import MinbertError
from minbert.runtime.console import duration


def sweep(
    config: options.ConfigArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a model folder a run.")],
    grid: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,...", help="A key and its values.")
    ] = None,
    data: options.Data = None,
    time: options.Time = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Train once for each combination of values, and rank the runs. Run it again to go on.

    Example: minbert sweep minbert.toml --out runs --grid train.dropout=0,0.1 --grid train.seed=1,2
    """
    from minbert.config.files import split_assignment
    from minbert.workflows import sweep as workflow

    axes = {key: _values(text) for key, text in map(split_assignment, grid or ())}
    with resumable():
        runs = workflow.sweep(config, out, data, options.changes(assignments, time), axes)
    best = runs[0]
    if "error" in best:
        raise MinbertError(f"Every run failed. The first: {best['error']}")
    if as_json:
        print_json(runs)
    else:
        rows = [[*run["settings"].values(), *_sweep_cells(run)] for run in runs]
        print_table([*best["settings"], "overall", *best["tasks"], "time"], rows)
    say_next("evaluate", best["folder"])


def _sweep_cells(run: dict[str, Any]) -> list[str]:
    from minbert.evaluate.scores import in_words

    if "error" in run:
        return ["failed"]
    if run["overall"] is None:
        return ["no score"]
    scores = [in_words(task, "score") for task in run["tasks"].values()]
    return [f"{run['overall']:.3f}", *scores, duration(run["train_seconds"])]


def _values(text: str) -> list[Any]:
    """`1,2`, `[1, 2]`, `mlp,conv` or `[],["length"]`."""
    from minbert.config.files import parse_value

    values = parse_value(text)
    values = values if isinstance(values, list) else parse_value(f"[{text}]")
    return values if isinstance(values, list) else [parse_value(part) for part in text.split(",")]
