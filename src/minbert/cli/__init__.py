"""The commands. Each imports what it needs when it runs, so that `--help` never waits for torch."""

import atexit
import gc
import io
import signal
import sys
from contextlib import redirect_stdout
from types import FrameType
from typing import Annotated, NoReturn, TextIO, cast

import typer

from minbert.cli import (
    add_task,
    check,
    compare,
    data,
    demo,
    discover,
    distill,
    embed,
    evaluate,
    export,
    init,
    predict,
    report,
    serve,
    shares,
    similar,
    submission,
    sweep,
    train,
    update,
)
from minbert.cli.output import print_lines
from minbert.cli.stdout import CheckedStdout
from minbert.errors import Interrupted, MinbertError, install_advice
from minbert.runtime.console import printable

app = typer.Typer(
    help="Labelled spreadsheets in, one small model that does every task out. Start with: minbert demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    discover.discover,
    init.init,
    check.check,
    train.train,
    evaluate.evaluate,
    predict.predict,
    update.update,
    shares.shares,
    embed.embed,
    similar.similar,
    report.report,
    export.export,
    serve.serve,
    add_task.add_task,
    distill.distill,
    compare.compare,
    sweep.sweep,
    submission.submission,
):
    app.command()(command)
app.add_typer(data.app, name="data")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print_lines(f"minbert {version('minbert')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _terminate(number: int, frame: FrameType | None) -> None:
    raise Interrupted(number, "Stopped.")  # as with Ctrl-C, so that half-written files are removed


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON is UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, _terminate)
    gc.set_threshold(100_000)  # by default, searching a window of rows for cycles takes a third of the time
    atexit.register(gc.freeze)  # a last search for garbage would take an eighth of a short command's time
    try:
        with redirect_stdout(cast(TextIO, CheckedStdout(sys.stdout))):
            app(prog_name="minbert")
    except MinbertError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:  # an install for serving alone
        _fail(f"This needs {error.name}. {install_advice(error.name or 'torch')}")


def _fail(message: str) -> NoReturn:
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
