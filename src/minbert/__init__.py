"""Labelled spreadsheets in, one small BERT-style model that does every task out."""

from typing import TYPE_CHECKING, Any

from minbert.errors import MinbertError

if TYPE_CHECKING:
    from minbert.api.functions import load, train
    from minbert.api.model import Model

__all__ = ["MinbertError", "Model", "load", "train"]


def __getattr__(name: str) -> Any:
    # On first use, so that `minbert --help` answers at once.
    if name in __all__:
        from minbert.api import functions as api

        return getattr(api, name)
    raise AttributeError(f"module 'minbert' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
