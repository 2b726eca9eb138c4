"""Chances over a text's well-formed paths of tags.

It is a conditional random field (Lafferty et al. 2001) with rules in place of learned transitions, so the
model learns to choose among the paths that could be an answer.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from minbert.text.offsets import Offsets

OUTSIDE, BEGINS, GOES_ON = 0, slice(1, None, 2), slice(2, None, 2)
LOWEST_LOGIT = -100.0  # under a token's highest, so that the paths' sum never rounds to 0


class Rules(NamedTuple):
    """For the tokens of several texts, end to end."""

    lengths: NDArray[np.int64]
    is_joined: NDArray[np.bool_]  # it is in a span just if the token before it is, and in the same one
    is_filled: NDArray[np.bool_]  # only such a token begins a span

    @classmethod
    def of(cls, texts: Sequence[Offsets], *, whole_words: bool) -> Self:
        starts, ends, in_a_character, in_a_word = map(np.concatenate, zip(*texts, strict=True))
        lengths = np.array([len(text.starts) for text in texts])
        return cls(lengths, in_a_character | (in_a_word & whole_words), ends > starts)

    def allowing(self, tags: NDArray[np.int64]) -> Self:
        """A labelled span may split a word, though no answer does."""
        is_outside = tags == OUTSIDE
        follows = np.where(is_outside, np.roll(is_outside, 1), tags % 2 == 0)
        return self._replace(is_joined=self.is_joined & follows)


class Paths(NamedTuple):
    chances: NDArray[np.float64]  # [tokens, tags], that the path goes through the tag
    log_total: float  # of the exponentials of the paths' summed logits, added over the texts


def paths_of(logits: NDArray[np.float32], rules: Rules) -> Paths:
    """The forward-backward algorithm, on all texts at once. A tag's few neighbours keep it linear in tags."""
    highest = logits.max(1, keepdims=True).astype(np.float64)
    weights = np.exp(np.maximum(logits - highest, LOWEST_LOGIT))
    weights[rules.is_joined | ~rules.is_filled, BEGINS] = 0
    longest_first = np.argsort(-rules.lengths)
    firsts, lengths = (np.cumsum(rules.lengths) - rules.lengths)[longest_first], rules.lengths[longest_first]
    places = [firsts[lengths > place] + place for place in range(lengths[0])]
    forward, totals = _forward(weights, rules.is_joined, places)
    chances = forward * _backward(weights / totals[:, None], rules.is_joined, places)
    return Paths(chances, float(np.log(totals).sum() + highest.sum()))


def _forward(
    weights: NDArray[np.float64], is_joined: NDArray[np.bool_], places: list[NDArray[np.int64]]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each tag's chance given the tokens so far, and what each token's were divided by to add up to 1."""
    chances, totals = np.empty_like(weights), np.empty(len(weights))
    before = np.zeros((len(places[0]) if places else 0, weights.shape[1]))
    before[:, OUTSIDE] = 1
    for tokens in places:
        before, step = before[: len(tokens)], weights[tokens]
        step[:, OUTSIDE] *= np.where(is_joined[tokens], before[:, OUTSIDE], 1)
        step[:, GOES_ON] *= before[:, BEGINS] + before[:, GOES_ON]
        totals[tokens] = total = step.sum(1)
        chances[tokens] = before = step / total[:, None]
    return chances, totals


def _backward(
    weights: NDArray[np.float64], is_joined: NDArray[np.bool_], places: list[NDArray[np.int64]]
) -> NDArray[np.float64]:
    """How much the rest of its text favours each tag."""
    rest = np.ones_like(weights)
    for tokens in places[:0:-1]:
        step = weights[tokens] * rest[tokens]
        afresh = step[:, OUTSIDE] + step[:, BEGINS].sum(1)
        step[:, GOES_ON] += np.where(is_joined[tokens], 0, afresh)[:, None]
        step[:, BEGINS], step[:, OUTSIDE] = step[:, GOES_ON], afresh
        rest[tokens - 1] = step
    return rest
