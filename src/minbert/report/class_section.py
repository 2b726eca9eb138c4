"""What a report says about a task with one class a row."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minbert.data.examples import Examples
from minbert.report import class_tables, measures
from minbert.report.listing import Listing
from minbert.report.measures import Flags
from minbert.report.section import Section, TaskResults, add_calibration, mistakes_table, percent
from minbert.tasks.classification import Classification
from minbert.tasks.kind import Outputs

MOST_IN_A_MATRIX = 8  # classes. A larger one would not fit the page.


def class_section(results: TaskResults[Classification]) -> Section:
    kind, outputs, rows, scores = results.kind, results.outputs, results.rows, results.scores
    names, truth, guesses = measures.class_flags(kind, outputs, rows)
    labelled, answered = ([names[i] for i in flags.argmax(1)] for flags in (truth, guesses))
    right = np.all(truth == guesses, axis=1)
    confidences = np.array([a["confidence"] for a in measures.cross_fitted(kind, outputs, rows.labels)])
    by_class = measures.class_scores(names, truth, guesses)
    mix_ups = Counter((has, said) for has, said in zip(labelled, answered, strict=True) if has != said)
    section = Section(
        [f"It gives the right class to {percent(scores['accuracy'])} of rows ({results.likely_range})."],
        "always giving the commonest class",
        list(class_tables.where_mistakes_are(by_class, mix_ups)),
        list(class_tables.next_steps(results, by_class)),
        details=[f"Macro-F1 is {scores['macro_f1']:.3f}, and the temperature {kind.temperature:.2f}."],
    )
    if "mean_distance" in scores:
        section.how_good.append(f"On average it is {scores['mean_distance']:.2f} steps of the scale off.")
        section.details.append(f"The quadratic kappa is {scores['quadratic_kappa']:.3f}.")
    section.tables += [
        class_tables.class_table(results, "Classes, in order", by_class)
        if kind.ordered
        else class_tables.class_table(
            results, "Classes, most mistakes first", class_tables.most_mistakes_first(by_class)
        ),
        _matrix(*confusion(names, truth, guesses))
        if kind.width <= MOST_IN_A_MATRIX
        else class_tables.mix_up_table(mix_ups),
        mistakes_table(
            results,
            "the most confident mistakes",
            [row for row in np.argsort(-confidences, kind="stable").tolist() if not right[row]],
            ("Labelled", "Answered", "Confidence"),
            lambda row: (labelled[row], answered[row], f"{confidences[row]:.0%}"),
        ),
    ]
    add_calibration(section, confidences, right, "answers")
    return section


def confusion(names: list[str], truth: Flags, guesses: Flags) -> tuple[list[str], NDArray[np.int64]]:
    """The classes, and the rows counted by label (down) and answer (across)."""
    size = len(names) - (not truth[:, -1].any())  # the last stands for all that training never saw
    counts = np.zeros((size, size), np.int64)
    np.add.at(counts, (truth.argmax(1), guesses.argmax(1)), 1)
    return names[:size], counts


def _matrix(names: list[str], counts: NDArray[np.int64]) -> Listing:
    rows = [(name, *(f"{count:,}" for count in line)) for name, line in zip(names, counts, strict=True)]
    note = "Each line counts the rows with one label by the answer that they got."
    return Listing("Labels against answers", ("Labelled", *names), rows, note)


def class_details(kind: Classification, outputs: Outputs, rows: Examples) -> dict[str, Any]:
    names, counts = confusion(*measures.class_flags(kind, outputs, rows))
    matrix = {"classes": names, "counts": counts.tolist()}
    return measures.details_by_class(kind, outputs, rows) | {"confusion": matrix}
