"""What a report is given about one task, what it says about it, and the parts that all labels share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from minbert.data.examples import Examples
from minbert.report import measures
from minbert.report.listing import Bar, Listing, Picture
from minbert.report.measures import Flags, Floats
from minbert.report.quotes import Quote
from minbert.runtime.console import counted
from minbert.tasks.kind import Kind, Outputs

MOST_MISTAKES = 20
CONFIDENCES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
SECOND_LOOK = "Labels worth a second look"
CHECK_THE_LABELS = f'Read "{SECOND_LOOK}" below, and correct any label that is wrong.'

SomeKind = TypeVar("SomeKind", bound=Kind)


@dataclass(frozen=True)
class TaskResults(Generic[SomeKind]):
    kind: SomeKind
    outputs: Outputs
    rows: Examples
    scores: Mapping[str, Any]  # as `evaluate --json` gives them, with their `interval`
    quoted: Callable[[list[int]], list[Quote]]  # the texts of these rows, as the page shows them
    audited: Mapping[str, Any] = field(default_factory=dict)  # what the audit of training found

    @property
    def likely_range(self) -> str:
        low, high = (score_text(self.kind.metric, end) for end in self.scores["interval"])
        return f"probably between {low} and {high}"


@dataclass
class Section:
    """The first four open the report, in plain words. The `details` close it."""

    how_good: list[str]
    ignoring_the_text: str  # what a model that reads nothing does, such as "always answering the mean"
    mistakes: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    tables: list[Listing] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    detail_tables: list[Listing] = field(default_factory=list)
    baseline: Mapping[str, float] | None = None  # of ignoring the text, where one metric does not say it


def score_text(metric: str, score: float) -> str:
    return percent(score) if metric == "accuracy" else f"{score:.2f}"


def percent(share: float) -> str:
    """Rounding never claims all or none."""
    text = f"{share:.0%}"
    return {"100%": "over 99%", "0%": "under 1%"}.get(text, text) if 0 < share < 1 else text


def in_a_row(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def share_bar(share: float | None) -> Bar | str:
    return "" if share is None else Bar(percent(share).replace("over ", ">").replace("under ", "<"), share)


def mistakes_table(
    results: TaskResults[Any],
    which: str,
    worst_first: Sequence[int],
    headings: Sequence[str],
    cells: Callable[[int], Sequence[object]],
) -> Listing:
    """The first of these rows, each as its text, its `cells` and its place. A text is shown once."""
    firsts = np.unique(results.rows.keys[list(worst_first)], return_index=True)[1]
    shown = [worst_first[place] for place in np.sort(firsts)[:MOST_MISTAKES]]
    texts = results.quoted(shown)
    note = "Some may be slips in the labels, and not the model's."
    if marked := sum(any(piece.is_marked for piece in text.pieces) for text in texts):
        where = "The" if marked == len(texts) else f"In {marked} of the texts, the"
        note += f" {where} words that pull the model towards its answer are marked."
    rows = [(text, *cells(row), results.rows.place(row)) for row, text in zip(shown, texts, strict=True)]
    return Listing(f"{SECOND_LOOK}: {which}", ("Text", *headings, "Where"), rows, note, len(firsts))


def confidence_table(confidences: Floats, right: Flags, answers: str) -> Listing:
    """`answers` is the word for what has a confidence, such as "labels"."""
    kept = {least: confidences >= least for least in CONFIDENCES}
    rows = [
        (f"{least:.0%}", share_bar(is_kept.mean()), share_bar(right[is_kept].mean()))
        for least, is_kept in kept.items()
        if is_kept.any()
    ]
    note = f"Confidence is the model's estimate that it is right. Asking for more keeps fewer {answers}."
    headings = ("Confidence from", f"{answers.capitalize()} kept", "Of those, right")
    return Listing(f"Keeping only the confident {answers}", headings, rows, note)


def add_calibration(section: Section, confidences: Floats, right: Flags, answers: str) -> None:
    if not len(right):
        return
    found = measures.reliability(confidences, right)
    rows = [
        (share_bar(said), share_bar(was)) for said, was in zip(found.confidence, found.accuracy, strict=True)
    ]
    note = (
        f"The {counted(len(right), answers[:-1])} in groups of equal size, from the least confident up. "
        f"Confidence is off by {100 * found.gap:.1f} points on average."
    )
    section.tables.append(confidence_table(confidences, np.asarray(right), answers))
    section.detail_tables.append(Listing("Calibration", ("Mean confidence", "Right"), rows, note))
