"""Findings about rows: those skipped, empty, leaked or contradicted."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from minbert.audit.finding import Finding, Level, Where, as_given, by_file
from minbert.corpus.corpus import TaskData
from minbert.corpus.leaks import Leak
from minbert.data.examples import File
from minbert.data.repeats import repeat_keys
from minbert.runtime.console import counted
from minbert.tables.cells import excerpt
from minbert.tables.table import LineNote

# What the reader mended, assumed or left out, by its code.
_PROBLEMS: dict[str, tuple[Level, str]] = {
    "totals": ("note", "If it is a text to learn from, move it away from the table's end."),
    "missing": ("note", "If it is a class, give it another name."),
    "no_class": ("note", 'If nobody has coded them, set coded = "labelled".'),
    "unclear_blanks": (
        "warning",
        'Were they coded? If so, set coded = "all", or name a column that marks them. If not, "labelled".',
    ),
    "odd_tick": ("warning", "If it means no, empty the cell."),
    "span_out_of_range": ("warning", "Such rows are left out. Offsets count from 0, with the end left out."),
    "words_not_found": ("warning", "Such rows are left out. Copy the words as the text has them."),
    "overlapping_spans": ("warning", "Spans cannot overlap, so the longer is kept. Give each layer a task."),
    "span_with_spaces": ("note", "The spaces are left out of the span."),
    "utf16_offsets": ("note", "Answers count an emoji as one, as Python does."),
}


def skipped(task: TaskData) -> Iterator[Finding]:
    for split, examples in as_given(task).items():
        for file in {file.identity: file for file in examples.files}.values():
            yield from _skipped_in(split, file)


def _skipped_in(split: str, file: File) -> Iterator[Finding]:
    for note in file.table.notes:
        if isinstance(note, LineNote):
            where, message = Where.of(split, file.table, [note.line]), note.text
        else:
            where, message = Where.of(split, file.table), note.removeprefix(f"{file.table.name}: ")
        yield Finding("note", "reading", where, 1, message, "If that is wrong, edit the file.")
    for code, (level, fix) in _PROBLEMS.items():
        if found := [problem for problem in file.problems if problem.code == code]:
            where = Where.of(split, file.table, list(dict.fromkeys(problem.line for problem in found)))
            more = f" There are {len(found):,} such." if found[1:] else ""
            yield Finding(level, code, where, len(found), found[0].message + more, fix)
    if file.has_labels and (lines := file.unlabelled_lines):
        message = f"skipped {counted(len(lines), 'row')} without a label, of {file.rows:,}."
        fix = "Fill a label in to use its row."
        if file.classes:
            fix += ' If they were all coded and have no class, set coded = "all".'
        yield Finding("note", "unlabelled", Where.of(split, file.table, lines), len(lines), message, fix)


def empty_texts(task: TaskData) -> Iterator[Finding]:
    for split, given in as_given(task).items():
        examples = replace(given, texts=list(task.extras.written(given.texts)))
        gaps = [row for row, texts in enumerate(examples.texts) if not all(map(str.strip, texts))]
        empty = [row for row in gaps if not any(map(str.strip, examples.texts[row]))]
        for where, rows in by_file(split, examples, empty):
            message = f"{counted(len(rows), 'row has', 'rows have')} a label but no text."
            fix = "Such rows are kept; fill the text in, or delete them."
            yield Finding("warning", "empty_text", where, len(rows), message, fix)
        for where, rows in by_file(split, examples, np.setdiff1d(gaps, empty)):
            message = f"{counted(len(rows), 'pair has', 'pairs have')} one blank text."
            fix = "Such rows are kept, and the model reads the other text."
            yield Finding("note", "blank_in_pair", where, len(rows), message, fix)


def leaks(task: TaskData, found: list[Leak], kept: bool) -> Iterator[Finding]:
    for table in {file.table.name: file.table for file in task.train.files}.values():
        if not (in_table := [leak for leak in found if leak.file == table.name]):
            continue
        lines = sorted({line for leak in in_table for line in leak.lines})
        parts = [
            f"{len(x.lines):,} repeat {counted(x.repeated_rows, 'row')} of {x.repeated_file}"
            for x in in_table
        ]
        rows = counted(len(lines), "training row that repeats", "training rows that repeat")
        message = f"{'kept' if kept else 'dropped'} {rows} a dev or test row ({'; '.join(parts)})."
        fix = (
            "Scores will look better than they are, until you remove train.keep_leaks."
            if kept
            else "To train on them, set train.keep_leaks = true."
        )
        where = Where.of("train", table, lines)
        yield Finding("warning" if kept else "note", "leak", where, len(lines), message, fix)


def conflicts(task: TaskData) -> Iterator[Finding]:
    train = task.train
    keys = repeat_keys(train.texts, ordered=not task.config.symmetric)
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    repeats = defaultdict(list)
    for row in np.flatnonzero(sizes[group] > 1).tolist():
        repeats[keys[row]].append(row)
    torn = {rows[0]: rows for rows in repeats.values() if task.kind.disagree([train.labels[i] for i in rows])}
    for _, firsts in by_file("train", train, list(torn)):
        where = next(by_file("train", train, [row for first in firsts for row in torn[first]]))[0]
        first, *others = torn[firsts[0]]
        other = next(
            (row for row in others if task.kind.disagree([train.labels[first], train.labels[row]])), others[0]
        )
        here, there = (excerpt(task.kind.shown(train.labels[row])) for row in (first, other))
        message = (
            f"{counted(len(firsts), 'text comes', 'texts come')} again with another label: "
            f'"{excerpt(train.texts[first][0])}" is "{here}" here, and "{there}" in {train.place(other)}.'
        )
        fix = "All are trained on; give each text one label."
        yield Finding("warning", "conflicting_labels", where, len(firsts), message, fix)
