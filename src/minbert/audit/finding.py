"""One thing that the audit found: where it is, and what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.data.tables import Table

MOST_LINES = 20
Level = Literal["warning", "note"]  # a warning may cost score; a note only says what was done


@dataclass(frozen=True)
class Where:
    file: str
    unit: str  # what the file's editor counts: "line" or "row"
    lines: list[int] = field(default_factory=list)  # the first few

    @classmethod
    def of(cls, table: Table, lines: Sequence[int] = ()) -> "Where":
        return cls(table.name, table.unit, list(lines[:MOST_LINES]))

    def __str__(self) -> str:
        if not self.lines:
            return self.file
        shown = ", ".join(map(str, self.lines[:3])) + (", ..." if len(self.lines) > 3 else "")
        return f"{self.file}, {self.unit}{'s' * (len(self.lines) > 1)} {shown}"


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
            "file": self.where.file,
            "line": self.where.lines[0] if self.where.lines else None,
            "lines": self.where.lines,
            "count": self.count,
            "message": self.message,
            "fix": self.fix,
        }


def by_file(examples: Examples, rows: Sequence[int] | NDArray[np.int64]) -> Iterator[tuple[Where, list[int]]]:
    """Rows of `examples`, sorted into their files."""
    indices = np.asarray(rows, np.int64)
    for number, file in enumerate(examples.files):
        if len(own := indices[examples.origins[indices, 0] == number]):
            yield Where.of(file.table, examples.origins[own[:MOST_LINES], 1].tolist()), own.tolist()
