"""Where release 1.0.0 kept these, for programs that import them from here."""

from minbert.api.functions import load, train
from minbert.inference.loading import open_predictor

__all__ = ["load", "open_predictor", "train"]
