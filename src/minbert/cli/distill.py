"""`minbert distill`."""

from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli import options
from minbert.cli.output import (
    command,
    print_result,
    print_table,
    print_training,
    require_no_model,
    resumable,
    say_next,
)
from minbert.runtime.console import is_first_process, say


def distill(
    model: options.ModelArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the student.")],
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="The student's. By default minbert chooses.")
    ] = None,
    layers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="Keep the first N layers of the teacher, or of --encoder. 0 is the fastest.",
        ),
    ] = None,
    unlabelled: Annotated[
        list[str] | None, typer.Option(metavar="[TASK=]FILE", help="More texts for the teacher to answer.")
    ] = None,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="The tasks' files, if they have moved since training.")
    ] = None,
    data: options.Data = None,
    time: options.Time = None,
    assignments: options.Set = None,
    resume: options.Resume = False,
) -> None:
    """Train a smaller, faster model on this one's answers and the labels.

    Example: minbert distill model --out student --layers 0 --unlabelled inbox.csv
    """
    from minbert.api.comparing import COMPARISON_FILE
    from minbert.workflows.student_loss import compared_with_teacher

    require_no_model(out, resume=resume)
    with resumable(add_resume=not resume):
        student = minbert.distill(
            model,
            out,
            encoder=encoder,
            layers=layers,
            unlabelled=unlabelled,
            column=options.columns(column),
            encoding=encoding,
            config=config,
            data=data,
            set=options.changes(assignments, time),
            resume=resume,
        )
    if not is_first_process():
        return
    print_training(out, student.summary)
    comparison, is_fair = compared_with_teacher(model, out)
    if is_fair:
        comparison.write(out / COMPARISON_FILE)
        print_result(comparison)
    else:
        costs = comparison.cost_table()
        print_table(costs.headings, costs.rows)
        comparing = command("compare", model, out, "--dev", "TASK=FILE")
        say(f"To compare their scores on new labelled rows: {comparing}")
    say_next("export", out, "--out", "exported", *["--int8"] * (layers != 0))
