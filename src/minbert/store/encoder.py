"""What a model's description says about its encoder."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from minbert.config.settings import Settings
from minbert.errors import MinbertError

MOST_LAYERS = 256
MOST_POOLED_DEPTHS = 7  # stored heads depend on this
Width = Annotated[int, Field(ge=1, le=2**16)]


class Rotary(Settings):
    """How one layer of ModernBERT attends."""

    theta: PositiveFloat
    reach: PositiveInt | None  # tokens seen on each side; None: all


class Vectors(Settings):
    """How a text becomes one vector."""

    pooling: Literal["mean", "cls"] = "mean"
    prefix: str = ""  # put before the first text of every sequence, for every task
    left_out: str = ""  # what sentence-transformers also applies to this encoder, in words
    width: Width | None = None  # of a published encoder that only embeds, where it is not the hidden size

    def require_as_published(self) -> None:
        if self.left_out:
            raise MinbertError(
                f"This model does not hold the {self.left_out} that its encoder was published with, so its "
                "vectors would not be that encoder's. Give minbert embed the encoder in place of the model."
            )


class EncoderShape(Settings):
    family: Literal[
        "bag", "bert", "distilbert", "modernbert", "mpnet", "roberta", "xlm-roberta", "transformers"
    ]
    vocabulary: PositiveInt
    hidden: Width
    layers: Annotated[int, Field(ge=0, le=MOST_LAYERS)]
    heads: PositiveInt
    intermediate: Width
    positions: PositiveInt
    first_position: NonNegativeInt  # RoBERTa counts from 2
    token_types: NonNegativeInt  # DistilBERT has none
    norm_eps: float
    pooler: bool
    rotary: tuple[Rotary, ...] = ()  # one a layer
    config: dict[str, Any] | None = None  # the published config.json, where transformers runs the encoder

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.hidden % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a hidden size of {self.hidden}")
        return self

    @model_validator(mode="after")
    def _config_goes_with_transformers(self) -> Self:
        if (self.family == "transformers") != (self.config is not None):
            raise ValueError('a config goes with the family "transformers", and with no other')
        return self

    @model_validator(mode="after")
    def _only_a_bag_has_no_layers(self) -> Self:
        if (self.family == "bag") != (self.layers == 0):
            raise ValueError(f'the family "{self.family}" cannot have {self.layers} layers')
        return self

    @property
    def runs_only_whole(self) -> bool:
        """transformers cannot stop between two layers, as our own encoders can."""
        return self.family == "transformers"

    @property
    def pooled_depths(self) -> list[int]:
        """After how many layers a "layers" head pools the states: evenly from the embeddings to the last."""
        if self.runs_only_whole:
            return [self.layers]
        return sorted({step * self.layers // (MOST_POOLED_DEPTHS - 1) for step in range(MOST_POOLED_DEPTHS)})

    @property
    def pools_width(self) -> int:
        return 2 * len(self.pooled_depths) * self.hidden

    @property
    def max_length(self) -> int:
        return self.positions - self.first_position
