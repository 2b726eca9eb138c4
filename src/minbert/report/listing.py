"""Results as tables and sentences, which a terminal, a notebook and a page each show in their own way."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from minbert.runtime.console import printable

METRIC_NAMES = {"macro_f1": "macro-F1", "micro_f1": "micro-F1", "f1": "F1", "pearson": "correlation"}


def main_metrics(scores: Mapping[str, Any]) -> list[str]:
    """Those to show wherever a task's score is shown. Neither F1 of several labels says enough alone."""
    return ["micro_f1", "macro_f1"] if "micro_f1" in scores else [scores["metric"]]


@dataclass
class Picture:
    caption: str
    address: str = ""  # with the image inside it


class Bar(NamedTuple):
    """A cell that a page shows as its text with a bar beside it. Lengths run from 0 to 1."""

    text: str
    length: float
    interval: tuple[float, float] | None = None

    def __str__(self) -> str:
        return self.text


class Listing(NamedTuple):
    """A table. Only a page shows its title, note and filters."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""  # explains its terms
    total: int = 0  # how many rows there are, where `rows` has only the first
    filters: Mapping[str, Sequence[Sequence[str]]] = {}  # by a filter's name, each row's values for it

    @property
    def left_out(self) -> str:
        if self.total <= len(self.rows):
            return ""
        return f"These are the first {len(self.rows):,} of {self.total:,}."

    def as_html(self) -> str:
        def row(tag: str, cells: Iterable[object]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row("td", [*cells, *[""] * (len(self.headings) - len(cells))]) for cells in self.rows)
        return f"<table><thead>{row('th', self.headings)}</thead><tbody>{body}</tbody></table>"

    def as_text(self) -> str:
        rows = [list(map(str, cells)) for cells in (self.headings, *self.rows)]
        widths = [max(len(cells[i]) for cells in rows if i < len(cells)) for i in range(len(self.headings))]
        return "\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in rows)


class Shown:
    """A result that a notebook displays, and `print` prints."""

    def _parts(self) -> Iterable[Listing | str]:
        raise NotImplementedError

    def __str__(self) -> str:
        parts = (part if isinstance(part, str) else part.as_text() for part in self._parts())
        return printable("\n".join(parts))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """For IPython in a terminal."""
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return as_html(self._parts())


def as_html(parts: Iterable[Listing | str]) -> str:
    """The classes keep a notebook from reading a user's dollar signs as a formula."""
    html = "".join(f"<p>{escape(part)}</p>" if isinstance(part, str) else part.as_html() for part in parts)
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def score_listing(scores: Mapping[str, Any], title: str) -> Listing:
    rows: list[Sequence[object]] = []
    for name, task in scores["tasks"].items():
        others = [
            f"{key} {value:.5g}" if abs(value) >= 10 else f"{key} {value:.3f}"
            for key, value in task.items()
            if isinstance(value, float) and key not in ("score", task["metric"])
        ]
        count = f"{task['n']:,}"
        if "sampled_from" in task:
            count += f" of {task['sampled_from']:,}"
        if task.get("out_of_fold"):
            count += ", out of fold"
        if "trained_on" in task:
            count += f", {task['trained_on']:,} trained on"
        rows.append((name, task["metric"], f"{task['score']:.3f}", count, ", ".join(others)))
    if rows:
        rows.append(("overall", "", f"{scores['overall']:.3f}"))
    return Listing("", (title, "metric", "score", "rows", "also"), rows)


def verdicts(tasks: Iterable[str], summary: Mapping[str, Any]) -> Iterator[str]:
    """What a user must know about the scores of training, beyond the figures."""
    scores, audited = summary["dev"]["tasks"], summary["audit"]["tasks"]
    for name in tasks:
        if name not in scores:
            yield f"{name} has no score, since it has no labelled rows. Its confidences are not calibrated."
            continue
        score, tfidf = scores[name]["score"], summary.get("tfidf", {}).get(name)
        baseline = audited.get(name, {}).get("baseline")
        if baseline is not None and score <= baseline:
            advice = "Check the labels, or add rows"
            if summary["steps"]:
                advice = (
                    "If the loss rose, training diverged: lower train.learning_rate. Else check the labels"
                )
            yield f"{name} scores {score:.3f}, and ignoring the text scores {baseline:.3f}. {advice}."
        if tfidf is not None and tfidf > score:
            micro_f1 = summary.get("tfidf_metrics", {}).get(name, {}).get("micro_f1")
            also = "" if micro_f1 is None else f" That is macro-F1, and its micro-F1 is {micro_f1:.3f}."
            yield f"{name}: TF-IDF with a linear model wins, with {tfidf:.3f} on the same rows.{also}"
