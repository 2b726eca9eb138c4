"""Texts that differ only in numbers, names, a greeting, a signature or a few words.

Two texts are copies if their cores are equal or alike. A core is compared only with a few others that share
one of its rarest word pairs, so the time grows with the rows. The order of the rows plays no part.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.data.cores import Core, cores_of
from minbert.data.inputs import Texts, extras_of
from minbert.data.markup import plain_text

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Numbers = NDArray[np.int64]


class Rule(NamedTuple):
    """The least that two cores must have in common to be alike. The first three are cosines."""

    words: float
    rare_words: float
    word_pairs: float
    shared_words: int
    evidence: float  # the shared words are so rare that one text in (texts ** evidence) has them by chance


# People who ask the same thing often use the same words, and those are no copies. So the loose rule is only
# for a table in which the strict one finds that copying is common.
STRICT, LOOSE, COMMON = Rule(0.7, 0.62, 0.4, 4, 3), Rule(0.5, 0.45, 0.15, 3, 1.5), 0.15
RAREST_PAIRS, NEIGHBOURS = 6, 2  # for each of so many word pairs, a core meets so many others
LONGEST_CHAIN = 6  # cores. A larger cluster takes in only what is like its first core.
FEWEST_WORDS_IN_A_PAIR = 20  # between shorter texts of pairs, one word is often what the label is about
FEWEST_WORDS_ALONE = 8  # a shorter text, such as a title, is a copy only if its extra cells are equal too
_AT_ONCE = 50_000  # comparisons
_REMEMBERED = 4  # sets of texts


class _Clusters(NamedTuple):
    core_of: Numbers  # each text's
    leaders: Numbers  # each core's
    lengths: Numbers  # in words


# A fit asks about the same texts in many places. They go by their hash, so that no text outlives its table.
_latest: dict[bytes, _Clusters] = {}


def copy_numbers(rows: Sequence[Texts]) -> Numbers:
    """A number for each row, which its near-copies share. Both texts of a pair count."""
    texts = sorted({text for row in rows for text in row})
    cores, leaders, lengths = (numbers.tolist() for numbers in _clusters(texts))
    core_of = dict(zip(texts, cores, strict=True))

    def identity(row: Texts) -> object:
        parts = [core_of[text] for text in row]
        parts = [leaders[p] if len(parts) == 1 or lengths[p] >= FEWEST_WORDS_IN_A_PAIR else p for p in parts]
        return *sorted(parts), extras_of(row) if sum(lengths[p] for p in parts) < FEWEST_WORDS_ALONE else ()

    return numbered(map(identity, rows))


def _clusters(texts: Sequence[str]) -> _Clusters:
    digest = blake2b()
    for text in texts:
        digest.update(text.encode(errors="replace") + b"\xff")  # a byte that UTF-8 never has
    if not (found := _latest.pop(digest.digest(), None)):
        of_texts = cores_of(list(map(plain_text, texts)))
        cores = sorted(set(of_texts))
        places = {core: place for place, core in enumerate(cores)}
        columns = [places[core] for core in of_texts], _leaders(cores), list(map(len, cores))
        found = _Clusters(*(np.array(column, np.int64) for column in columns))
    _latest[digest.digest()] = found
    for old in list(_latest)[:-_REMEMBERED]:
        _latest.pop(old, None)
    return found


def numbered(items: Iterable[object]) -> Numbers:
    """Equal items get the same number, counted from 0."""
    numbers: dict[object, int] = {}
    return np.fromiter((numbers.setdefault(item, len(numbers)) for item in items), np.int64)


def _leaders(cores: list[Core]) -> list[int]:
    """For each core, the one that stands for its cluster. The closest matches are joined first."""
    if len(cores) < 2:
        return list(range(len(cores)))
    likeness = _Likeness(cores)
    first, second = _candidates(likeness.pairs)
    closeness = likeness.of(first, second)
    if len(np.union1d(first[closeness > 0], second[closeness > 0])) > COMMON * len(cores):
        likeness.rule = LOOSE
        closeness = likeness.of(first, second)
    matches = np.argsort(-closeness, kind="stable")[: np.count_nonzero(closeness)]
    leader = list(range(len(cores)))
    members: dict[int, list[int]] = {}
    for one, other in zip(first[matches].tolist(), second[matches].tolist(), strict=True):
        if leader[one] == leader[other]:
            continue
        larger, smaller = sorted((members.get(leader[c], [c]) for c in (one, other)), key=len, reverse=True)
        if len(larger) + len(smaller) <= LONGEST_CHAIN or likeness.between(larger[0], smaller[0]):
            members.pop(smaller[0], None)
            members[larger[0]] = larger
            larger += smaller
            for core in smaller:
                leader[core] = larger[0]
    return leader


class _Likeness:
    def __init__(self, cores: list[Core]) -> None:
        words = numbered(chain.from_iterable(cores))
        owners = np.repeat(np.arange(len(cores)), [len(core) for core in cores])
        inside = owners[1:] == owners[:-1]
        pairs = np.unique((words[:-1] * len(words) + words[1:])[inside], return_inverse=True)[1]
        self.words = _indicators(owners, words, len(cores))
        self.pairs = _indicators(owners[1:][inside], pairs, len(cores))
        # The added texts keep words from looking common in a table of a few rows.
        self.rarity = np.log((len(cores) + 20) / np.bincount(self.words.indices))
        self.rule = STRICT
        self.totals = np.stack([self.words.sum(1), self.words @ self.rarity, self.pairs.sum(1)]).clip(min=1)

    def of(self, first: Numbers, second: Numbers) -> NDArray[np.float64]:
        """How close each two cores are, or 0 where they are not alike."""
        closeness = np.zeros(len(first))
        for start in range(0, len(first), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            one, other = first[part], second[part]
            words, pairs = self.words[one] * self.words[other], self.pairs[one] * self.pairs[other]
            shared = np.stack([words.sum(1), words @ self.rarity, pairs.sum(1)])
            closeness[part] = self._closeness(shared, one, other)
        return closeness

    def between(self, one: int, other: int) -> bool:
        """As `of`, for one comparison, where slicing a sparse matrix would take most of the time."""
        words, pairs = (
            np.intersect1d(_row(m, one), _row(m, other), assume_unique=True) for m in (self.words, self.pairs)
        )
        shared = np.array([len(words), self.rarity[words].sum(), len(pairs)])
        return bool(self._closeness(shared, one, other))

    def _closeness(
        self, shared: NDArray[np.float64], one: Numbers | int, other: Numbers | int
    ) -> NDArray[np.float64]:
        words, rare_words, order = shared / np.sqrt(self.totals[:, one] * self.totals[:, other])
        rule, texts = self.rule, self.totals.shape[1]
        is_close = (words >= rule.words) & (rare_words >= rule.rare_words) & (order >= rule.word_pairs)
        is_no_chance = (shared[0] >= rule.shared_words) & (shared[1] >= rule.evidence * np.log(texts))
        return np.where(is_close & is_no_chance, rare_words, 0)


def _row(matrix: "csr_array", row: int) -> Numbers:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _indicators(rows: Numbers, columns: Numbers, height: int) -> "csr_array":
    from scipy.sparse import csr_array  # slow to import, and most commands never split

    shape = height, columns.max(initial=0) + 1
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def _candidates(pairs: "csr_array") -> tuple[Numbers, Numbers]:
    """Cores that are worth comparing: neighbours among those that have the same rare word pair."""
    cores, features = (axis.astype(np.int64) for axis in pairs.nonzero())
    counts = np.bincount(features)[features]
    order = np.lexsort((features, counts, cores))
    order = order[counts[order] > 1]
    cores, features = cores[order], features[order]
    is_rare = np.arange(len(cores)) - np.searchsorted(cores, cores) < RAREST_PAIRS
    order = np.argsort(features[is_rare], kind="stable")
    cores, features = cores[is_rare][order], features[is_rare][order]
    found = [
        (cores[:-step] * pairs.shape[0] + cores[step:])[features[:-step] == features[step:]]
        for step in range(1, NEIGHBOURS + 1)
    ]
    return np.divmod(np.unique(np.concatenate(found)), pairs.shape[0])
