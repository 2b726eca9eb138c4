"""Findings about a task's date column."""

from collections.abc import Iterator

from minbert.audit.finding import Finding, Where
from minbert.corpus.corpus import TaskData
from minbert.data.days import dates_in


def doubtful_dates(task: TaskData) -> Iterator[Finding]:
    for file in {file.identity: file for file in task.train.files}.values():
        for note in dates_in(file).notes:
            fix = "Dates only decide which rows are scored as the latest."
            yield Finding("warning", "dates", Where.of("train", file.table), 1, note, fix)
