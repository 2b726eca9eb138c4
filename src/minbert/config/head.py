"""A task's head. `type` is short for a set of traits, and other modules ask for the trait that they need."""

from typing import Any, Literal, NamedTuple

from pydantic import PositiveFloat, PositiveInt, model_validator

from minbert.config.settings import Settings

TEXT_FEATURES = ("length", "token_mean", "token_max", "token_std")
PAIR_FEATURES = ("diff_norm", "diff_mean", "diff_std", "diff_min", "diff_max")


class Traits(NamedTuple):
    scorer: Literal["one_layer", "two_layers", "similarity"]  # from a row's vectors to its outputs
    summary: Literal["pooling", "conv", "lstm"] = "pooling"  # from a sequence's tokens to its vector
    unit_vectors: bool = False  # it reads only a vector's direction, as a sentence embedding has it
    reads_layers: bool = False  # it also reads the pools of the lower layers, and the n-grams
    has_weights: bool = True
    takes_features: bool = True
    compares_pair: bool = False  # its one output says how alike two texts are


TRAITS = {
    "linear": Traits("one_layer"),
    "mlp": Traits("two_layers"),
    "cosine": Traits("similarity", has_weights=False, takes_features=False, compares_pair=True),
    "conv": Traits("two_layers", summary="conv"),
    "lstm": Traits("two_layers", summary="lstm"),
    "vector": Traits("one_layer", unit_vectors=True, takes_features=False),
    "layers": Traits("one_layer", unit_vectors=True, reads_layers=True, takes_features=False),
}


class HeadConfig(Settings):
    type: Literal["linear", "mlp", "cosine", "conv", "lstm", "vector", "layers"] = "linear"
    pair: Literal["joint", "apart"] = "joint"
    pooling: Literal["cls", "pooler", "mean"] = "cls"
    hidden: PositiveInt = 64
    features: list[str] = []
    single_logit: bool = False
    scale: PositiveFloat = 1.0

    @model_validator(mode="before")
    @classmethod
    def _a_comparison_reads_apart(cls, values: Any) -> Any:
        comparing = [name for name, traits in TRAITS.items() if traits.compares_pair]
        if isinstance(values, dict) and values.get("type") in comparing:
            return {"pair": "apart", **values}
        return values

    @property
    def traits(self) -> Traits:
        return TRAITS[self.type]

    @property
    def reads_pooler(self) -> bool:
        return self.traits.summary == "pooling" and self.pooling == "pooler"

    @property
    def output_range(self) -> tuple[float, float] | None:
        """The outputs for unrelated texts and for equal ones. None: it can learn any."""
        return (0.0, self.scale) if self.traits.compares_pair else None
