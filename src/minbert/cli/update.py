"""`minbert update`."""

from pathlib import Path
from typing import Annotated

import typer

import minbert
from minbert.cli import options
from minbert.cli.output import free_name, print_result, print_training, require_no_model, resumable, say_next
from minbert.errors import MinbertError
from minbert.runtime.console import is_first_process, say


def update(
    model: options.ModelArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the new model.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="Worksheets, labelled tables or a codebook."),
    ] = None,
    rename: options.Renames = None,
    new_class: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="This class is new, and not mistyped.")
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Default: every task that FILE has labels for.")
    ] = None,
    column: options.Columns = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The label column, or its position.")
    ] = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Go on without the old rows that can no longer be found.")
    ] = False,
    time: options.Time = None,
    assignments: options.Set = None,
    resume: options.Resume = False,
) -> None:
    """Learn from corrections and further labels, and say whether the new model is better.

    Example: minbert update model inbox.xlsx --out updated --rename refund=billing
    """
    from minbert.api.comparing import COMPARISON_FILE

    require_no_model(out, resume=resume)
    changes = options.changes(assignments, time)
    with resumable(add_resume=not resume):
        updated = minbert.update(
            model,
            files or None,
            out,
            rename=options.renames(rename),
            new_classes=new_class,
            tasks=task,
            text=options.columns(column),
            label=options.columns(label),
            sheet=sheet,
            encoding=encoding,
            forget=forget,
            set=changes,
            resume=resume,
        )
    if not is_first_process():
        return
    print_training(out, updated.summary)
    say(f"Its labels-*.jsonl files hold your texts, for the next update. {model} is as it was.\n")
    if updated.summary["dev"]["tasks"]:
        device = changes.get("train.device", "auto")
        print_result(minbert.compare(model, out, out=out / COMPARISON_FILE, device=device))
        say(f"\nFor every class, and the answers that changed, open {out / COMPARISON_FILE}.")
    table = next(filter(_has_texts, reversed(files or ())), "FILE")
    say_next("predict", out, table, "--worksheet", "--out", free_name("next", ".xlsx"))


def _has_texts(file: Path) -> bool:
    from minbert.data.codebook_table import is_codebook
    from minbert.tables import open_table

    try:
        return not is_codebook(open_table(file, header=True))
    except MinbertError:  # it needs --sheet or --encoding
        return True
