"""What a report says about a task of spans."""

import numpy as np

from minbert.data.examples import Examples
from minbert.report import measures, plots
from minbert.report.listing import Listing
from minbert.report.quotes import Quote, with_spans
from minbert.report.sections import MOST_MISTAKES, SECOND_LOOK, Quoter, Section
from minbert.tasks.classes import label_key
from minbert.tasks.kind import Outputs
from minbert.tasks.span_labels import SpanSet
from minbert.tasks.spans import Spans, exact

MOST_SPANS_SHOWN = 12  # of a row


def span_section(kind: Spans, outputs: Outputs, rows: Examples, quoted: Quoter) -> Section:
    answers = [own["prediction"] for own in measures.cross_fitted(kind, outputs, rows.labels)]
    found = list(map(kind.as_label, answers))
    judged = [
        (span["confidence"], (span["start"], span["end"], label_key(span["label"])) in truth)
        for spans, truth in zip(answers, map(exact, rows.labels), strict=True)
        for span in spans
    ]
    scores = kind.metrics(outputs, rows.labels)
    section = Section(
        [
            f"Of the spans that were found, {scores['precision']:.1%} are right. Of those that are labelled, "
            f"{scores['recall']:.1%} were found. A span is right only with its exact ends and its type."
        ]
    )
    if judged:
        confidences, right = map(np.array, zip(*judged, strict=True))
        line = measures.reliability(confidences, right)
        section.facts.append(f"A span's confidence is off by {100 * line.gap:.1f} points on average.")
        section.pictures.append(plots.calibration({"calibrated": line}))
    by_type = [
        (name, *(f"{own[key]:.3f}" for key in ("f1", "precision", "recall")), f"{own['n']:,}")
        for name, own in kind.by_type(outputs, rows.labels).items()
    ]
    errors = [len(exact(has) ^ exact(said)) for has, said in zip(rows.labels, found, strict=True)]
    mistakes = [
        (
            rows.place(i),
            _marked(rows, i, rows.labels[i], found[i]),
            _marked(rows, i, found[i], rows.labels[i]),
        )
        for i in np.argsort(np.negative(errors), kind="stable")[:MOST_MISTAKES].tolist()
        if errors[i]
    ]
    headings = ("Where", "Labelled, with misses in red", "Found, with false ones in red")
    section.tables += [
        Listing("Types, worst first", ("Type", "F1", "Precision", "Recall", "Spans"), by_type),
        Listing(f"{SECOND_LOOK}: the rows with most mistakes", headings, mistakes),
    ]
    return section


def _marked(rows: Examples, row: int, spans: SpanSet, others: SpanSet) -> Quote:
    shared = exact(others)
    noted = [(span.start, span.end, span.type, not exact((span,)) <= shared) for span in spans]
    wrong_first = sorted(noted, key=lambda own: not own[3])
    return with_spans(rows.texts[row][0], sorted(wrong_first[:MOST_SPANS_SHOWN]))
