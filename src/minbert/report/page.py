"""The report: one HTML file that needs nothing else."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from minbert.errors import MinbertError
from minbert.inference.evaluation import Scored
from minbert.report import measures, plots
from minbert.report.sections import SECTIONS, Table
from minbert.runtime import atomic
from minbert.runtime.console import duration
from minbert.spec.model import ModelSpec
from minbert.spec.stored import METRICS_FILE, SUMMARY_FILE

Record = dict[str, Any]


def read_history(folder: Path) -> tuple[Record, list[Record]]:
    """A run's summary and its steps."""
    try:
        steps = [json.loads(line) for line in (folder / METRICS_FILE).read_bytes().splitlines()]
        return json.loads((folder / SUMMARY_FILE).read_bytes()), steps
    except (OSError, ValueError) as error:
        raise MinbertError(
            f"A report needs the {SUMMARY_FILE} and {METRICS_FILE} that training left in {folder} ({error})."
        ) from error


def require_page_name(out: Path) -> Path:
    if out.suffix.lower() not in (".html", ".htm"):
        raise MinbertError(f"This writes a web page, so --out must end in .html, and {out} does not.")
    return out


def write_page(template: str, out: Path, **values: Any) -> None:
    templates = Environment(
        loader=PackageLoader("minbert.report", ""), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template(template).render(**values)
    atomic.write_text(out, page.encode(errors="replace").decode())  # JSON can carry half a surrogate pair


def write_report(
    folder: Path, spec: ModelSpec, scored: Scored, out: Path, given: Collection[str] = ()
) -> None:
    """`given` names the tasks whose rows are not the dev rows of training."""
    summary, steps = read_history(folder)
    sections = {
        name: SECTIONS[task.labels.kind](task.labels, scored.outputs[name], scored.rows[name])
        for name, task in spec.tasks.items()
    }
    had_a_choice = "added_to" in summary or any("dev" in record for record in steps)
    write_page(
        "page.html",
        out,
        name=folder.resolve().name,
        spec=spec,
        summary=summary,
        took=duration(summary["train_seconds"]),
        overall=scored.scores["overall"],
        scores=_scores(spec, scored, summary, given),
        chose_on_these=had_a_choice and any(name not in given for name in spec.tasks),
        sections=sections,
        curves=list(_curves(steps, summary["best_step"])),
        findings=_findings(summary["audit"]["findings"]),
    )


def _scores(spec: ModelSpec, scored: Scored, summary: Record, given: Collection[str]) -> Table:
    rows, tests = [], summary.get("test", {}).get("tasks", {})
    for name, task in scored.scores["tasks"].items():
        kind, labels = spec.tasks[name].labels, scored.rows[name].labels
        if kind.metric == "accuracy":
            low, high = measures.accuracy_interval(task["score"], len(labels))
        else:
            low, high = measures.interval(kind.scorer(scored.outputs[name], labels), len(labels))
        if name not in given and name in summary["audit"]["tasks"]:
            baseline = summary["audit"]["tasks"][name]["baseline"]
        else:
            constant = np.tile(kind.constant_output(labels)[: kind.width], (len(labels), 1))
            baseline = kind.metrics(constant, labels)[kind.metric]
        figures = [f"{task['score']:.3f}", f"{low:.3f} to {high:.3f}", f"{baseline:.3f}", f"{task['n']:,}"]
        test = [f"{tests[name]['score']:.3f}" if name in tests else ""] if tests else []
        rows.append([name, task["metric"], *figures, *test])
    headings = ["Task", "Metric", "Score", "95% interval", "Ignoring the text", "Rows"]
    return Table("", headings + ["On test"] * bool(tests), rows)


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


def _findings(findings: list[Record]) -> Table:
    rows = [
        (
            found["level"].capitalize(),
            ", ".join(found["tasks"]),
            found["file"] + (f", at {', '.join(map(str, found['lines'][:5]))}" if found["lines"] else ""),
            f"{found['message']} {found['fix']}",
        )
        for found in findings
    ]
    return Table("", ("", "Tasks", "Where", "Finding"), rows)
