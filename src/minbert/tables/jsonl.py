"""JSON Lines, and whole JSON documents."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, islice

from minbert.errors import MinbertError
from minbert.tables import limits
from minbert.tables.cells import excerpt
from minbert.tables.header import Wanted
from minbert.tables.json_shapes import document_table
from minbert.tables.labelling_tools import records_table
from minbert.tables.table import Table
from minbert.tables.text import TextFile

# Stricter than a bracket, since a text may start with "[deleted]" or "{name}".
_OBJECT = re.compile(r'\{\s*("|\}\s*$)', re.MULTILINE)
_ARRAY = re.compile(r'\[\s*(\{\s*"|\]\s*\Z|\[\s*"|\n\s*["\[])|\["[^\n\t]*"\]\s*\Z')
_ARRAY_A_LINE = re.compile(r'\["[^\n]*\]\s*\n\["')
_PREAMBLE = re.compile(r"(?:(?:```|//|#)[^\n]*\n\s*)+")  # a code fence, or comments
_START_CHARACTERS = 1 << 16
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(file: TextFile, wanted: Wanted) -> Table | None:
    """None if the file is not JSON."""
    start = file.start(_START_CHARACTERS).lstrip()
    if (preamble := _PREAMBLE.match(start)) and _is_json(start[preamble.end() :]):
        raise MinbertError(
            f'{file.name} has "{excerpt(preamble[0])}" above its JSON, which allows no comments or code '
            "fences. Delete such lines."
        )
    if _ARRAY_A_LINE.match(start) or (_OBJECT.match(start) and _has_a_record_a_line(file)):
        return records_table(file.name, "line", lambda: _records(file))
    if not _is_json(start):
        return None
    size = file.path.stat().st_size
    limits.check_size(file.name, size, limits.JSON_BYTES, "a JSON document", "Save it as JSON Lines.")
    return document_table(file.name, _parse(file.whole(), file.name, 1), wanted)


def _is_json(start: str) -> bool:
    return bool(_OBJECT.match(start) or _ARRAY.match(start))


def _has_a_record_a_line(file: TextFile) -> bool:
    """Otherwise it is one object: spread over many lines, or all on one."""
    try:
        filled = list(islice((line.rstrip() for line in file.lines() if not line.isspace()), 2))
    except MinbertError:  # too long for a line, or bytes that reading it whole will report
        return False
    return len(filled) == 2 and not filled[0].endswith(("{", "[", "]", ",", ":"))


def _records(file: TextFile) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace():
            yield number, _parse(line.rstrip(), file.name, number)


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    record = dict(pairs)
    if len(record) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f'the key "{key}" appears twice in one object')
            seen.add(key)
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)


def _parse(text: str, name: str, line: int) -> object:
    if text.count("[") + text.count("{") > limits.JSON_DEPTH and _too_deep(text):
        raise MinbertError(
            f"{name}, line {line}: the JSON is nested past the limit of {limits.JSON_DEPTH} levels. "
            "Flatten the record."
        )
    try:
        value = _DECODER.decode(text)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise MinbertError(
            f"{name}, line {line + error.lineno - 1}: not valid JSON at character {error.colno} "
            f"({error.msg}). Give one complete object a line, or one array of objects."
        ) from error
    except UnicodeEncodeError as error:
        raise MinbertError(
            f"{name}, line {line}: a \\u escape is half of a character, as when an emoji is cut. Remove it."
        ) from error
    except ValueError as error:
        raise MinbertError(f"{name}, line {line}: {error}. Fix the record.") from error
    return value


def _too_deep(text: str) -> bool:
    brackets = re.finditer(r"[\[\]{}]", _STRING.sub("", text))
    return any(depth > limits.JSON_DEPTH for depth in accumulate(1 if b[0] in "[{" else -1 for b in brackets))
