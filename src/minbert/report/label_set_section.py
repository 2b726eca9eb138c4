"""What a report says about a task with several labels a row."""

from collections import Counter
from itertools import compress

import numpy as np

from minbert.report import class_tables, measures
from minbert.report.class_tables import MixUps
from minbert.report.measures import Flags, Floats
from minbert.report.section import Section, TaskResults, add_calibration, mistakes_table, percent
from minbert.report.tfidf import DECIDED
from minbert.tasks.detail import Detail
from minbert.tasks.multilabel import Multilabel

MOST_PAIRED = 20  # of a row's missed labels, and of its wrong ones
MOST_CONSTANT = 5  # labels that a model which ignores the text gives


def label_set_section(results: TaskResults[Multilabel]) -> Section:
    kind, rows = results.kind, results.rows
    names, truth, guesses = measures.class_flags(kind, results.outputs, rows)
    with_parents = measures.class_scores(names, truth, guesses)
    is_scored = ~np.append(kind.is_parent, False)  # a parent has a row in the table, and counts nowhere else
    truth, guesses = truth & is_scored, guesses & is_scored
    by_class, mix_ups = list(compress(with_parents, is_scored)), _mix_ups(names, truth, guesses)
    chances = _chances(results)
    section = Section(
        _how_good(results, truth, guesses),
        "always giving the commonest labels",
        list(class_tables.where_mistakes_are(by_class, mix_ups)),
        list(class_tables.next_steps(results, by_class)),
        details=[f"The whole set of labels is right in {(truth == guesses).all(1).mean():.1%} of rows."],
        baseline=_commonest_labels(results),
    )
    # A row's surest mistake: a wrong label that it was sure of, or a missed one that it all but ruled out.
    surest = np.where(truth != guesses, abs(truth - chances), -1).max(1)

    def listed(flags: Flags) -> str:
        return "\n".join(f"• {names[i]}" for i in np.flatnonzero(flags))

    section.tables += [
        class_tables.class_table(
            results, "Classes, most mistakes first", class_tables.most_mistakes_first(with_parents)
        ),
        class_tables.mix_up_table(mix_ups),
        mistakes_table(
            results,
            "the most confident mistakes",
            [row for row in np.argsort(-surest, kind="stable").tolist() if surest[row] >= 0],
            ("Rightly given", "Missed", "Wrongly given"),
            lambda row: [
                listed(flags)
                for flags in (truth[row] & guesses[row], truth[row] > guesses[row], truth[row] < guesses[row])
            ],
        ),
    ]
    add_calibration(section, chances[guesses], truth[guesses], "labels")
    return section


def _how_good(results: TaskResults[Multilabel], truth: Flags, guesses: Flags) -> list[str]:
    hits, labelled, given = (int(flags.sum()) for flags in (truth & guesses, truth, guesses))
    scores, rows = results.scores, len(truth)
    often = (
        f"Of the labels that it gives, {percent(hits / given)} are right, and it finds "
        f"{percent(hits / max(labelled, 1))} of those that people gave."
        if given
        else "It gave none of these rows a label."
    )
    ranges = {results.kind.metric: f" ({results.likely_range})"}
    return [
        f"{often} It gives {given / rows:.1f} labels a row, where people gave {labelled / rows:.1f}.",
        f"As one score from 0 to 1, that is a micro-F1 of {scores['micro_f1']:.2f}"
        f"{ranges.get('micro_f1', '')}. Macro-F1, which counts a rare class as much as a common one, is "
        f"{scores['macro_f1']:.2f}{ranges.get('macro_f1', '')}.",
    ]


def _commonest_labels(results: TaskResults[Multilabel]) -> dict[str, float]:
    """The scores of giving every row the same few labels: as many as are best by micro-F1."""
    kind, labels = results.kind, results.rows.labels
    ranks = np.argsort(np.argsort(-np.array(kind.counts(labels)), kind="stable"))
    constants = (np.where(ranks < count, DECIDED, -DECIDED) for count in range(1, MOST_CONSTANT + 1))
    found = (kind.metrics(np.tile(outputs, (len(labels), 1)), labels) for outputs in constants)
    return max(found, key=lambda metrics: metrics["micro_f1"])


def _chances(results: TaskResults[Multilabel]) -> Floats:
    """[rows, classes + 1], with none for the classes that training never saw."""
    kind, detail = results.kind, Detail(probabilities=True)
    answers = measures.cross_fitted(kind, results.outputs, results.rows.labels, detail)
    return np.array([[*answer["probabilities"].values(), 0] for answer in answers])


def _mix_ups(names: list[str], truth: Flags, guesses: Flags) -> MixUps:
    return Counter(
        (names[missed], names[added])
        for has, said in zip(truth, guesses, strict=True)
        for missed in np.flatnonzero(has & ~said)[:MOST_PAIRED]
        for added in np.flatnonzero(said & ~has)[:MOST_PAIRED]
    )
