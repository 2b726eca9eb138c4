"""What a task keeps of its fair sample: the labelled rows that were drawn at random, answered when held out.

`shares` corrects the model's bias with it. It holds only averages over at least `FEWEST_ROWS` rows, so an
export may have it.
"""

from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from minbert.config.settings import Settings

FEWEST_ROWS = 20
NOVEL_SHARE = 0.05  # of the sample's rows, that lie under `TextProfile.floor`


class Errors(Settings):
    """How the held-out answers erred. Each tuple has a number for every quantity of `tasks.quantities`."""

    rows: tuple[NonNegativeFloat, ...]  # as many independent ones as they are worth, or 0 for too few
    slope: float = 1.0  # this and `shift` take the bias out of an answer. The rest is of answers after that.
    shift: tuple[float, ...]
    mean: tuple[float, ...]
    variance: tuple[NonNegativeFloat, ...]
    squared_error: tuple[NonNegativeFloat, ...]
    doubt: tuple[PositiveFloat, ...]  # the squared error that the answers themselves expect
    # The part of a change in the truth that shows in the answers: 1 for a perfect model.
    response: tuple[Annotated[float, Field(gt=0, le=1)], ...]

    @model_validator(mode="after")
    def _of_one_length(self) -> Self:
        if len({len(values) for _, values in self if isinstance(values, tuple)}) > 1:
            raise ValueError("its lists differ in length")
        return self


class TextProfile(Settings):
    """What the texts were like, to tell whether those of a table are like them."""

    centre: tuple[float, ...]  # the mean of their unit vectors
    noise: NonNegativeFloat  # the squared distance of that from its population's, in variances of one row
    floor: float  # of a vector's product with the centre


class FairSample(Settings):
    rows: PositiveInt
    errors: Errors
    texts: TextProfile


def unit_vectors(embeddings: NDArray[np.float32], rows: int) -> NDArray[np.float64]:
    """One a row, as a `TextProfile` takes them. A pair that is read apart has two embeddings."""
    vectors = embeddings.astype(np.float64)
    vectors -= vectors.mean(1, keepdims=True)  # as training keeps them
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    return vectors.reshape(rows, -1, vectors.shape[1]).mean(1)
