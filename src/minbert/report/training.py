"""What a report shows of the run that made a model: its curves, and what the audit found."""

from collections.abc import Iterable, Iterator
from typing import Any

from minbert.report.listing import METRIC_NAMES, Listing, Picture, main_metrics

Record = dict[str, Any]
_CAPTIONS = {
    "loss": "Training loss.",
    "weight": "The weight of each task's loss.",
    "gradient_cosine": "The cosine between two tasks' gradients. Below 0 they conflict.",
}


def curves(steps: list[Record], best_step: int) -> Iterator[Picture]:
    if not steps:
        return
    from minbert.report import plots  # slow to import

    dev = _lines((record["step"], _scores(record["dev"]["tasks"])) for record in steps if "dev" in record)
    if dev:
        caption = "Scores on a sample of dev. The model at the dotted line was kept."
        yield plots.curves(caption, "score", dev, best_step)
    for key, caption in _CAPTIONS.items():
        if lines := _lines((record["step"], record.get(key, {})) for record in steps):
            yield plots.curves(caption, key.replace("_", " "), lines)


def _scores(tasks: dict[str, Record]) -> dict[str, float]:
    return {
        f"{name}, {METRIC_NAMES.get(metric, metric)}": task[metric]
        for name, task in tasks.items()
        for metric in main_metrics(task)
    }


def _lines(points: Iterable[tuple[int, dict[str, float]]]) -> dict[str, tuple[list[float], list[float]]]:
    lines: dict[str, tuple[list[float], list[float]]] = {}
    for step, by_name in points:
        for name, value in by_name.items():
            steps, values = lines.setdefault(name, ([], []))
            steps.append(step)
            values.append(value)
    return lines


def findings_table(findings: list[Record]) -> Listing:
    rows = [
        (
            found["level"].capitalize(),
            ", ".join(found["tasks"]),
            f"{found['message'][:1].upper()}{found['message'][1:]} {found['fix']}",
            found["file"] + (f", at {', '.join(map(str, found['lines'][:5]))}" if found["lines"] else ""),
        )
        for found in findings
    ]
    return Listing("", ("", "Tasks", "Finding", "Where"), rows)
