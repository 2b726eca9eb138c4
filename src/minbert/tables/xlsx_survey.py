"""A look inside an .xlsx file for what its reader would choke on or pass over in silence.

calamine fills the whole rectangle from A1 to the farthest cell, and gives each cell its own copy of a text
that the file stores once. It aborts the process when memory runs out, so both are measured beforehand.
"""

import re
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from minbert.tables import limits

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*+>')
_WHOLE_CELL = re.compile(_FILLED_CELL.pattern + rb".*?</(?:\w+:)?c>", re.DOTALL)
_SHARED_TEXT = re.compile(rb' t="s"[^<>]*+>\s*<(?:\w+:)?v>(\d{1,9})<')
_ERROR_CELL = re.compile(rb'<(?:\w+:)?c r="(\w+)"[^<>]* t="e"')
# A block may end after a cell, a row or a shared text.
_ENDINGS = (b"</c>", b":c>", b"row>", b"si>")

# Stray cells are a few, past a wide gap, that blow a sheet up.
_MOST_STRAYS = 20
_GAP_ROWS = 1000
_GAP_COLUMNS = 100
_HARMLESS_CELLS = 1_000_000


@dataclass
class SheetSurvey:
    member: str | None = None  # the sheet's name in the archive
    height: int = 0  # without its stray cells
    width: int = 0
    has_strays: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class XlsxSurvey:
    """Finds nothing in the other formats that calamine reads."""

    path: Path
    name: str
    text_bytes: int = 0  # of the sheets surveyed so far, which are all held at once

    def sheet(self, title: str) -> SheetSurvey:
        member = self._member(title)
        if member is None:
            return SheetSurvey()
        rows: Counter[int] = Counter()
        letters: Counter[bytes] = Counter()
        errors: list[bytes] = []
        for block in self._blocks(member):
            cells = _FILLED_CELL.findall(block)
            rows.update(int(row) for _, row in cells)
            letters.update(column for column, _ in cells)
            self._count_texts(block)
            if b' t="e"' in block:
                errors += _ERROR_CELL.findall(block)
        columns = Counter({_column_number(column): count for column, count in letters.items()})
        survey = SheetSurvey(member, max(rows, default=0), max(columns, default=0))
        if survey.height * survey.width > _HARMLESS_CELLS:
            near = _last_before_strays(rows, _GAP_ROWS), _last_before_strays(columns, _GAP_COLUMNS)
            survey.has_strays = near != (survey.height, survey.width)
            survey.height, survey.width = near
        limits.check_sheet(self.name, title, survey.height, survey.width, rows.total())
        if errors:
            survey.notes.append(
                f"{self.name}: errors such as #N/A were read as empty cells: {len(errors):,}, "
                f"the first at {errors[0].decode()}."
            )
        return survey

    @contextmanager
    def without_strays(self, survey: SheetSurvey) -> Iterator[IO[bytes]]:
        """A copy of the workbook, which lacks that sheet's stray cells. A note names them."""
        strays = []

        def kept(cell: re.Match[bytes]) -> bytes:
            if int(cell[2]) <= survey.height and _column_number(cell[1]) <= survey.width:
                return cell[0]
            strays.append((cell[1] + cell[2]).decode())
            return b""

        with tempfile.TemporaryFile() as file:
            with zipfile.ZipFile(self.path) as archive, zipfile.ZipFile(file, "w") as copy:
                for member in archive.namelist():
                    with archive.open(member) as source, copy.open(member, "w") as target:
                        if member == survey.member:
                            target.writelines(_WHOLE_CELL.sub(kept, block) for block in self._blocks(member))
                        else:
                            shutil.copyfileobj(source, target)
            survey.notes.append(f"{self.name}: skipped stray cells far from the table: {', '.join(strays)}.")
            file.seek(0)
            yield file

    def _count_texts(self, block: bytes) -> None:
        sizes = self._shared_text_sizes
        self.text_bytes += sum(sizes[i] for i in map(int, _SHARED_TEXT.findall(block)) if i < len(sizes))
        limits.check_workbook_text(self.name, self.text_bytes)

    @cached_property
    def _shared_text_sizes(self) -> list[int]:
        sizes: list[int] = []
        for member in self._members:
            if member.lower() == "xl/sharedstrings.xml":
                for block in self._blocks(member):
                    # A zero byte, which XML cannot hold, marks the end of each text.
                    marked = re.sub(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", b"\0", block)
                    sizes += map(len, re.sub(rb"<[^<>]*>", b"", marked).split(b"\0")[:-1])
        return sizes

    @cached_property
    def _members(self) -> list[str]:
        if not zipfile.is_zipfile(self.path):
            return []
        with zipfile.ZipFile(self.path) as archive:
            return archive.namelist()

    def _member(self, title: str) -> str | None:
        if "xl/workbook.xml" not in self._members:
            return None
        with zipfile.ZipFile(self.path) as archive:
            sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        ids = {v for s in sheets if s.get("name") == title for k, v in s.items() if k.endswith("}id")}
        targets = (link.attrib["Target"] for link in links if link.get("Id") in ids)
        return next(("xl/" + target.lstrip("/").removeprefix("xl/") for target in targets), None)

    def _blocks(self, member: str) -> Iterator[bytes]:
        """A member's XML, never cut inside a cell."""
        with zipfile.ZipFile(self.path) as archive, archive.open(member) as stream:
            rest = bytearray()
            while block := stream.read(1 << 20):
                end = max((block.rfind(tag) + len(tag) for tag in _ENDINGS if tag in block), default=0)
                if end:
                    yield bytes(rest) + block[:end]
                    rest.clear()
                rest += block[end:]
            yield bytes(rest)


def _last_before_strays(cells: Counter[int], gap: int) -> int:
    """The last row or column of the table proper, given the number of filled cells in each."""
    beyond = cells.total()
    most = min(_MOST_STRAYS, (beyond - 1) // 2)
    for place, following in pairwise(sorted(cells)):
        beyond -= cells[place]
        if following - place > gap and beyond <= most:
            return place
    return max(cells)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))
