"""From sums to shares with 95% intervals, which are about the table's own rows.

Four things make a share uncertain: the sample measured the model's bias with noise; each guessed row may be
wrong; the bias differs where texts differ; and a stretch (see `contrast`) may be wrong.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minbert.shares.contrast import BIAS_DRIFT, Contrast, Lens, Stretch, likeliest_prior
from minbert.shares.sums import Sums
from minbert.shares.tally import Tally
from minbert.store.sample import FEWEST_ROWS
from minbert.tasks.quantities import Values

Z = 1.96
NOVEL_TABLE = 0.3  # a table is unlike the sample if this share of its rows is, or
DRIFTED_TABLE = 0.08  # if its texts drift this far. Two hospital trusts differ by about as much.
CLEAR_DRIFT = 0.015  # from here on the sample cannot be a random one of this table


class Estimates(NamedTuple):
    """[sets, quantities]. An uncorrected share has no interval, and its bounds are NaN."""

    share: Values
    low: Values
    high: Values


@dataclass
class Estimator:
    tally: Tally

    @cached_property
    def whole(self) -> Sums:
        return self.tally.sums.total()

    @cached_property
    def is_unlike(self) -> bool:
        """Whether the table's texts are too far from the sample's for its errors to say anything."""
        rows = self.whole.rows.item()
        if not self.tally.sample or rows < FEWEST_ROWS:
            return False
        is_novel = self.tally.novel_rows >= NOVEL_TABLE * rows
        return is_novel or self._table_drift.min() >= DRIFTED_TABLE

    @property
    def differs(self) -> bool:
        """Whether the table's texts differ from the sample's at all clearly."""
        return bool(np.median(self._table_drift) >= CLEAR_DRIFT + self.whole.noise.item())

    @cached_property
    def is_corrected(self) -> NDArray[np.bool_]:
        """[quantities]"""
        return (self._measured("rows") > 0) & (not self.is_unlike)

    @cached_property
    def lens(self) -> Lens:
        return Lens.of(self.tally, np.where(self.is_corrected, self._measured("response"), 1))

    @cached_property
    def stretch(self) -> Stretch:
        """Of the whole table, which may be of a later time than the sample."""
        whole, noise = self.whole, 1 / self._sample_rows
        contrast = Contrast(
            # Labelled rows may be unlike the others, so their labels say nothing of what the guesses hide.
            difference=self.tally.answers / whole.weight - self._measured("mean"),
            # A sample with few rows of a class understates its variance.
            variance=np.maximum(whole.variance, self._measured("variance")),
            noise=noise + whole.noise,
            third_moment=whole.third_moment * (whole.noise**2 - noise**2),
            drift=self._table_drift,
            guessed=np.ones_like(whole.guessed),
            response=self.lens.response,
        )
        size, variance = contrast.stretch(likeliest_prior(contrast))
        least = -self.lens.most_taken(whole.guessed_value / whole.weight)
        return Stretch(np.maximum(size * whole.guessed, least), variance * whole.guessed**2)

    def estimates(self, sums: Sums, stretch: Stretch) -> Estimates:
        quantities, guessed = self.tally.quantities, sums.guessed
        share = sums.mean + stretch.size
        least, most = np.full_like(share, -np.inf), np.full_like(share, np.inf)
        if quantities.are_shares:
            least = ((sums.value - sums.guessed_value) / sums.weight).clip(0, 1)
            most = (least + guessed).clip(max=1)
            share = quantities.reconciled(share.clip(least, most), least, guessed)

        moved, difference = sums.centre - self.whole.centre, sums.mean - self.whole.mean
        drift = self._table_drift + self.lens.drift(moved, difference, sums.noise)
        doubt = sums.doubt / sums.weight / self._measured("doubt", 1)  # 1 for rows like the sample's
        noise = sums.noise + BIAS_DRIFT * drift * guessed
        variance = self._measured("squared_error") * (doubt**2 / self._sample_rows + doubt * noise)
        variance += stretch.variance
        lean = np.zeros_like(share)
        if quantities.are_shares:
            # As in Wilson's interval, a rare class would vary more if its share were higher. Even a class
            # that the model never missed in the sample may be missed in the table.
            one_row = guessed / self._sample_rows + (sums.noise + BIAS_DRIFT * drift / 2) * (guessed > 0)
            lean = Z**2 / 2 * one_row * (1 - 2 * share) * (1 - self.lens.response)
            variance += (one_row / 2) ** 2
        margin = np.sqrt(Z**2 * variance + lean**2)
        margin = np.where(self.is_corrected, margin, np.where(guessed > 0, np.nan, 0))
        bounds = (share + lean - margin).clip(least, most), (share + lean + margin).clip(least, most)
        return Estimates(*(quantities.origin + quantities.unit * values for values in (share, *bounds)))

    def rows_to_halve_the_margin(self) -> int | None:
        """How many more of the table's rows to label at random. The model's own gain is left out."""
        unlabelled = int(self.whole.rows.item()) - self.tally.labelled_rows
        if not self.is_corrected.any() or not unlabelled:
            return None
        sample = float(np.median(self._sample_rows[self.is_corrected]))
        more = np.unique(np.linspace(0, unlabelled, 10_001).round())
        left = unlabelled - more
        variance = left**2 / (sample + more) + left
        return int(more[np.argmax(variance <= variance[0] / 4)])

    def _measured(self, name: str, without_sample: float = 0) -> Values:
        if not self.tally.sample:
            return np.full(len(self.tally.quantities.names), without_sample, np.float64)
        return np.array(getattr(self.tally.sample.errors, name))

    @cached_property
    def _sample_rows(self) -> Values:
        return self._measured("rows").clip(min=1)

    @cached_property
    def _table_drift(self) -> Values:
        whole, sample = self.whole, self.tally.sample
        if not sample:
            return np.zeros_like(whole.mean)
        moved, difference = whole.centre - np.array(sample.texts.centre), whole.mean - self._measured("mean")
        lens = Lens.of(self.tally, self._measured("response"))
        return lens.drift(moved, difference, whole.noise + sample.texts.noise)
