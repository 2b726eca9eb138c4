"""Spans as people have them: offsets in one column, or the words themselves in a column for each type."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from minbert.data.label_cells import LabelCells
from minbert.errors import MinbertError
from minbert.tables import Cell, cell_text
from minbert.tables.cells import excerpt, is_blank
from minbert.text.words import is_inside_a_word

NONE = ("-", "[]")  # in a column of words: the row was looked at, and has nothing to find
_BETWEEN_WORDS = re.compile(r"[;|\n]|, ")
_SHAPE = 'Write spans like [[0, 5, "TYPE"]], with the end left out, or [] for none.'

Note = Callable[[str, str], None]  # a code and a message


class Span(NamedTuple):
    start: int
    end: int
    type: str


SpanSet = tuple[Span, ...]  # in order, and apart


class _Given(NamedTuple):
    span: Span
    words: str | None  # what the tool says that it covers


def read_spans(cells: LabelCells) -> list[SpanSet | None]:
    texts = [text for text, *_ in cells.texts]
    rows = list(zip(*cells.columns.values(), strict=True))
    filled = [row for row, row_cells in enumerate(rows) if not all(map(is_blank, row_cells))]
    found: dict[int, list[Span] | None] = {}
    if len(cells.columns) == 1 and any(map(_has_offsets, *cells.columns.values())):
        given = {row: _parsed(rows[row][0], cells.where(row)) for row in filled}
        in_units = _count_utf16_units([(texts[row], spans) for row, spans in given.items()])
        for row, spans in given.items():
            found[row] = _placed(texts[row], spans, in_units, partial(cells.note, row))
    else:
        for row in filled:
            columns = dict(zip(cells.columns, rows[row], strict=True))
            found[row] = _found(texts[row], columns, partial(cells.note, row))
    coded = cells.coded(np.isin(np.arange(len(rows)), filled), True)
    return [
        None if spans is None else _apart(texts[row], spans, partial(cells.note, row))
        for row, spans in (
            (row, found.get(row, [] if is_coded else None)) for row, is_coded in enumerate(coded)
        )
    ]


def _has_offsets(cell: Cell) -> bool:
    if isinstance(cell, list | tuple):
        return any(isinstance(item, list | tuple | dict) for item in cell)
    return isinstance(cell, str) and re.match(r"\s*\[\s*[\[({]", cell) is not None


def _parsed(cell: Cell, where: str) -> list[_Given]:
    try:
        items: Any = _listed(cell) if isinstance(cell, str) else cell
        return [given for item in items for given in _as_given(item)]
    except (ValueError, TypeError, KeyError, SyntaxError, RecursionError, MemoryError, OverflowError):
        raise MinbertError(f'{where}: "{excerpt(cell)}" is not a list of spans. {_SHAPE}') from None


def _listed(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:  # a frame that was saved as CSV has Python's spelling
        return ast.literal_eval(cell.strip())


def _as_given(item: Any) -> Iterator[_Given]:
    if isinstance(item, dict):
        start, end = (item.get(key, item.get(f"{key}_offset")) for key in ("start", "end"))
        names, words = item.get("labels") or [item.get("label", item.get("type"))], item.get("text")
    else:
        start, end, name = item[:3]
        names, words = [name], None
    if not isinstance(start, int | float) or not isinstance(end, int | float) or any(map(is_blank, names)):
        raise ValueError
    return (_Given(Span(int(start), int(end), cell_text(name).strip()), words) for name in names)


def _count_utf16_units(rows: Sequence[tuple[str, list[_Given]]]) -> bool:
    """Tools that run in a browser count an emoji as two. One tool wrote the file, so all its rows decide.

    Text without spaces has no word ends to go by. There, the right reading covers the words that are spans
    in other rows too, and fewer emoji and punctuation marks.
    """
    readings = [
        (text, given, [item.span for item in given], _from_units(text, given)) for text, given in rows
    ]
    sure = {
        text[a.start : a.end]
        for text, _, one, other in readings
        for a, b in zip(one, other, strict=True)
        if a == b
    }
    scores = []
    for in_units in (False, True):
        chosen = [
            (text, given, other if in_units else one) for text, given, one, other in readings if one != other
        ]
        words = [text[span.start : span.end] for text, _, spans in chosen for span in spans]
        scores.append((sum(_misfits(*row) for row in chosen), len(set(words) - sure)))
    return scores[1] < scores[0]


def _from_units(text: str, given: Sequence[_Given]) -> list[Span]:
    spans = [item.span for item in given]
    if text.isascii() or max(text) <= "\uffff":
        return spans
    units = accumulate((2 if letter > "\uffff" else 1 for letter in text), initial=0)
    place = {unit: i for i, unit in enumerate(units)}
    return [Span(place.get(span.start, -1), place.get(span.end, -1), span.type) for span in spans]


def _placed(text: str, given: list[_Given], in_units: bool, note: Note) -> list[Span] | None:
    spans = _from_units(text, given) if in_units else [item.span for item in given]
    if spans != [item.span for item in given]:
        note("utf16_offsets", "its offsets count an emoji as two characters, and were converted.")
    for (start, end, _), item in zip(spans, given, strict=True):
        words, span = text[start:end], list(item.span)
        if not 0 <= start < end <= len(text) or not words.strip():
            note("span_out_of_range", f"{span} covers no words of its {len(text):,} characters.")
            return None
        if item.words is not None and words.split() != cell_text(item.words).replace("\\n", " ").split():
            note("span_out_of_range", f'{span} covers "{excerpt(words)}", not "{excerpt(item.words)}".')
            return None
    return [_without_spaces(text, span, note) for span in spans]


def _misfits(text: str, given: Sequence[_Given], spans: Sequence[Span]) -> int:
    count = 0
    for (start, end, _), item in zip(spans, given, strict=True):
        words = text[start:end]
        if not 0 <= start < end <= len(text) or item.words not in (None, words):
            count += 10
        count += (words != words.strip()) + is_inside_a_word(text, start) + is_inside_a_word(text, end)
        count += sum(unicodedata.category(edge) in ("Po", "So") for edge in words[:1] + words[-1:])
    return count


def _without_spaces(text: str, span: Span, note: Note) -> Span:
    words = text[span.start : span.end]
    if words == words.strip():
        return span
    note("span_with_spaces", f'the span "{excerpt(words)}" starts or ends with a space.')
    start = span.start + len(words) - len(words.lstrip())
    return Span(start, start + len(words.strip()), span.type)


def _found(text: str, columns: dict[str, Cell], note: Note) -> list[Span] | None:
    spans = []
    for name, cell in columns.items():
        whole = "; ".join(map(cell_text, cell)) if isinstance(cell, list | tuple) else cell_text(cell).strip()
        if not whole or whole in NONE:
            continue
        for words in [whole] if _places(whole, text) else filter(str.strip, _BETWEEN_WORDS.split(whole)):
            if not (places := _places(words, text)):
                note("words_not_found", f'"{excerpt(words)}" in column "{name}" is not in the text.')
                return None
            spans += [Span(start, end, name) for start, end in places]
    return spans


def _places(words: str, text: str) -> list[tuple[int, int]]:
    """Wherever they stand as whole words, in any case. Failing that, wherever they stand."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    if re.fullmatch(r"\d+(\.\d+)?", words):  # a workbook keeps 12.50 as 12.5, and 12.00 as 12
        pattern += "0*" if "." in words else r"(\.0+)?"
    places = [found.span() for found in re.finditer(pattern, text, re.IGNORECASE)]
    return [place for place in places if not any(is_inside_a_word(text, end) for end in place)] or places


def _apart(text: str, spans: list[Span], note: Note) -> SpanSet:
    """Of two that overlap, the longer is kept."""
    kept: list[Span] = []
    is_taken = bytearray(len(text))
    for span in sorted(set(spans), key=lambda span: (span.start - span.end, span)):
        if any(is_taken[span.start : span.end]):
            words = excerpt(text[span.start : span.end])
            note("overlapping_spans", f'the span "{words}" ({span.type}) overlaps another.')
        else:
            is_taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return tuple(sorted(kept))
