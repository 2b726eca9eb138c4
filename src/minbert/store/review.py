"""What a task with a `target_precision` keeps, to tell safe answers from those that a person should see."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from minbert.config.settings import Settings

Fraction = Annotated[float, Field(ge=0, le=1)]


class Threshold(Settings):
    """The least confidence that is answered without review, and how it did on the held-out rows."""

    confidence: Fraction
    answered: Fraction
    precision: Fraction


class Review(Settings):
    target_precision: Annotated[float, Field(gt=0, lt=1)]
    rows: NonNegativeInt = 0  # held out, that the threshold was fitted on
    threshold: Threshold | None = None  # None: those rows cannot support the target
    # From held-out rows to their nearest centre: evenly spaced quantiles, rising.
    distances: tuple[NonNegativeFloat, ...] = ()
    # [centres, hidden] in float16: means of groups of training rows. They are stored in a file of their own.
    centres: bytes = Field(default=b"", exclude=True, repr=False)
