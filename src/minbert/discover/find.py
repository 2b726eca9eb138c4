"""The steps from texts to themes. Groups form on a sample, and the rest join them a chunk at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.discover import stock
from minbert.discover.clusters import Labels, choose_count, cluster, nearest
from minbert.discover.grouping import Grouping, Membership, Space
from minbert.discover.names import WORDS, describe
from minbert.discover.parts import Parts, long_from, parts_of
from minbert.discover.stock import Encode, StockAnswers
from minbert.embed.vectors import Embeddings
from minbert.errors import MinbertError
from minbert.predict.predictor import Predictor, say_cut
from minbert.runtime.console import counted, progress_bar
from minbert.store.model import EMBEDDING
from minbert.tables.cells import excerpt

FEWEST_TEXTS = 20  # different ones, with a subject
MOST_THEMES = 500
SAMPLE, CHUNK = 8000, 4000  # texts
EXAMPLES, FURTHER_EXAMPLES = 5, 20
_FEWEST_IN_A_TONE = 5  # rows
_COUNTS_STOCK_FROM = 10  # themes asked for. Fewer are all subjects.
_ALIKE = 0.9  # the cosine from which a second example adds nothing


@dataclass(frozen=True)
class Theme:
    name: str
    parent: str | None
    words: list[str]  # that tell it from the others
    rows: int  # repeats included, and those that have it beside another theme
    examples: list[str]  # typical texts, or sentences of long ones


class Sampled(NamedTuple):
    """The parts that the groups were formed on."""

    texts: list[str]
    vectors: Embeddings
    themes: Labels  # -1 for none


class Found(NamedTuple):
    themes: list[Theme]  # the largest first, and stock answers last
    memberships: list[Membership]  # of each text, by place in `themes`
    sampled: Sampled


class CountingEncoder:
    """Encodes, and counts the texts that were too long."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.cut = predictor, 0

    def __call__(self, texts: Sequence[str], advance: Callable[[int], None] | None = None) -> Embeddings:
        result = self.predictor.run({EMBEDDING: [(text,) for text in texts]}, advance=advance)
        self.cut += result.cut
        return result.outputs[EMBEDDING]


def require_enough(different: int, rows: int, wanted: int | None, what: str = "with a subject") -> None:
    if wanted and wanted > MOST_THEMES:
        raise MinbertError(f"--themes is {wanted:,}, and the most is {MOST_THEMES}.")
    needed = max(FEWEST_TEXTS, 2 * (wanted or 0))
    if different < needed:
        goal, fix = (f"{wanted} themes", "Ask for fewer") if needed > FEWEST_TEXTS else ("themes", "Add rows")
        raise MinbertError(
            f"Found {counted(different, 'different text')} {what} in {counted(rows, 'row')}, and it takes at "
            f"least {needed} to find {goal}. {fix}, or check that --column names the texts."
        )


def find_themes(
    predictor: Predictor,
    texts: Sequence[str],
    repeats: NDArray[np.int64],
    wanted: int | None = None,
    seed: int = 0,
    taken: Iterable[str] = (),
) -> Found:
    """`texts` all differ, and are in random order. No theme gets a name that is `taken`."""
    encode = CountingEncoder(predictor)
    answers, long = StockAnswers.of(encode), long_from(texts[:SAMPLE])

    def read(chunk: Sequence[str], advance: Callable[[float], None]) -> Parts:
        def encode_passages(passages: Sequence[str]) -> Embeddings:
            return encode(passages, lambda done: advance(done * len(chunk) / len(passages)))

        return parts_of(chunk, encode_passages, answers, long)

    with progress_bar("Finding themes", len(texts)) as advance:
        sample = read(texts[:SAMPLE], advance)
        if wanted and wanted >= _COUNTS_STOCK_FROM:
            wanted -= len(_stock_groups(sample.stock_kinds, repeats[:SAMPLE]))
        require_enough(int((sample.stock_kinds == stock.HAS_SUBJECT).sum()), int(repeats.sum()), wanted)
        space = Space(sample.vectors[sample.is_main].mean(0), answers)
        vectors = space(sample.vectors[sample.is_main])
        neighbours = nearest(sample.main_texts, vectors)
        labels = cluster(neighbours, wanted or choose_count(neighbours, vectors, seed), seed)
        grouping = Grouping.of(space, vectors, labels)
        memberships, kinds = grouping.memberships(sample, labels), [sample.stock_kinds]
        for start in range(SAMPLE, len(texts), CHUNK):
            parts = read(texts[start : start + CHUNK], advance)
            memberships += grouping.memberships(parts)
            kinds.append(parts.stock_kinds)
    say_cut(encode.cut, predictor.spec)

    sampled = Sampled(sample.main_texts, vectors, labels)
    themes = _subjects(grouping, sampled, _sizes(memberships, repeats, len(grouping.centres)), encode, taken)
    order = sorted((i for i, theme in enumerate(themes) if theme.rows), key=lambda i: -themes[i].rows)
    for kind, members in _stock_groups(np.concatenate(kinds), repeats).items():
        commonest = [texts[i] for i in members[np.argsort(-repeats[members], kind="stable")]]
        examples = [text for text in commonest if any(map(str.isalpha, text))] or commonest
        words = [excerpt(text.lower().rstrip(".!")) for text in examples[:WORDS]]
        for member in members:
            memberships[member] = Membership((len(themes),))
        order.append(len(themes))
        rows = int(repeats[members].sum())
        themes.append(Theme(stock.NAMES[kind], None, words, rows, examples[: EXAMPLES + FURTHER_EXAMPLES]))
    return _in_order(Found(themes, memberships, _without_strays(sampled, grouping)), order)


