"""Progress and warnings, which go to stderr through the logger "minbert".

Results go to stdout, and only the commands print those.
"""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

# Control characters other than tab and newline, and those that reorder the rest of a line.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out what a terminal would obey. The spelling is JSON's, so JSON keeps its meaning."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _console(quiet=False).print(self.format(record))


_logger = logging.getLogger("minbert")
_logger.addHandler(_ToStderr())
_logger.propagate = False  # or a handler on the root logger would show each message again
if _logger.level == logging.NOTSET:
    _logger.setLevel(logging.INFO)


def say(message: str) -> None:
    _log(logging.INFO, message)


def warn(message: str) -> None:
    """For what a user must hear even when they asked for quiet."""
    _log(logging.WARNING, message)


def _log(level: int, message: str) -> None:
    if is_first_process():
        _logger.log(level, printable(message))


def is_first_process() -> bool:
    """Under torchrun only the first process speaks."""
    return os.environ.get("RANK", "0") == "0"


def is_quiet() -> bool:
    return not (is_first_process() and _logger.isEnabledFor(logging.INFO))


def stderr() -> Console:
    """For progress bars. Messages go through `say` and `warn`."""
    return _console(quiet=is_quiet())


def _console(*, quiet: bool) -> Console:
    """Markup is off, so that users' texts stay text."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, quiet=quiet)
    console.soft_wrap = (
        not console.is_jupyter
    )  # a terminal wraps long lines itself, and a notebook hides them
    return console


def draws_bars(console: Console) -> bool:
    """In a notebook without ipywidgets, rich would show a warning and no bar."""
    if console.quiet:
        return False
    return console.is_interactive or (console.is_jupyter and find_spec("ipywidgets") is not None)


@contextmanager
def progress_bar(title: str, total: int | None, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar, which only a terminal or a notebook shows."""
    console = stderr()
    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    shown &= draws_bars(console)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not shown) as bar:
        yield partial(bar.advance, bar.add_task(printable(title), total=total))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
