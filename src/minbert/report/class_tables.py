"""A report's tables and sentences about each class, for one class a row and for several."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from minbert.report.listing import Listing
from minbert.report.measures import ClassScore
from minbert.report.section import CHECK_THE_LABELS, TaskResults, in_a_row, share_bar
from minbert.runtime.console import counted
from minbert.tables.cells import excerpt

MOST_NAMED, MOST_MIX_UPS = 3, 10
FEW_ROWS = 20  # of a class in training. Each further row then still helps much.
TERMS = (
    "Found (recall) is the share of a class's rows that the model gave it to. Right when given (precision) "
    "is how often that answer was right. F1 joins the two, from 0 to 1. With few rows, all three are rough."
)

MixUps = Counter[tuple[str, str]]  # rows by what people gave and what the model gave instead


def class_table(
    results: TaskResults[Any], title: str, scores: Sequence[ClassScore], unit: str = "Rows"
) -> Listing:
    headings, note = ["Class", unit, "Missed", "Wrongly given", "Found", "Right when given", "F1"], TERMS
    rows: list[list[object]] = [
        [
            score.name,
            *(f"{count:,}" for count in (score.labelled, score.missed, score.wrongly_given)),
            share_bar(score.recall),
            share_bar(score.precision),
            _figure(score.f1),
        ]
        for score in scores
    ]
    if between_coders := results.audited.get("coders", {}).get("classes"):
        headings.append("F1 between coders")
        note += " A model seldom does better on a class than the people who labelled it."
        for row, score in zip(rows, scores, strict=True):
            row.append(_figure(between_coders.get(score.name, {}).get("f1")))
    return Listing(title, headings, rows, note.replace("rows", unit.lower()))


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def most_mistakes_first(scores: Sequence[ClassScore]) -> list[ClassScore]:
    """By their number, since the lowest scores are of classes too rare to matter much or to measure."""
    return sorted(scores, key=lambda score: (-score.mistakes, -score.labelled))


def where_mistakes_are(scores: Sequence[ClassScore], mix_ups: MixUps) -> Iterator[str]:
    wrong = [score for score in most_mistakes_first(scores) if score.mistakes]
    if not wrong:
        return
    named = [
        f'"{excerpt(score.name, 60)}" (missed {score.missed:,} of {score.labelled:,}, '
        f"wrongly given {counted(score.wrongly_given, 'time')})"
        for score in wrong[:MOST_NAMED]
    ]
    is_spread = 2 * sum(s.mistakes for s in wrong[:MOST_NAMED]) < sum(s.mistakes for s in wrong)
    spread = f"Its mistakes are spread over {len(wrong):,} classes, and the most"
    yield f"{spread if is_spread else 'Most of its mistakes'} are in {in_a_row(named)}."
    for (labelled, given), count in mix_ups.most_common(1):
        if count > 1:
            yield (
                f'Its commonest mix-up is to answer "{excerpt(given, 60)}" for "{excerpt(labelled, 60)}", '
                f"in {count:,} rows."
            )


def mix_up_table(mix_ups: MixUps) -> Listing:
    rows = [(*pair, f"{count:,}") for pair, count in mix_ups.most_common(MOST_MIX_UPS)]
    note = "Where two classes are often mixed up, label more rows of both, or merge them."
    return Listing("The commonest mix-ups", ("Labelled", "Answered", "Rows"), rows, note, len(mix_ups))


def next_steps(results: TaskResults[Any], scores: Sequence[ClassScore]) -> Iterator[str]:
    if not any(score.mistakes for score in scores):
        yield "Try it on newer rows with `minbert evaluate MODEL FILE`."
        return
    trained_on = results.audited.get("labels", {}).get("classes", {})
    few = sum(rows < FEW_ROWS for rows in trained_on.values())
    how_many = f"{few:,} of the" if few < len(trained_on) else "all"
    why = f": {how_many} {len(trained_on):,} classes had fewer than {FEW_ROWS} to learn from" * bool(few)
    yield (
        f"Label more rows{why}. `minbert predict MODEL FILE --worksheet` picks those that help most, and "
        "`minbert update` learns them."
    )
    yield CHECK_THE_LABELS
