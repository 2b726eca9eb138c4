"""Each group's telling words and name, and the parents above the groups."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, combinations, count, islice
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from minbert.discover.clusters import Labels
from minbert.discover.stock import VAGUE_WORDS
from minbert.discover.words import content_words, phrases, stems_of
from minbert.embed.vectors import Embeddings
from minbert.tables.table import name_key

WORDS = 6  # that a theme is described by
_CANDIDATES = 12  # single words, and as many longer phrases
_FEWEST_WITH_PARENTS, _MOST_PARENTS = 6, 12
_READ = 1000  # characters of a text
_LONGEST = 40  # characters of a phrase


class Wording(NamedTuple):
    name: str
    words: list[str]
    parent: str | None


class Vocabulary:
    """Ranks phrases by how much more a set of texts uses them than all do."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.phrases = [sorted(p for p in phrases(text[:_READ]) if len(p) <= _LONGEST) for text in texts]
        self.overall = Counter(chain.from_iterable(self.phrases))

    def telling(self, members: Iterable[int]) -> dict[str, float]:
        """The most telling first, each with a score up to 1."""
        chosen = [self.phrases[i] for i in members]
        counts = Counter(chain.from_iterable(chosen))
        scores = {
            phrase: uses * math.log1p(uses / len(chosen) * len(self.phrases) / (self.overall[phrase] + 2))
            for phrase, uses in counts.items()
        }
        ranked = sorted(scores, key=lambda phrase: (-scores[phrase], phrase))[: 15 * _CANDIDATES]
        # A phrase that is nearly always part of a longer one is a fragment of it.
        whole = [
            phrase
            for phrase in ranked
            if not any(phrase in o and phrase != o and counts[o] > max(1, 0.8 * counts[phrase]) for o in ranked)
            and not content_words(phrase) <= VAGUE_WORDS
        ]
        kept = {*[p for p in whole if " " not in p][:_CANDIDATES], *[p for p in whole if " " in p][:_CANDIDATES]}
        return {phrase: scores[phrase] / scores[whole[0]] for phrase in whole if phrase in kept}


def describe(
    texts: Sequence[str],
    labels: Labels,
    centres: Embeddings,
    encode: Callable[[Sequence[str]], Embeddings],
    taken: Iterable[str],
) -> list[Wording]:
    """`encode` gives vectors in the centres' space. No name is one of `taken`, or is given twice."""
    vocabulary, used = Vocabulary(texts), set(map(name_key, taken))
    telling = [vocabulary.telling(np.flatnonzero(labels == group)) for group in range(len(centres))]
    options = [found | _pairs(found) for found in telling]
    candidates = sorted(set(chain.from_iterable(options)))
    vectors = dict(zip(candidates, encode(candidates), strict=True))

    def merit(phrase: str, group: int) -> float:
        """A name should mean what the group does, be common in it, and read as a phrase."""
        is_phrase = " " in phrase and "&" not in phrase
        return float(vectors[phrase] @ centres[group]) + 0.3 * options[group][phrase] ** 0.5 + 0.1 * is_phrase

    names = {}
    for group in np.argsort(-np.bincount(labels), kind="stable").tolist():
        names[group] = _first_free(sorted(options[group], key=lambda phrase: -merit(phrase, group)), used)
    parents: dict[int, str] = {}
    for family in _families(centres):
        pairs = _pairs(vocabulary.telling(np.flatnonzero(np.isin(labels, family))))
        parents |= dict.fromkeys(family, _first_free(pairs, used, "Group"))
    return [
        Wording(names[group], list(islice(_distinct(found), WORDS)), parents.get(group))
        for group, found in enumerate(telling)
    ]


def _pairs(telling: dict[str, float]) -> dict[str, float]:
    """Names such as "food & meals", from the most telling single words."""
    words = list(islice(_distinct(phrase for phrase in telling if " " not in phrase), 3))
    return {f"{first} & {second}": telling[second] for first, second in combinations(words, 2)}


def _distinct(ranked: Iterable[str]) -> Iterator[str]:
    """Without the phrases that only repeat earlier ones."""
    seen: set[str] = set()
    for phrase in ranked:
        if not (stems := stems_of(phrase)) <= seen:
            seen |= stems
            yield phrase


def _first_free(names: Iterable[str], used: set[str], fallback: str = "Theme") -> str:
    numbered = (f"{fallback} {number}" for number in count(1))
    name = next(name for name in chain(names, numbered) if name_key(name) not in used)
    used.add(name_key(name))
    return name[0].upper() + name[1:]


def _families(centres: Embeddings) -> list[list[int]]:
    """The groups under each parent. A group with no near relative has no parent."""
    if len(centres) < _FEWEST_WITH_PARENTS:
        return []
    wanted = min(_MOST_PARENTS, round(len(centres) ** 0.5))
    labels = cut_tree(linkage(centres, "ward"), wanted).ravel()
    families = [np.flatnonzero(labels == family).tolist() for family in range(wanted)]
    return [family for family in families if len(family) > 1]
