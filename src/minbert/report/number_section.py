"""What a report says about a task with one number a row."""

import math

import numpy as np

from minbert.report import measures
from minbert.report.section import CHECK_THE_LABELS, Section, TaskResults, mistakes_table
from minbert.tasks.calibration import COVERAGE
from minbert.tasks.regression import Regression


def number_section(results: TaskResults[Regression]) -> Section:
    from minbert.report import plots  # slow to import

    kind, truth = results.kind, np.array(results.rows.labels)
    answers = measures.cross_fitted(kind, results.outputs, results.rows.labels)
    guesses, low, high = np.array([[a["prediction"], a["low"], a["high"]] for a in answers]).T
    errors, decimals = abs(truth - guesses), max(2 - math.floor(math.log10(kind.spread) + 0.5), 0)

    def figure(value: float) -> str:
        return f"{value:,.{decimals}f}"

    lowest, highest = np.quantile(truth, [0.25, 0.75])
    ends = {"lowest": truth <= lowest, "highest": truth >= highest}
    leans = {end: float((guesses - truth)[rows].mean()) for end, rows in ends.items()}
    lean = ", and ".join(
        f"for the {end} quarter of labels it answers {figure(abs(by))} too {'high' if by > 0 else 'low'}"
        for end, by in leans.items()
    )
    table = mistakes_table(
        results,
        "the largest errors",
        np.argsort(-errors, kind="stable").tolist(),
        ("Labelled", "Answered"),
        lambda row: (f"{truth[row]:,.10g}", figure(guesses[row])),
    )
    return Section(
        [
            f"Its answer is off by {figure(errors.mean())} on average, where the labels run from "
            f"{truth.min():,.10g} to {truth.max():,.10g}. Nine answers in ten are within "
            f"{figure(np.quantile(errors, 0.9))} of the label.",
            f"Its correlation with the labels, where 1 is perfect and 0 is no link, is "
            f"{results.scores['pearson']:.2f} ({results.likely_range}).",
        ],
        "always answering the mean",
        [f"On average, {lean}."],
        [CHECK_THE_LABELS, "Then label more rows, and add them with `minbert update`."],
        [table],
        [plots.scatter(truth, guesses)],
        [
            f"An answer's interval is ± {kind.margin:.4g}, meant to hold {COVERAGE:.0%} of labels. Fitted "
            f"on other rows, it holds {((low <= truth) & (truth <= high)).mean():.1%} of these."
        ],
    )
