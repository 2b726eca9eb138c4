"""What a report says about one task, by its kind."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minbert.data.examples import Examples
from minbert.report import measures, plots
from minbert.report.listing import Listing
from minbert.report.measures import Flags, Floats
from minbert.report.quotes import Quote
from minbert.tasks.calibration import COVERAGE
from minbert.tasks.classes import Classes
from minbert.tasks.classification import Classification
from minbert.tasks.kind import Outputs
from minbert.tasks.regression import Regression

MOST_MISTAKES, MOST_CLASSES_DRAWN = 20, 20
CONFIDENCES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
SECOND_LOOK = "Labels worth a second look"

Quoter = Callable[[list[int]], list[Quote]]  # the texts of these rows, as the page shows them


@dataclass
class Section:
    facts: list[str] = field(default_factory=list)
    pictures: list[plots.Picture] = field(default_factory=list)
    tables: list[Listing] = field(default_factory=list)


def _regression(kind: Regression, outputs: Outputs, rows: Examples, quoted: Quoter) -> Section:
    answers, truth = measures.cross_fitted(kind, outputs, rows.labels), np.array(rows.labels)
    guesses, low, high = np.array([[a["prediction"], a["low"], a["high"]] for a in answers]).T
    furthest = np.argsort(-abs(truth - guesses))[:MOST_MISTAKES].tolist()
    mistakes = [
        (
            rows.place(i),
            text,
            f"{truth[i]:g}",
            f"{guesses[i]:{',.0f' if kind.spread > 100 else '.3g'}}",
        )
        for i, text in zip(furthest, quoted(furthest), strict=True)
    ]
    covered = ((low <= truth) & (truth <= high)).mean()
    return Section(
        [
            f"A prediction's interval is ± {kind.margin:.4g}, meant to hold {COVERAGE:.0%} of labels. Fitted "
            f"on other rows, it holds {covered:.1%} of these."
        ],
        [plots.scatter(truth, guesses)],
        [Listing(f"{SECOND_LOOK}: the largest errors", ("Where", "Text", "Labelled", "Predicted"), mistakes)],
    )


def _classes(kind: Classes, outputs: Outputs, rows: Examples, quoted: Quoter) -> Section:
    names, truth, guesses = measures.class_flags(kind, outputs, rows)
    right = np.all(truth == guesses, axis=1)
    raw = kind.uncalibrated().predictions(outputs)
    before, after = (
        np.array([answer["confidence"] for answer in answers])
        for answers in (raw, measures.cross_fitted(kind, outputs, rows.labels))
    )
    lines = {"calibrated": measures.reliability(after, right), "raw": measures.reliability(before, right)}

    def listed(flags: Flags) -> str:
        return ", ".join(names[i] for i in np.flatnonzero(flags)) or "(none)"

    surest = [i for i in np.argsort(-after).tolist() if not right[i]][:MOST_MISTAKES]
    mistakes = [
        (rows.place(i), text, listed(truth[i]), listed(guesses[i]), f"{after[i]:.0%}")
        for i, text in zip(surest, quoted(surest), strict=True)
    ]
    scores, is_ordered = measures.class_scores(names, truth, guesses), getattr(kind, "ordered", False)
    if is_ordered:
        scores.sort(key=lambda own: names.index(own.name))
    by_class = [
        (s.name, *("" if v is None else f"{v:.3f}" for v in (s.f1, s.precision, s.recall)), f"{s.rows:,}")
        for s in scores
    ]
    return Section(
        [
            f"Confidence is off by {100 * lines['calibrated'].gap:.1f} points on average, against "
            f"{100 * lines['raw'].gap:.1f} before calibration. The temperature is {kind.temperature:.2f}."
        ],
        [plots.calibration(lines), plots.kept(*measures.kept_rows(after, right))],
        [
            _by_confidence(after, right),
            Listing(
                f"Classes, {'in order' if is_ordered else 'worst first'}",
                ("Class", "F1", "Precision", "Recall", "Rows"),
                by_class,
            ),
            Listing(
                f"{SECOND_LOOK}: the most confident mistakes",
                ("Where", "Text", "Labelled", "Predicted", "Confidence"),
                mistakes,
            ),
        ],
    )


def _by_confidence(confidences: Floats, right: Flags) -> Listing:
    kept = {least: confidences >= least for least in CONFIDENCES}
    rows = [
        (f"{c:.0%}", f"{own.mean():.1%}", f"{right[own].mean():.1%}") for c, own in kept.items() if own.any()
    ]
    return Listing("Keeping only confident rows", ("Confidence from", "Rows kept", "Right"), rows)


def _multilabel(kind: Classes, outputs: Outputs, rows: Examples, quoted: Quoter) -> Section:
    section = _classes(kind, outputs, rows, quoted)
    section.facts.append("A row is right only if its whole set of labels is.")
    names, truth, guesses = measures.class_flags(kind, outputs, rows)
    swaps = Counter(
        (int(missed), int(added))
        for has, said in zip(truth, guesses, strict=True)
        for missed in np.flatnonzero(has & ~said)[:MOST_CLASSES_DRAWN]
        for added in np.flatnonzero(said & ~has)[:MOST_CLASSES_DRAWN]
    )
    section.tables.insert(1, _mix_ups(names, swaps))
    return section


def _classification(kind: Classification, outputs: Outputs, rows: Examples, quoted: Quoter) -> Section:
    section, (names, truth, guesses) = (
        _classes(kind, outputs, rows, quoted),
        measures.class_flags(kind, outputs, rows),
    )
    pairs = Counter(zip(truth.argmax(1).tolist(), guesses.argmax(1).tolist(), strict=True))
    wrong = Counter({(has, said): count for (has, said), count in pairs.items() if has != said})
    drawn, caption = np.flatnonzero((truth | guesses).any(0)).tolist(), "Rows by label and prediction."
    if len(drawn) > MOST_CLASSES_DRAWN:
        caption = f"The {MOST_CLASSES_DRAWN} classes of the commonest mix-ups, of {len(drawn):,}."
        confused = [index for pair, _ in wrong.most_common() for index in pair]
        drawn = list(dict.fromkeys(confused + drawn))[:MOST_CLASSES_DRAWN]
        section.tables.insert(1, _mix_ups(names, wrong))
    if kind.ordered:
        drawn.sort()
        found = kind.metrics(outputs, rows.labels)
        if "mean_distance" in found:
            section.facts.append(
                f"On average an answer is {found['mean_distance']:.2f} classes from its label. "
                f"The quadratic kappa is {found['quadratic_kappa']:.3f}."
            )
    counts = np.array([[pairs[has, said] for said in drawn] for has in drawn])
    section.pictures.append(plots.confusion(caption, [names[i] for i in drawn], counts, truth.sum(0)[drawn]))
    return section


def _mix_ups(names: list[str], pairs: Counter[tuple[int, int]]) -> Listing:
    rows = [(names[has], names[said], f"{count:,}") for (has, said), count in pairs.most_common(10)]
    return Listing("The commonest mix-ups", ("Labelled", "Predicted", "Rows"), rows)


SECTIONS: dict[str, Callable[[Any, Outputs, Examples, Quoter], Section]] = {
    "classification": _classification,
    "multilabel": _multilabel,
    "regression": _regression,
}
