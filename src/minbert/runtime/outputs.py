"""The one rule for every table and page that a user asks for by name.

A file is replaced only if, at that moment, it is byte for byte something that minbert wrote. Otherwise both
are kept, and the new one gets a name such as `answers.new.csv`. A table has no room for a mark, so the
checksums of outputs are kept in the cache. Without them, nothing is ever replaced.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from minbert.runtime import atomic
from minbert.runtime.cache import cache_folder
from minbert.runtime.console import warn

RECORD_FILE = "written-tables.txt"  # each line ends with a checksum
KEPT_LINES = 5_000


@dataclass
class Output:
    draft: Path  # write here
    path: Path  # where the file is, once it is finished
    holds_work: bool = False  # set this if it has labels that people gave, and it will never be replaced


def write_output(path: Path, text: str) -> Path:
    """Write a page or another text, and give the name that it got."""
    try:
        with drafted_output(path) as output:
            output.draft.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise atomic.cannot_write(path, error) from error
    return output.path


@contextmanager
def drafted_output(path: Path) -> Iterator[Output]:
    """For a file of any format. The caller explains an OSError, as with `atomic.cannot_write`."""
    target = path if atomic.is_stream(path) else path.resolve()  # through a link, not over it

    def choose_place(draft: Path) -> Path:
        if not output.holds_work:
            remember(draft)  # first, so that a kill leaves no output that looks like a person's
        place = next(filter(_is_replaceable, _names(target)))
        if place != target:
            output.path = place if path.is_symlink() else path.with_name(place.name)
        return place

    with atomic.drafting(target, choose_place) as draft:
        yield (output := Output(draft, path))
    if output.path != path:
        warn(f"{path} may hold someone's work, so it stays as it is. The new file is {output.path}.")


def remember(path: Path) -> None:
    """Record that minbert wrote these bytes, under whatever name they turn up."""
    with suppress(OSError):
        record = cache_folder() / RECORD_FILE
        record.parent.mkdir(parents=True, exist_ok=True)
        if len(lines := _recorded()) > 2 * KEPT_LINES:
            with atomic.drafting(record) as shorter:
                shorter.write_bytes(b"\n".join([*lines[-KEPT_LINES:], b""]))
        with record.open("ab") as file:  # appending is safe with several writers
            file.write(_checksum(path) + b"\n")


def _names(path: Path) -> Iterator[Path]:
    marks = chain(["new"], (f"new-{number}" for number in count(2)))
    return chain([path], (path.with_name(f"{path.stem}.{mark}{path.suffix}") for mark in marks))


def _is_replaceable(path: Path) -> bool:
    if not path.exists():
        return True
    lines = _recorded()
    try:
        path.open("r+b").close()  # fails if it is read-only, or if Excel on Windows has it open
        before, checksum = path.stat(), _checksum(path)
        is_ours = before.st_size == 0 or any(line.endswith(checksum) for line in lines)
        return is_ours and path.stat().st_mtime_ns == before.st_mtime_ns  # a large file is slow to read
    except OSError:
        return False


def _recorded() -> list[bytes]:
    try:
        return (cache_folder() / RECORD_FILE).read_bytes().splitlines()
    except OSError:
        return []


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32].encode()
