"""Findings about what the tokenizer makes of the texts. Large files are sampled, and the message says so."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from minbert.audit.finding import Finding, by_file
from minbert.data.examples import Examples
from minbert.runtime.console import counted
from minbert.tasks.corpus import TaskData
from minbert.text.tokenizer import Tokenizer

MOST_CHARACTERS = 8_000_000  # tokenized in one file: a few seconds
ROWS_FOR_UNKNOWNS = 2000
HIGH_SHARE_UNKNOWN, HIGH_SHARE_CUT = 0.02, 0.1


def _spread(rows: Sequence[int], most: int) -> list[int]:
    return (
        list(rows) if len(rows) <= most else [rows[i] for i in np.linspace(0, len(rows) - 1, most, dtype=int)]
    )


def cut_texts(task: TaskData, tokenizer: Tokenizer, longest: int) -> Iterator[Finding]:
    apart = task.config.head.pair == "apart"
    room = tokenizer.room(1 if apart else len(task.config.text))
    for examples in (task.train, task.dev, task.test):
        # A token takes at least a byte, so shorter rows need no tokenizing.
        sizes = [sum(len(t) if t.isascii() else 4 * len(t) for t in texts) for texts in examples.texts]
        for _, long in by_file(examples, np.flatnonzero(np.array(sizes) + 2 > room)):
            characters = sum(sizes[row] for row in long)
            tried = _spread(long, max(1, len(long) * MOST_CHARACTERS // characters))
            for where, cut in by_file(examples, _cut(examples, tried, tokenizer, room, apart)):
                count = round(len(cut) * len(long) / len(tried))
                share = count / examples.files[examples.origins[cut[0], 0]].rows
                message = (
                    f"{'about ' * (len(tried) < len(long))}{counted(count, 'text')} ({share:.1%}) "
                    f"will be cut to {tokenizer.max_length} tokens."
                )
                fix = (
                    f"If their ends matter, raise train.max_length, up to {longest}."
                    if tokenizer.max_length < longest
                    else "This encoder reads no more, so put what matters first."
                )
                yield Finding(
                    "warning" if share > HIGH_SHARE_CUT else "note", "cut", where, count, message, fix
                )


def _cut(examples: Examples, rows: list[int], tokenizer: Tokenizer, room: int, apart: bool) -> list[int]:
    lengths: list[int] = []
    for start in range(0, len(rows), 1000):
        lengths += map(len, tokenizer.pieces(chain(*(examples.texts[r] for r in rows[start : start + 1000]))))
    each = np.array(lengths).reshape(len(rows), -1)
    return np.array(rows)[(each.max(1) if apart else each.sum(1)) > room].tolist()


def unknown_tokens(task: TaskData, tokenizer: Tokenizer) -> Iterator[Finding]:
    examples = task.train
    for _, rows in by_file(examples, np.arange(len(examples))) if tokenizer.unknown_id is not None else ():
        tried = _spread(rows, ROWS_FOR_UNKNOWNS)
        pieces = tokenizer.pieces(" ".join(examples.texts[row])[:2000] for row in tried)
        unknown = np.array([ids.count(tokenizer.unknown_id) for ids in pieces])  # type: ignore[arg-type]
        if (share := unknown.sum() / max(1, sum(map(len, pieces)))) > HIGH_SHARE_UNKNOWN:
            where, found = next(by_file(examples, np.array(tried)[unknown > 0]))
            message = f"the encoder does not know {share:.0%} of the tokens in {counted(len(tried), 'row')}."
            fix = 'Try encoder = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2".'
            yield Finding("warning", "unknown_tokens", where, len(found), message, fix)
