"""A look inside a zipped workbook for what its reader would choke on or pass over in silence."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from minbert.data.tables import limits
from minbert.errors import MinbertError

_FIX = "Save the sheet as CSV."
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>/]*+>')
_ERROR_CELL = re.compile(rb'<(?:\w+:)?c r="(\w+)"[^>]* t="e"')


def check_unpacked_size(path: Path, name: str) -> None:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    limits.check_size(name, size, limits.WORKBOOK_BYTES, "a workbook once unpacked", _FIX)


def survey_sheet(path: Path, name: str, sheet: str) -> list[str]:
    """Notes on a sheet. Refuses one so spread out that its rectangle, which calamine fills, is too big."""
    height = width = errors = 0
    first_error = ""
    for block in _sheet_xml(path, sheet):
        if cells := _FILLED_CELL.findall(block):
            height = max(height, int(cells[-1][1]))
            width = max(width, *map(_column_number, {letters for letters, _ in cells}))
        if b' t="e"' in block and (found := _ERROR_CELL.findall(block)):
            errors += len(found)
            first_error = first_error or found[0].decode()
        if height * width > limits.SHEET_CELLS:
            raise MinbertError(
                f'{name}: sheet "{sheet}" spans {height:,} rows by {width:,} columns, over the limit of '
                f"{limits.SHEET_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
            )
    if not errors:
        return []
    return [f"{name}: errors such as #N/A were read as empty cells: {errors:,}, the first at {first_error}."]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(letters)))


def _sheet_xml(path: Path, sheet: str) -> Iterator[bytes]:
    """Blocks of whole tags; none for the older and other formats that calamine also reads."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        ids = {v for s in sheets if s.get("name") == sheet for k, v in s.items() if k.endswith("}id")}
        for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
            if link.get("Id") in ids:
                with archive.open("xl/" + link.attrib["Target"].lstrip("/").removeprefix("xl/")) as stream:
                    rest = b""
                    while block := stream.read(1 << 20):
                        whole, _, rest = (rest + block).rpartition(b">")
                        yield whole + b">"
