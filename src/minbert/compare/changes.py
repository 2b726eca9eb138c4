"""What changed between two candidates on one task, class by class and row by row, for people to read."""

from collections.abc import Iterator, Sequence
from typing import Any

from minbert.compare.predictions import OUTCOMES, ChangedRow, Changes, ClassChange
from minbert.report.listing import Listing
from minbert.report.quotes import Piece, Quote
from minbert.runtime.console import counted
from minbert.tables.cells import cell_text, excerpt

# A fall in a class's recall is named from so much, and so many rows. One of two rows says nothing.
NOTABLE_FALL, NOTABLE_ROWS = 0.1, 3
BRIEF_CLASSES, BRIEF_ROWS = 5, 5
MOST_ROWS = 1000  # listed for a task. All are counted.
_JUDGEMENTS = {True: "rightly", False: "wrongly", None: "not judged"}
_OUTCOMES = {"worse": "worse", "better": "better", "neither": "no nearer"}


def as_json(changes: Changes) -> dict[str, Any]:
    def row_as_json(row: ChangedRow) -> dict[str, Any]:
        fields = row._asdict()
        moved = {key: [part for part, _ in fields.pop(key)] for key in ("added", "dropped")}
        return fields | moved if changes.parts else fields

    return {
        "task": changes.task,
        "classes": [change._asdict() for change in changes.classes],
        **{str(outcome): len(changes.rows_that_are(outcome)) for outcome in OUTCOMES},
        "rows": list(map(row_as_json, changes.rows[:MOST_ROWS])),
    }


def sentences(changes: Changes) -> Iterator[str]:
    if changes.rows:
        worse, better, neither = (len(changes.rows_that_are(outcome)) for outcome in OUTCOMES)
        rest = f", and {counted(neither, 'is', 'are')} as far from the label as before" * bool(neither)
        yield (
            f'On "{changes.task}", {counted(len(changes.rows), "answer")} changed: {better:,} for the '
            f"better, {'' if neither else 'and '}{worse:,} for the worse{rest}."
        )
    if changes.rows and changes.parts:
        added = [is_right for row in changes.rows for _, is_right in row.added]
        dropped = [is_right for row in changes.rows for _, is_right in row.dropped]
        yield (
            f"It added {counted(len(added), changes.parts)} ({added.count(True):,} rightly), and dropped "
            f"{len(dropped):,} ({dropped.count(True):,} rightly)."
        )
    fallen = [
        f'"{excerpt(c.name, 60)}" from {c.baseline_recall:.2f} to {c.candidate_recall:.2f} ({c.n:,} rows)'
        for c in changes.classes
        if round(-c.recall_change, 6) >= NOTABLE_FALL and round(-c.recall_change * c.n) >= NOTABLE_ROWS
    ]
    if fallen:
        more = f", and for {len(fallen) - BRIEF_CLASSES:,} more" * (len(fallen) > BRIEF_CLASSES)
        named = ", ".join(fallen[:BRIEF_CLASSES])
        yield f"Recall, the share of a class's rows that is found, fell for {named}{more}."


def brief_tables(changes: Changes, names: Sequence[str]) -> Iterator[Listing]:
    """For a terminal: only the largest changes. `names` are the two candidates'."""
    moved = [change for change in changes.classes if change.recall_change and not change.apart]
    apart = [change for change in changes.classes if change.apart][: 2 * BRIEF_CLASSES]
    if classes := [*moved[:BRIEF_CLASSES], *moved[BRIEF_CLASSES:][-BRIEF_CLASSES:], *apart]:
        first = f"class of {changes.task}{_part_of(classes, changes.classes)}"
        yield Listing("", (first, "rows", "recall", "change", "F1"), list(map(_class_cells, classes)))
    worse = changes.rows_that_are("worse")
    if rows := worse[:BRIEF_ROWS]:
        first = f"answer that got worse{_part_of(rows, worse)}"
        lines = [(_text(row, 60), *_before_and_after(changes, row, "; ")) for row in rows]
        yield Listing("", (first, *(("added", "dropped") if changes.parts else names)), lines)


def full_tables(changes: Changes, names: Sequence[str]) -> Iterator[Listing]:
    """For the page."""
    note = (
        f"Each pair of figures runs from {names[0]} to {names[1]}. Recall is the share of a class's rows "
        "that was found. F1 also counts the rows that were given it wrongly, and runs from 0 to 1."
    )
    note += " A class is apart if not every model has it." * any(change.apart for change in changes.classes)
    headings: tuple[str, ...] = ("Class", "Rows", "Recall", "Change in recall", "F1")
    yield Listing(f"{changes.task}: each class", headings, list(map(_class_cells, changes.classes)), note)
    rows = changes.rows[:MOST_ROWS]
    filters = {"Outcome": [[_OUTCOMES[row.outcome]] for row in rows]}
    if changes.classes:
        filters["Class"] = [_classes_concerned(changes, row) for row in rows]
    lines = [
        (
            _text(row, 300),
            _label(row.label),
            *_before_and_after(changes, row, "\n"),
            _OUTCOMES[row.outcome],
            row.place,
        )
        for row in rows
    ]
    headings = ("Text", "Labelled", *(("Added", "Dropped") if changes.parts else names), "Outcome", "Where")
    note = "An answer is better if it is nearer to what people labelled. Those that got worse come first."
    yield Listing(
        f"{changes.task}: the answers that changed", headings, lines, note, len(changes.rows), filters
    )


def _part_of(shown: Sequence[Any], every: Sequence[Any]) -> str:
    return f", {len(shown):,} of {len(every):,}" * (len(shown) < len(every))


def _classes_concerned(changes: Changes, row: ChangedRow) -> list[str]:
    moved = [part for part, _ in row.added + row.dropped]
    return [cell_text(name) or "(blank)" for name in (moved or (row.label, row.baseline, row.candidate))]


def _text(row: ChangedRow, length: int) -> str:
    return " / ".join(excerpt(text, length) for text in row.texts)


def _label(label: Any) -> str:
    if isinstance(label, list):
        return "\n".join(f"• {cell_text(part)}" for part in label) or "(none)"
    return f"{label:.5g}" if isinstance(label, float) else cell_text(label)


def _before_and_after(changes: Changes, row: ChangedRow, between: str) -> list[Quote | str]:
    """Of a set, only the parts that came and went: two long sets look alike."""
    if not changes.parts:
        return [_label(row.baseline), _label(row.candidate)]
    return [_judged(row.added, between), _judged(row.dropped, between)]


def _judged(parts: Sequence[tuple[Any, bool | None]], between: str) -> Quote:
    pieces = []
    for part, is_right in parts:
        pieces += [
            Piece(between),
            Piece(cell_text(part), True, _JUDGEMENTS[is_right], is_right is False),
        ]
    return Quote(pieces[1:])


def _class_cells(change: ClassChange) -> tuple[str, ...]:
    return (
        excerpt(change.name, 80),
        f"{change.n:,}",
        f"{change.baseline_recall:.2f} to {change.candidate_recall:.2f}",
        "apart" if change.apart else f"{change.recall_change:+.2f}",
        f"{change.baseline_f1:.2f} to {change.candidate_f1:.2f}",
    )
