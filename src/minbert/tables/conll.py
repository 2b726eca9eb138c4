"""CoNLL: a word and its tag on each line, and an empty line after each sentence. A sentence is a row."""

import re
from collections.abc import Iterator
from itertools import islice

from minbert.errors import MinbertError
from minbert.tables import limits
from minbert.tables.cells import excerpt
from minbert.tables.table import Row, Table
from minbert.tables.text import TextFile

_TAG = re.compile(r"O|([BIESLU])-(\S+)")
_INDEX = re.compile(r"\d+([-.]\d+)?")
_SAMPLE_LINES = 2000


def read_conll(file: TextFile) -> Table | None:
    """None for a file of another kind."""
    sample = [line for line in islice(file.lines(), _SAMPLE_LINES) if line.strip() and not _is_remark(line)]
    tags = [_TAG.fullmatch(fields[-1]) if len(fields := _fields(line)) > 1 else None for line in sample]
    are_words = all(" " not in _fields(line)[0] for line in sample[:20])
    if not are_words or not any(tag and tag[1] for tag in tags) or tags.count(None) > len(tags) // 10:
        return None

    place = _place_of_the_word(sample)

    def read(table: Table) -> Iterator[Row]:
        for line, sentence in _sentences(file, place):
            cells = [" ".join(word for word, _ in sentence), spans_of_tags(sentence)]
            limits.check_cells(cells, table.name, table.unit, line)
            yield Row(line, cells)

    return Table(file.name, ["text", "spans"], read, unit="line")


def _place_of_the_word(sample: list[str]) -> int:
    """Past any columns that number the sentences or the words."""
    rows = [_fields(line) for line in sample]
    for place in range(min(map(len, rows)) - 2):
        if sum(_INDEX.fullmatch(fields[place]) is not None for fields in rows) < 0.9 * len(rows):
            return place
    return max(0, min(map(len, rows)) - 2)


def _fields(line: str) -> list[str]:
    return [field.strip(" ") for field in line.strip("\r\n\t ").split("\t" if "\t" in line else None)]


def _is_remark(line: str) -> bool:
    return line.startswith("-DOCSTART-") or (line.startswith("#") and not _TAG.fullmatch(line.split()[-1]))


def _sentences(file: TextFile, place: int) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Each with its first line."""
    first, sentence = 0, list[tuple[str, str]]()
    for number, line in enumerate(file.lines(), 1):
        if line.strip() and not _is_remark(line):
            word, *rest = _fields(line)[place:] or [""]
            if not rest or not _TAG.fullmatch(rest[-1]):
                raise MinbertError(
                    f"{file.name}, line {number}: expected a word and a tag such as O or B-person, but found "
                    f'"{excerpt(line)}". Fix the line.'
                )
            first = first if sentence else number
            sentence.append((word, rest[-1]))
        elif sentence and not line.strip():
            yield first, sentence
            sentence = []
    if sentence:
        yield first, sentence


def spans_of_tags(sentence: list[tuple[str, str]]) -> list[list[int | str]]:
    """BIO, IOB1, BIOES and BILOU alike: a tag goes on with a span only where one of its type is open."""
    spans: list[list[int | str]] = []
    start, is_open = 0, False
    for word, tag in sentence:
        place, _, name = tag.partition("-")
        if place in "IEL" and is_open and spans[-1][2] == name:
            spans[-1][1] = start + len(word)
        elif name:
            spans.append([start, start + len(word), name])
        is_open, start = place in "BI", start + len(word) + 1
    return spans
