"""Where release 1.0.0 kept these, for programs that import them from here."""

from minbert.api.model import load
from minbert.api.training import train
from minbert.inference.loading import open_predictor

__all__ = ["load", "open_predictor", "train"]
