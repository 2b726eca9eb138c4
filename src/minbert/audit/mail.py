"""Findings about what mail holds besides its writer's words."""

from collections.abc import Collection, Iterator

from minbert.audit.finding import Finding, Level, by_file
from minbert.corpus.corpus import TaskData
from minbert.data.markup import stripped
from minbert.runtime.console import counted

MOST_ROWS = 5000
MATTERS = 0.05  # of the texts
_PARTS = {
    "html": ("html", "HTML markup"),
    "replies": ("quoted_replies", "a quoted reply"),
    "signatures": ("signatures", "a signature"),
}


def mail_findings(task: TaskData, strip: Collection[str]) -> Iterator[Finding]:
    rows = task.train.sample(MOST_ROWS)
    texts = [max(row, key=len) for row in rows.texts]
    for part, (code, what) in _PARTS.items():
        before, texts = texts, [stripped(text, [part]) for text in texts]
        changed = [row for row, (old, new) in enumerate(zip(before, texts, strict=True)) if old != new]
        for where, found in by_file("train", rows, changed):
            message = f"{counted(len(found), 'text has', 'texts have')} {what}"
            message += f", in a sample of {MOST_ROWS:,}." if len(rows) < len(task.train) else "."
            level: Level = "note"
            if task.kind.tags_tokens:
                fix = "Spans point into the whole text, so it is kept."
            elif part in strip:
                fix = "It is removed, in training and in predicting."
            else:
                level = "warning" if len(changed) >= MATTERS * len(rows) else "note"
                fix = f'The model reads it too, unless you add "{part}" to train.strip.'
            yield Finding(level, code, where, len(found), message, fix)
