"""Results, as people read them."""

import json
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from minbert.runtime.console import counted, duration, printable, say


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


def print_scores(scores: dict[str, Any], title: str) -> None:
    rows = []
    for name, task in scores["tasks"].items():
        others = [
            f"{k} {v:.5g}" if abs(v) >= 10 else f"{k} {v:.3f}" for k, v in task.items() if _is_other(k, task)
        ]
        count = f"{task['n']:,} of {task['sampled_from']:,}" if "sampled_from" in task else f"{task['n']:,}"
        rows.append((name, task["metric"], f"{task['score']:.3f}", count, ", ".join(others)))
    print_table(
        (title, "metric", "score", "rows", "also"), [*rows, ("overall", "", f"{scores['overall']:.3f}")]
    )


def _is_other(key: str, task: dict[str, Any]) -> bool:
    return isinstance(task[key], float) and key not in ("score", task["metric"])


def command(*words: object) -> str:
    """As the user can paste it into their shell."""
    line = ["minbert", *map(str, words)]
    return subprocess.list2cmdline(line) if os.name == "nt" else shlex.join(line)


def say_next(*words: object) -> None:
    say(f"Next: {command(*words)}")


def print_results(folder: Path) -> None:
    from minbert.spec.stored import REPORT_FILE, read_summary

    summary = read_summary(folder)
    for split in (split for split in ("dev", "test") if split in summary):
        print()
        print_scores(summary[split], split)
    took = duration(summary["train_seconds"])
    if summary["teacher_seconds"]:
        took += f", and the teacher took {duration(summary['teacher_seconds'])}"
    say(f"\nTrained {counted(summary['steps'], 'step')} in {took}. The model is in {folder}.")
    if (folder / REPORT_FILE).is_file():
        say(f"For its mistakes and how far to trust it, open {folder / REPORT_FILE}.")


@contextmanager
def resumable(*, add_resume: bool = False) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as stop:
        flags = ["--resume"] * add_resume
        how = "run the same torchrun with: -m" if "TORCHELASTIC_RUN_ID" in os.environ else "run:"
        say(f"{str(stop) or 'Stopped.'} To go on, {how} {command(*sys.argv[1:], *flags)}")
        raise typer.Exit(128 + getattr(stop, "signal", signal.SIGINT)) from None
