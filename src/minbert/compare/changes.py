"""What changed between two contenders on one task, class by class and row by row, for people to read."""

from collections.abc import Iterator, Sequence
from typing import Any

from minbert.compare.contest import ChangedRow, Changes, ClassChange
from minbert.report.listing import Listing
from minbert.runtime.console import counted
from minbert.tables.cells import excerpt
from minbert.tables.sinks import flat_text

# A fall in a class's recall is named from so much, and so many rows. One of two rows says nothing.
NOTABLE_FALL, NOTABLE_ROWS = 0.1, 3
BRIEF_CLASSES, BRIEF_ROWS = 5, 5


def as_json(changes: Changes) -> dict[str, Any]:
    return {
        "task": changes.task,
        "classes": [own._asdict() for own in changes.classes],
        **{str(outcome): count for outcome, count in changes.counts.items()},
        "rows": [own._asdict() for own in changes.rows],
    }


def sentences(changes: Changes) -> Iterator[str]:
    counts = changes.counts
    if total := sum(counts.values()):
        yield (
            f'On "{changes.task}", {counted(total, "answer")} changed: {counts["better"]:,} for the better, '
            f"and {counts['worse']:,} for the worse."
        )
    fallen = [
        f'"{excerpt(own.name)}" from {own.baseline_recall:.2f} to {own.candidate_recall:.2f} ({own.n:,} rows)'
        for own in changes.classes
        if round(-own.recall_change, 6) >= NOTABLE_FALL and round(-own.recall_change * own.n) >= NOTABLE_ROWS
    ]
    if fallen:
        more = f", and for {len(fallen) - BRIEF_CLASSES:,} more" * (len(fallen) > BRIEF_CLASSES)
        yield f"Recall fell for {', '.join(fallen[:BRIEF_CLASSES])}{more}."


def listings(changes: Changes, names: Sequence[str], *, brief: bool) -> Iterator[Listing]:
    """`names` are the two contenders'. In brief, only the largest changes."""
    classes, rows = changes.classes, changes.rows
    if brief:
        moved = [own for own in classes if own.recall_change and not own.apart]
        apart = [own for own in classes if own.apart][: 2 * BRIEF_CLASSES]
        classes = [*moved[:BRIEF_CLASSES], *moved[BRIEF_CLASSES:][-BRIEF_CLASSES:], *apart]
        rows = [own for own in rows if own.outcome == "worse"][:BRIEF_ROWS]
    if classes:
        part = f", {len(classes):,} of {len(changes.classes):,}" * (len(classes) < len(changes.classes))
        headings: tuple[str, ...] = (f"class of {changes.task}{part}", "rows", "recall", "change", "F1")
        yield Listing(
            f"{changes.task}: each class, from {names[0]} to {names[1]}", headings, list(map(_cells, classes))
        )
    if rows:
        total = changes.counts["worse"] if brief else sum(changes.counts.values())
        first = ("answer that got worse" if brief else "changed answer") + f", {len(rows):,} of {total:,}" * (
            len(rows) < total
        )
        title = f"{changes.task}: the answers that changed"
        if brief:
            yield Listing(title, (first, *names), [(_text(own, 60), *_answers(own)[1:]) for own in rows])
        else:
            yield Listing(title, (first, "answers", "outcome"), [_row_in_full(own, names) for own in rows])


def _row_in_full(own: ChangedRow, names: Sequence[str]) -> tuple[str, ...]:
    answers = (f"{who}: {answer}" for who, answer in zip(("label", *names), _answers(own), strict=True))
    return f"{_text(own, 300)}\n({own.place})", "\n".join(answers), own.outcome


def _text(own: ChangedRow, length: int) -> str:
    return " / ".join(excerpt(text, length) for text in own.texts)


def _answers(own: ChangedRow) -> list[str]:
    labels = (own.label, own.baseline, own.candidate)
    return [f"{x:.5g}" if isinstance(x, float) else excerpt(flat_text(x), 60) for x in labels]


def _cells(own: ClassChange) -> tuple[str, ...]:
    return (
        excerpt(own.name, 60),
        f"{own.n:,}",
        f"{own.baseline_recall:.2f} to {own.candidate_recall:.2f}",
        "apart" if own.apart else f"{own.recall_change:+.2f}",
        f"{own.baseline_f1:.2f} to {own.candidate_f1:.2f}",
    )
