"""The words that carried an answer, found by leaving each out and asking the model again.

That needs no gradients, so an export explains as its model does. A long text is first tried in stretches,
and then only the words of the stretches that mattered most, which bounds the cost of a row.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.data.inputs import with_texts
from minbert.data.markup import place_in_original
from minbert.predict.batches import tokens_read
from minbert.predict.predictor import Predictor
from minbert.store.model import EMBEDDING
from minbert.tasks.kind import Outputs
from minbert.text.tokenizer import Texts
from minbert.text.words import part_read, word_spans

STRETCHES, WORDS_TRIED = 16, 32
MOST_PASSES = STRETCHES + WORDS_TRIED + 2  # through the model for a row, with the whole text in each round
MOST_TOKENS = 2048  # of a text that is read in windows
WORDS_GIVEN = 5
FAINTEST = 0.1  # of the strongest word's weight, for a word to be given
ROWS_AT_A_TIME = 64

Explanation = list[dict[str, Any]]  # words, the strongest first
Floats = NDArray[np.float64]


class Word(NamedTuple):
    part: int  # 0, or 1 for the second text of a pair
    start: int
    end: int


def explanations(
    predictor: Predictor, task: str, rows: Sequence[Texts], outputs: Outputs
) -> list[Explanation]:
    """`outputs` give each row's answer, the one to be explained."""
    parts = (slice(start, start + ROWS_AT_A_TIME) for start in range(0, len(rows), ROWS_AT_A_TIME))
    return [weights for part in parts for weights in _explain(predictor, task, rows[part], outputs[part])]


def tokens_to_explain(predictor: Predictor, row: Texts) -> int:
    """About how many the model reads to explain this row."""
    read = _part_explained(predictor, row)
    words = len(_words(read))
    passes = words + 1 if words <= WORDS_TRIED else MOST_PASSES
    return passes * tokens_read(predictor.spec, predictor.tokenizer, EMBEDDING, [read])[0]


def _part_explained(predictor: Predictor, row: Texts) -> Texts:
    spec = predictor.spec
    further = max(MOST_TOKENS - spec.max_length, 0) if spec.in_windows() else 0
    return with_texts(row, part_read(predictor.tokenizer, row, further))


def _explain(predictor: Predictor, task: str, rows: Sequence[Texts], answers: Outputs) -> list[Explanation]:
    given, rows = rows, [_part_explained(predictor, row) for row in predictor.spec.stripped(task, rows)]
    words = list(map(_words, rows))
    stretches = [_stretches(of_row) if len(of_row) > WORDS_TRIED else [] for of_row in words]
    for row, weights in enumerate(_weights(predictor, task, rows, answers, stretches)):
        if stretches[row]:
            strongest = (stretches[row][i] for i in np.argsort(-weights, kind="stable"))
            words[row] = list(chain.from_iterable(strongest))[:WORDS_TRIED]
    found = _weights(predictor, task, rows, answers, [[[word] for word in of_row] for of_row in words])
    return list(map(_strongest, given, rows, words, found))


def _words(row: Texts) -> list[Word]:
    return [Word(part, *span) for part, text in enumerate(row) for span in word_spans(text)]


def _stretches(words: list[Word]) -> list[list[Word]]:
    ends = [len(words) * number // STRETCHES for number in range(STRETCHES + 1)]
    return [words[start:end] for start, end in pairwise(ends)]


def _weights(
    predictor: Predictor, task: str, rows: Sequence[Texts], answers: Outputs, groups: list[list[list[Word]]]
) -> list[Floats]:
    """For each row, how much support its answer loses without each of its groups of words."""
    variants = [
        [row, *(without(row, group) for group in of_row)] if of_row else []
        for row, of_row in zip(rows, groups, strict=True)
    ]
    outputs = predictor.run({task: list(chain.from_iterable(variants))}).outputs[task]
    by_row = np.split(outputs, np.cumsum([len(of_row) for of_row in variants])[:-1])
    kind = predictor.spec.tasks[task].labels
    supports = [kind.support(of_row, answer) for of_row, answer in zip(by_row, answers, strict=True)]
    return [support[:1] - support[1:] for support in supports]


def without(row: Texts, words: Sequence[Word]) -> Texts:
    """A word takes a space beside it along, since some tokenizers read a stray space as a token."""
    texts = list(row)
    for part, start, end in sorted(words, reverse=True):
        before, after = texts[part][:start], texts[part][end:]
        if before.endswith(" ") and not after[:1].isalnum():
            texts[part] = before[:-1] + after
        else:
            texts[part] = before + (after if before else after.removeprefix(" "))
    return with_texts(row, texts)


def _strongest(given: Texts, row: Texts, words: list[Word], weights: Floats) -> Explanation:
    weights, explanation = weights.round(6), []
    for i in np.argsort(-weights, kind="stable")[:WORDS_GIVEN].tolist():
        if weights[i] > 0 and weights[i] >= FAINTEST * weights.max():
            part, start, end = words[i]
            text = row[part][start:end]
            start, end = place_in_original(given[part], row[part], start, end)
            word = {"text": text, "start": start, "end": end, "weight": weights.item(i)}
            explanation.append(word | ({"part": part} if len(row) > 1 else {}))
    return explanation
