"""One thing that the audit found: where it is, and what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from minbert.corpus.corpus import TaskData
from minbert.data.examples import Examples
from minbert.tables import Table

MOST_LINES = 20
Level = Literal["warning", "note"]  # a warning may cost score; a note only says what was done


@dataclass(frozen=True)
class Where:
    split: str  # the config's key that names the file: "train", "dev" or "test"
    file: str
    unit: str  # what the file's editor counts: "line" or "row"
    lines: list[int] = field(default_factory=list)  # the first few

    @classmethod
    def of(cls, split: str, table: Table, lines: Sequence[int] = ()) -> "Where":
        return cls(split, table.name, table.unit, list(lines[:MOST_LINES]))

    def __str__(self) -> str:
        file = f"{self.split} file {self.file}"
        if not self.lines:
            return file
        unit = self.unit if len(self.lines) == 1 else f"{self.unit}s"
        more = ", ..." if len(self.lines) > 3 else ""
        return f"{file}, {unit} {', '.join(map(str, self.lines[:3]))}{more}"


@dataclass(frozen=True)
class Finding:
    level: Level
    code: str
    where: Where
    count: int
    message: str
    fix: str
    tasks: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.level.capitalize()} ({', '.join(self.tasks)}): {self.where}: {self.message} {self.fix}"

    def as_json(self) -> dict[str, object]:
        return {
            "level": self.level,
            "code": self.code,
            "tasks": list(self.tasks),
            "split": self.where.split,
            "file": self.where.file,
            "line": self.where.lines[0] if self.where.lines else None,
            "lines": self.where.lines,
            "count": self.count,
            "message": self.message,
            "fix": self.fix,
        }


def as_given(task: TaskData) -> dict[str, Examples]:
    """Each split's rows as the config gives them.

    Rows that were set aside rejoin their training file, so that a fault of that file is found once.
    """
    train = task.train.followed_by(task.tuning) if task.tuning else task.train
    if task.config.dev:
        return {"train": train, "dev": task.dev, "test": task.test}
    return {"train": train.followed_by(task.dev), "test": task.test}


def by_file(
    split: str, examples: Examples, rows: Sequence[int] | NDArray[np.int64]
) -> Iterator[tuple[Where, list[int]]]:
    """Rows of `examples`, sorted into their files and by line."""
    indices = np.asarray(rows, np.int64)
    indices = indices[np.argsort(examples.origins[indices, 1], kind="stable")]
    for identity, table in {file.identity: file.table for file in examples.files}.items():
        numbers = [number for number, file in enumerate(examples.files) if file.identity == identity]
        in_file = indices[np.isin(examples.origins[indices, 0], numbers)]
        if len(in_file):
            yield Where.of(split, table, examples.origins[in_file[:MOST_LINES], 1].tolist()), in_file.tolist()
