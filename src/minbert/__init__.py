"""Labelled spreadsheets in, one small BERT-style model that does every task out."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from minbert.errors import MinbertError

if TYPE_CHECKING:
    from minbert.api.comparing import compare
    from minbert.api.discovering import discover
    from minbert.api.guessing import init
    from minbert.api.model import Model, load
    from minbert.api.training import add_task, check, distill, train
    from minbert.api.updating import update

__all__ = [
    "MinbertError",
    "Model",
    "add_task",
    "check",
    "compare",
    "discover",
    "distill",
    "init",
    "load",
    "train",
    "update",
]
_HOMES = {
    "Model": "api.model",
    "load": "api.model",
    "compare": "api.comparing",
    "discover": "api.discovering",
    "init": "api.guessing",
    "update": "api.updating",
}


def __getattr__(name: str) -> Any:
    # On first use, so that `minbert --help` answers at once.
    if name in __all__:
        return getattr(import_module(f"minbert.{_HOMES.get(name, 'api.training')}"), name)
    raise AttributeError(f"module 'minbert' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing a subpackage such as minbert.compare would hide the function of the same name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)  # Spark and joblib pickle only plain modules unaided


sys.modules[__name__].__class__ = _Package
