"""The exceptions that users are meant to see."""

import importlib
import json
import os
import re
from collections.abc import Iterable
from importlib.util import find_spec
from types import ModuleType

_ESCAPED = re.compile(r"[\x00-\x1f]")


class MinbertError(Exception):
    """A mistake that the user can fix. The message says where it is and what to do."""


def quoted(names: Iterable[object], limit: int = 12) -> str:
    """Names for a message: `"a", "b" and 3 more`."""
    shown = [f'"{name}"' for name in names]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def has_escapes(path: object) -> bool:
    """Whether a path holds what TOML and Python make of a backslash and a letter, such as a tab."""
    return _ESCAPED.search(str(path)) is not None


def no_such_file(path: object) -> MinbertError:
    shown = _ESCAPED.sub(lambda match: json.dumps(match[0])[1:-1], str(path))
    if has_escapes(path):
        fix = (
            "Between double quotes, a backslash and the next letter stand for another character. "
            'Write the path with forward slashes, as in "data/train.csv".'
        )
    elif "\\" in shown and os.name != "nt":
        fix = "Only Windows takes backslashes between folders. Write the path with forward slashes."
    else:
        fix = "Check the path."
    return MinbertError(f"{shown}: no such file. {fix}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which install command brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        fix = install_advice(error.name or module, f"'.[{extra}]'")
        raise MinbertError(f"This needs the {extra} extra. {fix}") from error


def install_advice(module: str, target: str = ".") -> str:
    """Where minbert was installed without torch, installing it again would bring torch along."""
    package = module.partition(".")[0]
    if package != "torch" and find_spec("torch") is None:
        return f"To go on without torch, run: pip install {package.replace('_', '-')}"
    return f"In minbert's folder, run: pip install {target}"


class Interrupted(KeyboardInterrupt):
    """A signal has stopped training, after a checkpoint was saved."""

    def __init__(self, signal: int, message: str) -> None:
        super().__init__(message)
        self.signal = signal


class ModelIsElsewhere(MinbertError):
    """A job had already finished, and only its first machine has the folder."""
