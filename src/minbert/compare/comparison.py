"""The result of `compare`: as JSON, as tables and sentences, and as a page."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from math import isclose
from pathlib import Path
from typing import Any, Literal

from minbert.compare import changes
from minbert.compare.differences import Difference
from minbert.compare.predictions import Changes
from minbert.report.listing import METRIC_NAMES, Listing, Shown
from minbert.report.rendering import render
from minbert.runtime.console import counted
from minbert.runtime.outputs import write_output
from minbert.store.card import list_in_card

# For a difference below 0, within noise, and above.
VERDICTS = {
    "models": ("worse", "within noise", "better"),
    "sharing": ("hurt", "no clear difference", "helped"),
}
_IN_A_SENTENCE = {
    "models": {1: "better on", -1: "worse on", 0: "within noise on"},
    "sharing": {1: "helped", -1: "hurt", 0: "made no clear difference to"},
}
_TERMS = (
    "Higher is better, and 1 is perfect. Other rows like these would probably give a difference within the "
    "95% interval. If that holds 0, the difference may be luck alone, which is called noise."
)
_OF_F1 = "Micro-F1 counts every label alike, and macro-F1 counts a rare class as much as a common one."
_QUORA = "* This encoder has seen Quora's question pairs, which flatters a score on those."
# Publishers that list Quora's question pairs among what their sentence encoders were trained on.
_SAW_QUORA = ("sentence-transformers/", "intfloat/")


def has_seen_quora(encoder: str) -> bool:
    return encoder.lower().startswith(_SAW_QUORA)


@dataclass(frozen=True)
class Entry:
    """A model, or the models that do the tasks alone. Outside predictions have only a name and a score."""

    name: str
    overall: float
    encoder: str | None = None
    layers: int | None = None
    seen_quora: bool = False
    bytes: int | None = None
    rows_per_second: float | None = None

    def costs_like(self, other: "Entry") -> bool:
        is_same_size = isclose(self.bytes or 0, other.bytes or 0, rel_tol=0.05)
        return is_same_size and (self.encoder, self.layers) == (other.encoder, other.layers)

    def cells(self, first: "Entry") -> tuple[str, ...]:
        if not (self.encoder and self.bytes and self.rows_per_second and first.rows_per_second):
            return self.name, "outside predictions", "", "", ""
        return (
            self.name,
            f"{self.encoder}{' *' * self.seen_quora}, {counted(self.layers or 0, 'layer')}",
            f"{self.bytes / 1e6:,.1f} MB",
            f"{self.rows_per_second:,.0f}",
            f"{self.rows_per_second / first.rows_per_second:.2f}×",
        )


@dataclass(frozen=True)
class Comparison(Shown):
    compared: Literal["models", "sharing"]
    seeds: int
    entries: list[Entry]  # the first is the baseline
    differences: list[list[Difference]]  # of each of the others from it
    changes: list[list[Changes]]  # likewise, for each task
    notes: list[str]

    def verdict(self, difference: Difference) -> str:
        return VERDICTS[self.compared][difference.sign + 1]

    def _against_baseline(self) -> Iterator[tuple[Entry, list[Difference]]]:
        return zip(self.entries[1:], self.differences, strict=True)

    def _changes_by_entry(self) -> Iterator[tuple[Entry, Changes]]:
        pairs = zip(self.entries[1:], self.changes, strict=True)
        return ((entry, of_task) for entry, found in pairs for of_task in found)

    def as_json(self) -> dict[str, Any]:
        return {
            "compared": self.compared,
            "seeds": self.seeds,
            "models": list(map(asdict, self.entries)),
            "differences": [
                {"model": entry.name, **self._difference_as_json(gap)}
                for entry, found in self._against_baseline()
                for gap in found
            ],
            "changes": [
                {"model": entry.name, **changes.as_json(found)} for entry, found in self._changes_by_entry()
            ],
            "notes": self.notes,
        }

    def _difference_as_json(self, gap: Difference) -> dict[str, Any]:
        fields = {key: value for key, value in asdict(gap).items() if key != "also"}
        by_other_metrics = {str(other.metric): self._difference_as_json(other) for other in gap.also}
        return fields | {"verdict": self.verdict(gap)} | by_other_metrics

    def cost_table(self) -> Listing:
        headings = ("Model", "Encoder", "Size", "Rows a second", "Speed against the first")
        rows = [entry.cells(self.entries[0]) for entry in self.entries]
        return Listing("Size and speed", headings, rows, _QUORA * any(one.seen_quora for one in self.entries))

    def _costs_if_they_differ(self) -> list[Listing | str]:
        """Two models of one encoder, such as before and after an update, differ in speed only by chance."""
        first, table = self.entries[0], self.cost_table()
        if all(first.costs_like(entry) for entry in self.entries[1:]):
            return []
        return [table, table.note] if table.note else [table]

    def _score_tables(self) -> Iterator[Listing]:
        first = self.entries[0].name
        for entry, found in self._against_baseline():
            headings = ("Task", "Metric", "Rows", first, entry.name, "Difference", "95% interval", "Verdict")
            rows = [self._cells(by_metric) for gap in found for by_metric in gap.by_metric]
            note = f"{_TERMS} {_OF_F1}" if any(gap.also for gap in found) else _TERMS
            yield Listing(f"{entry.name} against {first}", headings, rows, note)

    def _cells(self, gap: Difference) -> tuple[str, ...]:
        names = (gap.task, _name(gap.metric)) if gap.task else ("overall", "mean of the tasks")
        scores = f"{gap.baseline:.3f}", f"{gap.candidate:.3f}", f"{gap.difference:+.3f}"
        return *names, f"{gap.n:,}", *scores, f"{gap.low:+.3f} to {gap.high:+.3f}", self.verdict(gap)

    def sentences(self) -> Iterator[str]:
        for (entry, found), changed in zip(self._against_baseline(), self.changes, strict=True):
            signs = dict(named for gap in found if gap.task for named in _signs(gap))
            parts = (
                f"{words} {', '.join(tasks)}"
                for sign, words in _IN_A_SENTENCE[self.compared].items()
                if (tasks := [task for task in signs if signs[task] == sign])
            )
            against = f"Against {self.entries[0].name}, {entry.name} is"
            yield f"{'Sharing' if self.compared == 'sharing' else against} {'; '.join(parts)}."
            for of_task in changed:
                yield from changes.sentences(of_task)

    def caveats(self) -> Iterator[str]:
        if self.seeds > 1:
            yield f"Scores are means of {self.seeds} seeds, and the intervals include their spread."
        else:
            more = ": add --seeds 3 for that" if self.compared == "sharing" else ""
            yield f"The intervals cover the choice of rows, and not the spread between seeds{more}."
        yield from self.notes

    def _parts(self) -> list[Listing | str]:
        first = self.entries[0].name
        brief = (
            t for e, found in self._changes_by_entry() for t in changes.brief_tables(found, (first, e.name))
        )
        tables = [*self._costs_if_they_differ(), *self._score_tables(), *brief]
        return [*tables, "", *self.sentences(), *self.caveats()]

    def write(self, out: Path) -> Path:
        from minbert.report import plots  # slow to import

        first = self.entries[0].name
        pictures = [
            plots.intervals(
                f"{entry.name} minus {first}. A grey line holds 0: within noise.",
                [
                    (f"{one.task}, {_name(one.metric)}" if gap.also else one.task or "overall", *one.estimate)
                    for gap in found
                    for one in gap.by_metric
                ],
            )
            for entry, found in self._against_baseline()
        ]
        details = (
            t for e, found in self._changes_by_entry() for t in changes.full_tables(found, (first, e.name))
        )
        page = render(
            "comparison.html",
            title="Did sharing help?" if self.compared == "sharing" else "Which model is better?",
            sentences=list(self.sentences()),
            scores=list(self._score_tables()),
            plots=pictures,
            costs=self.cost_table(),
            caveats=list(self.caveats()),
            details=list(details),
        )
        list_in_card(written := write_output(out, page))
        return written


def _name(metric: str | None) -> str:
    return METRIC_NAMES.get(str(metric), str(metric))


def _signs(gap: Difference) -> list[tuple[str, int]]:
    """The task's name with its sign, or with each metric's where they differ."""
    if all(other.sign == gap.sign for other in gap.also):
        return [(f'"{gap.task}"', gap.sign)]
    return [(f'"{gap.task}" by {_name(one.metric)}', one.sign) for one in gap.by_metric]