def _stock_groups(kinds: Labels, repeats: NDArray[np.int64]) -> dict[int, Labels]:
    """The texts of each kind. A stray word of praise makes no group."""
    found = {kind: np.flatnonzero(kinds == kind) for kind in (stock.PRAISE, stock.COMPLAINT, stock.NO_ANSWER)}
    return {
        kind: members
        for kind, members in found.items()
        if repeats[members].sum() >= (1 if kind == stock.NO_ANSWER else _FEWEST_IN_A_TONE)
    }


def _sizes(memberships: Sequence[Membership], repeats: NDArray[np.int64], groups: int) -> list[int]:
    sizes = [0] * groups
    for membership, rows in zip(memberships, repeats.tolist(), strict=True):
        for group in membership.groups:
            sizes[group] += rows
    return sizes


def _subjects(
    grouping: Grouping, sampled: Sampled, sizes: list[int], encode: Encode, taken: Iterable[str]
) -> list[Theme]:
    texts, vectors, labels = sampled
    taken = [*taken, *stock.NAMES.values()]
    wordings = describe(texts, labels, grouping.centres, lambda names: grouping.space(encode(names)), taken)
    themes = []
    for group, (name, words, parent) in enumerate(wordings):
        typical = _typical(vectors, np.flatnonzero(labels == group), grouping.centres[group])
        examples = list(dict.fromkeys(" ".join(texts[i].split()) for i in typical))
        themes.append(Theme(name, parent, words, sizes[group], examples))
    return themes


def _typical(vectors: Embeddings, members: Labels, centre: Embeddings) -> list[int]:
    """The nearest to the centre come first, but not two that say the same. Some from all over follow."""
    ranked = members[np.argsort(-vectors[members] @ centre, kind="stable")].tolist()
    chosen: list[int] = []
    for member in ranked:
        if len(chosen) < EXAMPLES and not (vectors[chosen] @ vectors[member] > _ALIKE).any():
            chosen.append(member)
    rest = [member for member in ranked if member not in chosen]
    step = max(1, len(rest) // FURTHER_EXAMPLES)
    return [*chosen, *rest[::step]][: EXAMPLES + FURTHER_EXAMPLES]


def _without_strays(sampled: Sampled, grouping: Grouping) -> Sampled:
    cosines = (sampled.vectors * grouping.centres[sampled.themes]).sum(1)
    return sampled._replace(themes=np.where(cosines >= grouping.least_to_join[sampled.themes], sampled.themes, -1))


def _in_order(found: Found, order: Sequence[int]) -> Found:
    """Only these themes, numbered afresh."""
    place = {old: new for new, old in enumerate(order)}
    return Found(
        [found.themes[old] for old in order],
        [one._replace(groups=tuple(map(place.__getitem__, one.groups))) for one in found.memberships],
        found.sampled._replace(themes=np.array([place.get(old, -1) for old in found.sampled.themes.tolist()])),
    )
