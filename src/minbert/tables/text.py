"""The lines of a text file, in the encoding that is given or else guessed."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path

from minbert.errors import MinbertError
from minbert.tables import limits

_BLOCK_BYTES, _BLOCKS = 256, 1024  # more than chardet looks at, so it knows that the end may be cut
# What spreadsheets and editors save. With rarer ones in the running, curly quotes pass for Czech on a Mac.
_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-32"),
    *(f"cp{page}" for page in range(1250, 1259)),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs", "euc_jp", "koi8_r", "mac_roman"),
)
_FIX = 'name the encoding, as in encoding = "cp1251" or --encoding cp1251'


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None = None) -> None:
        self.path = path
        self.name = name
        self.notes: list[str] = []
        guessed = _guess(path) if encoding is None else None
        self.encoding = (guessed or "utf-8") if encoding is None else _known(encoding)
        if guessed and not guessed.startswith("utf-8"):
            self.notes.append(f"{name}: not UTF-8, so read as {guessed}. If its texts look garbled, {_FIX}.")
        elif encoding and not self.encoding.startswith("utf") and _guess(path) in ("utf-8", "utf-8-sig"):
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
                raise self._undecodable() from error

    def start(self, characters: int) -> str:
        """With every line ending as LF."""
        try:
            with self.path.open(encoding=self.encoding) as stream:
                return stream.read(characters).removeprefix("\ufeff")
        except UnicodeError as error:
            raise self._undecodable() from error

    def whole(self) -> str:
        return self.start(-1)

    def not_text(self) -> MinbertError:
        return MinbertError(
            f"{self.name} has zero bytes, so it is not a text table in an encoding that can be told. "
            'Save it as CSV in UTF-8, .xlsx, Parquet or JSON Lines, or try encoding = "utf-16-le".'
        )

    def _undecodable(self) -> MinbertError:
        with self.path.open("rb") as raw:
            if b"\0" in raw.read(_BLOCK_BYTES) and not self.encoding.startswith(("utf-16", "utf-32")):
                return self.not_text()
        number = 1
        # UTF-16 with no byte-order mark fails whatever `errors` says.
        with suppress(UnicodeError), self.path.open(encoding=self.encoding, errors="replace") as stream:
            number = next((number for number, line in enumerate(stream, 1) if "\ufffd" in line), 1)
        return MinbertError(
            f"{self.name}, line {number}: these bytes are not {self.encoding} text. "
            f"Save the whole file as UTF-8, or {_FIX}."
        )


def _known(encoding: str) -> str:
    """Python's own name for it."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # refuses codecs that make no text, such as base64
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise MinbertError(
            f'"{encoding}" is not a known encoding. Use a name such as utf-8, cp1252 (Western European), '
            "cp1250 (Central European), cp1251 (Cyrillic), cp1254 (Turkish), gbk, big5 or cp932 (Japanese)."
        ) from None


def _guess(path: Path) -> str | None:
    """None for plain ASCII, and for what is not text."""
    import chardet

    with path.open("rb") as stream:
        # An ASCII start says nothing of an encoding, and a long one would drown out the rest.
        blocks = dropwhile(bytes.isascii, iter(partial(stream.read, _BLOCK_BYTES), b""))
        sample = b"".join(islice(blocks, _BLOCKS))
    found = chardet.detect(
        sample, include_encodings=_CANDIDATES, compat_names=False, empty_input_encoding=None
    )
    return found["encoding"]
