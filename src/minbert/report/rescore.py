"""`report`: score a model again, and make its page."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

from minbert.errors import MinbertError
from minbert.evaluate.model_rows import ModelRows
from minbert.evaluate.scores import Scored
from minbert.predict.predictor import Predictor, say_cut
from minbert.report.page import report_page
from minbert.report.tfidf import Metrics, has_tfidf, tfidf_metrics
from minbert.report.training import Record


@dataclass(frozen=True)
class Report:
    html: str = field(repr=False)
    path: Path | None = None  # where it was written

    def _repr_html_(self) -> str:
        """In a frame, so that the page's style stays out of the notebook."""
        style = "width: 100%; height: 40rem; border: 0"
        # Without a base, a link within the page would open the notebook's own address.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return f'<iframe sandbox srcdoc="{escape(page)}" style="{style}"></iframe>'


def rescored_page(
    name: str,
    predictor: Predictor,
    known: ModelRows,
    history: tuple[Record, list[Record]],
    files: Mapping[str, object],
    encoding: str | None = None,
) -> str:
    rows = known.dev_or_given(
        files, "Give each task a labelled file with --dev TASK=FILE.", encoding=encoding
    )
    scored = known.score(predictor, rows, given=list(files))
    say_cut(scored.cut, predictor.spec)
    recorded = [task for task in history[0].get("tfidf", {}) if task not in files]
    tfidf = _tfidf(known, scored, [task for task in rows if task not in recorded])
    return report_page(name, predictor, scored, *history, given=files, tfidf=tfidf)


def _tfidf(known: ModelRows, scored: Scored, names: list[str]) -> dict[str, Metrics]:
    """Wherever the training rows can still be read, and are not the very rows that are scored."""
    scores = {}
    for name in (name for name in names if not scored.scores["tasks"][name].get("out_of_fold")):
        with suppress(MinbertError):
            if has_tfidf(known.spec.kinds[name]) and (train := known.training_rows(name)):
                scores[name] = tfidf_metrics(known.spec, name, train, scored.rows[name])
    return scores
