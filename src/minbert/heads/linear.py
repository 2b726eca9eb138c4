"""A linear head for each kind of task, fitted on all rows at once. N is rows, D inputs and K outputs.

Every fit is deterministic and has nothing to tune. The constants were chosen on held-out training rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

SHRINKAGE = 4.0  # of the whitening, against a mean variance of 1
SHARPNESS = 12.0  # a logit is this times a cosine, before the rows correct it
SHARPNESS_OF_WORDS, SHARPNESS_OF_SETS = 20.0, 8.0
# How many rows a name or a description counts for, in a class's mean.
WEIGHT_OF_WORDS, WEIGHT_OF_WORDS_IN_SETS = 2.0, 30.0
# With words alone, a text has each class that it is more like than this. A mean of several words needs more.
LIKE_A_NAME, LIKE_A_MEAN = 0.19, 0.3
OVERLAP_SHRINKAGE = 3.0  # the smaller, the more a class is told apart from those with like names
WEIGHT_OF_COSINE = 3.0  # of a pair, against its products and its distances
ITERATIONS = 40
NEVER = -20.0  # the logit of a class that has no example


class Problem(NamedTuple):
    features: Matrix  # [N, D]
    targets: Matrix  # [N, K] of 0, 1 and NaN for unknown, or [N] for a regression
    is_row: NDArray[np.bool_]  # [N], false for a class's name or description
    class_weights: Matrix | None  # [K]
    is_pair: bool
    side: Matrix | None = None  # [N, E]: further inputs, whose weights start at zero and follow the others'
    trust: float = 1.0  # in the classes' means as a start


class LinearHead(NamedTuple):
    weight: Matrix  # [K, D]
    bias: Matrix  # [K]

    def outputs(self, features: Matrix) -> Matrix:
        return features @ self.weight.T + self.bias

    def times(self, factor: float) -> "LinearHead":
        return LinearHead(self.weight * factor, self.bias * factor)

    def plus(self, other: "LinearHead") -> "LinearHead":
        return LinearHead(self.weight + other.weight, self.bias + other.bias)


class Space(NamedTuple):
    """A change of coordinates, `(x - centre) @ matrix`, in which a fit is easier. It folds into the head."""

    centre: Matrix  # [D]
    matrix: Matrix  # [D, D]

    @classmethod
    def scaled(cls, features: Matrix, centre: Matrix, matrix: Matrix) -> "Space":
        """So that rows have unit length on average."""
        length = np.sqrt(np.square((features - centre) @ matrix).sum(1).mean())
        return cls(centre, matrix / max(length, 1e-6))

    def of(self, features: Matrix) -> Matrix:
        return (features - self.centre) @ self.matrix

    def head(self, weight: Matrix, bias: Matrix) -> LinearHead:
        """Weights past D are of the side inputs, and stay as they are."""
        main, side = np.split(weight, [len(self.centre)], axis=1)
        folded = main @ self.matrix.T
        whole = np.hstack([folded, side]).astype(np.float32)
        return LinearHead(whole, (bias - folded @ self.centre).astype(np.float32))


def _classes(problem: Problem) -> LinearHead:
    """Logistic regression, pulled towards each class's mean where a plain one is pulled towards zero."""
    if not problem.is_row.any():  # a fit to so few texts does worse than their plain means
        means = _unit(problem.targets.T @ problem.features)
        return LinearHead(
            SHARPNESS_OF_WORDS * means, np.where(problem.targets.any(0), 0, NEVER).astype(np.float32)
        )
    present, width = np.flatnonzero(problem.targets.any(0)), problem.targets.shape[1]
    features, targets = problem.features, problem.targets[:, present]
    counts, scales = targets.sum(0), _scales(problem)
    means = targets.T @ features / counts[:, None]
    whitening = scales[:, None] * _whitening((features - targets @ means) * scales)
    space = Space.scaled(features, means.mean(0), whitening)
    points = _unit(space.of(features))
    counts_for = np.where(problem.is_row, 1, WEIGHT_OF_WORDS).astype(np.float32)
    start = problem.trust * SHARPNESS * _unit((targets.T * counts_for) @ points)
    # Half of the classes' sizes is explained away in training, so that rare classes get their share.
    offsets = (points @ start.T + 0.5 * np.log(counts)).astype(np.float32)
    weights = (
        targets @ problem.class_weights[present]
        if problem.class_weights is not None
        else np.ones(len(targets))
    )

    def loss(logits: Matrix) -> tuple[float, Matrix]:
        logits = logits - logits.max(1, keepdims=True)
        logs = logits - np.log(np.exp(logits).sum(1, keepdims=True))
        return float(-(logs * targets).sum(1) @ weights), (np.exp(logs) - targets) * weights[:, None]

    inputs, penalty = _beside(points, problem.side), 0.03 + 3 / len(counts)
    weight, bias = _minimize(loss, inputs, offsets, penalty, bias_input=0.3)
    weight[:, : points.shape[1]] += start
    fitted = space.head(weight, bias)
    head = LinearHead(np.zeros((width, inputs.shape[1]), np.float32), np.full(width, NEVER, np.float32))
    head.weight[present], head.bias[present] = fitted
    return head


def name_directions(problem: Problem) -> Matrix:
    """[K, D]: where each class's words point, away from those of the others. Zero for a class with none."""
    words, targets = problem.features[~problem.is_row], problem.targets[~problem.is_row]
    if len(words) < 2:
        return np.zeros((targets.shape[1], words.shape[1]), np.float32)
    return _unit(targets.T @ _unit(words - words.mean(0)))


