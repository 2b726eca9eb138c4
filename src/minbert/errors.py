"""The exceptions that users are meant to see."""

import importlib
from collections.abc import Iterable
from types import ModuleType


class MinbertError(Exception):
    """A mistake that the user can fix. The message says where it is and what to do."""


def quoted(names: Iterable[object], limit: int = 12) -> str:
    """Names for a message: `"a", "b" and 3 more`."""
    shown = [f'"{name}"' for name in names]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which install command brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MinbertError(
            f"This needs the {extra} extra. In minbert's folder, run: pip install '.[{extra}]'"
        ) from error


class Interrupted(KeyboardInterrupt):
    """A signal has stopped training, after a checkpoint was saved."""

    def __init__(self, signal: int, message: str) -> None:
        super().__init__(message)
        self.signal = signal
