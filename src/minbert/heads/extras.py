"""A head that reads extra columns too. How much say they get is chosen on rows that are held out for it.

One of the choices is none at all, so columns that say nothing cost next to nothing.
N is rows, D the text's inputs, E the extras and F the factors among them.
"""

from typing import NamedTuple

import numpy as np
import torch

from minbert.heads.linear import FITS, LinearHead, Problem
from minbert.model.losses import LOSSES
from minbert.tasks.extras import Extras

ROWS_TO_CHOOSE, HELD_OUT_SHARE, FEWEST_ROWS = 4000, 0.25, 20
TEMPERATURES = (0.25, 0.5, 1.0, 2.0)  # a choice is judged at its best, since the model will be calibrated


class Scales(NamedTuple):
    """Scales of inputs, against a text's vector of length 1. A larger one feels the penalty less."""

    columns: float
    products: float  # of the vector and each factor
    trust: float = 1.0  # the classes' mean vectors mislead where the columns decide


CHOICES = (Scales(0, 0), Scales(0.3, 0), Scales(1.5, 0), Scales(10, 0, 0), Scales(10, 20, 0))
UNTRIED = CHOICES[2]


def fit_with_extras(kind: str, problem: Problem, extras: Extras) -> LinearHead:
    """`problem.features` are [N, D + E + F * D], as `with_extras` joins them."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(problem.is_row))[:ROWS_TO_CHOOSE]
    if len(rows) < FEWEST_ROWS:
        return _fit(kind, problem, extras, UNTRIED)
    held_out, kept = np.split(rows, [round(HELD_OUT_SHARE * len(rows))])
    kept = np.append(kept, np.flatnonzero(~problem.is_row))
    rest = problem._replace(
        features=problem.features[kept], targets=problem.targets[kept], is_row=problem.is_row[kept]
    )
    targets = torch.from_numpy(problem.targets[held_out])

    def loss(scales: Scales) -> float:
        outputs = torch.from_numpy(_fit(kind, rest, extras, scales).outputs(problem.features[held_out]))
        return min(LOSSES[kind](outputs / each, targets, None).item() for each in TEMPERATURES)

    choices = [scales for scales in CHOICES if extras.factors or not scales.products]
    return _fit(kind, problem, extras, min(choices, key=loss))


def _fit(kind: str, problem: Problem, extras: Extras, scales: Scales) -> LinearHead:
    width = (problem.features.shape[1] - extras.width) // (1 + extras.factors)
    texts, columns = problem.features[:, :width], problem.features[:, width : width + extras.width]
    # Centred, or a product would mostly repeat its factor, and a column the bias.
    centre, usual = texts[problem.is_row].mean(0), columns[problem.is_row].mean(0)
    side = [scales.columns * (columns - usual) * problem.is_row[:, None]]
    if scales.products:  # with a factor of 1 too, which sets where a number turns the meaning
        factors = np.pad(columns[:, : extras.factors], ((0, 0), (1, 0)), constant_values=1)
        side += [scales.products * (texts - centre) * factor[:, None] for factor in factors.T]
    head = FITS[kind](problem._replace(features=texts, side=np.hstack(side), trust=scales.trust))
    of_texts, of_columns, rest = np.split(head.weight, [width, width + extras.width], axis=1)
    of_products = np.zeros((len(head.bias), 1 + extras.factors, width), np.float32)  # [K, 1 + F, D]
    if scales.products:
        of_products = scales.products * rest.reshape(of_products.shape)
    of_columns = scales.columns * of_columns
    bias = head.bias - of_columns @ usual - of_products[:, 0] @ centre
    of_columns[:, : extras.factors] -= of_products[:, 1:] @ centre
    weights = [of_texts + of_products[:, 0], of_columns, of_products[:, 1:].reshape(len(bias), -1)]
    return LinearHead(np.hstack(weights), bias)
