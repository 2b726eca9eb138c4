"""`check`: the audit and an estimate of the time, with no weights downloaded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from minbert.audit import Audit, audit
from minbert.config import Config
from minbert.fit.estimate import Estimate, estimate
from minbert.plan.plan import make_plan
from minbert.report.listing import Shown
from minbert.runtime.console import duration


@dataclass(frozen=True)
class Checked(Shown):
    audit: Audit
    estimate: Estimate
    hardware: str
    is_open: bool  # whether training has yet to choose between heads alone and fine-tuning

    def as_json(self) -> dict[str, Any]:
        return self.audit.as_json() | {"estimate": self.estimate._asdict() | {"hardware": self.hardware}}

    def _parts(self) -> Iterator[str]:
        yield from self.audit.lines()
        yield from self.audit.coders_in_full()
        times, where = self.estimate, f"on {self.hardware}"
        if not times.steps:
            total = duration(times.total_seconds)
            yield f"\nFitting the heads will take about {total} with scoring, {where}."
            return
        start = "Training will take"
        if self.is_open:
            heads = duration(times.heads_seconds)
            start = f"The heads will take about {heads}. If fine-tuning pays, training will take"
        yield (
            f"\n{start} about {duration(times.train_seconds)} for {times.steps:,} steps "
            f"({times.epochs:.1f} epochs), or {duration(times.total_seconds)} with scoring, {where}."
        )


def check(config: Config) -> Checked:
    plan = make_plan(config)
    is_open = plan.settings.tune == "auto" and plan.heads_suffice
    return Checked(audit(plan), estimate(plan), str(plan.hardware), is_open)
