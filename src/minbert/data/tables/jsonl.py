"""JSON Lines, and a JSON array of records."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate

from minbert.data.tables import limits
from minbert.data.tables.records import keyed_table
from minbert.data.tables.table import Table
from minbert.data.tables.text import TextFile
from minbert.errors import MinbertError

# Stricter than a bracket, since a text may start with "[deleted]" or "{name}".
_OPENING = re.compile(r'(?P<lines>\{\s*("|\}\s*$)|\["[^\n]*\]\s*\n\[")|\[\s*(\{\s*"|\]\s*\Z)', re.MULTILINE)
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(file: TextFile) -> Table | None:
    """None if the file is not JSON."""
    filled = (line for line in file.lines() if line.strip())
    opening = _OPENING.match("".join(next(filled, "") for _ in range(3)).lstrip())
    if not opening:
        return None
    if opening["lines"]:
        return keyed_table(file.name, "line", lambda: _records(file))
    size = file.path.stat().st_size
    limits.check_size(file.name, size, limits.JSON_ARRAY_BYTES, "a JSON array", "Save it as JSON Lines.")
    records = _parse(file.whole(), file.name, 1)
    assert isinstance(records, list)
    return keyed_table(file.name, "row", lambda: enumerate(records, 1))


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