def _label_sets_from_words(problem: Problem) -> LinearHead:
    counts = problem.targets.sum(0)
    means = _unit(problem.targets.T @ problem.features)
    centre = means.sum(0) / (np.count_nonzero(counts) + 1)
    apart = (means - centre) * (counts > 0)[:, None]
    overlaps = apart @ apart.T + OVERLAP_SHRINKAGE * np.eye(len(apart))
    weight = SHARPNESS_OF_WORDS * _unit(np.linalg.solve(overlaps, apart))
    enough = LIKE_A_MEAN + (LIKE_A_NAME - LIKE_A_MEAN) / counts.clip(min=1)
    bias = np.where(counts, -weight @ centre - SHARPNESS_OF_WORDS * enough, NEVER)
    return LinearHead(weight, bias.astype(np.float32))


def _label_sets(problem: Problem) -> LinearHead:
    """The same for each class by itself. Words only set where it starts."""
    if not problem.is_row.any():
        return _label_sets_from_words(problem)
    is_row, space = problem.is_row, _plain_space(problem)
    points, targets = space.of(problem.features[is_row]), np.nan_to_num(problem.targets[is_row])
    is_known = np.isfinite(problem.targets[is_row])
    pull = targets.T @ points + WEIGHT_OF_WORDS_IN_SETS * name_directions(problem)
    start, counts = problem.trust * SHARPNESS_OF_SETS * _unit(pull), targets.sum(0)
    # A class that few rows were judged on is taken to be as common as the others.
    usual = (counts.sum() + 0.5) / (is_known.sum() + 1)
    prior = np.log((counts + 0.5) / (is_known.sum(0) - counts + 0.5 / usual))
    weights = is_known * (1 if problem.class_weights is None else 1 + targets * (problem.class_weights - 1))

    def loss(logits: Matrix) -> tuple[float, Matrix]:
        softplus = np.logaddexp(0, logits)
        slopes: Matrix = np.multiply(weights, np.exp(logits - softplus) - targets)
        return float((weights * (softplus - logits * targets)).sum()), slopes

    inputs = _beside(points, None if problem.side is None else problem.side[is_row])
    weight, bias = _minimize(loss, inputs, points @ start.T + prior, penalty=0.5, bias_input=1.0)
    weight[:, : points.shape[1]] += start
    return space.head(weight, prior + bias)


def _numbers(problem: Problem) -> LinearHead:
    """Ridge regression, with the penalty that predicts left-out rows best."""
    from sklearn.linear_model import RidgeCV  # slow to import

    space = _plain_space(problem)
    inputs = _beside(space.of(problem.features), problem.side)
    if len(problem.targets) < 2:  # nothing can be left out
        return space.head(np.zeros((1, inputs.shape[1]), np.float32), problem.targets.reshape(1))
    ridge = RidgeCV(alphas=np.logspace(-2, 3, 11)).fit(inputs, problem.targets)
    return space.head(ridge.coef_[None], np.array([ridge.intercept_]))


def _beside(points: Matrix, side: Matrix | None) -> Matrix:
    return points if side is None else np.hstack([points, side])


def _plain_space(problem: Problem) -> Space:
    rows = problem.features[problem.is_row]
    return Space.scaled(rows, rows.mean(0), np.diag(_scales(problem)))


def _scales(problem: Problem) -> Matrix:
    """A pair's products, its distances and its cosine differ in size. Each part gets a like say."""
    scales = np.ones(problem.features.shape[1], np.float32)
    if problem.is_pair:
        half, variances = len(scales) // 2, problem.features.var(0)
        for part in (slice(half), slice(half, -1), slice(-1, None)):
            scales[part] = 1 / np.sqrt(variances[part].sum() + 1e-8)
        scales[-1] *= WEIGHT_OF_COSINE
    return scales


def _whitening(deviations: Matrix) -> Matrix:
    """Shrinks the directions in which texts of one class differ."""
    scatter = (deviations.T @ deviations).astype(np.float64)
    variances, directions = np.linalg.eigh(scatter * len(scatter) / max(scatter.trace(), 1e-6))
    return ((directions / np.sqrt(variances + SHRINKAGE)) @ directions.T).astype(np.float32)


def _unit(rows: NDArray[np.floating]) -> Matrix:
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)).astype(np.float32, copy=False)


def _minimize(
    loss: Callable[[Matrix], tuple[float, Matrix]],
    points: Matrix,
    offsets: Matrix,
    penalty: float,
    bias_input: float,
) -> tuple[Matrix, Matrix]:
    """The weight and bias to add to `offsets`. `loss` gives its sum over rows, and its gradient by logit.

    The smaller `bias_input` is, the more the penalty holds the bias back.
    """
    from scipy.optimize import minimize

    inputs = np.pad(points, ((0, 0), (0, 1)), constant_values=bias_input)
    shape = (offsets.shape[-1], inputs.shape[1])

    def total(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        value, gradient = loss(inputs @ flat.reshape(shape).T.astype(np.float32) + offsets)
        return value + penalty / 2 * float(flat @ flat), (
            gradient.astype(np.float32).T @ inputs
        ).ravel() + penalty * flat

    options = {"maxiter": ITERATIONS}
    found = minimize(total, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(
        shape
    )
    return found[:, :-1], found[:, -1] * bias_input


FITS: dict[str, Callable[[Problem], LinearHead]] = {
    "softmax": _classes,
    "sigmoid": _label_sets,
    "squared": _numbers,
}
