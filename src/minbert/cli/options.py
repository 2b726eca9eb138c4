"""Arguments that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from minbert.errors import MinbertError

ConfigArgument = Annotated[
    str, typer.Argument(metavar="CONFIG", help="A TOML file, or the name of a recipe.")
]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A folder that train or export wrote.")]
Data = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder that the config's paths start from.")
]
Time = Annotated[str | None, typer.Option(metavar="10m", help="Train for this long: 90s, 10m, 2h.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the config.")
]
Columns = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="The text column, or its position. Twice for a pair.")
]
DevFiles = Annotated[
    list[str] | None, typer.Option(metavar="TASK=FILE", help="Labelled rows, in place of a task's dev rows.")
]
Renames = Annotated[
    list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a class, or merge it into another.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint, if any.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The encoding of a text file, such as cp1251. Default: a guess."),
]
Device = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[
    str | None, typer.Option(metavar="NAME", help="auto, fp32, bf16 or int8. Default: as in training.")
]


def changes(assignments: list[str] | None, time: str | None) -> dict[str, Any]:
    from minbert.config.files import parse_value, split_assignment

    given = {key: parse_value(value) for key, value in map(split_assignment, assignments or ())}
    return given if time is None else given | {"train.time": time}


def columns(typed: list[str] | None) -> list[str | int]:
    """Digits are a position."""
    return [int(column) if column.isascii() and column.isdigit() else column for column in typed or ()]


def renames(assignments: list[str] | None) -> dict[str | int, str | int]:
    found: dict[str | int, str | int] = {}
    for assignment in assignments or ():
        parts = [part.replace("\\=", "=").strip() for part in re.split(r"(?<!\\)=", assignment)]
        if len(parts) != 2 or not all(parts):
            raise MinbertError(
                "Write --rename as OLD=NEW, such as --rename refund=billing, and a = within a name as \\="
            )
        if found.setdefault(*parts) != parts[1]:
            raise MinbertError(
                f'--rename gives "{parts[0]}" two new names. To split a class, relabel its rows.'
            )
    return found


def by_task(assignments: list[str] | None) -> dict[str, str]:
    parts = [assignment.partition("=") for assignment in assignments or ()]
    if not all(task and file for task, _, file in parts):
        raise MinbertError("Write --dev as TASK=FILE, such as --dev sentiment=reviews.csv")
    return {task: file for task, _, file in parts}
