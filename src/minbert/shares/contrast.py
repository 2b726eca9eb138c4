"""How two sets of rows differ in each quantity, and how much of that is real.

A model's answers show only a part of a change in a class, since it misses some rows of that class. So a clear
difference is stretched to its full size, as in adjusted classify and count (Forman 2008). That multiplies
noise too, and it is wrong where the texts differ in many ways at once. So a difference is stretched only as
far as it stands out from both.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from minbert.shares.sums import Indices, Sums
from minbert.shares.tally import Tally
from minbert.tasks.quantities import Values

# Where texts drift by 1 (see `Lens.drift`), the variance, in that of one row, of
BIAS_DRIFT = 0.3  # the model's mean error,
ANSWER_DRIFT = 0.5  # its mean answer, for reasons other than the class itself,
FALSE_DRIFT = 0.05  # and its mean answer where the class's true share stays as it is.
NOISE_MARGIN = 1.3  # the drift that chance gives varies, so a little more than its mean is taken off
PRIOR_OF_A_SHIFT = 0.1
USUAL_SHIFT = 0.3  # in standard deviations of one row's label. From 8% to 16% is that much.
MOST_STRETCH = 2.2  # answers that show less of a class mostly follow what merely goes with it
STRETCH_ERROR = 0.35  # relative, since the response is measured on few rows


@dataclass(frozen=True)
class Lens:
    """What the whole table and the sample show of how values and texts go together."""

    response: Values  # [quantities]: see `store.sample.Errors`
    directions: Values  # [quantities, hidden]: how far the mean vector moves as a value's mean rises by 1
    spread: float  # the variance of the vectors
    are_shares: bool

    @classmethod
    def of(cls, tally: Tally, response: Values) -> Self:
        whole = tally.sums.total()
        covariance = tally.products / whole.weight - whole.mean.T * whole.centre
        spread = tally.squared_length / whole.weight.item() - float(np.square(whole.centre).sum())
        directions = covariance / whole.variance.T.clip(min=1e-9)
        return cls(response, directions, max(spread, 1e-3), tally.quantities.are_shares)

    def only(self, quantities: Indices) -> "Lens":
        return Lens(self.response[quantities], self.directions[quantities], self.spread, self.are_shares)

    def most_taken(self, guessed: Values | float) -> Values:
        """From the guessed part of a share, by a stretch. Only a good model can show that a class is gone."""
        return np.sqrt(self.response) * guessed if self.are_shares else np.full_like(self.response, np.inf)

    def drift(self, moved: Values, difference: Values, noise: Values) -> Values:
        """How far texts differ in ways that the difference in each quantity does not explain.

        It is the squared distance `moved` between two mean vectors, in variances of one row, less chance.
        """
        distance = np.square(moved).sum(1, keepdims=True)
        explained = 2 * difference * (moved @ self.directions.T)
        explained -= difference**2 * np.square(self.directions).sum(1)
        return ((distance - explained.clip(min=0)) / self.spread - NOISE_MARGIN * noise).clip(min=0)


class Stretch(NamedTuple):
    """What the model's guesses hide of a difference, if all rows were guessed."""

    size: Values
    variance: Values


@dataclass(frozen=True)
class Contrast:
    """Its arrays are [pairs of sets, quantities]."""

    difference: Values
    variance: Values  # of one row's value
    noise: Values  # of the difference, in those variances
    third_moment: Values  # of the difference
    drift: Values
    guessed: Values
    response: Values

    @classmethod
    def between(cls, one: Sums, other: Sums, lens: Lens) -> Self:
        both, difference, noise = one + other, one.mean - other.mean, one.noise + other.noise
        skew = one.weight_cubed / one.weight**3 - other.weight_cubed / other.weight**3
        drift = lens.drift(one.centre - other.centre, difference, noise)
        return cls(
            difference, both.variance, noise, both.third_moment * skew, drift, both.guessed, lens.response
        )

    @property
    def z(self) -> Values:
        """Against the hypothesis that both sets come from populations with the same true share."""
        return self._z(FALSE_DRIFT)

    @property
    def standard_error(self) -> Values:
        """Of the true difference between the two populations."""
        unseen = (1 - self._response) * BIAS_DRIFT * self.drift
        hidden = STRETCH_ERROR * self._factor * self.difference
        sampling = self.variance / self._response * (self.noise + unseen)
        return np.sqrt(sampling + self.guessed**2 * (hidden**2 + self.stretch().variance))

    def evidence(self) -> Values:
        """The log Bayes factor for a shift in this very class."""
        kept = self._kept
        return (kept * self._z(ANSWER_DRIFT) ** 2 + np.log1p(-kept)) / 2

    def stretch(self, prior: float = PRIOR_OF_A_SHIFT) -> Stretch:
        odds = np.exp((self.evidence() + np.log(prior / (1 - prior))).clip(-30, 30))
        chance, factor = odds / (1 + odds), self._factor
        full = factor * self._kept * self.difference
        # Squared odds come near the posterior's median, which leaves noise alone where its mean would not.
        size = full * odds**2 / (1 + odds**2)
        noise = factor**2 * self._kept * self._variance(ANSWER_DRIFT)
        return Stretch(size, chance * (full**2 * (1 - chance + STRETCH_ERROR**2) + noise))

    @property
    def _response(self) -> Values:
        """People's labels show all of a change."""
        return 1 - (1 - self.response) * self.guessed

    @property
    def _factor(self) -> Values:
        """What the guesses hide of a shift, for each unit that shows."""
        return np.minimum((1 - self.response) / self._response, MOST_STRETCH - 1)

    @property
    def _kept(self) -> Values:
        """The part of the difference that is a shift, if there is one."""
        shift = USUAL_SHIFT**2 * self._response
        return shift / (shift + self.noise + ANSWER_DRIFT * self.drift * self.guessed)

    def _variance(self, of_drift: float) -> Values:
        return (self.variance * (self.noise + of_drift * self.drift * self.guessed)).clip(min=1e-12)

    def _z(self, of_drift: float) -> Values:
        """A rare class has a long upper tail, which a gamma distribution follows (Wilson and Hilferty)."""
        deviation = np.sqrt(self._variance(of_drift))
        plain = abs(self.difference) / deviation
        skew = (np.sign(self.difference) * self.third_moment / deviation**3).clip(1e-3, 100)
        return (6 / skew * (np.cbrt(1 + skew * plain / 2) - 1) + skew / 6).clip(max=plain)


def likeliest_prior(contrast: Contrast) -> float:
    """Where many classes have shifted, each is likelier to have: the prior of a shift, learned by EM."""
    factors, prior, strength = np.exp(contrast.evidence().clip(-30, 30)), PRIOR_OF_A_SHIFT, 5
    for _ in range(30):
        shifted = (prior * factors / (prior * factors + 1 - prior)).sum()
        prior = float((shifted + strength * PRIOR_OF_A_SHIFT) / (factors.size + strength))
    return prior
