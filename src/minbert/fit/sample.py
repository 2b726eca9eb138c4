"""From held-out answers to the few averages that `shares` needs (see `store.sample`).

The correction is that of prediction-powered inference (Angelopoulos et al. 2023): the model's mean over a
table, plus its mean error on a random sample. For classes, the error is taken out of the log odds, so that it
goes to the rows that the model doubts and no share falls below zero.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from minbert.data.examples import Examples
from minbert.data.groups import groups_of
from minbert.data.inputs import Texts, has_text
from minbert.data.near_copies import Numbers
from minbert.data.repeats import Keys
from minbert.evaluate.scores import Scored
from minbert.fit.calibration import HeldOut
from minbert.fit.pooling import pooled_shares
from minbert.store.model import ModelSpec
from minbert.store.sample import FEWEST_ROWS, NOVEL_SHARE, Errors, FairSample, TextProfile, unit_vectors
from minbert.tasks.kind import Outputs
from minbert.tasks.quantities import Quantities, Values, quantities_of

USUAL_BIAS = 2.0  # of a class's log odds, as a standard deviation
RESPONSE_ROWS = 10  # with so many rows of a class, half of its response is measured and half is expected
LEAST_RESPONSE = 0.1
MOST_PROFILED = 1000  # rows

Embed = Callable[[Sequence[Texts]], Outputs]  # the final encoder's embeddings of sequences


class Expected(NamedTuple):
    """What models like the final one expected of rows that they did not train on."""

    rows: Examples
    values: Values
    worth: float = 1.0  # of a row, against one that such a model answered


def with_samples(
    spec: ModelSpec, dev: Scored, held_out: Mapping[str, HeldOut], seen: Keys, embed: Embed
) -> ModelSpec:
    """`spec` is calibrated, and `seen` are rows that an earlier run trained this encoder on."""
    tasks = dict(spec.tasks)
    for name, rows in dev.rows.items():
        if not (quantities := quantities_of(spec.kinds[name])):
            continue
        if dev.scores["tasks"][name].get("out_of_fold"):
            rows, values, worth = out_of_fold(quantities, held_out[name])
        else:
            rows, values, worth = Expected(rows, quantities.expected(dev.outputs[name]))
        is_fair = rows.is_fair & ~np.isin(rows.keys, seen) & np.array(list(map(has_text, rows.texts)), bool)
        if is_fair.sum() < FEWEST_ROWS:
            continue
        rows = rows.take(is_fair)
        (groups,) = groups_of([rows])
        errors = measure_errors(quantities, values[is_fair], quantities.observed(rows.labels), groups, worth)
        profiled = np.random.default_rng(0).permutation(np.argsort(rows.keys))[:MOST_PROFILED]
        vectors = embed(spec.sequences(name, [rows.texts[row] for row in profiled]))
        texts = profile_texts(unit_vectors(vectors, len(profiled)), groups[profiled])
        sample = FairSample(rows=len(rows), errors=errors, texts=texts)
        tasks[name] = tasks[name].model_copy(update={"sample": sample})
    return spec.model_copy(update={"tasks": tasks})


def out_of_fold(quantities: Quantities, held_out: HeldOut) -> Expected:
    """Heads may stand in for folds that were not fine-tuned, but they have another bias.

    So their answers are moved by how the two differ on the folds that both answered.
    """
    final, stand_in = held_out.unchanged, held_out.stand_in
    if not final:
        return Expected(held_out.rows, quantities.expected(held_out.outputs))
    of_final = quantities.expected(final.outputs)
    if not stand_in:
        return Expected(final.rows, of_final)
    calibrated = quantities_of(held_out.kind.calibrated(stand_in.outputs, stand_in.rows.labels))
    assert calibrated
    values, in_both = calibrated.expected(stand_in.outputs), np.isin(stand_in.folds, final.folds)
    if in_both.sum() != len(of_final):
        return Expected(final.rows, of_final)
    differences = of_final - values[in_both]
    errors = np.nan_to_num(quantities.observed(stand_in.rows.labels) - values)
    noise = differences.var(0).sum() / max(errors.var(0).sum(), 1e-12) * (1 / in_both.mean() - 1)
    target = (values.mean(0) + differences.mean(0)).clip(
        values.mean(0) / 3 if quantities.are_shares else None
    )
    values = quantities.adjusted(
        values, 1.0, _solve(lambda by: quantities.adjusted(values, 1.0, by).mean(0), target)
    )
    return Expected(stand_in.rows, values, 1 / (1 + noise))


def measure_errors(
    quantities: Quantities, expected: Values, observed: Values, groups: Numbers, worth: float = 1.0
) -> Errors:
    is_judged = ~np.isnan(observed)
    judged = is_judged.sum(0)
    weights, truth = is_judged / judged.clip(min=1), np.nan_to_num(observed)

    def mean(values: Values) -> Values:
        return (weights * values).sum(0)

    slope = 1.0 if quantities.are_shares else _slope(expected[:, 0], truth[:, 0])  # classes are calibrated
    target = mean(truth)
    if quantities.are_shares:
        target = _likeliest_shares(target, mean(expected), mean(quantities.doubt(expected)), judged)
    shift = _solve(lambda shift: mean(quantities.adjusted(expected, slope, shift)), target)
    shift[judged < FEWEST_ROWS] = 0

    answers = quantities.adjusted(expected, slope, shift)
    deviations, errors = answers - mean(answers), (truth - answers) * is_judged
    variance, doubt = mean(deviations**2), mean(quantities.doubt(answers)).clip(min=1e-6)
    squared_error, truth_variance = mean(errors**2), mean((truth - mean(truth)) ** 2)
    response = mean(deviations * truth) / truth_variance.clip(min=1e-12)
    if quantities.are_shares:  # a rare class shows too few errors, so what the model expects counts too
        measured = judged * truth_variance / (judged * truth_variance + RESPONSE_ROWS)
        response = measured * response + (1 - measured) * variance / (variance + doubt)
        squared_error = np.maximum(squared_error, measured * squared_error + (1 - measured) * doubt)
    return Errors(
        rows=_rounded(worth * judged * (judged >= FEWEST_ROWS) / _design_effect(errors, groups)),
        slope=round(slope, 6),
        shift=_rounded(shift),
        mean=_rounded(mean(answers)),
        variance=_rounded(variance),
        squared_error=_rounded(squared_error),
        doubt=_rounded(doubt),
        response=_rounded(response.clip(LEAST_RESPONSE, 1)),
    )


def profile_texts(vectors: Values, groups: Numbers) -> TextProfile:
    rows, centre = len(vectors), vectors.mean(0)
    # A row's own part in the centre, and that of its copies, would make it seem nearer than a new row is.
    places = np.unique(groups, return_inverse=True)[1]
    others = rows * centre - _sums(vectors, groups)[places]
    products = (vectors * others).sum(1) / (rows - np.bincount(places)[places]).clip(min=1)
    return TextProfile(
        centre=tuple(centre.round(5).tolist()),
        noise=round(_design_effect(vectors - centre, groups) / rows, 8),
        floor=round(float(np.quantile(products, NOVEL_SHARE)), 5),
    )


def _likeliest_shares(counted: Values, expected: Values, doubt: Values, rows: Values) -> Values:
    """What the answers on the sample should average. With few rows of a class, its count is mostly noise."""
    unexplained = doubt / (expected * (1 - expected)).clip(min=1e-12)  # the rest of the noise does no harm
    shares = counted + unexplained * (pooled_shares(counted, rows) - counted)
    return shares + (expected - shares) / (1 + rows * doubt * USUAL_BIAS**2)


def _slope(expected: Values, truth: Values) -> float:
    variance = expected.var()
    return max(0.0, float(np.cov(expected, truth, bias=True)[0, 1] / variance)) if variance > 1e-12 else 0.0


def _solve(rising: Callable[[Values], Values], target: Values) -> Values:
    """By bisection, for every quantity at once."""
    point, step = np.zeros_like(target), 16.0
    while (step := step / 2) > 1e-5:
        point += np.where(rising(point) < target, step, -step)
    return point


def _design_effect(deviations: Values, groups: Numbers) -> float:
    """How much noisier their mean is than that of independent rows, since the rows of a group err alike."""
    return max(1.0, float(np.square(_sums(deviations, groups)).sum() / (np.square(deviations).sum() or 1)))


def _sums(values: Values, groups: Numbers) -> Values:
    order = np.argsort(groups)
    return np.add.reduceat(values[order], np.unique(groups[order], return_index=True)[1])


def _rounded(values: Values) -> tuple[float, ...]:
    return tuple(float(f"{value:.5g}") for value in values)
