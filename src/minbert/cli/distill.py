"""`minbert distill`."""

from pathlib import Path
from typing import Annotated

import typer

from minbert.cli import options
from minbert.cli.compare import COMPARISON_FILE, print_comparison
from minbert.cli.output import print_results, resumable, say_next

ROWS_OF_A_STUDENT = 2000  # a task: the teacher is slow, or there would be no student


def distill(
    model: options.ModelArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the student.")],
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="The student's. Default: the teacher's own layers.")
    ] = None,
    layers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Keep the first N. Default: a third of the teacher's."),
    ] = None,
    unlabelled: Annotated[
        list[str] | None, typer.Option(metavar="[TASK=]FILE", help="More texts for the teacher to answer.")
    ] = None,
    column: options.Columns = None,
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="The tasks' files, if they have moved since training.")
    ] = None,
    data: options.Data = None,
    time: options.Time = None,
    assignments: options.Set = None,
    resume: options.Resume = False,
) -> None:
    """Train a smaller, faster model on this one's answers and the labels.

    Example: minbert distill model --out student --time 10m --unlabelled inbox.csv
    """
    from minbert.workflows import distill as workflow
    from minbert.workflows.compare import compare_models

    changes = options.changes(assignments, time) | options.given(
        {"encoder": encoder, "encoder_layers": layers}
    )
    files, columns = unlabelled or (), options.columns(column)
    with resumable(add_resume=not resume):
        if not workflow.distill(model, out, config, data, changes, files, columns, resume=resume):
            return
    print_results(out)
    comparison = compare_models([model, out], {}, ROWS_OF_A_STUDENT, rows_of=out)
    comparison.write(out / COMPARISON_FILE)
    print_comparison(comparison)
    say_next("export", out, "--out", "exported", "--int8")
