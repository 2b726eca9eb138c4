"""The lines of a text file."""

from collections.abc import Iterator
from pathlib import Path

from minbert.data.tables import limits
from minbert.errors import MinbertError

_BLOCK = 1 << 18


class TextFile:
    def __init__(self, path: Path, name: str) -> None:
        from bs4 import UnicodeDammit

        self.path = path
        self.name = name
        decoded = UnicodeDammit(_telling_block(path), user_encodings=["utf-8", "cp1252"])
        self.encoding = decoded.detector.sniffed_encoding or decoded.original_encoding or "utf-8"
        self.notes = []
        if not self.encoding.startswith("utf"):
            self.notes.append(f"{name}: not UTF-8, so read as Windows-1252.")

    def lines(self) -> Iterator[str]:
        """Lines with their endings. Only CR and LF end one: texts hold the others that splitlines() knows."""
        with self.path.open(encoding=self.encoding, newline="") as stream:
            number, limit = 1, limits.LINE_CHARACTERS
            try:
                line = stream.readline(limit + 2).removeprefix("\ufeff")
                while line:
                    if len(line) > limit:
                        raise MinbertError(
                            f"{self.name}, line {number}: the line is over the limit of {limit:,} "
                            "characters. Put each row on a line of its own."
                        )
                    yield line
                    number += 1
                    line = stream.readline(limit + 1)
            except UnicodeDecodeError as error:
                raise self._undecodable() from error

    def whole(self) -> str:
        try:
            return self.path.read_text(self.encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise self._undecodable() from error

    def _undecodable(self) -> MinbertError:
        with self.path.open(encoding=self.encoding, errors="replace") as stream:
            number = next((number for number, line in enumerate(stream, 1) if "\ufffd" in line), 1)
        return MinbertError(
            f"{self.name}, line {number}: these bytes are not {self.encoding} text. "
            "Save the whole file as UTF-8."
        )


def _telling_block(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, which is all that says anything about the encoding."""
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            if not block.isascii():
                return block + stream.readline(4 * limits.LINE_CHARACTERS)
    return b" "
