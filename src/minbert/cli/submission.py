"""`minbert submission`."""

from pathlib import Path
from typing import Annotated

import typer

from minbert.cli import options
from minbert.cli.output import print_lines, say_next


def submission(
    model: options.ModelArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the files.")] = Path("predictions"),
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The course's files. Default: as fetched.")
    ] = None,
    device: options.Device = "auto",
) -> None:
    """Write the six prediction files of Stanford's CS224N.

    Example: minbert submission model --data cs224n --out predictions
    """
    from minbert.paper.submission import write_submission
    from minbert.predict.loading import open_predictor
    from minbert.workflows.configs import dataset_folder

    folder = dataset_folder("cs224n", data)
    for path in write_submission(open_predictor(model, device), folder, out):
        print_lines(path)
    say_next("evaluate", model)
