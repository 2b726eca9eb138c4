"""What a model's methods give back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minbert.inference.review import described
from minbert.report.listing import Listing, Shown, score_listing, verdicts
from minbert.runtime.console import counted, duration
from minbert.spec.model import Export, ModelSpec


class Scores(dict[str, Any], Shown):
    """What `evaluate --json` prints: `overall`, and each of the `tasks`."""

    __str__ = dict.__repr__

    def _parts(self) -> Iterator[Listing | str]:
        yield score_listing(self, "task")
        for name, task in self["tasks"].items():
            if "classes" in task:
                rows = [
                    (label, *(_figure(own[key]) for key in ("f1", "precision", "recall")), f"{own['n']:,}")
                    for label, own in task["classes"].items()
                ]
                yield Listing("", (name, "F1", "precision", "recall", "rows"), rows)


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


@dataclass(frozen=True)
class Exported(Shown):
    folder: Path
    bytes: int
    difference: float  # the largest, between the original's outputs and the fp32 export's
    details: Export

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
