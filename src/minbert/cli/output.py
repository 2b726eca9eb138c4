"""Results, as people read them."""

import json
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from minbert.errors import MinbertError, ModelIsElsewhere
from minbert.runtime.console import counted, duration, is_first_process, printable, say

if TYPE_CHECKING:
    from minbert.report.listing import Shown


def print_lines(*lines: object) -> None:
    """A command's results, on stdout. With no lines, an empty one."""
    print(printable("\n".join(map(str, lines))))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*map(printable, headings), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def print_json(value: Any) -> None:
    print_lines(json.dumps(value, indent=2, ensure_ascii=False))


def command(*words: object) -> str:
    """As the user can paste it into their shell."""
    line = ["minbert", *map(str, words)]
    return subprocess.list2cmdline(line) if os.name == "nt" else shlex.join(line)


def say_next(*words: object) -> None:
    say(f"Next: {command(*words)}")


def free_name(stem: str, suffix: str = "") -> str:
    """For the output of a command that is suggested again and again."""
    names = (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
    return next(name for name in names if not Path(name).exists())


def print_result(result: "Shown") -> None:
    for part in result._parts():
        if isinstance(part, str):
            print_lines(part)
        else:
            print_lines()
            print_table(part.headings, part.rows)


def print_scores(scores: dict[str, Any], title: str) -> None:
    from minbert.report.listing import score_listing

    listing = score_listing(scores, title)
    print_table(listing.headings, listing.rows)


def print_training(folder: Path, summary: dict[str, Any]) -> None:
    from minbert.store.stored import REPORT_FILE

    if not is_first_process():
        return
    for split in (split for split in ("dev", "test") if summary.get(split, {}).get("tasks")):
        print_lines()
        print_scores(summary[split], split)
    took = duration(summary["train_seconds"])
    if summary["teacher_seconds"]:
        took += f", and the teacher took {duration(summary['teacher_seconds'])}"
    done = f"Trained {counted(summary['steps'], 'step')}" if summary["steps"] else "Fitted the heads"
    say(f"\n{done} in {took}. The model is in {folder}.")
    if (folder / REPORT_FILE).is_file():
        say(f"For its mistakes and how far to trust it, open {folder / REPORT_FILE}.")


def require_no_model(out: Path, *, resume: bool) -> None:
    """From Python the same run may be asked for twice. A command says that its folder is taken."""
    from minbert.store.stored import SPEC_FILE

    if not resume and (out / SPEC_FILE).exists():
        raise MinbertError(f"{out} already holds a model. Choose another --out, or delete it.")


@contextmanager
def resumable(*, add_resume: bool = False) -> Iterator[None]:
    try:
        yield
    except ModelIsElsewhere:
        raise typer.Exit from None
    except KeyboardInterrupt as stop:
        flags = ["--resume"] if add_resume else []
        how = "run the same torchrun with: -m" if "TORCHELASTIC_RUN_ID" in os.environ else "run:"
        say(f"{str(stop) or 'Stopped.'} To go on, {how} {command(*sys.argv[1:], *flags)}")
        raise typer.Exit(128 + getattr(stop, "signal", signal.SIGINT)) from None
