"""Findings about spans: those that were mended or left out, split a token, or are marked only sometimes."""

from collections import defaultdict
from collections.abc import Iterator

from minbert.audit.finding import Finding, as_given, by_file
from minbert.corpus.corpus import TaskData
from minbert.data.examples import Examples
from minbert.runtime.console import counted
from minbert.tables.cells import excerpt
from minbert.text.offsets import token_offsets
from minbert.text.tokenizer import Tokenizer
from minbert.text.words import word_spans

MOST_ROWS, MOST_WORDS = 20_000, 6  # looked at in a split, and of a span that is sought in other rows


def span_findings(task: TaskData, tokenizer: Tokenizer) -> Iterator[Finding]:
    if not task.kind.tags_tokens:
        return
    for split, examples in as_given(task).items():
        yield from _split_tokens(split, examples.sample(MOST_ROWS), tokenizer)
        for where, rows in by_file(split, examples, task.kind.unseen(examples.labels)):
            message = f"{counted(len(rows), 'row has', 'rows have')} a type of span that no training row has."
            yield Finding(
                "warning", "missing_from_train", where, len(rows), message, "Those count as missed."
            )
    yield from _marked_sometimes(as_given(task)["train"].sample(MOST_ROWS))


def _split_tokens(split: str, examples: Examples, tokenizer: Tokenizer) -> Iterator[Finding]:
    texts, words = [row[0] for row in examples.texts], {}
    for row, (tokens, spans) in enumerate(zip(token_offsets(tokenizer, texts), examples.labels, strict=True)):
        for start, end, _ in spans:
            if any(((tokens.starts < place) & (place < tokens.ends)).any() for place in (start, end)):
                words[row] = texts[row][start:end]
    for where, rows in by_file(split, examples, list(words)):
        message = (
            f"{counted(len(rows), 'row has', 'rows have')} a span that starts or ends inside a token, such "
            f'as "{excerpt(words[rows[0]])}".'
        )
        fix = "The model can find only whole tokens, so check the offsets."
        yield Finding("warning", "span_splits_token", where, len(rows), message, fix)


def _marked_sometimes(examples: Examples) -> Iterator[Finding]:
    """Only words that are marked at least as often as not, since "my" may well be a span now and then."""
    marked, unmarked = defaultdict(list), defaultdict(list)
    for row, ((text,), spans) in enumerate(zip(examples.texts, examples.labels, strict=True)):
        for start, end, _ in spans:
            marked[text[start:end].casefold()].append(row)
    for row, ((text,), spans) in enumerate(zip(examples.texts, examples.labels, strict=True)):
        words = word_spans(text)
        for first, (start, _) in enumerate(words):
            for _, end in words[first : first + MOST_WORDS]:
                key = text[start:end].casefold()
                if key in marked and not any(span.start < end and start < span.end for span in spans):
                    unmarked[key].append(row)
    odd = {row: key for key, rows in unmarked.items() if len(rows) <= len(marked[key]) for row in rows}
    for where, rows in by_file("train", examples, list(odd)):
        example = odd[rows[0]]
        message = (
            f"{counted(len(rows), 'row has', 'rows have')} unmarked words that are a span elsewhere, such as "
            f'"{excerpt(example)}" in {examples.place(marked[example][0])}.'
        )
        yield Finding(
            "note", "marked_elsewhere", where, len(rows), message, "If they mean the same, mark them."
        )
