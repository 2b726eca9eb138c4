"""A record of the tables that minbert wrote, which tells an untouched output from one that was edited.

A table's own bytes have no room for a mark, so the record is in the cache. Each line has the checksums of a
path and of what was written there. Writing works without it.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from minbert.runtime import atomic
from minbert.runtime.cache import cache_folder

RECORD_FILE = "written-tables.txt"
KEPT_LINES = 5_000


def remember(path: Path, draft: Path) -> None:
    """Call this before the draft becomes `path`, so that a kill leaves no output that looks edited."""
    with suppress(OSError):
        record = cache_folder() / RECORD_FILE
        record.parent.mkdir(parents=True, exist_ok=True)
        if len(lines := _lines()) > 2 * KEPT_LINES:
            with atomic.drafting(record) as shorter:
                shorter.write_bytes(b"\n".join([*lines[-KEPT_LINES:], b""]))
        with record.open("ab") as file:  # appending is safe with several writers
            file.write(b"%b %b\n" % (_of_path(path), _of_content(draft)))


def state(path: Path) -> Literal["untouched", "edited", "unknown"]:
    lines, content, place = _lines(), _of_content(path), _of_path(path)
    if any(line.endswith(content) for line in lines):
        return "untouched"
    return "edited" if any(line.startswith(place) for line in lines) else "unknown"


def _lines() -> list[bytes]:
    try:
        return (cache_folder() / RECORD_FILE).read_bytes().splitlines()
    except OSError:
        return []


def _of_path(path: Path) -> bytes:
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32].encode()


def _of_content(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32].encode()
