"""Progress and warnings, which go to stderr. Results go to stdout, and only the commands print those."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


def stderr() -> Console:
    """Markup is off, so that users' texts stay text. Under torchrun only the first process speaks."""
    quiet = os.environ.get("RANK", "0") != "0"
    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet)


def say(message: str) -> None:
    stderr().print(message)


def draws_bars(console: Console) -> bool:
    """In a notebook without ipywidgets, rich would show a warning and no bar."""
    return console.is_interactive or (console.is_jupyter and find_spec("ipywidgets") is not None)


@contextmanager
def progress_bar(title: str, total: int | None, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar, which only a terminal or a notebook shows."""
    console = stderr()
    columns = TextColumn(title, markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    shown &= draws_bars(console)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not shown) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
