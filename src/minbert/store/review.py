"""What a task with a `target_precision` keeps, to tell safe answers from those that a person should see."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from minbert.config.settings import Settings

Fraction = Annotated[float, Field(ge=0, le=1)]
NOVEL = 0.95  # a row over this goes to review, as one ordinary row in twenty does


class Threshold(Settings):
    """The least confidence that is answered without review, and how it did on the held-out rows."""

    confidence: Fraction
    answered: Fraction
    precision: Fraction
    recall: Fraction | None = None  # for several labels a row: those found, of all that the passing rows have


class Shift(Settings):
    """How the unlabelled rows of the training files differ from the labelled ones, where they clearly do."""

    rows: PositiveInt  # that were looked at
    off_topic: Fraction  # the estimated share that is like no labelled row
    mean_novelty: Fraction
    novel: Fraction  # the share over NOVEL
    answered: Fraction = 0  # the share that passes both cut-offs
    slipping: Fraction = 0  # of those, the estimated share that is off topic, and so counted as wrong
    slipping_by_novelty: Fraction = 0  # the same from novelty alone, to set a later table against


class Review(Settings):
    target_precision: Annotated[float, Field(gt=0, lt=1)]
    by_label: bool = False  # whether each label of a set is an answer. Otherwise a row is right as a whole.
    rows: NonNegativeInt = 0  # held out, that the threshold was fitted on. Copies count once.
    threshold: Threshold | None = None  # None: those rows cannot support the target
    most_novelty: Fraction = NOVEL
    shift: Shift | None = None
    unlabelled_centres: NonNegativeInt = 0  # so many of the last centres are means of unlabelled rows
    # From held-out rows to their nearest centre: evenly spaced quantiles, rising.
    distances: tuple[NonNegativeFloat, ...] = ()
    # [centres, hidden] in float16: means of groups of training rows. They are stored in a file of their own.
    centres: bytes = Field(default=b"", exclude=True, repr=False)
