"""Findings about what the tokenizer makes of the texts. Large files are sampled, and the message says so."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from minbert.audit.finding import Finding, Level, as_given, by_file
from minbert.corpus.corpus import TaskData
from minbert.data.examples import Examples
from minbert.runtime.console import counted
from minbert.text.tokenizer import Tokenizer
from minbert.text.windows import MOST_TOKENS

MOST_CHARACTERS = 8_000_000  # tokenized in one file: a few seconds
ROWS_FOR_UNKNOWNS = 2000
HIGH_SHARE_UNKNOWN, HIGH_SHARE_CUT = 0.02, 0.1


def _spread(rows: Sequence[int], most: int) -> list[int]:
    if len(rows) <= most:
        return list(rows)
    return [rows[i] for i in np.linspace(0, len(rows) - 1, most, dtype=int)]


def cut_texts(
    task: TaskData, tokenizer: Tokenizer, longest: int, *, in_windows: bool = False
) -> Iterator[Finding]:
    apart = task.config.head.pair == "apart"
    room, limit = tokenizer.room(1 if apart else len(task.config.text)), tokenizer.max_length
    fix = 'If their ends matter, set train.long_texts = "windows"'
    fix += f", or raise train.max_length, up to {longest}." if limit < longest else "."
    if in_windows:  # each text of a pair has the limit to itself
        room, limit, apart, fix = MOST_TOKENS, MOST_TOKENS, True, "minbert reads no more, so split them."
    for split, given in as_given(task).items():
        examples = replace(given, texts=list(task.extras.written(given.texts)))
        sizes = [_most_tokens(tokenizer.prefix + "".join(texts)) for texts in examples.texts]
        for _, labelled in by_file(split, examples, np.arange(len(examples))):
            long = [row for row in labelled if sizes[row] + 2 > room]  # the others need no tokenizing
            if not long:
                continue
            characters = sum(sizes[row] for row in long)
            tried = _spread(long, max(1, len(long) * MOST_CHARACTERS // characters))
            for where, cut in by_file(split, examples, _cut(examples, tried, tokenizer, room, apart)):
                count = round(len(cut) * len(long) / len(tried))
                how_many = _share_in_words(count, len(labelled), estimated=len(tried) < len(long))
                message = f"{how_many} will be cut to {limit:,} tokens."
                level: Level = "warning" if count > HIGH_SHARE_CUT * len(labelled) else "note"
                yield Finding(level, "cut", where, count, message, fix)


def _most_tokens(text: str) -> int:
    """A token takes at least a byte."""
    return len(text) if text.isascii() else 4 * len(text)


def _share_in_words(count: int, total: int, *, estimated: bool) -> str:
    texts = counted(total, "labelled text")
    if estimated:
        return f"about {count:,} of {texts} ({count / total:.1%})"
    return f"all {texts}" if count == total > 1 else f"{count:,} of {texts} ({count / total:.1%})"


def _cut(examples: Examples, rows: list[int], tokenizer: Tokenizer, room: int, apart: bool) -> list[int]:
    lengths: list[int] = []
    prefixes = (tokenizer.prefix, tokenizer.prefix if apart else "")  # each sequence starts with one
    for start in range(0, len(rows), 1000):
        inputs = (examples.texts[row] for row in rows[start : start + 1000])
        texts = (prefix + text for row in inputs for prefix, text in zip(prefixes, row, strict=False))
        lengths += map(len, tokenizer.pieces(texts))
    each = np.array(lengths).reshape(len(rows), -1)
    return np.array(rows)[(each.max(1) if apart else each.sum(1)) > room].tolist()


def unknown_tokens(task: TaskData, tokenizer: Tokenizer) -> Iterator[Finding]:
    examples, unknown_id = task.train, tokenizer.unknown_id
    if unknown_id is None:
        return
    for _, rows in by_file("train", examples, np.arange(len(examples))):
        tried = _spread(rows, ROWS_FOR_UNKNOWNS)
        pieces = tokenizer.pieces(" ".join(examples.texts[row])[:2000] for row in tried)
        unknown = np.array([ids.count(unknown_id) for ids in pieces])
        if (share := unknown.sum() / max(1, sum(map(len, pieces)))) > HIGH_SHARE_UNKNOWN:
            where, found = next(by_file("train", examples, np.array(tried)[unknown > 0]))
            message = f"the encoder does not know {share:.0%} of the tokens in {counted(len(tried), 'row')}."
            fix = 'Try encoder = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2".'
            yield Finding("warning", "unknown_tokens", where, len(found), message, fix)
