"""The report: one HTML file that needs nothing else."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from minbert.errors import MinbertError
from minbert.evaluate.scores import Scored
from minbert.predict.predictor import Predictor
from minbert.report import measures, plots
from minbert.report.listing import Listing, verdicts
from minbert.report.quotes import Quote, quotes
from minbert.report.rendering import render
from minbert.report.review import outcomes
from minbert.report.sections import SECTIONS, Section
from minbert.report.span_section import span_section
from minbert.review.threshold import described
from minbert.runtime.console import duration
from minbert.store.model import ModelSpec
from minbert.store.stored import METRICS_FILE, SUMMARY_FILE

Record = dict[str, Any]
_SECTIONS: dict[str, Callable[..., Section]] = SECTIONS | {"spans": span_section}


def read_history(folder: Path) -> tuple[Record, list[Record]]:
    """A run's summary and its steps."""
    try:
        steps = [json.loads(line) for line in (folder / METRICS_FILE).read_bytes().splitlines()]
        return json.loads((folder / SUMMARY_FILE).read_bytes()), steps
    except (OSError, ValueError) as error:
        raise MinbertError(
            f"A report needs the {SUMMARY_FILE} and {METRICS_FILE} that training left in {folder} ({error})."
        ) from error


def report_page(
    name: str,
    predictor: Predictor,
    scored: Scored,
    summary: Record,
    steps: list[Record],
    given: Collection[str] = (),
    tfidf: Mapping[str, float] = {},
) -> str:
    """`given` names the tasks whose rows are not those that training scored. `tfidf` has scores on those."""
    spec, scores = predictor.spec, scored.scores["tasks"]
    sections = {task: _section(predictor, scored, task, is_given=task in given) for task in scored.rows}
    tfidf = {task: own for task, own in summary.get("tfidf", {}).items() if task not in given} | dict(tfidf)
    baselines = {task: {"baseline": _baseline(spec, scored, summary, task, given)} for task in scores}
    unscored = [task for task in spec.tasks if task not in summary["dev"]["tasks"] and task not in scores]
    shown = summary | {"dev": scored.scores, "tfidf": tfidf, "audit": {"tasks": baselines}}
    had_a_choice = "added_to" in summary or summary["best_step"] != summary["steps"]
    return render(
        "page.html",
        name=name,
        spec=spec,
        summary=summary,
        took=duration(summary["train_seconds"]),
        overall=scored.scores["overall"],
        scores=_scores(spec, scored, shown),
        verdicts=[*verdicts([*scores, *unscored], shown), *_trained_on(scores)],
        reviews=[(f"{task}: {described(own)}", own.threshold) for task, own in spec.reviews.items()],
        out_of_fold=any(task.get("out_of_fold") for task in scores.values()),
        chose_on_these=had_a_choice and any(task not in given for task in scores),
        only_spans=all(spec.kinds[task].tags_tokens for task in scores),
        sections=sections,
        curves=list(_curves(steps, summary["best_step"])),
        findings=_findings(summary["audit"]["findings"]),
    )


def _section(predictor: Predictor, scored: Scored, task: str, *, is_given: bool) -> Section:
    kind, outputs, rows = predictor.spec.kinds[task], scored.outputs[task], scored.rows[task]

    def quoted(picked: list[int]) -> list[Quote]:
        return quotes(predictor, task, [rows.texts[row] for row in picked], outputs[picked])

    section = _SECTIONS[kind.kind](kind, outputs, rows, quoted)
    if is_given and task in predictor.spec.reviews:
        section.tables.insert(0, outcomes(predictor, task, rows))
    return section


def _baseline(spec: ModelSpec, scored: Scored, summary: Record, name: str, given: Collection[str]) -> float:
    recorded = summary["audit"]["tasks"].get(name, {}).get("baseline")
    if name in given or recorded is None:
        return spec.kinds[name].baseline(scored.rows[name].labels, scored.rows[name].labels)
    return recorded


def _trained_on(scores: Record) -> Iterator[str]:
    for name, task in scores.items():
        if "trained_on" in task:
            others = (
                f" On the others it scores {task['score_on_others']:.3f}."
                if "score_on_others" in task
                else ""
            )
            yield f"{name}: the model trained on {task['trained_on']:,} of these rows.{others}"


def _scores(spec: ModelSpec, scored: Scored, summary: Record) -> Listing:
    rows, tests = [], summary.get("test", {}).get("tasks", {})
    for name, task in scored.scores["tasks"].items():
        low, high = measures.interval(spec.kinds[name], scored.outputs[name], scored.rows[name].labels)
        tfidf, constant = summary["tfidf"].get(name), summary["audit"]["tasks"][name]["baseline"]
        row = [name, task["metric"], f"{task['score']:.3f}", f"{low:.3f} to {high:.3f}"]
        row += ["" if tfidf is None else f"{tfidf:.3f}", f"{constant:.3f}", f"{task['n']:,}"]
        if tests:
            row.append(f"{tests[name]['score']:.3f}" if name in tests else "")
        rows.append(row)
    headings = ["Task", "Metric", "Score", "95% interval", "TF-IDF", "Ignoring the text", "Rows"]
    return Listing("", [*headings, "On test"] if tests else headings, rows)


def _lines(points: Iterator[tuple[int, dict[str, float]]]) -> dict[str, plots.Curve]:
    lines: dict[str, tuple[list[float], list[float]]] = {}
    for step, values in points:
        for name, value in values.items():
            steps, own = lines.setdefault(name, ([], []))
            steps.append(step)
            own.append(value)
    return dict(lines)


def _curves(steps: list[Record], best_step: int) -> Iterator[plots.Picture]:
    dev = _lines(
        (record["step"], {name: task["score"] for name, task in record["dev"]["tasks"].items()})
        for record in steps
        if "dev" in record
    )
    if dev:
        caption = "Scores on a sample of dev. The model at the dotted line was kept."
        yield plots.curves(caption, "score", dev, best_step)
    for key, caption in {
        "loss": "Training loss.",
        "weight": "The weight of each task's loss.",
        "gradient_cosine": "The cosine between two tasks' gradients. Below 0 they conflict.",
    }.items():
        if lines := _lines((record["step"], record.get(key, {})) for record in steps):
            yield plots.curves(caption, key.replace("_", " "), lines)


def _findings(findings: list[Record]) -> Listing:
    rows = [
        (
            found["level"].capitalize(),
            ", ".join(found["tasks"]),
            found["file"] + (f", at {', '.join(map(str, found['lines'][:5]))}" if found["lines"] else ""),
            f"{found['message']} {found['fix']}",
        )
        for found in findings
    ]
    return Listing("", ("", "Tasks", "Where", "Finding"), rows)
