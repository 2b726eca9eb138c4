"""The sentences that open a report: how good a task's answers are, against what, and what to do next."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from minbert.evaluate.remarks import Remark, remarks
from minbert.report.listing import METRIC_NAMES, main_metrics
from minbert.report.section import Section, TaskResults, in_a_row, score_text
from minbert.runtime.console import counted

Metrics = Mapping[str, float]


class Yardsticks(NamedTuple):
    """What a task's score is read against. Each has at least the task's main metric, or is empty."""

    ignoring_the_text: Metrics
    tfidf: Metrics
    test: Mapping[str, Any]  # the model's own scores, on the test rows


class Opening(NamedTuple):
    sentences: list[str]
    remarks: list[Remark]
    next_steps: list[str]


def opening(
    results: TaskResults[Any], section: Section, yardsticks: Yardsticks, in_training: Mapping[str, Any]
) -> Opening:
    """`in_training` has the scores that training recorded, if those were of the same rows."""
    scores, next_steps = results.scores, section.next_steps
    if any(scores[name] <= yardsticks.ignoring_the_text[name] for name in main_metrics(scores)):
        next_steps = ["Do not use it yet. Check that the labels belong to their texts.", *next_steps]
    sentences = [
        *section.how_good,
        _measured_on(scores, yardsticks.test),
        _against_simple_ways(scores, section.ignoring_the_text, yardsticks),
        *_against_coders(results),
        *section.mistakes,
    ]
    return Opening(sentences, [*_trained_on(scores), *remarks(in_training)], next_steps)


def _in_words(scores: Mapping[str, Any], metrics: Metrics) -> str:
    """The figures in `metrics` that match those of the task with these `scores`."""
    names = [name for name in main_metrics(scores) if name in metrics]
    return in_a_row([f"{METRIC_NAMES.get(name, name)} {score_text(name, metrics[name])}" for name in names])


def _measured_on(scores: Mapping[str, Any], test: Mapping[str, Any]) -> str:
    unseen = "" if "trained_on" in scores else ", each answered by a model that had not learned from it"
    sentence = f"That was measured on {counted(scores['n'], 'labelled row')}{unseen}."
    if test:
        sentence += f" The {counted(test['n'], 'test row')} gave {_in_words(scores, test)}."
    return sentence


def _against_simple_ways(scores: Mapping[str, Any], ignoring_the_text: str, yardsticks: Yardsticks) -> str:
    ways = {"counting words (TF-IDF)": yardsticks.tfidf, ignoring_the_text: yardsticks.ignoring_the_text}
    ways = {way: metrics for way, metrics in ways.items() if metrics}
    best = {name: max(found.get(name, -1) for found in ways.values()) for name in main_metrics(scores)}
    lost = [name for name in best if best[name] >= scores[name]]
    them = "the simple ways" if len(ways) > 1 else "the simplest way"
    if lost:
        by = f" by {METRIC_NAMES[lost[0]]}" if len(lost) < len(best) else ""
        verdict = f"It does not beat {them}{by}"
    elif best[scores["metric"]] >= scores["interval"][0]:
        in_which = f" in {METRIC_NAMES[scores['metric']]}" if len(best) > 1 else ""
        verdict = f"It is ahead of {them}, but{in_which} by less than its margin of error"
    else:
        verdict = f"It beats {them}"
    figures = "; ".join(f"{way} gets {_in_words(scores, metrics)}" for way, metrics in ways.items())
    return f"{verdict}: {figures}."


def _against_coders(results: TaskResults[Any]) -> Iterator[str]:
    if coders := results.audited.get("coders"):
        yield (
            f"People differ too. On {counted(coders['rows'], 'row')} that were labelled twice, one coder "
            f"scored against another gets {_in_words(results.scores, coders['metrics'])}, where the model "
            f"gets {_in_words(results.scores, results.scores)}."
        )


def _trained_on(scores: Mapping[str, Any]) -> Iterator[Remark]:
    if "trained_on" in scores:
        keys = {scores["metric"]: "score_on_others", "micro_f1": "micro_f1_on_others"}
        others = {metric: scores[key] for metric, key in keys.items() if key in scores}
        on_others = f" The others give {_in_words(scores, others)}." if others else ""
        flattered = (
            f"These figures are too good: the model trained on {scores['trained_on']:,} of these rows."
        )
        yield Remark(flattered + on_others, is_warning=True)
