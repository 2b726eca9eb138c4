"""What a report says about a task of spans."""

from collections import Counter
from typing import Any

import numpy as np

from minbert.data.examples import Examples
from minbert.report import class_tables, measures
from minbert.report.listing import Listing
from minbert.report.measures import ClassScore
from minbert.report.quotes import Quote, with_spans
from minbert.report.section import (
    CHECK_THE_LABELS,
    MOST_MISTAKES,
    SECOND_LOOK,
    Section,
    TaskResults,
    add_calibration,
    percent,
)
from minbert.tasks.classes import label_key
from minbert.tasks.kind import Outputs
from minbert.tasks.span_labels import SpanSet
from minbert.tasks.spans import Spans, exact

MOST_SPANS_SHOWN = 12  # of a row


def span_section(results: TaskResults[Spans]) -> Section:
    kind, rows, scores = results.kind, results.rows, results.scores
    answers = [answer["prediction"] for answer in measures.cross_fitted(kind, results.outputs, rows.labels)]
    found = list(map(kind.as_label, answers))
    by_type = class_tables.most_mistakes_first(_type_scores(kind, rows.labels, found))
    section = Section(
        [
            f"Of the spans that it marks, {percent(scores['precision'])} are right, and it finds "
            f"{percent(scores['recall'])} of those that people marked. A span is right only with its exact "
            "ends and its type.",
            f"As one score from 0 to 1, that is an F1 of {scores['f1']:.2f} ({results.likely_range}).",
        ],
        "marking nothing",
        list(class_tables.where_mistakes_are(by_type, Counter())),
        [CHECK_THE_LABELS, "Then label more rows, and train again."],
        [
            class_tables.class_table(results, "Types, most mistakes first", by_type, "Spans"),
            _mistakes(rows, found),
        ],
    )
    right = [
        (span["start"], span["end"], label_key(span["label"])) in truth
        for spans, truth in zip(answers, map(exact, rows.labels), strict=True)
        for span in spans
    ]
    confidences = [span["confidence"] for spans in answers for span in spans]
    add_calibration(section, np.array(confidences), np.array(right), "spans")
    return section


def span_details(kind: Spans, outputs: Outputs, rows: Examples) -> dict[str, Any]:
    return {"classes": kind.by_type(outputs, rows.labels)}


def _type_scores(kind: Spans, labels: list[SpanSet], found: list[SpanSet]) -> list[ClassScore]:
    hits, labelled, given = Counter[str](), Counter[str](), Counter[str]()
    for has, said in zip(map(exact, labels), map(exact, found), strict=True):
        for counts, spans in ((hits, has & said), (labelled, has), (given, said)):
            counts.update(key for _, _, key in spans)
    names = {key: key for key in sorted(labelled)} | {label_key(name): name for name in kind.types}
    return [ClassScore(name, hits[key], labelled[key], given[key]) for key, name in names.items()]


def _mistakes(rows: Examples, found: list[SpanSet]) -> Listing:
    errors = [len(exact(has) ^ exact(said)) for has, said in zip(rows.labels, found, strict=True)]
    wrong = [row for row in np.argsort(np.negative(errors), kind="stable").tolist() if errors[row]]
    lines = [
        (
            _marked(rows.texts[row][0], rows.labels[row], found[row]),
            _marked(rows.texts[row][0], found[row], rows.labels[row]),
            rows.place(row),
        )
        for row in wrong[:MOST_MISTAKES]
    ]
    headings = ("Labelled, with misses in red", "Found, with false ones in red", "Where")
    return Listing(f"{SECOND_LOOK}: the rows with most mistakes", headings, lines, total=len(wrong))


def _marked(text: str, spans: SpanSet, others: SpanSet) -> Quote:
    shared = exact(others)
    noted = [(span.start, span.end, span.type, not exact((span,)) <= shared) for span in spans]
    wrong_first = sorted(noted, key=lambda span: not span[3])
    return with_spans(text, sorted(wrong_first[:MOST_SPANS_SHOWN]))
