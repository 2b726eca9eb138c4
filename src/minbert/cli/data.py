"""`minbert data`."""

from typing import Annotated

import typer

from minbert.cli.output import print_lines, say_next
from minbert.runtime.console import say, stderr

app = typer.Typer(
    help="Get the public data sets that the recipes train on.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help="cs224n or semeval.")],
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A folder that has the same files.")
    ] = None,
) -> None:
    """Download a data set to the cache, where recipes find it without --data.

    Example: minbert data fetch cs224n
    """
    from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn

    from minbert.data import fetch as downloads

    bars: dict[str, TaskID] = {}
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=stderr()) as progress:

        def show(file: str, done: int, total: int | None) -> None:
            if file not in bars:
                bars[file] = progress.add_task(file, total=total)
            progress.update(bars[file], completed=done)

        folder = downloads.fetch(name, mirror=mirror, progress=show)
    print_lines(folder)
    say(f"{downloads.DATASETS[name].credit}\n{downloads.DATASETS[name].terms}")
    recipe = ["cs224n-quick"] if name == "cs224n" else ["paper-m2-semeval", "--time", "10m"]
    say_next("train", *recipe, "--out", "model")
