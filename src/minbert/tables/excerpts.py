"""Stretches from all over a large text file, to look at it without reading every row."""

from pathlib import Path
from typing import NamedTuple

LARGE_BYTES = 16_000_000
_START_BYTES, _STRETCH_BYTES, _STRETCHES = 1 << 20, 1 << 14, 300
_NOT_LINES = (b"PK", b"\xd0\xcf", b"PAR1", b"\xff\xfe", b"\xfe\xff", b"[", b"{\n", b"{\r")


class Stretch(NamedTuple):
    line: int  # in the excerpt
    skipped: int  # lines of the file that were left out before it


def write_excerpt(path: Path, out: Path) -> list[Stretch]:
    """Nothing is written or returned for a file that is small, or whose rows are not lines."""
    size = path.stat().st_size if path.is_file() else 0
    if size < LARGE_BYTES:
        return []
    stretches: list[Stretch] = []
    read = written = quotes = 0
    with path.open("rb") as file:
        if file.peek(8).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(_NOT_LINES):
            return []
        with out.open("wb") as excerpt:
            while block := file.read(size // _STRETCHES if stretches else _START_BYTES):
                start = _end_of_a_row(block, 0, quotes) if stretches else 0
                wanted = _STRETCH_BYTES if stretches else _START_BYTES // 2
                end = _end_of_a_row(block, min(start + wanted, len(block)), quotes)
                if end <= len(block):
                    stretches.append(Stretch(written + 1, read + block.count(b"\n", 0, start) - written))
                    excerpt.write(block[start:end])
                    written += block.count(b"\n", start, end)
                elif not stretches:
                    return []
                read, quotes = read + block.count(b"\n"), quotes + block.count(b'"') - block.count(b'\\"')
    return stretches


def _end_of_a_row(block: bytes, start: int, quotes: int) -> int:
    """Just past the next line break outside of quotes, or past the block. `quotes` came before the block."""
    counted = 0
    while end := block.find(b"\n", start) + 1:
        quotes += block.count(b'"', counted, end) - block.count(b'\\"', counted, end)
        if quotes % 2 == 0:
            return end
        start = counted = end
    return len(block) + 1
