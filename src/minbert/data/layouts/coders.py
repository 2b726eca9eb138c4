"""Several people's labels for one text, and the one label that is learned from them."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from minbert.data.inputs import Texts, extras_of
from minbert.data.layouts.marks import mark_of

_LITTLE_OVERLAP = 0.2
_CODER = re.compile(
    r"(?<![a-z])(coder|rater|annotator|labell?er|reviewer|judge)[\W_]*([a-z]|\d+)(?![a-z\d])", re.IGNORECASE
)
_SETTLED = re.compile(
    r"(final|consensus|agreed|resolved|reconciled|adjudicated|gold)([ _](code|label|theme|category|topic)s?)?"
)


class Vote(NamedTuple):
    """One coder's label for one row. It is None for a row that they did not reach."""

    coder: str
    label: Any
    file: int
    line: int


def coder_and_rest(name: str) -> tuple[str, str] | None:
    """Of a column's name such as "Price (coder 2)" or "Coder B, code 1"."""
    if not (found := _CODER.search(name)):
        return None
    before, after = name[: found.start()].rstrip(" _-:,.(["), name[found.end() :].lstrip(" _-:,.)]")
    return f"{found[1].lower()} {found[2].upper()}", f"{before} {after}".strip()


def is_settled(coder: str) -> bool:
    """Whether a column, sheet or file of this name has what the coders agreed on."""
    return _SETTLED.fullmatch(coder.strip().lower()) is not None


def ballots(votes: Iterable[tuple[Texts, Vote]]) -> list[tuple[Texts, list[Vote]]]:
    """Each row's votes. Where coders each have a text several times, the first copies pair up, and so on."""
    copies: Counter[Hashable] = Counter()
    found: dict[Hashable, tuple[Texts, list[Vote]]] = {}
    for texts, vote in votes:
        key = tuple(" ".join(text.split()) for text in (*texts, *extras_of(texts)))
        copies[key, vote.coder] += 1
        found.setdefault((key, copies[key, vote.coder]), (texts, []))[1].append(vote)
    return list(found.values())


def cast(rows: Sequence[Sequence[Vote]]) -> list[list[Vote]]:
    """The votes that count. Among coders who shared the rows out, an empty label is a row not reached."""
    given = [[vote for vote in votes if vote.label is not None] for votes in rows]
    filled = [[vote for vote in votes if vote.label != ()] for votes in given]
    contested = [len(some) for some, every in zip(filled, given, strict=True) if some and len(every) > 1]
    if sum(count > 1 for count in contested) >= _LITTLE_OVERLAP * len(contested):
        return given
    return [some or every[:1] for some, every in zip(filled, given, strict=True)]


def consensus(labels: Sequence[Any]) -> Any:
    """The mean of numbers, or else the majority, class by class for sets. The first coder breaks a tie."""
    first = labels[0]
    if len(labels) == 1:
        return first
    if isinstance(first, float):
        return fmean(labels)
    if isinstance(first, tuple) and not any(isinstance(item, tuple) for label in labels for item in label):
        spelled = {mark_of(name): name for label in reversed(labels) for name in label}
        votes = Counter(key for label in labels for key in _key(label))
        chosen = {key for key in votes if 2 * votes[key] + (key in _key(first)) > len(labels)}
        same = (label for label in labels if _key(label) == chosen)
        return next(same, tuple(spelled[key] for key in sorted(chosen)))
    counts = Counter(map(_key, labels))
    return max(labels, key=lambda label: counts[_key(label)])


def _key(label: Any) -> frozenset[str]:
    return frozenset(map(mark_of, label if isinstance(label, tuple) else [label]))
