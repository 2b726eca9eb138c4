"""The page: the themes by size, a map of the texts, and each theme's rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from minbert.discover.clusters import sums
from minbert.discover.find import EXAMPLES, Found, Sampled, Theme
from minbert.discover.parts import unit
from minbert.discover.source import Source
from minbert.report.rendering import render
from minbert.runtime.outputs import write_output
from minbert.tables.cells import excerpt

MOST_DOTS = 1500
WIDTH, HEIGHT, MARGIN = 960, 640, 20  # of the map
_LETTER, _LINE = 6.6, 16  # the room that a name takes on it
_PULL = 0.3
_LONGEST_TIP = 240  # characters


class Dot(NamedTuple):
    x: int
    y: int
    theme: int  # -1 for none
    text: str


def write_page(found: Found, source: Source, summary: str, out: Path) -> Path:
    dots = _dots(found.sampled)
    page = render(
        "page.html",
        package="minbert.discover",
        table=source.column.table.name,
        summary=summary,
        themes=found.themes,
        largest=max((theme.rows for theme in found.themes if theme.has_subject), default=1),
        colours=_colours(found.themes),
        dots=dots,
        captions=list(_captions(dots, found.themes)),
        size=(WIDTH, HEIGHT),
        typical=EXAMPLES,
    )
    return write_output(out, page)


def _dots(sampled: Sampled) -> list[Dot]:
    """The first texts, since they are in random order."""
    texts, vectors, themes = (
        sampled.texts[:MOST_DOTS],
        sampled.vectors[:MOST_DOTS],
        sampled.themes[:MOST_DOTS],
    )
    # A small pull towards its theme's centre keeps a text that lies between two with the one that it joined.
    pulls = unit(sums(vectors, themes + 1))[themes + 1] * (themes >= 0)[:, None]
    places = _flattened(unit(vectors + _PULL * pulls)).round().astype(int).tolist()
    return [
        Dot(x, y, int(theme), excerpt(text, _LONGEST_TIP))
        for (x, y), theme, text in zip(places, themes, texts, strict=True)
    ]


def _flattened(vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    places = TSNE(perplexity=min(20, len(vectors) / 4), max_iter=500, random_state=0).fit_transform(vectors)
    places = (places - places.min(0)) / np.ptp(places, axis=0).clip(min=1e-9)
    return MARGIN + places * (np.array([WIDTH, HEIGHT]) - 2 * MARGIN)


def _captions(dots: Sequence[Dot], themes: Sequence[Theme]) -> Iterator[Dot]:
    """Each name where its dots are densest, unless it would cover an earlier one."""
    taken: list[tuple[int, int, float]] = []
    for number, theme in enumerate(themes):
        places = np.array([(dot.x, dot.y) for dot in dots if dot.theme == number])
        if not len(places):
            continue
        x, y = places[np.sqrt(np.linalg.norm(places[:, None] - places, axis=2)).sum(1).argmin()].tolist()
        half = _LETTER * sum(1 if letter < "\u2e80" else 2 for letter in theme.name) / 2  # CJK is wide
        x = round(min(max(x, half + 2), WIDTH - half - 2))
        for at in (y, y - _LINE, y + _LINE):
            if all(abs(x - left) > half + reach or abs(at - top) >= _LINE for left, top, reach in taken):
                taken.append((x, at, half))
                yield Dot(x, at, number, theme.name)
                break


def _colours(themes: Sequence[Theme]) -> list[str]:
    """A hue for each parent, and shades of it for its themes."""
    families = [theme.parent or theme.name for theme in themes]
    hues = {family: round(210 + 137.5 * place) % 360 for place, family in enumerate(dict.fromkeys(families))}
    return [
        f"hsl({hues[family]} 65% {(45, 62, 32)[families[:place].count(family) % 3]}%)"
        for place, family in enumerate(families)
    ]
