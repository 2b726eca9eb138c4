"""The result of `compare`: as JSON, as tables and sentences, and as a page."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from minbert.compare import changes
from minbert.compare.contest import Changes
from minbert.compare.differences import Difference
from minbert.errors import quoted
from minbert.report import plots
from minbert.report.listing import Listing, Shown
from minbert.report.rendering import render
from minbert.runtime.console import counted
from minbert.runtime.outputs import write_output

# For a difference below 0, within noise, and above.
VERDICTS = {
    "models": ("worse", "within noise", "better"),
    "sharing": ("hurt", "no clear difference", "helped"),
}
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

    def cells(self, first: "Entry") -> tuple[str, ...]:
        overall = f"{self.overall:.3f}" + (f" ({self.overall / first.overall:.1%})" if first.overall else "")
        if not (self.layers and self.bytes and self.rows_per_second and first.rows_per_second):
            return self.name, "outside predictions", overall, "", ""
        return (
            self.name,
            f"{self.encoder}{' *' * self.seen_quora}, {counted(self.layers, 'layer')}",
            overall,
            f"{self.bytes / 1e6:,.1f} MB",
            f"{self.rows_per_second:,.0f} ({self.rows_per_second / first.rows_per_second:.2f}×)",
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
        return ((entry, own) for entry, found in pairs for own in found)

    def as_json(self) -> dict[str, Any]:
        return {
            "compared": self.compared,
            "seeds": self.seeds,
            "models": list(map(asdict, self.entries)),
            "differences": [
                {"model": entry.name, **asdict(own), "verdict": self.verdict(own)}
                for entry, found in self._against_baseline()
                for own in found
            ],
            "changes": [
                {"model": entry.name, **changes.as_json(own)} for entry, own in self._changes_by_entry()
            ],
            "notes": self.notes,
        }

    def tables(self) -> Iterator[Listing]:
        first = self.entries[0]
        rows = [entry.cells(first) for entry in self.entries]
        yield Listing("", ("model", "encoder", "overall", "size", "rows a second"), rows)
        for entry, found in self._against_baseline():
            headings = ("task", "metric", "rows", first.name, entry.name, "difference", "95% interval", "")
            yield Listing("", headings, list(map(self._cells, found)))

    def details(self, *, brief: bool = False) -> Iterator[Listing]:
        for entry, own in self._changes_by_entry():
            yield from changes.listings(own, (self.entries[0].name, entry.name), brief=brief)

    def _cells(self, own: Difference) -> tuple[str, ...]:
        scores = f"{own.baseline:.3f}", f"{own.candidate:.3f}", f"{own.difference:+.3f}"
        interval = f"{own.low:+.3f} to {own.high:+.3f}"
        return own.task or "overall", own.metric or "", f"{own.n:,}", *scores, interval, self.verdict(own)

    def sentences(self) -> Iterator[str]:
        for (entry, found), changed in zip(self._against_baseline(), self.changes, strict=True):
            worse, unclear, better = (
                quoted([own.task for own in found if own.task and own.sign == sign], 99)
                for sign in (-1, 0, 1)
            )
            if self.compared == "sharing":
                parts = {"helped": better, "hurt": worse, "made no clear difference to": unclear}
                start = "Sharing"
            else:
                parts = {"better on": better, "worse on": worse, "within noise on": unclear}
                start = f"Against {self.entries[0].name}, {entry.name} is"
            yield f"{start} {'; '.join(f'{words} {tasks}' for words, tasks in parts.items() if tasks)}."
            for own in changed:
                yield from changes.sentences(own)

    def caveats(self) -> Iterator[str]:
        if self.seeds > 1:
            yield f"Scores are means of {self.seeds} seeds, and the intervals include their spread."
        else:
            more = ": add --seeds 3 for that" if self.compared == "sharing" else ""
            yield f"The intervals cover the choice of rows, and not the spread between seeds{more}."
        if any(entry.seen_quora for entry in self.entries):
            yield "* This encoder has seen Quora's question pairs, which flatters a score on those."
        yield from self.notes

    def _parts(self) -> list[Listing | str]:
        return [*self.tables(), *self.details(brief=True), "", *self.sentences(), *self.caveats()]

    def write(self, out: Path) -> Path:
        pictures = [
            plots.intervals(
                f"{entry.name} minus {self.entries[0].name}. A grey line holds 0: within noise.",
                [(own.task or "overall", own.difference, own.low, own.high) for own in found],
            )
            for entry, found in self._against_baseline()
        ]
        title = "Did sharing help?" if self.compared == "sharing" else "Models compared"
        return write_output(out, render("comparison.html", title=title, comparison=self, plots=pictures))
