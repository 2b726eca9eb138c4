"""The steps from texts to themes. Groups form on a sample, and the rest join them a chunk at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.discover import stock
from minbert.discover.clusters import ALL_WORDS, SUBJECT_WORDS, Labels, choose_count, cluster, nearest
from minbert.discover.grouping import Grouping, Membership, Space
from minbert.discover.names import WORDS, Names, Vocabulary, describe, name_parents
from minbert.discover.parts import Parts, long_from, parts_of
from minbert.discover.stock import Encode, StockAnswers
from minbert.discover.uncovered import KnownClasses, new_groups
from minbert.embed.vectors import Embeddings
from minbert.errors import MinbertError
from minbert.predict.predictor import Predictor
from minbert.runtime.console import counted, progress_bar
from minbert.store.model import EMBEDDING
from minbert.tables.cells import excerpt

FEWEST_TEXTS = 20  # different ones, with a subject
MOST_THEMES = 500
SAMPLE, CHUNK = 8000, 4000  # texts
EXAMPLES, FURTHER_EXAMPLES = 5, 20
_FEWEST_IN_A_TONE = 5  # rows
_COUNTS_STOCK_FROM = 10  # themes asked for. Fewer are all subjects.
_STOCK_IN_A_SURVEY = 0.03  # of the different texts
_LONGEST_EXAMPLE = 500  # characters
_ALIKE = 0.8  # the cosine from which a second example adds nothing


@dataclass(frozen=True)
class Theme:
    name: str
    parent: str | None
    words: list[str]  # that tell it from the others
    rows: int  # repeats included, and those that have it beside another theme
    examples: list[str]  # typical texts, or sentences of long ones
    has_subject: bool = True  # unlike non-answers and bare verdicts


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


def require_enough(different: int, rows: int, wanted: int | None, what: str = "") -> None:
    if wanted and wanted > MOST_THEMES:
        raise MinbertError(f"--themes is {wanted:,}, and the most is {MOST_THEMES}.")
    needed = max(FEWEST_TEXTS, 2 * (wanted or 0))
    if different < needed:
        goal, fix = (f"{wanted} themes", "Ask for fewer") if needed > FEWEST_TEXTS else ("themes", "Add rows")
        raise MinbertError(
            f"Found {counted(different, 'different text')}{what} in {counted(rows, 'row')}, and it takes at "
            f"least {needed} to find {goal}. {fix}, or check that --column names the texts."
        )


def find_themes(
    encode: CountingEncoder,
    texts: Sequence[str],
    repeats: NDArray[np.int64],
    wanted: int | None = None,
    seed: int = 0,
    known: KnownClasses | None = None,
) -> Found:
    """`texts` all differ, and are in random order. With `known`, only what those do not cover is a theme."""
    answers, long = StockAnswers.of(encode), long_from(texts[:SAMPLE])

    def read(chunk: Sequence[str], advance: Callable[[float], None]) -> Parts:
        def encode_passages(passages: Sequence[str]) -> Embeddings:
            return encode(passages, lambda done: advance(done * len(chunk) / len(passages)))

        return parts_of(chunk, encode_passages, answers, long)

    with progress_bar("Reading the texts", len(texts[:SAMPLE])) as advance:
        sample = read(texts[:SAMPLE], advance)
    if wanted and wanted >= _COUNTS_STOCK_FROM and not known:
        wanted -= len(_stock_groups(sample.stock_kinds, repeats[:SAMPLE]))
    with_subject = int((sample.stock_kinds == stock.HAS_SUBJECT).sum())
    require_enough(with_subject, int(repeats.sum()), None if known else wanted, " with a subject")

    space = Space(sample.vectors[sample.is_main].mean(0), answers)
    vectors = space(sample.vectors[sample.is_main])
    labels, new = _form_groups(sample, vectors, wanted, seed, known)
    grouping = Grouping.of(space, vectors, labels)
    memberships, kinds = grouping.memberships(sample, labels), [sample.stock_kinds]
    with progress_bar("Placing the other texts", len(texts[SAMPLE:]), len(texts) > SAMPLE) as advance:
        for start in range(SAMPLE, len(texts), CHUNK):
            parts = read(texts[start : start + CHUNK], advance)
            memberships += grouping.memberships(parts)
            kinds.append(parts.stock_kinds)

    sizes = _sizes(memberships, repeats, len(grouping.centres))
    order = [i for i in (new if known else np.argsort(np.negative(sizes), stable=True).tolist()) if sizes[i]]
    sampled = Sampled(sample.main_texts, vectors, labels)
    subjects = _subjects(grouping, sampled, order, sizes, encode, known)
    found = _in_order(Found(subjects, memberships, _without_strays(sampled, grouping)), order)
    if not known:
        for kind, members in _stock_groups(np.concatenate(kinds), repeats).items():
            for member in members:
                found.memberships[member] = Membership((len(found.themes),), (None,))
            found.themes.append(_stock_theme(kind, [texts[i] for i in members], repeats[members]))
    return found


def _form_groups(
    sample: Parts, vectors: Embeddings, wanted: int | None, seed: int, known: KnownClasses | None
) -> tuple[Labels, list[int]]:
    """Each main part's group, and the groups that a model does not know."""
    # In a survey's answers, shared wording is mostly shared tone. In requests it tells what is asked.
    is_survey = (sample.stock_kinds != stock.HAS_SUBJECT).mean() >= _STOCK_IN_A_SURVEY
    overlap = SUBJECT_WORDS if is_survey else ALL_WORDS
    with progress_bar("Grouping", 3) as advance:
        neighbours = nearest(sample.main_texts, vectors, overlap)
        advance(1)
        if known:
            return new_groups(known, sample.main_texts, vectors, neighbours, overlap, seed, wanted)
        count = wanted or choose_count(neighbours, vectors, seed)
        advance(1)
        return cluster(neighbours, count, seed), []


