"""One task's answers, added up cell by cell as the rows go by."""

from typing import NamedTuple

import numpy as np

from minbert.shares.sums import Indices, Sums
from minbert.store.sample import FairSample
from minbert.tasks.kind import Outputs
from minbert.tasks.quantities import Quantities, Values

EXAMPLES = 3


class Window(NamedTuple):
    """Some rows of the table."""

    lines: Indices
    cells: Indices
    weights: Values  # [rows]
    outputs: Outputs
    vectors: Values  # [rows, hidden]
    observed: Values  # NaN where no person gave a label


class Extremes:
    """For each cell and quantity, the lines of a few rows with high values.

    Rows are dealt into `EXAMPLES` piles, and each pile keeps its highest, which needs no sorting.
    """

    def __init__(self, cells: int, quantities: int) -> None:
        self.values = np.full((cells * EXAMPLES, quantities), -np.inf, np.float32)
        self.lines = np.zeros((cells * EXAMPLES, quantities), np.int64)

    def add(self, window: Window, values: Values) -> None:
        piles, rounded = window.cells * EXAMPLES + window.lines % EXAMPLES, values.astype(np.float32)
        np.maximum.at(self.values, piles, rounded)
        rows, quantities = np.nonzero(self.values[piles] == rounded)
        self.lines[piles[rows], quantities] = window.lines[rows]

    def highest(self, cells: Indices, quantity: int, least: float) -> list[int]:
        piles = (cells[:, None] * EXAMPLES + np.arange(EXAMPLES)).ravel()
        best = piles[np.argsort(-self.values[piles, quantity], kind="stable")[:EXAMPLES]]
        return self.lines[best[self.values[best, quantity] > least], quantity].tolist()


class Tally:
    def __init__(self, quantities: Quantities, sample: FairSample | None, cells: int, hidden: int) -> None:
        count = len(quantities.names)
        self.quantities, self.sample = quantities, sample
        self.sums = Sums.zeros(cells, hidden, count)
        self.highest = Extremes(cells, count)
        self.lowest = None if quantities.are_shares else Extremes(cells, count)
        self.answers = np.zeros(count)  # the model's, weighted, and for labelled rows too
        self.products = np.zeros((count, hidden))  # of values and vectors, weighted
        self.squared_length = 0.0  # of the vectors, weighted
        self.novel_rows = self.labelled_rows = 0

    def add(self, window: Window) -> None:
        guesses, is_guess = self._guesses(window.outputs), np.isnan(window.observed)
        values = np.where(is_guess, guesses, window.observed)
        doubt = self.quantities.doubt(guesses)
        Sums.of_rows(window.weights, window.vectors, values, is_guess, doubt).add_to(self.sums, window.cells)
        self.highest.add(window, values)
        if self.lowest:
            self.lowest.add(window, -values)
        self.answers += window.weights @ guesses
        self.products += (window.weights[:, None] * values).T @ window.vectors
        self.squared_length += float(window.weights @ np.square(window.vectors).sum(1))
        self.labelled_rows += int((~is_guess).any(1).sum())
        if self.sample:
            texts = self.sample.texts
            self.novel_rows += int((window.vectors @ np.array(texts.centre) < texts.floor).sum())

    def _guesses(self, outputs: Outputs) -> Values:
        if not self.sample:  # nothing shows that its probabilities are calibrated
            return self.quantities.answered(outputs)
        errors, expected = self.sample.errors, self.quantities.expected(outputs)
        return self.quantities.adjusted(expected, errors.slope, np.array(errors.shift))
