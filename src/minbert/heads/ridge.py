"""Ridge regression for several penalties at once. N is rows, D inputs and K outputs.

Up to a few thousand rows it is solved over the rows' products with each other, and past that over the inputs.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from minbert.heads.linear import LinearHead, Matrix

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FEW_ROWS = 4096  # so many are held at once: a sample, or their products with each other
ROWS_AT_A_TIME = 1024  # few, since each part is copied several times
LEAST_SPREAD = 0.1  # against the median input's, so that rounding in a steady input is not blown up
ITERATIONS = 50

Read = Callable[[NDArray[np.int64]], Matrix]  # these rows' inputs, in an array that may be changed


def dense_ridge(
    read: Read, rows: NDArray[np.int64], targets: Matrix, penalties: Sequence[float]
) -> list[LinearHead]:
    """On standardized inputs, scaled so that a row has unit length on average."""
    from scipy.linalg.blas import ssyrk

    sample = read(rows[:: -(-len(rows) // FEW_ROWS)])
    spread, width = sample.std(0), sample.shape[1]
    scale = (1 / (spread.clip(min=LEAST_SPREAD * np.median(spread) + 1e-6) * np.sqrt(width))).astype("f4")
    usual = targets.mean(0)
    if len(rows) <= width:
        inputs = sample if len(sample) == len(rows) else read(rows)
        centre = inputs.mean(0)
        inputs -= centre
        inputs *= scale
        weights = [inputs.T @ found for found in _solved(inputs @ inputs.T, targets - usual, penalties)]
    else:
        del sample  # it is as large as the products
        parts = np.array_split(np.arange(len(rows)), -(-len(rows) // ROWS_AT_A_TIME))
        centre = sum(read(rows[part]).sum(0) for part in parts) / len(rows)
        products = np.zeros((width, width), np.float32, order="F")
        pull = np.zeros((width, targets.shape[1]), np.float32)
        for part in parts:
            inputs = (read(rows[part]) - centre) * scale
            ssyrk(1.0, inputs.T, beta=1.0, c=products, overwrite_c=True)
            pull += inputs.T @ (targets[part] - usual)
        weights = _solved(products, pull, penalties)
    return [LinearHead(weight.T * scale, -(centre * scale) @ weight) for weight in weights]


def sparse_ridge(inputs: "csr_array", targets: Matrix, penalties: Sequence[float]) -> list[LinearHead]:
    centre, targets = inputs.mean(0), targets - targets.mean(0)
    if len(targets) <= FEW_ROWS:
        products = (inputs @ inputs.T).toarray()
        products -= products.mean(0)
        products -= products.mean(1, keepdims=True)
        weights = [inputs.T @ found for found in _solved(products, targets, penalties)]
    else:
        weights = [_iterated(inputs, centre, targets, penalty) for penalty in penalties]
    return [LinearHead(weight.T, -centre @ weight) for weight in weights]


def _solved(products: Matrix, right: Matrix, penalties: Sequence[float]) -> list[Matrix]:
    """Only the upper triangle of `products` is read."""
    from scipy.linalg import cho_factor, cho_solve

    solutions, shifted = [], np.empty_like(products, order="F")
    for penalty in penalties:
        shifted[:] = products
        np.fill_diagonal(shifted, products.diagonal() + penalty)
        factor = cho_factor(shifted, overwrite_a=True, check_finite=False)
        solutions.append(cho_solve(factor, right, check_finite=False))
    return solutions


def _iterated(inputs: "csr_array", centre: Matrix, targets: Matrix, penalty: float) -> Matrix:
    """Conjugate gradients, with all outputs as one long vector."""
    from scipy.sparse.linalg import LinearOperator, cg

    pull, size = inputs.T @ targets, inputs.shape[1] * targets.shape[1]

    def times(flat: Matrix) -> Matrix:
        weight = flat.reshape(pull.shape)
        return (inputs.T @ (inputs @ weight - centre @ weight) + penalty * weight).ravel()

    operator = LinearOperator((size, size), times, dtype=np.float32)
    return cg(operator, pull.ravel(), rtol=1e-2, maxiter=ITERATIONS)[0].reshape(pull.shape)
