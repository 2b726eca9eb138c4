"""The texts of a report's mistakes, with the words that carried each answer marked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from minbert.predict.explanations import Explanation, explanations, tokens_to_explain
from minbert.predict.predictor import Predictor
from minbert.tasks.kind import Outputs
from minbert.text.tokenizer import Texts

MOST_TOKENS = 6_000  # read to explain one task's mistakes, which every training pays for
WHOLE_TEXT, BESIDE_A_MARK = 300, 50  # characters shown


class Piece(NamedTuple):
    text: str
    is_marked: bool = False
    title: str = ""  # of a span: its type
    is_wrong: bool = False


class Quote(NamedTuple):
    """A cell that a page shows as a text with some of its words marked."""

    pieces: list[Piece]

    def __str__(self) -> str:
        return "".join(piece.text for piece in self.pieces)


def quotes(predictor: Predictor, task: str, rows: Sequence[Texts], outputs: Outputs) -> list[Quote]:
    """The rows are explained from the first on, passing over those that the budget has no room for."""
    explained, spent = [], 0
    for number, row in enumerate(rows):
        if spent + (tokens := tokens_to_explain(predictor, row)) <= MOST_TOKENS:
            explained.append(number)
            spent += tokens
    words = explanations(predictor, task, [rows[number] for number in explained], outputs[explained])
    found = dict(zip(explained, words, strict=True))
    return [quote(row, found.get(number, [])) for number, row in enumerate(rows)]


def quote(row: Texts, words: Explanation) -> Quote:
    pieces = []
    for part, text in enumerate(row):
        spans = sorted((word["start"], word["end"]) for word in words if word.get("part", 0) == part)
        pieces += [Piece("\n"), *_pieces(text, spans)]
    return Quote(pieces[1:])


def _pieces(text: str, spans: list[tuple[int, int]]) -> Iterator[Piece]:
    """Of a long text, only the start and what lies around each mark."""
    is_long, done = len(text) > WHOLE_TEXT, 0
    for start, end in spans:
        between = text[done:start]
        if is_long and len(between) > 3 * BESIDE_A_MARK:
            between = f"{between[:BESIDE_A_MARK]} … {between[-BESIDE_A_MARK:]}"
        yield Piece(_on_one_line(between))
        yield Piece(_start_of(text[start:end], WHOLE_TEXT), is_marked=True)
        done = end
    yield Piece(_on_one_line(_start_of(text[done:], BESIDE_A_MARK if is_long and spans else WHOLE_TEXT)))


def _start_of(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def _on_one_line(text: str) -> str:
    """A line break parts the two texts of a pair."""
    return text.replace("\r", " ").replace("\n", " ")


def with_spans(text: str, spans: Sequence[tuple[int, int, str, bool]]) -> Quote:
    """Each span has its type, and whether it is a mistake."""
    notes = iter(spans)
    pieces = _pieces(text, [span[:2] for span in spans])
    return Quote([Piece(part.text, True, *next(notes)[2:]) if part.is_marked else part for part in pieces])
