"""The lines of a text file, in the encoding that is given or else guessed."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from minbert.data.tables import limits
from minbert.errors import MinbertError

_BLOCK_BYTES = 1 << 18  # more than chardet looks at, so it knows that the last character may be cut
_CONTEXT_BYTES = 100
_ASCII = bytes(range(128))
# What spreadsheets and editors save. With rarer ones in the running, curly quotes pass for Czech on a Mac.
_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *(f"cp{page}" for page in range(1250, 1259)),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs", "euc_jp", "koi8_r", "mac_roman"),
)
ENCODING_FIX = 'name the encoding, as in encoding = "cp1251" or --encoding cp1251'


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None = None) -> None:
        self.path = path
        self.name = name
        self.notes: list[str] = []
        telling = _telling_block(path)
        guessed = guess_encoding(telling)
        self.encoding = guessed if encoding is None else known_encoding(encoding)
        if encoding is None and not guessed.startswith("utf-8"):
            self.notes.append(guess_note(name, guessed))
        elif telling and guessed.startswith("utf-8") and not self.encoding.startswith("utf"):
            self.notes.append(f"{name}: read as {encoding}, as asked, but it looks like UTF-8.")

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
            except UnicodeError as error:
                raise undecodable(self.path, self.name, self.encoding) from error

    def whole(self) -> str:
        return whole_text(self.path, self.name, self.encoding)


def whole_text(path: Path, name: str, encoding: str) -> str:
    try:
        return path.read_text(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise undecodable(path, name, encoding) from error


def known_encoding(encoding: str) -> str:
    """Python's own name for it."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # refuses codecs that make no text, such as base64
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise MinbertError(
            f'"{encoding}" is not a known encoding. Use a name such as utf-8, cp1252 (Western European), '
            "cp1250 (Central European), cp1251 (Cyrillic), cp1254 (Turkish), gbk, big5 or cp932 (Japanese)."
        ) from None


def guess_encoding(telling: bytes) -> str:
    import chardet

    return chardet.detect(telling, include_encodings=_CANDIDATES, compat_names=False)["encoding"] or "utf-8"


def guess_note(name: str, encoding: str) -> str:
    return f"{name}: not UTF-8, so read as {encoding}. If its texts look garbled, {ENCODING_FIX}."


def undecodable(path: Path, name: str, encoding: str) -> MinbertError:
    number = 1
    # UTF-16 with no byte-order mark fails whatever `errors` says.
    with suppress(UnicodeError), path.open(encoding=encoding, errors="replace") as stream:
        number = next((number for number, line in enumerate(stream, 1) if "\ufffd" in line), 1)
    return MinbertError(
        f"{name}, line {number}: these bytes are not {encoding} text. "
        f"Save the whole file as UTF-8, or {ENCODING_FIX}."
    )


def _telling_block(path: Path) -> bytes:
    """The stretch where the file stops being plain ASCII, which says nothing about an encoding."""
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            if not block.isascii():
                plain = len(block) - len(block.lstrip(_ASCII))
                return block[max(0, plain - _CONTEXT_BYTES) :] + stream.read(_BLOCK_BYTES)
    return b""
