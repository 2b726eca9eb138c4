"""What an .ods file expands to. It may ask for a row a million times, and calamine obeys on opening it."""

import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from minbert.tables import limits

Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first and its last cell, from 0


def survey_ods(archive: zipfile.ZipFile, name: str) -> dict[str, list[Merge]]:
    """Refuse a file that is past a limit. Gives each sheet's merged cells, which calamine does not."""
    title, merges = "", dict[str, list[Merge]]()
    rows = height = width = filled = text_size = 0
    with archive.open("content.xml") as stream:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if event == "start" and element.tag.endswith("}table"):
                title = _attribute(element, "name") or ""
                rows = height = width = filled = 0
            elif event == "end" and element.tag.endswith("}table-row"):
                copies = int(_attribute(element, "number-rows-repeated") or 1)
                last, cells, size = _measure(element)
                merges.setdefault(title, []).extend(_merges(element, rows))
                element.clear()
                rows += copies
                if cells:
                    height, width = rows, max(width, last)
                    filled += cells * copies
                    text_size += size * copies
            elif event == "end" and element.tag.endswith("}table"):
                limits.check_sheet(name, title, height, width, filled)
                limits.check_workbook_text(name, text_size)
    return merges


def _merges(row: ElementTree.Element, top: int) -> Iterator[Merge]:
    left = 0
    for cell in row:
        height, width = (int(_attribute(cell, f"number-{way}-spanned") or 1) for way in ("rows", "columns"))
        if height > 1:
            yield (top, left), (top + height - 1, left + width - 1)
        left += int(_attribute(cell, "number-columns-repeated") or 1)


def _measure(row: ElementTree.Element) -> tuple[int, int, int]:
    """A row's last filled column, the number of its filled cells, and the length of their texts."""
    column = last = filled = size = 0
    for cell in row:
        copies = int(_attribute(cell, "number-columns-repeated") or 1)
        column += copies
        if _attribute(cell, "value-type"):
            spaces = sum(int(_attribute(space, "c") or 1) for space in cell.iterfind(".//{*}s"))
            length = sum(map(len, cell.itertext())) + len(_attribute(cell, "string-value") or "") + spaces
            last, filled, size = column, filled + copies, size + copies * length
    return last, filled, size


def _attribute(element: ElementTree.Element, name: str) -> str | None:
    return next((value for key, value in element.items() if key.endswith("}" + name)), None)
