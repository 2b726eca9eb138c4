"""What a model's methods give back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minbert.report.listing import Listing, Shown, as_html, score_listing, verdicts
from minbert.review.wording import described
from minbert.runtime.console import counted, duration
from minbert.store.model import Export, ModelSpec

MOST_CLASSES_IN_A_MATRIX = 12  # that is displayed: a larger one would not fit a notebook's width


class Scores(dict[str, Any], Shown):
    """What `evaluate --json` prints: `overall`, and each of the `tasks`."""

    __str__ = dict.__repr__

    def _parts(self) -> Iterator[Listing | str]:
        yield score_listing(self, "task")
        for name, task in self["tasks"].items():
            if "interval" in task:
                low, high = task["interval"]
                yield f"{name}: the 95% interval of {task['metric']} is {low:.3f} to {high:.3f}."
            if "classes" in task:
                yield _class_listing(name, task["classes"])
            if "confusion" in task and len(task["confusion"]["classes"]) <= MOST_CLASSES_IN_A_MATRIX:
                yield _confusion_listing(**task["confusion"])


def _class_listing(task: str, classes: Mapping[str, Any]) -> Listing:
    rows = [
        (label, *(_figure(scores[key]) for key in ("f1", "precision", "recall")), f"{scores['n']:,}")
        for label, scores in classes.items()
    ]
    return Listing("", (task, "F1", "precision", "recall", "rows"), rows)


def _confusion_listing(classes: list[str], counts: list[list[int]]) -> Listing:
    rows = [(label, *(f"{count:,}" for count in row)) for label, row in zip(classes, counts, strict=True)]
    return Listing("", ("label ↓, prediction →", *classes), rows)


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


@dataclass(frozen=True)
class Exported(Shown):
    folder: Path
    bytes: int
    difference: float  # the largest, between the original's outputs and the fp32 export's
    details: Export

    def _repr_html_(self) -> str:
        return as_html([f"Wrote {self.bytes / 1e6:,.1f} MB to {self.folder}.", *self._parts()])

    def _parts(self) -> Iterator[Listing | str]:
        details = self.details
        rows = "dev rows" if details.checked_on_dev else "made-up texts"
        yield f"In fp32, outputs on {rows} differ from the model's by at most {self.difference:.1e}."
        if details.scores:
            scores = [
                (name, f"{a:.3f}", f"{b:.3f}", f"{b - a:+.3f}") for name, (a, b) in details.scores.items()
            ]
            yield Listing("", ("task", "fp32", "int8", "change"), scores)


def describe_training(spec: ModelSpec, summary: Mapping[str, Any]) -> Iterator[Listing | str]:
    how = f"{counted(summary['steps'], 'step')} of fine-tuning" if summary["steps"] else "heads alone"
    yield f"A model on {spec.encoder}: {how}, in {duration(summary['train_seconds'])}."
    for split in (split for split in ("dev", "test") if summary.get(split, {}).get("tasks")):
        yield score_listing(summary[split], split)
    yield from verdicts(spec.tasks, summary)
    yield from (f"{name}: {described(review)}" for name, review in spec.reviews.items())
