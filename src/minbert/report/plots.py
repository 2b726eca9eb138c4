"""A report's pictures, each an SVG image inside its own address, so that the page is one file."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from minbert.report.listing import Picture as Picture
from minbert.report.measures import Floats
from minbert.tables.cells import excerpt

MOST_POINTS, MOST_DOTS = 200, 1500
Curve = tuple[Sequence[float], Sequence[float]]
_STYLE: Any = {
    "text.parse_math": False,  # a label may hold dollar signs
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "minbert",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def drawing(picture: Picture, x: str, y: str, size: tuple[float, float] = (4.6, 3.2)) -> Iterator[Axes]:
    """Axes to draw on, which become the picture's image at the end. `size` is in inches."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, svg = Figure(figsize=size, layout="constrained"), io.BytesIO()
        yield figure.add_subplot(xlabel=x, ylabel=y)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    picture.address = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def short_label(label: str) -> str:
    """A user's label, fit for an axis. XML bars control characters."""
    return "".join(c if c.isprintable() else "?" for c in excerpt(label, 36))


def curves(caption: str, y: str, lines: Mapping[str, Curve], kept_step: int | None = None) -> Picture:
    with drawing(picture := Picture(caption), "step", y) as axes:
        drawn = []
        for line in lines.values():
            parts = np.array_split(np.array(line, float), min(len(line[0]), MOST_POINTS), axis=1)
            drawn += axes.plot(*np.array([part.mean(1) for part in parts]).T, marker="o" * (len(parts) < 20))
        if kept_step is not None:
            axes.axvline(kept_step, color="grey", linestyle=":")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.legend(drawn, map(short_label, lines), frameon=False)
    return picture


def scatter(truth: Floats, guesses: Floats) -> Picture:
    shown = np.random.default_rng(0).permutation(len(truth))[:MOST_DOTS]
    some = f", for {MOST_DOTS:,} rows" if len(truth) > MOST_DOTS else ""
    with drawing(picture := Picture(f"Answers against labels{some}."), "labelled", "answered") as axes:
        axes.plot(*[[truth.min(), truth.max()]] * 2, color="grey", linestyle=":")
        axes.scatter(truth[shown], guesses[shown], s=12, alpha=0.4 if len(shown) > 200 else 1, linewidths=0)
    return picture


def intervals(caption: str, lines: Sequence[tuple[str, float, float, float]]) -> Picture:
    """Each line is a name, a difference, and its interval."""
    with drawing(picture := Picture(caption), "difference", "", (6, 0.9 + 0.35 * len(lines))) as axes:
        axes.axvline(0, color="grey", linestyle=":")
        for place, (_, middle, low, high) in enumerate(lines):
            colour = "tab:blue" if low > 0 else "tab:red" if high < 0 else "grey"
            axes.plot([low, middle, high], [place] * 3, color=colour, marker="o", markevery=[1])
        axes.set_yticks(range(len(lines)), [short_label(line[0]) for line in lines])
        axes.set_ylim(len(lines) - 0.5, -0.5)
    return picture