def _stock_theme(kind: int, texts: Sequence[str], repeats: NDArray[np.int64]) -> Theme:
    commonest = [excerpt(texts[i], _LONGEST_EXAMPLE) for i in np.argsort(-repeats, stable=True)]
    examples = [text for text in commonest if any(map(str.isalpha, text))] or commonest
    words = [excerpt(text.lower().rstrip(".!")) for text in examples[:WORDS]]
    shown = examples[: EXAMPLES + FURTHER_EXAMPLES]
    return Theme(stock.NAMES[kind], None, words, int(repeats.sum()), shown, has_subject=False)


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
    grouping: Grouping,
    sampled: Sampled,
    groups: Sequence[int],
    sizes: Sequence[int],
    encode: Encode,
    known: KnownClasses | None,
) -> list[Theme]:
    texts, vectors, labels = sampled
    members = [np.flatnonzero(labels == group) for group in groups]
    centres, vocabulary = grouping.centres[list(groups)], Vocabulary(texts)
    names = Names(known.names if known else stock.NAMES.values())
    wordings = describe(vocabulary, members, centres, lambda phrases: grouping.space(encode(phrases)), names)
    parents = {} if known else name_parents(vocabulary, members, centres, names)
    themes = []
    for place, (name, words) in enumerate(wordings):
        typical = _typical(vectors, members[place], centres[place])
        examples = list(dict.fromkeys(excerpt(texts[i], _LONGEST_EXAMPLE) for i in typical))
        themes.append(Theme(name, parents.get(place), words, sizes[groups[place]], examples))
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
    return sampled._replace(
        themes=np.where(cosines >= grouping.least_to_join[sampled.themes], sampled.themes, -1)
    )


def _in_order(found: Found, order: Sequence[int]) -> Found:
    """Only these groups, numbered afresh."""
    place = {old: new for new, old in enumerate(order)}

    def renumbered(membership: Membership) -> Membership:
        kept = [(place[group], cosine) for group, cosine in zip(*membership, strict=True) if group in place]
        return Membership(*zip(*kept, strict=True))

    themes = np.array([place.get(old, -1) for old in found.sampled.themes.tolist()])
    return Found(
        found.themes, list(map(renumbered, found.memberships)), found.sampled._replace(themes=themes)
    )
