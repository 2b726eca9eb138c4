"""Each group's telling words and name, and the parents above the groups."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations, count, islice
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from minbert.discover.clusters import Labels
from minbert.discover.stock import Encode, subject_words
from minbert.discover.words import phrases, stems_of
from minbert.embed.vectors import Embeddings
from minbert.tables.table import name_key

WORDS = 6  # that a theme is described by
_CANDIDATES = 12  # single words, and as many longer phrases
_FEWEST_WITH_PARENTS, _MOST_PARENTS = 6, 16
_RELATED = 0.1  # the least mean cosine at which two sets of groups join under one parent
_READ = 1000  # characters of a text
_LONGEST = 40  # characters of a phrase
_COMMON = 0.15  # the least score of a name
_INNER_WORD = re.compile(r"(?<=[\w,] )\w+")


class Wording(NamedTuple):
    name: str
    words: list[str]


class Vocabulary:
    """Ranks phrases by how much more a set of texts uses them than all do."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.phrases = [sorted(p for p in phrases(text[:_READ]) if len(p) <= _LONGEST) for text in texts]
        self.overall = Counter(chain.from_iterable(self.phrases))
        typed = Counter(
            word for text in texts if not text.isupper() for word in _INNER_WORD.findall(text[:_READ])
        )
        self.spellings = {word.lower(): word for word, uses in reversed(typed.most_common()) if uses > 1}

    def spelled(self, phrase: str) -> str:
        """As people mostly type it within a sentence, so that "GP" and German nouns keep their capitals."""
        return " ".join(self.spellings.get(word, word) for word in phrase.split(" "))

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
            if not any(
                phrase in o and phrase != o and counts[o] > max(1, 0.8 * counts[phrase]) for o in ranked
            )
            and subject_words(phrase)
        ]
        kept = {
            *[p for p in whole if " " not in p][:_CANDIDATES],
            *[p for p in whole if " " in p][:_CANDIDATES],
        }
        return {phrase: scores[phrase] / scores[whole[0]] for phrase in whole if phrase in kept}


class Names:
    """Gives out each name once."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.used = set(map(name_key, taken))

    def first_free(self, names: Iterable[str], fallback: str) -> str:
        numbered = (f"{fallback} {number}" for number in count(1))
        name = next(name for name in chain(names, numbered) if name_key(name) not in self.used)
        self.used.add(name_key(name))
        return name[0].upper() + name[1:]


def describe(
    vocabulary: Vocabulary, members: Sequence[Labels], centres: Embeddings, encode: Encode, names: Names
) -> list[Wording]:
    """An earlier group has first pick of the names. `encode` gives vectors in the centres' space."""
    telling = list(map(vocabulary.telling, members))
    options = [
        {p: score for p, score in found.items() if score >= _COMMON} | _pairs(found) for found in telling
    ]
    candidates = sorted(set(chain.from_iterable(options)))
    vectors = dict(zip(candidates, encode(candidates), strict=True))

    def merit(phrase: str, group: int) -> float:
        """A name should mean what the group does, be common in it, and read as a phrase."""
        is_phrase = " " in phrase and "&" not in phrase
        return float(vectors[phrase] @ centres[group]) + 0.3 * options[group][phrase] ** 0.5 + 0.1 * is_phrase

    wordings = []
    for group, found in enumerate(telling):
        ranked = sorted(options[group], key=lambda phrase: -merit(phrase, group))
        words = list(map(vocabulary.spelled, islice(_distinct(found), WORDS)))
        wordings.append(Wording(names.first_free(map(vocabulary.spelled, ranked), "Theme"), words))
    return wordings


def name_parents(
    vocabulary: Vocabulary, members: Sequence[Labels], centres: Embeddings, names: Names
) -> dict[int, str]:
    """Of the groups that have one."""
    parents: dict[int, str] = {}
    for family in _families(centres):
        pairs = _pairs(vocabulary.telling(np.concatenate([members[group] for group in family])))
        parents |= dict.fromkeys(family, names.first_free(map(vocabulary.spelled, pairs), "Group"))
    return parents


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


def _families(centres: Embeddings) -> list[list[int]]:
    """The groups under each parent. A group with no near relative has no parent."""
    if len(centres) < _FEWEST_WITH_PARENTS:
        return []
    wanted = min(_MOST_PARENTS, round(1.75 * len(centres) ** 0.5))
    tree = linkage(centres, "average", "cosine")
    wanted = max(wanted, 1 + int((tree[:, 2] > 1 - _RELATED).sum()))
    labels = cut_tree(tree, wanted).ravel()
    families = [np.flatnonzero(labels == family).tolist() for family in range(wanted)]
    return [family for family in families if len(family) > 1]
