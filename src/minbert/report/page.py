"""The report: one HTML file that needs nothing else. It opens in plain words, and ends with the details."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minbert.errors import MinbertError
from minbert.evaluate.intervals import interval
from minbert.evaluate.remarks import Remark
from minbert.evaluate.scores import Scored
from minbert.predict.predictor import Predictor
from minbert.report.forms import FORMS
from minbert.report.listing import METRIC_NAMES, Listing, main_metrics, verdicts
from minbert.report.opening import Metrics, Opening, Yardsticks, opening
from minbert.report.quotes import Quote, quotes
from minbert.report.rendering import render
from minbert.report.review import outcomes
from minbert.report.section import Section, TaskResults
from minbert.report.tfidf import recorded_tfidf
from minbert.report.training import Record, curves, findings_table
from minbert.review.wording import described
from minbert.runtime.console import duration
from minbert.store.stored import METRICS_FILE, SUMMARY_FILE


def read_history(folder: Path) -> tuple[Record, list[Record]]:
    """A run's summary and its steps."""
    try:
        steps = [json.loads(line) for line in (folder / METRICS_FILE).read_bytes().splitlines()]
        return json.loads((folder / SUMMARY_FILE).read_bytes()), steps
    except (OSError, ValueError) as error:
        raise MinbertError(
            f"A report needs the {SUMMARY_FILE} and {METRICS_FILE} that training left in {folder} ({error})."
        ) from error


@dataclass(frozen=True)
class TaskReport:
    scores: Record
    yardsticks: Yardsticks
    opening: Opening
    section: Section


def report_page(
    name: str,
    predictor: Predictor,
    scored: Scored,
    summary: Record,
    steps: list[Record],
    given: Collection[str] = (),
    tfidf: Mapping[str, Metrics] = {},
) -> str:
    """`given` names the tasks whose rows are not those that training scored. `tfidf` has scores on those."""
    tfidf = {task: found for task, found in recorded_tfidf(summary).items() if task not in given} | {**tfidf}
    reports = {
        task: _task_report(predictor, scored, summary, task, tfidf.get(task, {}), is_given=task in given)
        for task in scored.rows
    }
    spec, had_a_choice = predictor.spec, "added_to" in summary or summary["best_step"] != summary["steps"]
    as_trained = [task for task in reports if task not in given and task in summary["dev"]["tasks"]]
    return render(
        "page.html",
        name=name,
        spec=spec,
        summary=summary,
        reports=reports,
        unscored=[task for task in spec.tasks if task not in reports],
        took=duration(summary["train_seconds"]),
        overall=scored.scores["overall"],
        scores=_score_table(reports),
        verdicts=list(verdicts(as_trained, summary)),
        out_of_fold=any(report.scores.get("out_of_fold") for report in reports.values()),
        chose_on_these=had_a_choice and bool(as_trained),
        has_tfidf=bool(tfidf),
        curves=list(curves(steps, summary["best_step"])),
        findings=findings_table(summary["audit"]["findings"]),
    )


def _task_report(
    predictor: Predictor, scored: Scored, summary: Record, task: str, tfidf: Metrics, *, is_given: bool
) -> TaskReport:
    kind, outputs, rows = predictor.spec.kinds[task], scored.outputs[task], scored.rows[task]
    scores, audited = scored.scores["tasks"][task], summary["audit"]["tasks"].get(task, {})
    in_training = {} if is_given else summary["dev"]["tasks"].get(task, {})
    if "interval" not in scores:
        # Training knew the rows' groups, which cannot be told from the scored rows alone.
        is_same = in_training.get("n") == scores["n"] and abs(in_training["score"] - scores["score"]) < 1e-3
        scores = scores | {
            "interval": (is_same and in_training.get("interval"))
            or interval(kind, outputs, rows, "out_of_fold" in scores)
        }

    def quoted(picked: list[int]) -> list[Quote]:
        return quotes(predictor, task, [rows.texts[row] for row in picked], outputs[picked])

    results = TaskResults(kind, outputs, rows, scores, quoted, audited)
    section = FORMS[kind.form].section(results)
    ignoring = section.baseline or _baseline(results, None if is_given else audited.get("baseline"))
    yardsticks = Yardsticks(ignoring, tfidf, summary.get("test", {}).get("tasks", {}).get(task, {}))
    first = opening(results, section, yardsticks, in_training)
    if review := predictor.spec.reviews.get(task):
        first.remarks.append(Remark(described(review), is_warning=not review.threshold))
        if is_given:
            section.tables.insert(0, outcomes(predictor, task, rows))
    return TaskReport(scores, yardsticks, first, section)


def _baseline(results: TaskResults[Any], recorded: float | None) -> Metrics:
    kind, labels = results.kind, results.rows.labels
    return {kind.metric: kind.baseline(labels, labels) if recorded is None else recorded}


def _score_table(reports: Mapping[str, TaskReport]) -> Listing:
    rows, has_tests = [], any(report.yardsticks.test for report in reports.values())
    for task, report in reports.items():
        scores, (ignoring, tfidf, test) = report.scores, report.yardsticks
        for metric in main_metrics(scores):
            score, *others = (
                f"{found[metric]:.3f}" if metric in found else ""
                for found in (scores, tfidf, ignoring, *[test] * has_tests)
            )
            ends = "{:.3f} to {:.3f}".format(*scores["interval"]) if metric == scores["metric"] else ""
            rows.append((task, METRIC_NAMES.get(metric, metric), score, ends, f"{scores['n']:,}", *others))
    headings = ("Task", "Metric", "Score", "95% interval", "Rows", "TF-IDF", "Ignoring the text")
    return Listing("", (*headings, "On test") if has_tests else headings, rows)
